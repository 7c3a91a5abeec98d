//! One recipient, `bob`, on a real store, with a clock and a coordinator that the test moves by hand.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use tempfile::TempDir;
use yello::{
    Result,
    model::{
        BellId, Draft, Host, Mail, MessageId, Path, Priority, SeatKey, SessionKey, Timestamp, render::Layout,
    },
    ops::{
        Caller, Engine, Operation,
        acknowledge::{Acknowledge, Acknowledged},
        agents::CreateAgent,
        fetch::BatchKey,
        pass::{Next, Occupant, Pass, Passed, Route},
        receipt::{GetReceipt, Report},
        seat::{Attach, SeatSpec},
        send::SendMessage,
        session::{Opening, StartSession},
        turn::{Record, TurnEvent},
    },
    os::{
        Home,
        bell::{self, Bell},
    },
};

pub const SENDERS: [&str; 2] = ["alice", "carol"];

pub struct Simulation {
    engine: Engine,
    clock: Arc<AtomicI64>,
    sessions: u32,
    coordinator: Option<Coordinator>,
    _home: TempDir,
}

struct Coordinator {
    id: BellId,
    serving: Occupant,
    path: Path,
    fresh: bool,
    _bell: Bell,
}

/// What one pass of the coordinator did.
#[derive(Debug)]
pub enum Stepped {
    Presented(Mail),
    Rests(Duration),
}

impl Simulation {
    pub fn new() -> Self {
        let (home, clock) = (TempDir::new().unwrap(), Arc::new(AtomicI64::new(1_800_000_000_000)));
        let hands = clock.clone();
        let mut engine =
            Engine::new(Home::at(home.path())).with_clock(move || Timestamp(hands.load(Ordering::Relaxed)));
        for name in SENDERS {
            engine
                .perform(&Caller::TERMINAL, CreateAgent { name: name.into(), profile: Default::default() })
                .unwrap();
        }
        let mut simulation = Self { engine, clock, sessions: 0, coordinator: None, _home: home };
        simulation.take_over();
        simulation
    }

    pub fn now(&self) -> i64 {
        self.clock.load(Ordering::Relaxed)
    }

    pub fn shift_clock(&self, millis: i64) {
        self.clock.fetch_add(millis, Ordering::Relaxed);
    }

    /// Runs an operation from bob's present session.
    pub fn as_bob<O: Operation>(&mut self, operation: O) -> Result<O::Output> {
        self.engine.perform(&Caller::session(self.session()), operation)
    }

    pub fn as_agent<O: Operation>(&mut self, agent: &str, operation: O) -> Result<O::Output> {
        self.engine.perform(&Caller::agent(agent), operation)
    }

    pub fn send(&mut self, from: &str, text: &str, priority: Priority) -> MessageId {
        let draft = Draft { priority, ..Draft::new(text.to_owned().try_into().unwrap()) };
        self.as_agent(from, SendMessage { to: "bob".into(), draft, request_id: None }).unwrap().sent[0].id
    }

    pub fn receipt(&mut self, message: MessageId) -> Report {
        self.engine.perform(&Caller::TERMINAL, GetReceipt(message)).unwrap()
    }

    pub fn acknowledge(&mut self, mail: &Mail) -> Result<Acknowledged> {
        self.as_bob(Acknowledge { key: key(mail), reply: None })
    }

    pub fn record(&mut self, event: TurnEvent) {
        self.as_bob(Record { seat: self.seat().key, events: vec![event] }).unwrap();
    }

    /// Bob's session ends, and another one takes up his name.
    pub fn take_over(&mut self) {
        self.kill();
        self.sessions += 1;
        let (name, opening) = (Some("bob".into()), Opening::Own);
        let start = StartSession {
            seat: self.seat(),
            session: self.session(),
            opening,
            workspace: None,
            name,
            one_shot: false,
        };
        assert!(self.as_bob(start).unwrap().refusal.is_none());
        self.restart();
    }

    pub fn kill(&mut self) {
        self.coordinator = None;
    }

    /// A new coordinator in the same seat.
    pub fn restart(&mut self) {
        self.kill();
        let id = bell::new_id();
        let bell = Bell::for_coordinator(self.engine.home(), &id).unwrap();
        self.as_bob(Attach { seat: self.seat(), bell: id.clone(), url: None }).unwrap();
        self.coordinator = Some(Coordinator {
            id,
            serving: Occupant::default(),
            path: Path::Channel,
            fresh: false,
            _bell: bell,
        });
    }

    /// A socket attaches or leaves. Says whether there is a coordinator for it to do that to.
    pub fn set_socket(&mut self, attached: bool) -> bool {
        let Some(coordinator) = &mut self.coordinator else { return false };
        coordinator.path = if attached { Path::Monitor } else { Path::Channel };
        coordinator.fresh |= attached;
        true
    }

    /// One pass, if a coordinator runs.
    pub fn step(&mut self) -> Option<Stepped> {
        let seat = self.seat().key;
        let coordinator = self.coordinator.as_mut()?;
        loop {
            let route = Route {
                path: Some(coordinator.path),
                layout: Layout::bytes(30_000),
                open: true,
                generation: 0,
            };
            let (bell, fresh, serving) =
                (coordinator.id.clone(), std::mem::take(&mut coordinator.fresh), coordinator.serving.clone());
            match self
                .engine
                .perform(&Caller::TERMINAL, Pass { seat: seat.clone(), bell, route, fresh, serving })
                .unwrap()
            {
                Passed::Changed(occupant) => coordinator.serving = occupant,
                Passed::Served(_, Next::Present(presentation, _)) => {
                    return Some(Stepped::Presented(presentation.mail));
                }
                Passed::Served(_, Next::Rest(sleep)) => return Some(Stepped::Rests(sleep)),
                other => panic!("an open route in a served seat gave {other:?}"),
            }
        }
    }

    /// Runs the coordinator for this long, jumping to each deadline that it names. Gives each
    /// presentation with the seconds from the start.
    pub fn run_for(&mut self, seconds: i64) -> Vec<(i64, Mail)> {
        let (start, mut presented) = (self.now(), Vec::new());
        loop {
            let left = start + seconds * 1000 - self.now();
            match self.step().expect("a coordinator") {
                Stepped::Presented(mail) => presented.push(((self.now() - start) / 1000, mail)),
                Stepped::Rests(_) if left == 0 => return presented,
                Stepped::Rests(sleep) => self.shift_clock(sleep.as_millis().clamp(1, left as u128) as i64),
            }
        }
    }

    fn session(&self) -> SessionKey {
        SessionKey(format!("session-{}", self.sessions))
    }

    fn seat(&self) -> SeatSpec {
        SeatSpec { key: SeatKey::of_session(&self.session()), host: Host::Claude, process: None }
    }
}

pub fn key(mail: &Mail) -> BatchKey {
    BatchKey { batch: mail.id, receipt: mail.receipt.clone(), chat: None }
}
