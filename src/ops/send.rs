//! Storing a message.

use serde::{Deserialize, Serialize};

use super::{Access, Actor, Context, Operation, receipt::WAKES_NOBODY, wait::Unanswered};
use crate::{
    Error, Result,
    model::{
        Agent, AgentId, AgentKind, ChatId, Draft, Handle, Kind, Lane, Lineage, Listening, Mailbox, Message,
        MessageId, MessageState, Presence, Priority, Timestamp, Trust,
    },
    os::{bell::Topic, workspace},
    store::Request,
};

/// Stores a message for each recipient, in one transaction.
#[derive(Debug, Serialize, Deserialize)]
pub struct SendMessage {
    /// A handle, a chat's id, `all` or `role:NAME`.
    pub to: String,
    pub draft: Draft,
    /// Makes the send safe to repeat.
    pub request_id: Option<String>,
}

/// What a send stored.
#[derive(Debug, Serialize, Deserialize)]
pub struct SentList {
    pub sent: Vec<Sent>,
}

/// One stored message, and what its sender should expect.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sent {
    pub id: MessageId,
    pub chat: ChatId,
    pub to: Handle,
    pub state: MessageState,
    pub presence: Presence,
    /// What the sender would not expect, such as that it is held or wakes nobody.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What the sender's machine knows of a new message.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub sent_at: Timestamp,
    /// Its place in a run of quick answers.
    pub chain: u32,
    /// Another machine's loop guard has stopped it already.
    pub looped: bool,
}

enum Audience<'a> {
    One(Box<Agent>),
    Role(&'a str),
    All,
}

impl Operation for SendMessage {
    type Output = SentList;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<SentList> {
        let Self { to, mut draft, request_id } = self;
        let actor = cx.actor()?;
        let audience = Audience::named(&to, &actor, cx)?;
        if let Some(id) = &request_id {
            if !(1..=200).contains(&id.len()) {
                return Err(Error::InvalidArgument("a request id is 1 to 200 bytes".into()));
            }
            if let Some(request) = cx.tx.request(actor.id(), id)? {
                return repeated(&request, &audience, &draft, cx);
            }
        }
        draft.files.check(|path| path.exists())?;

        let recipients = audience.members(&actor.mailbox.agent, cx)?;
        let mut unanswered = match (draft.reply_to, recipients.as_slice()) {
            (None, [recipient]) => Unanswered::oldest(recipient.agent.id, actor.id(), cx)?,
            _ => None,
        };
        let parent = match (draft.reply_to, &unanswered) {
            (Some(parent), _) => Some(cx.find_message(parent)?),
            (None, Some(open)) if draft.kind == Kind::Response && open.is_sole(cx)? => {
                unanswered.take().map(|it| it.question)
            }
            (None, _) => None,
        };
        draft.reply_to = parent.as_ref().map(|parent| parent.id);
        if let (Some(parent), [recipient]) = (&parent, recipients.as_slice()) {
            cx.refuse_answer_by_mail(&recipient.agent, parent)?;
        }

        let mut lineage = parent.map(|parent| Lineage::after(&parent, cx.now)).unwrap_or_default();
        let mut sent = Vec::new();
        for recipient in &recipients {
            let mut stored = cx.post(&actor.mailbox, recipient, &draft, lineage)?;
            let low = (draft.priority == Priority::Low).then(|| WAKES_NOBODY.into());
            let reason = stored.reason.or(unanswered.as_ref().map(Unanswered::reminder)).or(low);
            let reasons = reason.into_iter().chain(cx.results_go_elsewhere(actor.id(), &recipient.agent)?);
            stored.reason = reasons.reduce(|first, second| format!("{first}; {second}"));
            if matches!(audience, Audience::One(_)) || actor.is_pinned() {
                actor.check_serves(stored.chat)?;
            }
            // The copies of a broadcast, and so all answers to it, share one thread.
            lineage.thread.get_or_insert(stored.id);
            sent.push(stored);
        }
        let (first, last) = sent.first().zip(sent.last()).ok_or(Error::NoRecipients(to.clone()))?;
        if let Some(id) = &request_id {
            cx.tx.add_request(
                actor.id(),
                id,
                &Request { audience: audience.key(), first: first.id, last: last.id },
            )?;
        }
        Ok(SentList { sent })
    }
}

