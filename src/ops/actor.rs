//! Who is acting.

use super::Context;
use crate::{
    Error, Result,
    model::{Agent, AgentId, BatchId, ChatId, Handle, Host, Lane, Mailbox, Seat, SeatKey, SessionKey},
};

/// What a process knows about who it is.
#[derive(Clone, Debug)]
pub enum Caller {
    /// A process of the host that runs in this seat.
    Seat(SeatKey),
    /// A command.
    Shell {
        /// The agent that it asked to act as.
        agent: Option<String>,
        /// The session that it asked to act for.
        session: Option<SessionKey>,
        inherited: Inherited,
    },
}

/// What a command's environment says about where it runs.
#[derive(Clone, Debug)]
pub struct Inherited {
    /// Best first. Hosts that were started from one another each leave one, which may have ended since.
    pub sessions: Vec<SessionKey>,
    /// The first was set on purpose, so it holds even if it is not live and another is.
    pub first_is_chosen: bool,
    /// Its host's pid, which tells apart two processes that resumed one session.
    pub pid: Option<i32>,
}

impl Inherited {
    const NOTHING: Self = Self { sessions: Vec::new(), first_is_chosen: false, pid: None };
}

impl Caller {
    /// A person or a script, in no session.
    pub const TERMINAL: Self = Self::Shell { agent: None, session: None, inherited: Inherited::NOTHING };

    /// A command in no session that acts as `agent`.
    pub fn agent(agent: &str) -> Self {
        Self::Shell { agent: Some(agent.to_owned()), session: None, inherited: Inherited::NOTHING }
    }

    /// A command in `session`.
    pub fn session(session: SessionKey) -> Self {
        Self::Shell { agent: None, session: Some(session), inherited: Inherited::NOTHING }
    }
}

/// The session that a caller runs in.
#[derive(Debug)]
pub(super) struct Place {
    pub session: SessionKey,
    pub seat: Option<Seat>,
}

/// A caller whose right to an agent has been checked.
#[derive(Debug)]
pub struct Actor {
    pub mailbox: Mailbox,
    /// The seat that it acts from, whose coordinator may be dead.
    pub seat: Option<Seat>,
}

impl Actor {
    /// The agent that it acts as.
    pub fn id(&self) -> AgentId {
        self.mailbox.agent.id
    }

    /// Whether it acts from a seat that has taken one chat.
    pub fn is_pinned(&self) -> bool {
        self.seat.as_ref().is_some_and(|seat| seat.chat.is_some())
    }

    /// Fails if it has only taken one chat, while another session has the agent.
    pub(super) fn check_owns(&self) -> Result<()> {
        match self.mailbox.main_seat().filter(|_| self.is_pinned()) {
            Some(owner) => Err(owned_elsewhere(&self.mailbox.agent.handle, owner.session.as_ref())),
            None => Ok(()),
        }
    }

    /// Whether the chat is this actor's business, and not that of another seat of its agent.
    pub fn serves(&self, chat: ChatId) -> bool {
        let own = self.seat.as_ref();
        match self.mailbox.claim_on(chat) {
            Some(claim) => own.is_some_and(|own| {
                own.id == claim.id || (own.host, claim.host) == (Host::Shell, Host::Shell)
            }),
            None => own.is_none_or(|own| own.chat.is_none()),
        }
    }

    /// Fails unless it [serves](Self::serves) the chat.
    pub fn check_serves(&self, chat: ChatId) -> Result<()> {
        match self.seat.as_ref().and_then(|seat| seat.chat) {
            _ if self.serves(chat) => Ok(()),
            Some(own) if self.seat.as_ref().is_some_and(|seat| seat.host != Host::Shell) => Err(pinned(own)),
            _ => {
                Err(owned_elsewhere(chat, self.mailbox.seat_for(chat).and_then(|seat| seat.session.as_ref())))
            }
        }
    }
}

pub(super) fn pinned(chat: ChatId) -> Error {
    Error::Other {
        code: "pinned".into(),
        message: format!("this coordinator serves only its own agent in {chat}; do anything else outside it"),
    }
}

pub(super) fn owned_elsewhere(what: impl ToString, owner: Option<&SessionKey>) -> Error {
    Error::OwnedElsewhere {
        what: what.to_string(),
        owner: owner.map_or("unknown".into(), ToString::to_string),
    }
}

