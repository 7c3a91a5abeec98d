//! One step of a coordinator, as the store sees it.

use std::time::Duration;

use super::{Access, Actor, Context, Operation, mailbox::Pending};
use crate::{
    Result,
    model::{
        AgentId, Batch, BatchId, BellId, ChatId, Handle, Hold, Mail, MessageId, Path, Priority, RetryPolicy,
        Seat, SeatKey, SessionKey, Timestamp,
        render::{Layout, Rendered},
        schedule::{self, Queue, Step},
    },
    os::bell::Topic,
};

/// Short, so that status soon shows a locked store and tool calls are not kept waiting behind a pass.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

/// How a coordinator could present a batch just now.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// None until the host is ready.
    pub path: Option<Path>,
    pub layout: Layout,
    /// False while the path must be paced, is stalled or has yet to be opened. Mail then collects.
    pub open: bool,
    /// Counts the connections made. What went to an earlier one is presented again at once.
    pub generation: u64,
}

/// Does the seat's bookkeeping and, if a batch is due, counts an attempt and returns it.
#[derive(Debug)]
pub struct Pass {
    pub seat: SeatKey,
    pub bell: BellId,
    pub route: Route,
    /// The route's generation is new since the last pass.
    pub fresh: bool,
    /// Whom the route was made for. Nothing is presented if the seat now has another.
    pub serving: Occupant,
}

/// Who is in a seat.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Occupant {
    pub session: Option<SessionKey>,
    pub agent: Option<AgentId>,
    pub handle: Option<Handle>,
}

/// What a pass found.
#[derive(Debug)]
pub enum Passed {
    /// The store does not know the seat; attach again.
    Unseated,
    /// A newer coordinator has the seat.
    Superseded,
    /// No session has started in the seat.
    Vacant,
    /// The seat's occupant is not the one that was being served.
    Changed(Occupant),
    /// The seat's session has no agent.
    Unassigned,
    /// The seat is being served.
    Served(Summary, Next),
}

/// What a coordinator should do now.
#[derive(Debug)]
pub enum Next {
    /// Write this to the host; its attempt has been counted. Nothing more is then due for this long.
    Present(Box<Presentation>, Duration),
    /// Mail is due, but the route is not open. Look again after this long at most.
    Open(Duration),
    /// Sleep this long, unless rung.
    Rest(Duration),
}

/// One attempt to put a batch before the model.
#[derive(Debug)]
pub struct Presentation {
    pub mail: Mail,
    pub rendered: Rendered,
    /// False for mail that should not start a turn.
    pub wakes: bool,
}

/// The mail that waits, and what of it will not be presented as things stand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub needs_review: u32,
    /// Batches that have had their last attempt, and backlogs behind a full window.
    pub held_back: u32,
    /// Messages under a hold.
    pub held: u32,
    /// The weightiest of those holds, and its explanation.
    pub hold: Option<(Hold, String)>,
    /// The mail under no hold that may start a turn.
    pub waking: Waking,
    /// The waits between retries. None while retries wait for a turn to end.
    pub retry: Option<RetryPolicy>,
    /// The batches that are neither acknowledged, in review nor held.
    pub open: Vec<BatchId>,
}

/// Enough of some mail to tell when more has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waking {
    /// The message that starts, or will start, the newest batch.
    pub newest: Option<MessageId>,
    /// The messages that are in no batch yet.
    pub unbatched: u32,
}

impl Waking {
    fn among(queues: &[Queue]) -> Self {
        let unbatched = |it: &Queue| it.backlog.total() - it.backlog.0[Priority::Low as usize];
        let newest = |it: &Queue| {
            let batch =
                || it.batches.iter().rfind(|batch| batch.priority > Priority::Low).map(|batch| batch.first);
            it.head.filter(|_| unbatched(it) > 0).or_else(batch)
        };
        Self { newest: queues.iter().filter_map(newest).max(), unbatched: queues.iter().map(unbatched).sum() }
    }
}

impl Summary {
    /// For a model that has just been connected, if there is mail that only `poll` will bring.
    pub fn digest(&self) -> Option<String> {
        let Self { needs_review, held_back, .. } = self;
        (needs_review + held_back > 0).then(|| {
            format!("YELLO digest review={needs_review} held={held_back}: these batches wait unacknowledged. Call poll.")
        })
    }

