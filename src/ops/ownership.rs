//! Looking at who has a chat, and taking it from them.

use serde::Serialize;

use super::{Access, Actor, Context, Operation, seat::SeatSpec, status::Status};
use crate::{
    Error, Result,
    model::{
        BatchId, ChatId, Host, Lane, MessageId, MessageState, Path, Receipt, SeatKey, SessionKey, Timestamp,
    },
};

/// How many of the latest operations and batches an inspection lists.
const LISTED: u32 = 50;

/// Shows what must be reviewed before a chat is taken. It shows no text and no receipt.
#[derive(Debug)]
pub struct Inspect(pub ChatId);

/// One agent's side of a chat.
#[derive(Debug, Serialize)]
pub struct Inspection {
    pub chat: ChatId,
    pub owner: Option<SessionKey>,
    /// Whether the owner is running.
    pub live: bool,
    /// How many sends and acknowledgments the agent has made here.
    pub tail: u32,
    /// The latest of those, oldest first.
    pub operations: Vec<Done>,
    pub batches: Vec<BatchLine>,
}

/// A send or an acknowledgment.
#[derive(Debug, Serialize)]
pub struct Done {
    pub kind: &'static str,
    pub id: String,
    pub at: Timestamp,
}

/// A batch, without its contents.
#[derive(Debug, Serialize)]
pub struct BatchLine {
    pub id: BatchId,
    pub state: MessageState,
    pub attempts: u8,
    pub path: Option<Path>,
    pub first: MessageId,
    pub last: MessageId,
}

impl Operation for Inspect {
    type Output = Inspection;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<Inspection> {
        let (actor, _) = cx.contender()?;
        inspect(&actor, &cx.inbound_lane(self.0, actor.id())?, cx)
    }
}

fn inspect(actor: &Actor, inbound: &Lane, cx: &Context<'_>) -> Result<Inspection> {
    let outbound = cx.tx.lane_or_new(inbound.recipient, inbound.sender)?;
    let batches = cx.tx.latest_batches(inbound.id, LISTED)?;
    let sends = cx.tx.latest_messages(outbound.id, LISTED)?;
    let sends = sends.iter().rev().map(|it| Done { kind: "send", id: it.id.to_string(), at: it.sent_at });
    let acknowledgments = batches
        .iter()
        .rev()
        .filter_map(|it| Some(Done { kind: "acknowledge", id: it.id.to_string(), at: it.acknowledged_at? }));
    let mut operations: Vec<_> = acknowledgments.chain(sends).collect();
    operations.sort_by_key(|done| done.at);

    let seat = actor.mailbox.seat_for(inbound.chat);
    let batches = batches.into_iter().rev().map(|batch| BatchLine {
        id: batch.id,
        state: batch.state(&cx.config.retry, cx.now),
        attempts: batch.attempts,
        path: batch.path,
        first: batch.first,
        last: batch.last,
    });
    Ok(Inspection {
        chat: inbound.chat,
        owner: seat.and_then(|seat| seat.session.clone()).or(actor.mailbox.agent.owner.clone()),
        live: seat.is_some(),
        tail: cx.tx.count_messages(outbound.id)? + cx.tx.count_acknowledged(inbound.id)?,
        operations,
        batches: batches.collect(),
    })
}

/// What the caller saw in [`Inspect`]. It must still be true when the chat is taken.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// The owner, or `unowned`.
    pub owner: Option<String>,
    pub tail: Option<u32>,
}

/// Takes a chat, and gives its batches three new attempts.
#[derive(Debug)]
pub struct Recover {
    pub chat: ChatId,
    pub review: Review,
}

impl Operation for Recover {
    type Output = Status;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Status> {
        // Only the person may take a chat from a live session; one model may not from another.
        let actor = if cx.is_inside_a_session()? { cx.actor()? } else { cx.contender()?.0 };
        // A shell needs a seat of its own only to keep a live session out.
        let holder = actor.mailbox.main_seat();
        let is_outsider =
            holder.is_some_and(|holder| actor.seat.as_ref().is_none_or(|own| own.id != holder.id));
        let key = SeatKey(format!("shell:{}:{}", actor.id().0, self.chat));
        let claim = is_outsider
            .then(|| (SeatSpec { key, host: Host::Shell, process: None }, SessionKey("shell".into())));
        let lane = cx.take_chat(&actor, self.chat, &self.review, claim)?;

        for mut batch in
            cx.tx.unacknowledged_batches(actor.id())?.into_iter().filter(|batch| batch.lane == lane.id)
        {
            batch.renew();
            cx.tx.save_batch(&batch)?;
        }
        cx.status(&cx.actor()?, Some(self.chat))
    }
}

/// Takes a chat for a manual coordinator, whose seat then serves that chat alone. Attempts carry over.
#[derive(Debug)]
pub struct Pin {
    pub chat: ChatId,
    pub review: Review,
    pub seat: SeatSpec,
    /// The session in which the mail is presented. It becomes the chat's owner.
    pub destination: SessionKey,
}

impl Operation for Pin {
    type Output = ();
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let (actor, _) = cx.contender()?;
        cx.take_chat(&actor, self.chat, &self.review, Some((self.seat, self.destination))).map(drop)
    }
}

/// Ends a [`Pin`], unless the chat has been taken since. The agent's own session gets it back at once.
#[derive(Debug)]
pub struct Unpin(pub SeatKey);

impl Operation for Unpin {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let Some(seat) = cx.tx.seat(&self.0)? else { return Ok(()) };
        cx.tx.remove_seat(seat.id)?;
        seat.agent.map_or(Ok(()), |agent| cx.ring_agent(agent))
    }
}

impl Context<'_> {
    /// Takes `chat` after checking the review, and fences its last owner in the same transaction.
    ///
    /// With a `claim`, that seat serves this one chat; without, the agent's session does.
    pub fn take_chat(
        &self,
        actor: &Actor,
        chat: ChatId,
        review: &Review,
        claim: Option<(SeatSpec, SessionKey)>,
    ) -> Result<Lane> {
        let lane = self.inbound_lane(chat, actor.id())?;
        let Inspection { owner, tail, .. } = inspect(actor, &lane, self)?;
        let seen = (review.owner.as_deref().unwrap_or("unowned"), review.tail.unwrap_or(0));
        let needs_review = owner.is_some() || tail > 0;
        let complete = review.owner.is_some() && review.tail.is_some();
        if seen != (owner.as_ref().map_or("unowned", |owner| &owner.0), tail) || (needs_review && !complete) {
            return Err(Error::ReviewRequired(chat));
        }

        // Rung first, so that a coordinator whose seat is about to go wakes and stops.
        self.ring_agent(actor.id())?;
        let rivals: Vec<_> =
            self.tx.seats_of_agent(actor.id())?.into_iter().filter(|it| it.chat == Some(chat)).collect();
        rivals.iter().try_for_each(|seat| self.tx.remove_seat(seat.id))?;
        if claim.is_some() || !rivals.is_empty() || actor.seat.is_none() {
            for mut batch in
                self.tx.unacknowledged_batches(actor.id())?.into_iter().filter(|it| it.lane == lane.id)
            {
                (batch.receipt, batch.replay, batch.observed) = (Receipt::random(), true, false);
                self.tx.save_batch(&batch)?;
            }
        }
        if let Some((spec, session)) = claim {
            let mut seat = spec.open(self)?;
            (seat.session, seat.agent, seat.chat) = (Some(session), Some(actor.id()), Some(chat));
            self.tx.save_occupant(&seat)?;
        }
        Ok(lane)
    }
}
