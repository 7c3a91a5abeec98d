//! The stream's handshake. A refusal here touches nothing else.

use std::{collections::VecDeque, net::IpAddr, time::Duration};

use axum::{
    Router,
    extract::{State, WebSocketUpgrade},
    http::{HeaderMap, StatusCode, header, uri::Authority},
    response::Response,
    routing::get,
};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{net::TcpListener, sync::mpsc, task::JoinHandle, time};

use super::Subscriber;
use crate::{
    delivery::Desk,
    model::{SeatKey, Ticket},
    ops::{
        Caller,
        ticket::{PROTOCOL, RedeemTicket, TICKET_PREFIX},
    },
};

pub(super) const PATH: &str = "/stream";

/// Anyone on the machine can connect, so a connection with no ticket yet gets little time and memory.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_HANDSHAKES: usize = 32;
const BUFFER: usize = 8 * 1024;

#[derive(Clone)]
pub(super) struct Gate {
    pub desk: Desk,
    pub seat: SeatKey,
    pub admitted: mpsc::Sender<Subscriber>,
}

pub(super) async fn serve(listener: TcpListener, gate: Gate) {
    let service = TowerToHyperService::new(Router::new().route(PATH, get(admit)).with_state(gate));
    let mut handshakes = VecDeque::<JoinHandle<_>>::new();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of descriptors, most likely, and the listener stays ready until some are freed.
            time::sleep(Duration::from_millis(200)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        // The oldest makes way, so idle connections cannot keep out a real subscriber.
        handshakes.retain(|handshake| !handshake.is_finished());
        if handshakes.len() >= MAX_HANDSHAKES {
            handshakes.pop_front().inspect(JoinHandle::abort);
        }
        let connection = http1::Builder::new()
            .max_buf_size(BUFFER)
            .serve_connection(TokioIo::new(socket), service.clone());
        handshakes.push_back(tokio::spawn(time::timeout(HANDSHAKE_TIMEOUT, connection.with_upgrades())));
    }
}

async fn admit(
    State(gate): State<Gate>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Result<Response, (StatusCode, &'static str)> {
    // Every browser sends an Origin, and a page that rebinds its own name keeps that name as Host.
    if headers.contains_key(header::ORIGIN) || !is_for_loopback(&headers) {
        return Err((StatusCode::FORBIDDEN, "this stream is for local programs, not for web pages"));
    }
    let unauthorized =
        (StatusCode::UNAUTHORIZED, "get a new ticket with `yello delivery ticket`, and offer both protocols");
    let offered = || upgrade.requested_protocols().filter_map(|protocol| protocol.to_str().ok());
    let ticket = offered().find_map(|protocol| protocol.strip_prefix(TICKET_PREFIX));
    let ticket = ticket.filter(|_| offered().any(|protocol| protocol == PROTOCOL)).ok_or(unauthorized)?;

    let redeem = RedeemTicket { seat: gate.seat, ticket: Ticket(ticket.to_owned()) };
    let redeemed = gate.desk.perform(&Caller::TERMINAL, redeem).await;
    let unavailable = (StatusCode::SERVICE_UNAVAILABLE, "the store is failing; see `yello delivery status`");
    let (path, agent) = redeemed.map_err(|_| unavailable)?.ok_or(unauthorized)?;

    let upgrade =
        upgrade.protocols([PROTOCOL]).read_buffer_size(1024).max_frame_size(BUFFER).max_message_size(BUFFER);
    Ok(upgrade.on_upgrade(move |socket| async move {
        let _ = gate.admitted.send(Subscriber { socket, path, agent }).await;
    }))
}

fn is_for_loopback(headers: &HeaderMap) -> bool {
    let authority = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    authority.is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}
