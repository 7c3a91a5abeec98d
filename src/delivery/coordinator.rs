//! The loop that serves one seat. It sleeps until it is rung, its host changes, or something is due.

use std::{io, time::Duration};

use tokio::time::Instant;

use super::{Backoff, Desk, Presenter};
use crate::{
    Error, Result,
    model::BellId,
    ops::{
        Caller,
        pass::{Next, Occupant, Pass, Passed},
        seat::{Attach, SeatSpec, Sweep},
        session::StartSession,
        turn::{Record, TurnEvent},
    },
    os::{
        self,
        bell::{self, AsyncBell, Bell},
        health::{Fault, Health, Note},
    },
};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(8));

/// A sweep looks at every seat, so it waits until the host's start is over.
const SWEEP_AFTER: Duration = Duration::from_secs(1);

/// The seat that a coordinator is to serve.
#[derive(Debug)]
pub struct Seating {
    pub seat: SeatSpec,
    /// Where the stream is served, if there is one.
    pub url: Option<String>,
    /// The session to start if the seat has none, and how long to leave that to a hook first.
    pub session: Option<(StartSession, Duration)>,
}

/// Serves one seat through a presenter. Its agent is online for as long as this exists.
pub struct Coordinator<P> {
    pub presenter: P,
    desk: Desk,
    seating: Seating,
    since: Instant,
    id: BellId,
    bell: Option<AsyncBell>,
    attached: bool,
    swept: bool,
    /// The seat was made for this coordinator, and is gone for good once its chat has been taken.
    pinned: bool,
    generation: u64,
    serving: Occupant,
    /// What the presenter has reported and the store has yet to take.
    events: Vec<TurnEvent>,
    health: Health,
    noted: Option<Note>,
}

impl<P: Presenter> Coordinator<P> {
    /// Touches neither the store nor the disk until it runs.
    pub fn new(desk: Desk, seating: Seating, presenter: P) -> Self {
        let id = bell::new_id();
        Self {
            health: Health::new(desk.home(), &id),
            presenter,
            desk,
            seating,
            since: Instant::now(),
            id,
            bell: None,
            attached: false,
            swept: false,
            pinned: false,
            generation: 0,
            serving: Occupant::default(),
            events: Vec::new(),
            noted: None,
        }
    }

    /// For a seat that has [taken one chat](crate::ops::ownership::Pin).
    pub fn pinned(desk: Desk, seat: SeatSpec, url: Option<String>, presenter: P) -> Self {
        Self { pinned: true, ..Self::new(desk, Seating { seat, url, session: None }, presenter) }
    }

    /// Delivers until a failure that trying again cannot mend, and returns that.
    pub async fn run(&mut self) -> Error {
        let mut backoff = BACKOFF;
        loop {
            let sleep = match self.step().await {
                Ok(sleep) => {
                    self.note(self.presenter.trouble().map(|error| fault(&error, None)));
                    backoff.reset();
                    sleep
                }
                Err(error) if is_final(&error) => {
                    tracing::warn!(code = error.code(), %error, "delivery stopped");
                    self.note(Some(fault(&error, None)));
                    return error;
                }
                Err(error) => {
                    let wait = backoff.next_wait();
                    tracing::warn!(code = error.code(), %error, ?wait, "delivery failed");
                    self.note(Some(fault(&error, Some(wait))));
                    wait
                }
            };
            if !sleep.is_zero() {
                let until_sweep = self.sweep().await;
                self.sleep(sleep.min(until_sweep)).await;
            }
        }
    }