fn repeated(request: &Request, audience: &Audience<'_>, draft: &Draft, cx: &Context<'_>) -> Result<SentList> {
    let ids = (request.first.0..=request.last.0).map(MessageId);
    let messages: Vec<_> = ids.filter_map(|id| cx.tx.message(id).transpose()).collect::<Result<_>>()?;
    // A plain response may have been taken for the answer to a question.
    let is_plain = draft.kind == Kind::Response && draft.reply_to.is_none();
    let same =
        |message: &Message| draft.is_stored_as(message) && (is_plain || draft.reply_to == message.reply_to);
    if request.audience != audience.key() || !messages.iter().all(same) {
        return Err(Error::RequestConflict(request.first));
    }
    if let Some(until) = draft.awaited_until {
        for message in &messages {
            cx.tx.renew_wait(message.id, until)?;
            cx.renew_wait_abroad(message, until)?;
        }
    }
    Ok(SentList { sent: messages.iter().map(|message| cx.sent(message)).collect::<Result<_>>()? })
}

impl<'a> Audience<'a> {
    fn named(to: &'a str, actor: &Actor, cx: &Context<'_>) -> Result<Self> {
        let to = Handle::bare(to);
        let agent = match (to.parse(), to.split_once(':')) {
            _ if to.eq_ignore_ascii_case("all") => return Ok(Self::All),
            (_, Some((prefix, role))) if prefix.eq_ignore_ascii_case("role") => return Ok(Self::Role(role)),
            (Ok(chat), _) => cx.tx.agent(cx.inbound_lane(chat, actor.id())?.sender)?,
            (Err(_), _) => cx.find_agent(to)?,
        };
        Ok(Self::One(Box::new(agent)))
    }

    fn key(&self) -> String {
        match self {
            Self::One(agent) => format!("agent:{}", agent.id.0),
            Self::Role(role) => format!("role:{}", role.to_lowercase()),
            Self::All => "all".into(),
        }
    }

    fn members(&self, sender: &Agent, cx: &Context<'_>) -> Result<Vec<Mailbox>> {
        let is_other = |agent: &Agent| agent.id != sender.id && agent.is_open_to_all();
        let others = || Ok::<_, Error>(cx.tx.current_agents()?.into_iter().filter(is_other));
        match self {
            Self::One(agent) => Ok(vec![cx.mailbox_of(Agent::clone(agent))?]),
            Self::Role(role) => {
                let plays =
                    |agent: &Agent| agent.role.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(role));
                others()?.filter(plays).map(|agent| cx.mailbox_of(agent)).collect()
            }
            Self::All => {
                let here = sender.workspace.clone().or_else(workspace::current).map(|at| at.repository);
                let registered = Agent::is_registered;
                let nearby = |agent: &Agent| {
                    agent.workspace.as_ref().is_some_and(|at| Some(&at.repository) == here.as_ref())
                };
                let candidates = others()?.filter(|agent| registered(agent) || nearby(agent));
                let mut members: Vec<_> =
                    candidates.map(|agent| cx.mailbox_of(agent)).collect::<Result<_>>()?;
                members.retain(|it| {
                    registered(&it.agent) || it.main_seat().is_some_and(|seat| !seat.state.unattended)
                });
                Ok(members)
            }
        }
    }
}

