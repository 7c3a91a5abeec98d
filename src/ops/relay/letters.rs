//! Messages leaving for another machine, and coming from one.

use std::time::Duration;

use crate::{
    Error, Result,
    model::{
        Agent, AgentId, Draft, Handle, Lane, Lineage, Message, MessageId, Outcome, Timestamp,
        relay::{Item, Letter, Machine, Name, Reference, Remote, Seq},
        text,
    },
    ops::{Context, send::Origin},
    store::Tray,
};

impl Context<'_> {
    /// Copies a message that has just been stored for an agent elsewhere to the outbox.
    pub(in crate::ops) fn send_abroad(&self, message: &Message, lane: &Lane, to: &Remote) -> Result<()> {
        let mut machine = self.machine_of(&message.to, to)?;
        if !message.files.is_empty() {
            return Err(Error::InvalidAttachment(format!(
                "{} is on another machine, where these paths mean nothing; send the text, or push the files \
                 and say where",
                message.to
            )));
        }
        let letter = Letter {
            from: lane.sender,
            handle: Name(message.from.0.clone()),
            to: to.origin,
            text: message.text.clone().try_into()?,
            kind: message.kind,
            priority: message.priority,
            sent_at: message.sent_at,
            reply_to: message.reply_to.map(|id| self.tx.reference_to(id, machine.id)).transpose()?.flatten(),
            thread: self.tx.reference_to_thread(message.thread, machine.id)?,
            chain: message.chain,
            looped: self.is_too_long(message.chain),
            awaited_for: message.awaited_until.map(|until| self.now.until(until)),
        };
        let seq = self.dispatch(&mut machine, &Item::Letter(letter))?;
        self.tx.add_crossing(message.id, lane.id, machine.id, Reference::Mine(seq))
    }

    /// The machine that `to` is on. Fails if that has left this one's relay.
    pub(in crate::ops) fn machine_of(&self, to: &Handle, remote: &Remote) -> Result<Machine> {
        let machine = self.tx.machine(remote.machine)?;
        if machine.is_member() {
            return Ok(machine);
        }
        let Machine { name, key, .. } = &machine;
        let why = match self.members()?.into_iter().find(|member| member.name == *name) {
            Some(same) if same.key == *key => {
                format!("{name} has not listed {to} since this machine joined again; wait until it is online")
            }
            Some(_) => format!(
                "{to} was on an earlier {name}, which has left the relay; use send_message to an agent in list_agents"
            ),
            None => format!(
                "{to} is on {name}, which shares no relay with this machine any more; see `yello relay status`"
            ),
        };
        Err(Error::other("machine_gone", why))
    }

    /// If the message went to another machine, tells that one that its sender blocks for a reply again.
    pub(in crate::ops) fn renew_wait_abroad(&self, message: &Message, until: Timestamp) -> Result<()> {
        let Some(to) = self.tx.agent(self.tx.lane(message.lane)?.recipient)?.remote else { return Ok(()) };
        let mut machine = self.tx.machine(to.machine)?;
        match self.tx.reference_to(message.id, machine.id)? {
            Some(Reference::Mine(seq)) if machine.is_member() => {
                self.dispatch(&mut machine, &Item::Wait(seq, self.now.until(until))).map(drop)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn handle_wait(&self, machine: &Machine, letter: Seq, span: Duration) -> Result<()> {
        let message = self.tx.crossed(machine.id, Reference::Yours(letter))?;
        message.map_or(Ok(()), |message| self.tx.renew_wait(message, self.now + span))
    }

    /// Takes a message back out of the outbox, unless it may have left.
    pub(in crate::ops) fn recall(&self, message: MessageId, to: &Remote) -> Result<()> {
        let machine = self.tx.machine(to.machine)?;
        match self.tx.reference_to(message, machine.id)? {
            Some(Reference::Mine(seq)) if seq > machine.link.offered => {
                self.tx.put_parcel(Tray::Outbox, machine.id, seq, text::json(&Item::Blank).as_bytes())
            }
            _ => {
                let why = "it may have left this machine; send a message that withdraws it";
                Err(Error::NotCancellable { message, why })
            }
        }
    }

    /// Stores a letter for its recipient. False if there is no such agent here.
    pub(super) fn deliver(&self, machine: &Machine, seq: Seq, letter: Letter) -> Result<bool> {
        // Only an agent of this machine: nothing is passed on to a third.
        let takes_it = |agent: &Agent| agent.id != AgentId::NOTICES && agent.is_open_to_all();
        let Some(to) = self.tx.local_agent(letter.to)?.filter(takes_it) else {
            return Ok(false);
        };
        let from = self.remote_agent(machine, letter.from, &letter.handle)?;
        let parent = self.referred_to(machine, letter.reply_to)?;
        let lineage = match &parent {
            Some(parent) => Lineage::after(parent, self.now),
            None => {
                let thread = self.referred_to(machine, letter.thread)?.map(|first| first.thread);
                Lineage { thread, ..Lineage::default() }
            }
        };
        let draft = Draft {
            kind: letter.kind,
            priority: letter.priority,
            reply_to: parent.map(|parent| parent.id),
            awaited_until: letter.awaited_for.map(|span| self.now + span),
            ..Draft::new(letter.text)
        };
        let origin = Origin {
            sent_at: letter.sent_at.clamp(Timestamp::default(), self.now),
            chain: letter.chain,
            looped: letter.looped,
        };
        let lane = self.tx.lane_or_new(from.id, to.id)?.id;
        let stored =
            self.post_from(origin, &self.mailbox_of(from)?, &self.mailbox_of(to)?, &draft, lineage)?;
        self.tx.add_crossing(stored.id, lane, machine.id, Reference::Yours(seq))?;
        self.tx.watch_lane(lane)?;
        Ok(true)
    }

    /// If a message that will never be handed over came from another machine, tells that machine.
    /// Its sender would otherwise take the gap in the next report for an acknowledged, pruned message.
    pub(in crate::ops) fn refuse_abroad(&self, message: MessageId, lane: &Lane) -> Result<()> {
        let Some(from) = self.tx.agent(lane.sender)?.remote else { return Ok(()) };
        let mut machine = self.tx.machine(from.machine)?;
        match self.tx.reference_to(message, machine.id)? {
            Some(Reference::Yours(seq)) if machine.is_member() => {
                self.dispatch(&mut machine, &Item::Refusal(seq)).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Ends a message that the other machine set aside.
    pub(super) fn handle_refusal(&self, machine: &Machine, seq: Seq) -> Result<()> {
        let Some(message) = self.referred_to(machine, Some(Reference::Yours(seq)))? else { return Ok(()) };
        let lane = self.tx.lane(message.lane)?;
        if message.outcome.is_none() && message.id > lane.batched_through {
            self.conclude(&message, Some(Outcome::Refused))?;
            let text =
                format!("{} refused {} for {}; it was not delivered.", machine.name, message.id, message.to);
            self.notify(lane.sender, text, message.kind.expects_an_answer())?;
        }
        Ok(())
    }

    /// Tells the recipient's machine that the person here has let a looped lane through.
    pub(in crate::ops) fn release_abroad(&self, lane: &Lane) -> Result<()> {
        let Some(to) = self.tx.agent(lane.recipient)?.remote else { return Ok(()) };
        let mut machine = self.tx.machine(to.machine)?;
        if machine.is_member() {
            self.dispatch(&mut machine, &Item::Release { from: lane.sender, to: to.origin })?;
        }
        Ok(())
    }

    pub(super) fn handle_release(&self, machine: &Machine, from: AgentId, to: AgentId) -> Result<()> {
        let Some(from) = self.tx.agent_on(machine.id, from)? else { return Ok(()) };
        let Some(mut lane) = self.tx.lane_between(from.id, to)? else { return Ok(()) };
        self.release_loop(&mut lane)
    }

    /// The message that `machine` means. It can name only those that it has sent or been sent.
    fn referred_to(&self, machine: &Machine, reference: Option<Reference>) -> Result<Option<Message>> {
        let Some(reference) = reference else { return Ok(None) };
        self.tx.crossed(machine.id, reference.reversed())?.map_or(Ok(None), |id| self.tx.message(id))
    }
}