    /// Does one thing, and says how long there is nothing more to do.
    async fn step(&mut self) -> Result<Duration> {
        self.attach().await?;
        self.events.extend(self.presenter.catch_up().await?);
        if !self.events.is_empty() {
            let record = Record { seat: self.seating.seat.key.clone(), events: self.events.clone() };
            self.desk.perform(&Caller::TERMINAL, record).await?;
            self.events.clear();
        }
        let route = self.presenter.route();
        // Before the pass, so that status never shows a route without its caveat.
        if self.presenter.caveat().is_some() {
            self.note(self.noted.as_ref().and_then(|note| note.fault.clone()));
        }
        let pass = Pass {
            seat: self.seating.seat.key.clone(),
            bell: self.id.clone(),
            route,
            fresh: route.generation != self.generation,
            serving: self.serving.clone(),
        };
        let passed = self.desk.perform(&Caller::TERMINAL, pass).await?;
        self.generation = route.generation;
        let next = match passed {
            Passed::Superseded => return Err(Error::Superseded),
            Passed::Unseated | Passed::Vacant if self.pinned => return Err(Error::Superseded),
            Passed::Vacant => return self.start_session().await,
            Passed::Unassigned => return Ok(Duration::MAX),
            Passed::Unseated => {
                self.attached = false;
                return Ok(Duration::ZERO);
            }
            Passed::Changed(occupant) => {
                self.presenter.serve(occupant.agent);
                self.serving = occupant;
                return Ok(Duration::ZERO);
            }
            Passed::Served(summary, next) => {
                self.presenter.brief(&summary).await;
                next
            }
        };
        match next {
            Next::Present(presentation, rest) => {
                self.presenter.present(&presentation).await?;
                let mail = &presentation.mail;
                tracing::info!(batch = %mail.id, attempt = mail.attempts, path = ?route.path, "presented");
                self.events.extend(self.presenter.catch_up().await?);
                let now = self.presenter.route();
                let is_as_before = now.open && (now.path, now.generation) == (route.path, route.generation);
                Ok(if is_as_before && self.events.is_empty() { rest } else { Duration::ZERO })
            }
            Next::Open(sleep) if !route.open => {
                self.presenter.open().await?;
                Ok(if self.presenter.route().open { Duration::ZERO } else { sleep })
            }
            Next::Open(sleep) | Next::Rest(sleep) => Ok(sleep),
        }
    }

    /// Hangs the bell and takes the seat, at first and again if someone has deleted the state.
    async fn attach(&mut self) -> Result<()> {
        if !self.bell.as_ref().is_some_and(AsyncBell::is_hung) {
            self.bell = None;
            self.bell = Some(Bell::for_coordinator(self.desk.home(), &self.id)?.into_async()?);
            self.noted = None;
        }
        if !self.attached {
            let Seating { seat, url, .. } = &self.seating;
            let attach = Attach { seat: seat.clone(), bell: self.id.clone(), url: url.clone() };
            self.desk.perform(&Caller::TERMINAL, attach).await?;
            self.attached = true;
            tracing::info!(seat = %seat.key, "attached");
        }
        Ok(())
    }

    async fn start_session(&mut self) -> Result<Duration> {
        let Some((start, grace)) = &self.seating.session else { return Ok(Duration::MAX) };
        let left = grace.saturating_sub(self.since.elapsed());
        if left.is_zero() {
            self.desk.perform(&Caller::TERMINAL, start.clone()).await?;
        }
        Ok(left)
    }

    /// Sweeps once, and says how long that has yet to wait. What it fails to do, the next coordinator does.
    async fn sweep(&mut self) -> Duration {
        let left = SWEEP_AFTER.saturating_sub(self.since.elapsed());
        if !left.is_zero() {
            return left;
        }
        if !std::mem::replace(&mut self.swept, true) {
            let _ = self.desk.perform(&Caller::TERMINAL, Sweep).await;
        }
        Duration::MAX
    }

    async fn sleep(&mut self, longest: Duration) {
        let rung = async {
            match &self.bell {
                Some(bell) => bell.wait(longest).await,
                None => tokio::time::sleep(longest).await,
            }
        };
        tokio::select! {
            // A socket that has closed is noticed before an attempt is spent on it.
            biased;
            () = self.presenter.changed() => {}
            () = rung => {}
        }
    }

    fn note(&mut self, fault: Option<Fault>) {
        let expected = || self.seating.session.as_ref().map(|(start, _)| start.session.clone());
        let note = Note {
            seat: self.seating.seat.key.clone(),
            session: self.serving.session.clone().or_else(expected),
            agent: self.serving.handle.clone(),
            fault,
            caveat: self.presenter.caveat().map(|(code, advice)| (code.into(), advice.into())),
        };
        if self.noted.as_ref() != Some(&note) {
            self.health.write(self.noted.insert(note));
        }
    }
}

fn is_final(error: &Error) -> bool {
    match error {
        Error::Io { source, .. } => source.kind() == io::ErrorKind::BrokenPipe,
        _ => matches!(error, Error::StoreTooNew { .. } | Error::Superseded | Error::Undeliverable(_)),
    }
}

fn fault(error: &Error, retry_in: Option<Duration>) -> Fault {
    Fault {
        code: error.code().to_owned(),
        message: error.to_string(),
        needs_action: !error.is_from_the_store(),
        next_at: retry_in.map(|wait| os::now() + wait),
    }
}