impl Context<'_> {
    /// Fails if a send to `to` would find no such agent or chat.
    pub fn check_audience(&self, to: &str) -> Result<()> {
        Audience::named(to, &self.actor()?, self).map(drop)
    }

    /// Stores one message, applies the guards, and rings the recipient.
    pub fn post(&self, from: &Mailbox, to: &Mailbox, draft: &Draft, lineage: Lineage) -> Result<Sent> {
        let chain = if from.agent.kind == AgentKind::Builtin { 0 } else { from.agent.chain.next(self.now) };
        self.post_from(Origin { sent_at: self.now, chain, looped: false }, from, to, draft, lineage)
    }

    /// As [`Self::post`], for a message that may have been written on another machine.
    pub(super) fn post_from(
        &self,
        origin: Origin,
        from: &Mailbox,
        to: &Mailbox,
        draft: &Draft,
        lineage: Lineage,
    ) -> Result<Sent> {
        if to.agent.id == AgentId::NOTICES {
            return Err(Error::InvalidArgument("notices come from Yello itself and take no reply".into()));
        }
        if to.agent.listening == Listening::Completed && from.agent.id != AgentId::NOTICES {
            return Err(Error::ConversationCompleted(to.agent.handle.clone()));
        }
        let mut lane = self.tx.lane_or_new(from.agent.id, to.agent.id)?;
        let builtin = from.agent.kind == AgentKind::Builtin;
        let id = self.tx.add_message(lane.id, draft, lineage, origin.chain, origin.sent_at)?;

        if origin.looped || self.is_too_long(origin.chain) {
            lane.looped_from.get_or_insert(id);
        }
        lane.trust = match (lane.trust, builtin || from.bypasses_permissions()) {
            (Trust::Untried, false) => Trust::Stranger,
            // What it wrote with fewer rights has all been read.
            (Trust::Stranger, true) if !self.holds_mail(&lane)? => Trust::Untried,
            (trust, _) => trust,
        };
        lane.enqueue(id, draft.priority);
        self.tx.save_lane(&lane)?;
        self.invite_replies(from, self.tx.lane_or_new(to.agent.id, from.agent.id)?)?;

        to.seats.iter().for_each(|seat| self.ring(seat));
        self.announce(Topic::Agent(to.agent.id));
        self.mirror(id);
        if let Some(remote) = &to.agent.remote {
            let message = self.find_message(id)?;
            self.send_abroad(&message, &lane, remote)?;
            return self.sent(&message);
        }
        let hold = to.hold_on(&lane, id);
        Ok(Sent {
            id,
            chat: lane.chat,
            to: to.agent.handle.clone(),
            state: hold.map_or(MessageState::Stored, |_| MessageState::Held),
            presence: to.presence_in(lane.chat, self.now),
            reason: hold.map(|hold| hold.explain(&from.agent.handle, &to.agent.handle)),
        })
    }

    /// Whether the loop guard stops a message at this place in a chain.
    pub(super) fn is_too_long(&self, chain: u32) -> bool {
        (1..chain).contains(&self.config.loop_limit)
    }

    fn holds_mail(&self, lane: &Lane) -> Result<bool> {
        Ok(self.pending(lane.recipient)?.iter().any(|pending| pending.lane.id == lane.id))
    }

    /// Whoever writes may be answered. But writing does not open what the guard already holds.
    fn invite_replies(&self, writer: &Mailbox, back: Lane) -> Result<()> {
        if back.trust == Trust::Trusted || (writer.is_barred(&back) && self.holds_mail(&back)?) {
            return Ok(());
        }
        self.tx.save_lane(&Lane { trust: Trust::Trusted, ..back })
    }

    /// What a repeated request is told about a message that it stored earlier.
    pub(super) fn sent(&self, message: &Message) -> Result<Sent> {
        let standing = self.standing(message)?;
        Ok(Sent {
            id: message.id,
            chat: standing.lane.chat,
            to: message.to.clone(),
            state: standing.state,
            presence: standing.recipient.presence_in(standing.lane.chat, self.now),
            reason: standing.reason,
        })
    }
}
