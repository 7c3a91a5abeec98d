//! `yello hooks codex`: the process that serves one thread. A hook starts it, and it outlives the hook.

use std::{env, time::Duration};

use futures_util::future::join_all;

use super::{CodexPresenter, launch::Surroundings};
use crate::{
    Error, Result,
    delivery::{Coordinator, Desk, Seating},
    model::{Host, ProcessId, SeatKey, SessionKey},
    ops::{
        Engine,
        seat::SeatSpec,
        session::{Opening, StartSession},
    },
    os::{Home, process, program, workspace},
};

/// One thread in the process that has it.
#[derive(Debug)]
pub(super) struct Placement {
    pub thread: SessionKey,
    pub host: ProcessId,
}

impl Placement {
    pub fn key(&self) -> SeatKey {
        self.seat().key
    }

    fn seat(&self) -> SeatSpec {
        SeatSpec::of_conversation(Host::Codex, self.host, &self.thread)
    }

    /// Codex runs hooks in the thread's directory, and the coordinator inherits that.
    pub fn surroundings(&self) -> Surroundings {
        Surroundings::of(self.host, &env::current_dir().unwrap_or_default())
    }

    pub fn start(&self, opening: Opening, surroundings: &Surroundings) -> StartSession {
        StartSession {
            seat: self.seat(),
            session: self.thread.clone(),
            opening,
            workspace: workspace::current(),
            name: surroundings.agent(),
            one_shot: surroundings.is_one_shot(),
        }
    }

    pub fn spawn_coordinator(&self, home: &Home) -> Result<()> {
        let (thread, host) = (&self.thread.0, self.host.pid.to_string());
        program::spawn(home, &["hooks", "codex", "--context", thread, "--host", &host])
            .map_err(Error::io("start the thread's coordinator"))
    }
}

/// Runs until the thread closes, or its terminal or the process `host` ends.
pub async fn run(engine: Engine, thread: SessionKey, host: i32) -> Result<()> {
    let (Some(host), stop) = (process::identify(host), process::stop_requested()?) else { return Ok(()) };
    let placement = Placement { thread, host };
    let surroundings = placement.surroundings();
    let start = placement.start(Opening::Own, &surroundings);
    let seating = Seating { seat: start.seat.clone(), url: None, session: Some((start, Duration::ZERO)) };
    let presenter = CodexPresenter::hooked(placement.thread, surroundings.server());
    let mut coordinator = Coordinator::new(Desk::new(engine), seating, presenter);

    // The thread stays loaded for a minute after the user quits, and mail would run turns that nobody sees.
    let terminals = &surroundings.terminals;
    let user_left = join_all(terminals.iter().map(|terminal| process::ended(terminal.process)));
    tokio::select! {
        error = coordinator.run() => Err(error),
        _ = user_left, if !terminals.is_empty() => Ok(()),
        () = process::ended(host) => Ok(()),
        () = stop => Ok(()),
    }
}
