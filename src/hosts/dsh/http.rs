//! One HTTP request to this machine. No redirect is followed and no proxy is used.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Bytes, client::conn::http1, header, http::request::Builder};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use url::{Host, Position, Url};

use super::{unexpected, unreachable};
use crate::Result;

/// How long DSH may take over anything. Loading a long conversation takes it seconds.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A web server on loopback, the only kind that is ever given a token or a cookie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// As the URL spells it, since DSH ties its cookie to that.
    pub authority: String,
    addresses: Vec<SocketAddr>,
}

impl Origin {
    /// None unless the URL is plain HTTP on loopback. No name is looked up.
    pub fn of(url: &Url) -> Option<Self> {
        let ips = match url.host().filter(|_| url.scheme() == "http")? {
            Host::Ipv4(ip) if ip.is_loopback() => vec![ip.into()],
            Host::Ipv6(ip) if ip.is_loopback() => vec![ip.into()],
            Host::Domain("localhost") => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            _ => return None,
        };
        let port = url.port_or_known_default()?;
        let addresses = ips.into_iter().map(|ip| SocketAddr::new(ip, port)).collect();
        Some(Self { authority: url[Position::BeforeHost..Position::AfterPort].to_owned(), addresses })
    }

    pub async fn connect(&self) -> Result<TcpStream> {
        let socket = TcpStream::connect(self.addresses.as_slice()).await;
        socket
            .and_then(|socket| socket.set_nodelay(true).map(|()| socket))
            .map_err(|error| unreachable(format_args!("{}: {error}", self.authority)))
    }

    pub async fn send(&self, request: Builder, body: String) -> Result<Response<Bytes>> {
        let request: Request<Full<Bytes>> =
            request.header(header::HOST, &self.authority).body(body.into()).map_err(unexpected)?;
        patiently(async {
            let socket = TokioIo::new(self.connect().await?);
            let (mut sender, connection) = http1::handshake(socket).await.map_err(unreachable)?;
            // It ends when the sender and the response have been dropped.
            tokio::spawn(connection);
            let (head, body) = sender.send_request(request).await.map_err(unreachable)?.into_parts();
            Ok(Response::from_parts(head, body.collect().await.map_err(unreachable)?.to_bytes()))
        })
        .await
    }
}

/// Gives up on a DSH that has hung.
pub async fn patiently<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(PATIENCE, work).await.map_err(|_| unreachable("it does not answer"))?
}
