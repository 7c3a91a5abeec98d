//! A task's way from the store to a delegate, one at a time and never blindly twice.
//!
//! A task joins no batch, since a batch is presented again until it is acknowledged. It is durably
//! `unknown` before it is sent, and only the host's answer or its log moves it on from there.

use super::returns::Return;
use crate::{
    Result,
    model::{
        Activity, Agent, AgentId, AgentKind, BellId, Host, Kind, MAX_ATTEMPTS, Mailbox, Message, MessageId,
        Outcome, SeatKey,
        talk::{Binding, TalkState},
    },
    ops::{Access, Context, Operation},
    store::Request,
};

/// Lists the delegates that must be followed.
#[derive(Debug)]
pub struct Duties;

/// A delegate that must be followed.
#[derive(Debug)]
pub struct Duty {
    pub binding: Binding,
    /// The binding's task.
    pub task: Option<Message>,
    /// Another waits, and nothing holds it.
    pub has_next: bool,
}

impl Duty {
    /// Whether anything has been asked for that is not yet done.
    pub fn is_outstanding(&self) -> bool {
        self.has_next || self.task.is_some() || self.binding.stopping
    }
}

impl Operation for Duties {
    type Output = Vec<Duty>;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<Vec<Duty>> {
        let mut duties = Vec::new();
        for binding in cx.tx.bindings()? {
            let agent = cx.tx.agent(binding.agent)?;
            if agent.kind == AgentKind::Delegate {
                let is_open = TalkState::of(&agent) != TalkState::Completed;
                let has_next = next_task(&cx.mailbox_of(agent)?, cx)?.is_some();
                let duty = Duty { task: cx.task_of(&binding)?, binding, has_next };
                duties.extend(Some(duty).filter(|duty| is_open || duty.is_outstanding()));
            }
        }
        Ok(duties)
    }
}

/// The oldest message that nothing holds.
fn next_task(delegate: &Mailbox, cx: &Context<'_>) -> Result<Option<MessageId>> {
    let mut heads = Vec::new();
    for lane in cx.tx.waiting_lanes(delegate.agent.id)? {
        let head = cx.tx.head_of_backlog(&lane)?.map(|(id, _)| id);
        heads.extend(head.filter(|&id| delegate.hold_on(&lane, id).is_none()));
    }
    Ok(heads.into_iter().min())
}

/// Says how a forwarder sees a delegate, which is online for as long as the bell is held.
#[derive(Debug)]
pub struct Watch {
    pub agent: AgentId,
    pub bell: BellId,
    pub busy: bool,
}

impl Operation for Watch {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let mut binding = cx.binding_of(self.agent)?;
        if !self.busy && binding.task.is_none() && std::mem::take(&mut binding.stopping) {
            cx.tx.save_binding(&binding)?;
        }
        let mut seat = cx.tx.seat_or_new(&SeatKey::of_session(&binding.conversation), Host::Dsh, None)?;
        (seat.session, seat.agent) = (Some(binding.conversation), Some(self.agent));
        seat.state.activity = if self.busy { Activity::Busy } else { Activity::Idle };
        (seat.state.bell, seat.state.verified) = (Some(self.bell), true);
        cx.tx.save_occupant(&seat)?;
        cx.tx.save_seat_state(&seat)?;
        // Mail that was stored before the seat had this bell rang nobody.
        cx.ring(&seat);
        Ok(())
    }
}

/// DSH cannot be reached, so a pause has no turn to end. One with a task still has that to settle.
#[derive(Debug)]
pub struct ForgoStops;

impl Operation for ForgoStops {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let mut idle = cx.tx.bindings()?.into_iter().filter(|it| it.stopping && it.task.is_none());
        idle.try_for_each(|binding| cx.tx.save_binding(&Binding { stopping: false, ..binding }))
    }
}

/// Records why a delegate cannot be followed.
#[derive(Debug)]
pub struct NoteError {
    pub agent: AgentId,
    pub error: String,
}

impl Operation for NoteError {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        cx.tx.save_binding(&Binding { error: Some(self.error), ..cx.binding_of(self.agent)? })
    }
}

/// Takes the next task of an idle delegate, which the caller must then send.
#[derive(Debug)]
pub struct TakeTask(pub AgentId);