    /// For the user, under the prompt. Empty if nothing needs them.
    pub fn status_line(&self) -> String {
        match &self.hold {
            Some((_, why)) => format!("{} waiting: {why}", self.held),
            None if self.needs_review > 0 => {
                format!("{} unacknowledged; ask the agent to poll", self.needs_review)
            }
            None => String::new(),
        }
    }
}

impl Operation for Pass {
    type Output = Passed;
    const ACCESS: Access = Access::Bookkeep;
    const PATIENCE: Duration = PATIENCE;

    fn run(self, cx: &Context<'_>) -> Result<Passed> {
        let Some(mut seat) = cx.tx.seat(&self.seat)? else { return Ok(Passed::Unseated) };
        if seat.state.bell.as_ref() != Some(&self.bell) {
            return Ok(Passed::Superseded);
        }
        let before = seat.state.clone();
        seat.state.set_path(self.route.path, cx.now);
        if self.fresh {
            seat.state.empty_watches += u32::from(self.route.path == Some(Path::Monitor));
            cx.replay(&seat, |_| true)?;
        }
        let mailbox = seat.agent.map(|agent| cx.mailbox(agent)).transpose()?;
        let handle = mailbox.as_ref().map(|mailbox| mailbox.agent.handle.clone());
        let occupant = Occupant { session: seat.session.clone(), agent: seat.agent, handle };
        let passed = match mailbox {
            _ if occupant != self.serving => Passed::Changed(occupant),
            Some(mailbox) => self.serve(Actor { mailbox, seat: Some(seat.clone()) }, &mut seat, cx)?,
            None if seat.session.is_none() => Passed::Vacant,
            None => Passed::Unassigned,
        };
        if seat.state != before {
            cx.tx.save_seat_state(&seat)?;
            cx.announce(Topic::Everything);
        }
        Ok(passed)
    }
}

impl Pass {
    fn serve(&self, mut actor: Actor, seat: &mut Seat, cx: &Context<'_>) -> Result<Passed> {
        let mut deadlines = Vec::new();
        if seat.chat.is_none() {
            deadlines.extend(cx.report_reviews(&actor.mailbox)?);
        }
        let mut pending = cx.with_backlogs(actor.id(), settle_overdue(actor.id(), &mut deadlines, cx)?)?;
        pending.retain(|it| actor.serves(it.lane.chat));
        let mut summary = summarize(&actor, &pending, cx)?;
        pending.retain(|it| actor.mailbox.hold(&it.lane).is_none());
        let queues = pending.iter().map(|it| queue(it, cx)).collect::<Result<Vec<_>>>()?;
        summary.open = queues.iter().flat_map(|it| &it.batches).map(|batch| batch.id).collect();
        let free_at = seat.state.free_at(cx.now);
        summary.waking = Waking::among(&queues);
        summary.retry = (free_at == Some(cx.now)).then_some(cx.config.retry);
        seat.state.rides &= !self.route.path.is_some_and(Path::always_starts_a_turn);

        // A notification would be dropped unseen, and its attempt wasted, just before the mod attaches.
        let awaited = seat.state.awaits_mod(cx.now).filter(|_| self.route.path == Some(Path::Channel));
        let path = self.route.path.filter(|_| self.route.open && awaited.is_none());
        let sleep = |also: Option<Timestamp>| {
            deadlines
                .iter()
                .copied()
                .chain(also)
                .min()
                .map_or(Duration::MAX, |deadline| cx.now.until(deadline))
        };
        let next = match (schedule::next_step(&queues, &seat.state, &cx.config.retry, cx.now), path) {
            (Step::Rest(until), _) => {
                seat.state.rides = false;
                Next::Rest(sleep(until))
            }
            (Step::Present { .. }, None) => Next::Open(sleep(awaited.or(free_at.filter(|&at| at > cx.now)))),
            (Step::Present { lane, batch, wakes }, Some(path)) => {
                let mut lane = cx.tx.lane(lane)?;
                let (mut batch, mut mail) = match batch.map(|id| cx.tx.batch(id)).transpose()?.flatten() {
                    Some(batch) => cx.mail(&lane, &batch).map(|mail| (batch, mail))?,
                    None => cx.cut_batch(&mut lane)?.ok_or_else(|| miscounted(lane.chat))?,
                };
                // A timed retry goes to the conversation that may already have read the rest.
                let unread = batch.attempts == 0 || batch.replay;
                batch.count_attempt(path, cx.now);
                mail.attempts = batch.attempts;
                let rendered = self.route.layout.present(&mail, cx.now);
                batch.owed_page =
                    if unread { Some(1) } else { batch.owed_page }.filter(|_| rendered.shortened);
                cx.tx.save_batch(&batch)?;
                cx.continue_chain(&mut actor.mailbox.agent, &mail.messages)?;
                if batch.is_spent() {
                    cx.ring_agent(batch.sender)?;
                }
                cx.announce(Topic::Everything);
                // Most mail comes alone, and then another pass would find nothing.
                let others = queues.iter().flat_map(|it| &it.batches).any(|other| other.id != batch.id);
                let is_alone = queues.len() == 1 && !others && lane.waiting() == 0;
                let rest = if is_alone { sleep(batch.due_at(&cx.config.retry)) } else { Duration::ZERO };
                seat.state.rides = !is_alone && (seat.state.rides || wakes);
                seat.state.empty_watches = 0;
                Next::Present(Box::new(Presentation { mail, rendered, wakes }), rest)
            }
        };
        Ok(Passed::Served(summary, next))
    }
}

