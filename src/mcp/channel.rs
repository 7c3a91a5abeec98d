//! `yello hooks channel`: Claude Code's MCP server, its coordinator and the stream, in one process.

use tokio::sync::watch;

use super::{Server, Toolbox};
use crate::{
    Result,
    delivery::{Coordinator, Desk, stream::Stream},
    hosts::claude::{self, ClaudePresenter},
    model::SeatKey,
    ops::{Caller, Engine, pass::SeatSpec},
    os::process,
};

/// Runs until the host ends, closes stdin, or asks this process to stop.
pub async fn run(engine: Engine) -> Result<()> {
    let (host, stop) = (process::parent()?, process::stop_requested()?);
    let (desk, seat) = (Desk::new(engine), claude::seat(host));
    let (server, presenter, url) = assemble(&desk, &seat.key).await?;
    let mut coordinator = Coordinator::new(desk, claude::seating(seat, &url), presenter);

    // The host never restarts a server, so the tools go on even if delivery has had to stop.
    let deliver = async {
        coordinator.run().await;
        std::future::pending().await
    };
    tokio::select! {
        () = server.run() => {}
        () = deliver => {}
        () = process::ended(host) => {}
        () = stop => {}
    }
    coordinator.presenter.stop().await;
    Ok(())
}

/// As [`run`], for a seat that has taken one chat. It also ends when that chat is taken from it.
pub async fn run_pinned(desk: Desk, seat: SeatSpec, stop: impl Future<Output = ()>) -> Result<()> {
    let host = process::parent()?;
    let (server, presenter, url) = assemble(&desk, &seat.key).await?;
    let mut coordinator = Coordinator::pinned(desk, seat, Some(url), presenter);
    let ended = tokio::select! {
        () = server.run() => Ok(()),
        error = coordinator.run() => Err(error),
        () = process::ended(host) => Ok(()),
        () = stop => Ok(()),
    };
    coordinator.presenter.stop().await;
    ended
}

/// The seat's server and presenter, and the URL of its stream.
async fn assemble(desk: &Desk, seat: &SeatKey) -> Result<(Server, ClaudePresenter, String)> {
    let stream = Stream::listen(desk.clone(), seat.clone()).await?;
    let (progress, handshake) = watch::channel(claude::Handshake::default());
    let (caller, url) = (Caller::Seat(seat.clone()), stream.url().to_owned());
    let server = Server {
        toolbox: Toolbox { desk: desk.clone(), layout: claude::TOOL_RESULT },
        identify: Box::new(move |_, _| Ok(caller.clone())),
        instructions: claude::INSTRUCTIONS,
        channel: Some(progress),
    };
    Ok((server, ClaudePresenter::new(stream, handshake), url))
}
