//! `yello hooks channel`: Claude Code's MCP server, its coordinator and the stream, in one process.

use tokio::sync::watch;

use super::{
    Server, Toolbox,
    server::{Extension, Stage},
};
use crate::{
    Result,
    delivery::{Coordinator, Desk, stream::Stream},
    hosts::{
        claude::{self, ClaudePresenter},
        dsh,
    },
    model::SeatKey,
    ops::{Caller, Engine, seat::SeatSpec},
    os::process,
};

/// Runs until the host ends, closes stdin, or asks this process to stop.
pub async fn run(engine: Engine) -> Result<()> {
    let (host, stop) = (process::parent()?, process::stop_requested()?);
    let (desk, seat) = (Desk::new(engine), claude::seat(host));
    let (server, presenter, url) = assemble(&desk, &seat.key).await?;
    let mut coordinator = Coordinator::new(desk.clone(), claude::seating(seat, &url), presenter);

    // The host never restarts a server, so the tools go on even if delivery has had to stop.
    let deliver = async {
        coordinator.run().await;
        std::future::pending().await
    };
    tokio::select! {
        () = server.run() => {}
        () = deliver => {}
        never = dsh::stand_by(desk) => match never {},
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
    let mut coordinator = Coordinator::pinned(desk.clone(), seat, Some(url), presenter);
    let ended = tokio::select! {
        () = server.run() => Ok(()),
        error = coordinator.run() => Err(error),
        never = dsh::stand_by(desk) => match never {},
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
    let reached = move |stage| {
        progress.send_modify(|handshake| match stage {
            Stage::Initialized(client) => handshake.client = Some(client),
            Stage::ToolsListed => handshake.has_tools = true,
        })
    };
    let server = Server {
        toolbox: Toolbox { desk: desk.clone(), layout: claude::TOOL_RESULT, has_stream: true },
        identify: Box::new(move |_, _| Ok(caller.clone())),
        instructions: claude::INSTRUCTIONS,
        extension: Some(Extension { capability: claude::CHANNEL_CAPABILITY, reached: Box::new(reached) }),
    };
    Ok((server, ClaudePresenter::new(stream, handshake), url))
}
