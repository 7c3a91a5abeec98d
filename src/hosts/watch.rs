//! `yello delivery watch`: any script as a host. Each presentation is a line of JSON.

use std::time::Duration;

use tokio::{
    io::{AsyncWriteExt, Stdout},
    sync::oneshot,
};

use crate::{
    Error, Result,
    delivery::{Coordinator, Desk, Presenter, Seating},
    model::{Host, Path, SeatKey, SessionKey, render::Layout, text},
    ops::{
        Caller, Engine,
        agents::FreeAgent,
        pass::{Presentation, Route},
        seat::SeatSpec,
        session::{Opening, StartSession},
    },
    os::{process, workspace},
};

/// Serves the caller's agent until asked to stop, or until nothing reads the output.
pub async fn run(mut engine: Engine, caller: &Caller) -> Result<()> {
    let stop = process::stop_requested()?;
    let agent = engine.perform(caller, FreeAgent)?;
    // A watch that is restarted is the same session, and keeps its receipts.
    let session = match caller {
        Caller::Shell { agent: None, session, inherited }
            if session.is_some() || !inherited.sessions.is_empty() =>
        {
            agent.owner
        }
        _ => None,
    };
    let session = session.unwrap_or_else(|| SessionKey(format!("watch:{}", agent.id.0)));
    let seat = SeatSpec { key: SeatKey(format!("watch:{}", agent.id.0)), host: Host::Watch, process: None };
    let start = StartSession {
        seat: seat.clone(),
        session,
        opening: Opening::Own,
        workspace: agent.workspace.or_else(workspace::current),
        name: Some(agent.handle.0),
        one_shot: false,
    };
    let seating = Seating { seat, url: None, session: Some((start, Duration::ZERO)) };
    let desk = Desk::new(engine);
    let mut coordinator = Coordinator::new(desk.clone(), seating, Lines(tokio::io::stdout()));
    // Or an attempt would be spent on finding out.
    let (tell, unread) = oneshot::channel();
    process::when_unread(|| _ = tell.send(()));
    tokio::select! {
        Ok(()) = unread => Ok(()),
        error = coordinator.run() => Err(error),
        never = super::dsh::stand_by(desk) => match never {},
        () = stop => Ok(()),
    }
}

struct Lines(Stdout);

impl Presenter for Lines {
    fn route(&mut self) -> Route {
        Route { path: Some(Path::Watch), layout: Layout::bytes(usize::MAX), open: true, generation: 0 }
    }

    /// A reader that has stalled holds this up, and so no further attempt is used.
    async fn present(&mut self, presentation: &Presentation) -> Result<()> {
        let line = text::json(&presentation.mail) + "\n";
        self.0.write_all(line.as_bytes()).await.map_err(Error::io("write to stdout"))?;
        self.0.flush().await.map_err(Error::io("write to stdout"))
    }
}
