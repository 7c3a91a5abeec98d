//! `yello hooks channel`: Claude Code's MCP server, its coordinator and the stream, in one process.

use tokio::sync::watch;

use super::{Server, Toolbox};
use crate::{
    Result,
    delivery::{Coordinator, Desk, stream::Stream},
    hosts::claude::{self, ClaudePresenter},
    ops::{Caller, Engine},
    os::process,
};

/// Runs until the host ends, closes stdin, or asks this process to stop.
pub async fn run(engine: Engine) -> Result<()> {
    let (host, stop) = (process::parent()?, process::stop_requested()?);
    let (desk, seat) = (Desk::new(engine), claude::seat(host));
    let stream = Stream::listen(desk.clone(), seat.key.clone()).await?;
    let (initialized, client) = watch::channel(None);

    let caller = Caller::Seat(seat.key.clone());
    let server = Server {
        toolbox: Toolbox { desk: desk.clone(), layout: claude::TOOL_RESULT },
        identify: Box::new(move |_, _| Ok(caller.clone())),
        instructions: claude::INSTRUCTIONS,
        channel: Some(initialized),
    };
    let seating = claude::seating(seat, stream.url());
    let mut coordinator = Coordinator::new(desk, seating, ClaudePresenter::new(stream, client));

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