impl Context<'_> {
    /// The agent that the caller acts as.
    pub fn actor(&self) -> Result<Actor> {
        let (actor, rival) = self.contender()?;
        match rival {
            Some(rival) => Err(owned_elsewhere(&actor.mailbox.agent.handle, rival.session.as_ref())),
            None => Ok(actor),
        }
    }

    /// As [`Self::actor`], but `--as` may name an agent that another session holds. Gives that seat too.
    pub(super) fn contender(&self) -> Result<(Actor, Option<Seat>)> {
        let (actor, rival) = match (self.caller, self.place()?) {
            (Caller::Shell { agent: Some(name), .. }, place) => {
                self.act_by_name(self.find_agent(name)?, place)?
            }
            (_, Some(place)) => (self.act_from(place)?, None),
            (_, None) => self.act_by_name(self.tx.agent(AgentId::TERMINAL)?, None)?,
        };
        // A model must not pass for the person, whose messages no guard holds.
        if actor.id() == AgentId::TERMINAL && self.is_inside_a_session()? {
            return Err(Error::UserOnly);
        }
        self.act_as(&actor.mailbox.agent.handle);
        Ok((actor, rival))
    }

    /// The seat of the manual coordinator that presents `batch` in the caller's session, if one does.
    ///
    /// The model there answers with its usual tools, whichever agent that session itself has.
    pub(super) fn destination_of(&self, batch: BatchId) -> Result<Option<Actor>> {
        let (Ok(Some(place)), Some(batch)) = (self.place(), self.tx.batch(batch)?) else { return Ok(None) };
        let mailbox = self.mailbox(batch.recipient)?;
        let claim = mailbox.claim_on(self.tx.lane(batch.lane)?.chat);
        let is_pinned = place.seat.is_some_and(|own| own.chat.is_some());
        let seat = claim.filter(|claim| !is_pinned && claim.session == Some(place.session)).cloned();
        Ok(seat.map(|seat| {
            self.act_as(&mailbox.agent.handle);
            Actor { mailbox, seat: Some(seat) }
        }))
    }

    /// The session that the caller runs in, if it runs in one.
    pub(super) fn place(&self) -> Result<Option<Place>> {
        let inherited = match self.caller {
            Caller::Shell { session: None, inherited, .. } => inherited,
            Caller::Shell { session: Some(session), inherited, .. } => {
                let (live, place) = self.place_of(session, inherited)?;
                // One live session may look at another, but not speak or take mail for it.
                let is_foreign = live && !inherited.sessions.contains(session);
                if is_foreign && self.access.writes() && self.is_inside_a_session()? {
                    return Err(owned_elsewhere("that agent", Some(session)));
                }
                return Ok(Some(place));
            }
            Caller::Seat(key) => {
                let seat = self.tx.seat(key)?;
                let session = seat.as_ref().and_then(|seat| seat.session.clone());
                let session = session.ok_or_else(|| Error::SessionUnassigned("this session".into()))?;
                return Ok(Some(Place { session, seat }));
            }
        };
        let places = self.inherited_places(inherited)?;
        let mut live = places.iter().filter(|(live, _)| *live).map(|(_, place)| &place.session);
        if let Some((one, other)) = live.next().zip(live.next()) {
            return Err(Error::SessionAmbiguous(one.clone(), other.clone()));
        }
        let best = places.into_iter().min_by_key(|(live, _)| !live && !inherited.first_is_chosen);
        Ok(best.map(|(_, place)| place))
    }

    /// The live seats that a command runs inside, whomever it acts as, as they were when first asked for.
    pub(super) fn enclosing_seats(&self) -> Result<&[Seat]> {
        let Caller::Shell { inherited, .. } = self.caller else { return Ok(&[]) };
        if let Some(seats) = self.enclosing.get() {
            return Ok(seats);
        }
        let live = self.inherited_places(inherited)?.into_iter().filter(|(live, _)| *live);
        Ok(self.enclosing.get_or_init(|| live.filter_map(|(_, place)| place.seat).collect()))
    }

    pub(super) fn is_inside_a_session(&self) -> Result<bool> {
        Ok(!self.enclosing_seats()?.is_empty())
    }

    fn inherited_places(&self, inherited: &Inherited) -> Result<Vec<(bool, Place)>> {
        inherited.sessions.iter().map(|session| self.place_of(session, inherited)).collect()
    }

    /// Whether the session is live, and where it is.
    fn place_of(&self, session: &SessionKey, inherited: &Inherited) -> Result<(bool, Place)> {
        let seats = self.tx.seats_of_session(session)?.into_iter().map(|seat| (self.is_live(&seat), seat));
        let is_own = |seat: &Seat| seat.process.is_some_and(|process| Some(process.pid) == inherited.pid);
        let (live, seat) = seats.min_by_key(|(live, seat)| (!is_own(seat), !live, seat.id)).unzip();
        Ok((live == Some(true), Place { session: session.clone(), seat }))
    }

    fn act_from(&self, Place { session, seat }: Place) -> Result<Actor> {
        let agent = match &seat {
            Some(seat) => seat.agent.map(|agent| self.tx.agent(agent)).transpose()?,
            None => self.tx.agent_of_session(&session)?,
        };
        let agent = agent.ok_or_else(|| Error::SessionUnassigned(format!("session {session}")))?;
        if seat.is_none() && agent.owner.as_ref() != Some(&session) {
            return Err(owned_elsewhere(&agent.handle, agent.owner.as_ref()));
        }
        Ok(Actor { mailbox: self.mailbox_of(agent)?, seat })
    }

    fn act_by_name(&self, agent: Agent, place: Option<Place>) -> Result<(Actor, Option<Seat>)> {
        agent.check_is_local()?;
        let own = place.and_then(|place| place.seat);
        let mailbox = self.mailbox_of(agent)?;
        let claim = mailbox.seats.iter().find(|seat| seat.host == Host::Shell).cloned();
        let (seat, rival) = match mailbox.main_seat().cloned() {
            // A watch only prints; the script that reads it answers from other processes.
            Some(main) if main.host == Host::Watch || own.is_some_and(|own| own.id == main.id) => {
                (Some(main), None)
            }
            Some(main) if claim.is_none() || self.is_inside_a_session()? => (None, Some(main)),
            Some(_) => (claim, None),
            None => (None, None),
        };
        Ok((Actor { mailbox, seat }, rival))
    }

    /// The agent that `name` reaches, or an error that suggests the nearest.
    pub fn find_agent(&self, name: &str) -> Result<Agent> {
        let name = Handle::bare(name);
        match self.tx.agent_named(name)? {
            Some(agent) => Ok(agent),
            None => Err(Error::UnknownAgent {
                handle: name.chars().take(80).collect(),
                nearest: Handle::nearest(name, self.tx.handles()?),
            }),
        }
    }

    /// The lane of `chat` by which mail comes to `agent`.
    pub fn inbound_lane(&self, chat: ChatId, agent: AgentId) -> Result<Lane> {
        let lanes = self.tx.lanes_of_chat(chat)?;
        lanes
            .into_iter()
            .find(|lane| lane.recipient == agent)
            .ok_or_else(|| Error::UnknownChat(chat.to_string()))
    }
}
