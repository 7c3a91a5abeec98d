//! `yello hooks stream`: the mod's child. It holds the stream, and prints each frame as a line.

use std::{
    io::{self, Write},
    time::Duration,
};

use futures_util::StreamExt;
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Message, protocol::WebSocketConfig};

use crate::{
    Error, Result,
    hosts::hook,
    model::Path,
    ops::{
        Caller, Engine,
        ticket::{Admission, IssueTicket},
    },
    os::{
        Home,
        bell::{Bell, Topic},
        process,
    },
};

/// After a failure whose end nobody will announce.
const RETRY: Duration = Duration::from_secs(2);

/// Attaches, and attaches again whenever the socket closes, until the host ends.
pub async fn run(mut engine: Engine) -> Result<()> {
    // A bad file is reported by the hooks, and must not leave the session without its mod for good.
    if engine.config().is_ok_and(|config| !config.auto_stream) {
        return Ok(());
    }
    let (host, stop) = (process::parent()?, process::stop_requested()?);
    let caller = Caller::Seat(super::seat(host).key);
    let hold = async {
        loop {
            match admission(engine.home(), &caller).await {
                Ok(admission) => pass_on(admission).await?,
                Err(error) => {
                    tracing::warn!(code = error.code(), %error, "no ticket for the mod");
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
    };
    tokio::select! {
        failure = hold => failure,
        () = process::ended(host) => Ok(()),
        () = stop => Ok(()),
    }
}

/// Waits until the seat has an agent and a coordinator. The store is closed again afterwards, so
/// that the child holds next to no memory for the hours that it then waits.
async fn admission(home: &Home, caller: &Caller) -> Result<Admission> {
    let bell = Bell::for_topic(home, Topic::Seats)?.into_async()?;
    let mut engine = Engine::new(home.clone()).with_patience(hook::PATIENCE);
    loop {
        match engine.perform(caller, IssueTicket(Path::Mod)) {
            Err(Error::ChannelNotRunning | Error::SessionUnassigned(_)) => bell.wait(Duration::MAX).await,
            result => return result,
        }
    }
}

/// Returns when the socket has closed, and fails only if the mod no longer reads.
async fn pass_on(Admission { url, protocols, .. }: Admission) -> Result<()> {
    let uri = url.parse().map_err(|_| Error::StoreUnreadable(format!("{url} is not a stream's address")))?;
    let request =
        protocols.into_iter().fold(ClientRequestBuilder::new(uri), ClientRequestBuilder::with_sub_protocol);
    let config = WebSocketConfig::default().read_buffer_size(8 * 1024);
    let Ok((mut socket, _)) = tokio_tungstenite::connect_async_with_config(request, Some(config), true).await
    else {
        // The coordinator is on its way out.
        tokio::time::sleep(Duration::from_millis(250)).await;
        return Ok(());
    };
    while let Some(Ok(frame)) = socket.next().await {
        if let Message::Text(order) = frame {
            io::stdout().write_all(format!("{order}\n").as_bytes()).map_err(Error::io("write to the mod"))?;
        }
    }
    Ok(())
}