impl Operation for TakeTask {
    type Output = Option<Message>;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Option<Message>> {
        let (binding, mut delegate) = (cx.binding_of(self.0)?, cx.mailbox(self.0)?);
        let is_free = cx.task_of(&binding)?.is_none() && !binding.stopping;
        let Some(id) = next_task(&delegate, cx)?.filter(|_| is_free) else { return Ok(None) };
        let task = cx.find_message(id)?;
        cx.conclude(&task, Some(Outcome::Unknown))?;
        cx.continue_chain(&mut delegate.agent, [&task])?;
        cx.tx.save_binding(&Binding { task: Some(id), error: None, ..binding })?;
        Ok(Some(task))
    }
}

/// Records what became of a delegate's task, short of its turn.
#[derive(Debug)]
pub struct Conclude {
    pub agent: AgentId,
    pub fate: Fate,
}

/// What the host did with a task.
#[derive(Debug)]
pub enum Fate {
    Accepted,
    /// Turned it down, for this reason.
    Refused(String),
    /// It is idle, and neither its log nor its queue holds the task.
    Missing,
}

impl Operation for Conclude {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let mut binding = cx.binding_of(self.agent)?;
        let Some(task) = cx.task_of(&binding)? else { return Ok(()) };
        let is_withdrawn =
            binding.stopping || TalkState::of(&cx.tx.agent(self.agent)?) == TalkState::Completed;
        let (outcome, trouble) = match (self.fate, task.outcome) {
            (Fate::Accepted, Some(Outcome::Unknown)) => return cx.conclude(&task, Some(Outcome::Presented)),
            (Fate::Accepted, _) => return Ok(()),
            (_, Some(Outcome::Observed)) => {
                let lost = format!("DSH began {} and then lost its turn. It is not sent again.", task.id);
                (task.outcome, Some(lost))
            }
            _ if is_withdrawn => (Some(Outcome::Cancelled), None),
            (Fate::Refused(why), _) => {
                (Some(Outcome::Refused), Some(format!("DSH refused {}: {why}", task.id)))
            }
            (Fate::Missing, _) if count_miss(self.agent, task.id, cx)? < MAX_ATTEMPTS.into() => (None, None),
            (Fate::Missing, _) => {
                let why = format!("DSH was sent {} {MAX_ATTEMPTS} times and never began it.", task.id);
                (Some(Outcome::Refused), Some(why))
            }
        };
        cx.conclude(&task, outcome)?;
        if let Some(trouble) = trouble {
            let alert = Return::new(format!("task:{}", task.id), cx.now, Kind::Alert, &trouble);
            cx.send_back(&mut binding, Return { task: Some(&task), ..alert })?;
            binding.error = Some(trouble);
        }
        cx.tx.save_binding(&Binding { task: None, ..binding })
    }
}

/// Notes that the task has gone missing, and gives how often it has. The count must outlast the forwarder.
fn count_miss(delegate: AgentId, task: MessageId, cx: &Context<'_>) -> Result<usize> {
    let prefix = format!("missing:{task}:");
    let count = cx.tx.requests_under(delegate, &prefix)?.len() + 1;
    let request = Request { audience: String::new(), first: task, last: task };
    cx.tx.add_request(delegate, &format!("{prefix}{count}"), &request).map(|()| count)
}

impl Context<'_> {
    /// What to tell `sender` if `recipient` is a delegate whose results do not return to it.
    pub(in crate::ops) fn results_go_elsewhere(
        &self,
        sender: AgentId,
        recipient: &Agent,
    ) -> Result<Option<String>> {
        if recipient.kind != AgentKind::Delegate {
            return Ok(None);
        }
        let to = match self.binding_of(recipient.id)?.route {
            Some(route) if route.to == sender => return Ok(None),
            Some(route) => self.tx.agent(route.to)?.handle.0,
            None => "nobody".into(),
        };
        Ok(Some(format!("its questions and results go to {to}; talk_follow brings them to you")))
    }

    pub(super) fn task_of(&self, binding: &Binding) -> Result<Option<Message>> {
        Ok(binding.task.map(|task| self.tx.message(task)).transpose()?.flatten())
    }
}
