//! `yello delivery run`: a coordinator for one chat, pinned to its agent and its destination.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clap::{Args, ValueEnum, builder::NonEmptyStringValueParser};

use super::delivery::Reviewed;
use crate::{
    Error, Result,
    delivery::{Coordinator, Desk, forward::Listener},
    hosts::codex::CodexPresenter,
    mcp,
    model::{Host, SessionKey},
    ops::{
        Caller, Engine,
        ownership::{Pin, Unpin},
        seat::SeatSpec,
    },
    os::process,
};

#[derive(Debug, Args)]
pub(super) struct Run {
    /// Its id, such as c7
    #[arg(long)]
    chat: String,
    /// The destination's host; for `claude` this is the MCP server, on stdio
    #[arg(long, value_name = "HOST", ignore_case = true)]
    via: Via,
    /// The id of the destination's session or thread
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    context: String,
    /// The socket of Codex's App Server, if it is not the shared daemon
    #[arg(long, value_name = "PATH")]
    native_socket: Option<PathBuf>,
    #[command(flatten)]
    review: Reviewed,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Via {
    Claude,
    Codex,
}

impl Run {
    /// Runs until it is asked to stop, or the chat is taken from it.
    pub(super) async fn serve(self, engine: Engine, caller: Caller) -> Result<()> {
        let (stop, chat) = (process::stop_requested()?, self.chat.parse()?);
        let destination = SessionKey(self.context);
        // Whatever can be refused comes before the chat is taken from its owner.
        let (host, codex) = match (self.via, self.native_socket) {
            (Via::Claude, None) => (Host::Claude, None),
            (Via::Claude, Some(_)) => {
                return Err(Error::InvalidArgument("--native-socket is only for --via codex".into()));
            }
            (Via::Codex, socket) => {
                let mut presenter = CodexPresenter::new(destination.clone(), socket);
                presenter.connect().await?;
                (Host::Codex, Some(presenter))
            }
        };
        let listener = Listener::bind(engine.home())?;
        let (desk, seat) = (Desk::new(engine), SeatSpec::of_process(host, process::own()?));
        desk.perform(&caller, Pin { chat, review: self.review.into(), seat: seat.clone(), destination })
            .await?;
        let _ = writeln!(io::stderr(), "{}", listener.variables());

        let deliver = async {
            let Some(presenter) = codex else {
                return mcp::channel::run_pinned(desk.clone(), seat.clone(), stop).await;
            };
            let mut coordinator = Coordinator::pinned(desk.clone(), seat.clone(), None, presenter);
            tokio::select! {
                error = coordinator.run() => Err(error),
                () = stop => Ok(()),
            }
        };
        let ended = tokio::select! {
            ended = deliver => ended,
            Err(error) = listener.serve(&desk, &seat.key) => Err(error),
        };
        // Failing that, as after a crash, the session finds out at its next slow check.
        let _ = desk.perform(&Caller::TERMINAL, Unpin(seat.key)).await;
        ended
    }
}