fn miscounted(chat: ChatId) -> crate::Error {
    crate::Error::StoreUnreadable(format!("{chat} counts messages that it does not hold"))
}

/// Moves to review the batches whose last wait has ended, and returns the rest.
fn settle_overdue(
    recipient: AgentId,
    deadlines: &mut Vec<Timestamp>,
    cx: &Context<'_>,
) -> Result<Vec<Batch>> {
    let mut open = Vec::new();
    for mut batch in cx.tx.open_batches(recipient)? {
        if batch.needs_review(&cx.config.retry, cx.now) {
            cx.announce(Topic::Agent(batch.sender));
            cx.tx.save_batch(&Batch { in_review: true, ..batch })?;
            continue;
        }
        // The clock was set back; without this the wait would be longer by as much.
        if batch.presented_at.is_some_and(|at| at > cx.now) {
            batch.presented_at = Some(cx.now);
            cx.tx.save_batch(&batch)?;
        }
        deadlines.extend(batch.due_at(&cx.config.retry).filter(|_| batch.is_spent()));
        open.push(batch);
    }
    Ok(open)
}

fn queue(Pending { lane, batches }: &Pending, cx: &Context<'_>) -> Result<Queue> {
    let head = if lane.backlog.total() > 0 { cx.tx.head_of_backlog(lane)?.map(|(id, _)| id) } else { None };
    Ok(Queue { lane: lane.id, batches: batches.clone(), backlog: lane.backlog, head })
}

fn summarize(actor: &Actor, pending: &[Pending], cx: &Context<'_>) -> Result<Summary> {
    let mut summary = Summary { needs_review: cx.tx.count_in_review(actor.id())?, ..Summary::default() };
    let mut holds = Vec::new();
    for it in pending {
        if let Some((hold, messages)) = it.hold(&actor.mailbox) {
            summary.held += messages;
            holds.push((hold, it.lane.sender));
        }
        if actor.mailbox.hold(&it.lane).is_none() {
            let presented = it.batches.iter().filter(|batch| batch.attempts > 0).count();
            let spent = it.batches.iter().filter(|batch| batch.is_spent()).count();
            let behind =
                if presented >= schedule::WINDOW { it.waiting_batches() as usize - presented } else { 0 };
            summary.held_back += (spent + behind) as u32;
        }
    }
    if let Some((hold, sender)) = holds.into_iter().min() {
        summary.hold = Some((hold, hold.explain(&cx.tx.agent(sender)?.handle, &actor.mailbox.agent.handle)));
    }
    Ok(summary)
}
