//! Fetching mail: polling and reading. Neither acknowledges anything or uses an attempt.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{
    Access, Actor, Context, Operation,
    mailbox::{Pending, Poller},
};
use crate::{
    Error, Result,
    model::{Batch, BatchId, ChatId, Hold, Lane, Mail, Receipt, render::Layout},
};

/// Names a batch and proves that the caller was handed it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchKey {
    pub batch: BatchId,
    pub receipt: Receipt,
    /// If given, the batch must be in this chat.
    pub chat: Option<ChatId>,
}

impl BatchKey {
    /// From the words of a batch's first line.
    pub fn parse(batch: &str, receipt: &str, chat: Option<&str>) -> Result<Self> {
        Ok(Self {
            batch: batch.parse()?,
            receipt: Receipt(receipt.to_owned()),
            chat: chat.map(str::parse).transpose()?,
        })
    }

    /// Checks the key, and gives the batch with the actor whose it is.
    pub(super) fn unlock(&self, cx: &Context<'_>) -> Result<(Actor, Lane, Batch)> {
        cx.actor().and_then(|actor| self.unlock_as(actor, cx)).or_else(|error| {
            cx.destination_of(self.batch)?.map_or(Err(error), |actor| self.unlock_as(actor, cx))
        })
    }

    fn unlock_as(&self, actor: Actor, cx: &Context<'_>) -> Result<(Actor, Lane, Batch)> {
        let unknown = || Error::UnknownBatch(self.batch.to_string());
        let batch =
            cx.tx.batch(self.batch)?.filter(|batch| batch.recipient == actor.id()).ok_or_else(unknown)?;
        let lane = cx.tx.lane(batch.lane)?;
        if self.chat.is_some_and(|chat| chat != lane.chat)
            || (batch.attempts == 0 && actor.mailbox.is_barred(&lane))
        {
            return Err(unknown());
        }
        if batch.receipt != self.receipt {
            return Err(Error::InvalidReceipt(batch.id));
        }
        actor.check_serves(lane.chat)?;
        Ok((actor, lane, batch))
    }
}

/// Reads a whole batch.
#[derive(Debug, Serialize, Deserialize)]
pub struct Read(pub BatchKey);

/// A batch with whole texts.
#[derive(Debug, Serialize, Deserialize)]
pub struct WholeBatch {
    pub batch: Mail,
}

impl Operation for Read {
    type Output = WholeBatch;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<WholeBatch> {
        let (_, lane, batch) = self.0.unlock(cx)?;
        let mail = cx.mail(&lane, &batch)?;
        cx.tx.save_batch(&Batch { owed_page: None, ..batch })?;
        Ok(WholeBatch { batch: mail })
    }
}

/// Reads one page of a batch, as a model sees it.
#[derive(Debug)]
pub struct ReadPage {
    pub key: BatchKey,
    /// From 1.
    pub page: u32,
    pub layout: Layout,
}

impl Operation for ReadPage {
    type Output = String;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<String> {
        let (_, lane, mut batch) = self.key.unlock(cx)?;
        let mut pages = self.layout.pages(&cx.mail(&lane, &batch)?);
        let count = pages.len() as u32;
        if !(1..=count).contains(&self.page) {
            return Err(Error::InvalidArgument(format!("{} has pages 1 to {count}", batch.id)));
        }
        batch.read_page(self.page, count);
        cx.tx.save_batch(&batch)?;
        Ok(pages.swap_remove(self.page as usize - 1))
    }
}

/// Fetches what is unacknowledged, in review too, with whole texts.
#[derive(Debug, Serialize, Deserialize)]
pub struct Poll;

/// What a poll found.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Polled {
    pub batches: Vec<Mail>,
    /// Messages that did not fit. They come once these are acknowledged.
    pub more: u32,
    /// Why other mail is kept back, if some is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
}

impl Polled {
    /// What to say if it has no batch. An acknowledgment counts held mail among what waits, so this says why.
    pub fn no_mail(&self) -> String {
        let held = self.held.as_ref().map(|why| format!(", but some is held: {why}")).unwrap_or_default();
        format!("No mail waits{held}.")
    }
}

impl Operation for Poll {
    type Output = Polled;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<Polled> {
        const MAX_BYTES: usize = 8 << 20;
        let mut bytes = 0;
        hand_out(Poller::Command, cx, |mail, batch| {
            batch.owed_page = None;
            bytes += mail.messages.iter().map(|message| message.text.len()).sum::<usize>();
            Some(if bytes < MAX_BYTES { Room::More } else { Room::Full })
        })
    }
}

/// As [`Poll`], laid out for a model.
#[derive(Debug)]
pub struct PollText(pub Layout);

/// What a poll tells a model.
#[derive(Debug)]
pub struct PolledText {
    pub text: String,
    pub has_mail: bool,
}

impl Operation for PollText {
    type Output = PolledText;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<PolledText> {
        /// Room for the closing line.
        const DIGEST: usize = 100;
        /// With less left than this, another batch would seldom fit, and is not cut in vain.
        const WORTHWHILE: usize = 2_000;
        let layout = Layout { size: self.0.size - DIGEST, ..self.0 };
        let (mut left, mut texts) = (layout.size + 1, Vec::new());
        let polled = hand_out(Poller::Model, cx, |mail, batch| {
            let rendered = layout.present(mail, cx.now);
            // It is whole in the next poll, which is cheaper than its pages.
            left = left.checked_sub(layout.measure(&rendered.text) + 1)?;
            batch.owed_page = if rendered.shortened { batch.owed_page.or(Some(1)) } else { None };
            texts.push(rendered.text);
            Some(if left > WORTHWHILE && !rendered.shortened { Room::More } else { Room::Full })
        })?;
        if let more @ 1.. = polled.more {
            texts.push(format!(
                "YELLO digest: {more} more messages wait. Acknowledge these, then poll again."
            ));
        }
        let has_mail = !texts.is_empty();
        Ok(PolledText { text: if has_mail { texts.join("\n") } else { polled.no_mail() }, has_mail })
    }
}

impl Actor {
    /// Whether its model's poll would bring mail that is not in review.
    pub fn has_mail_to_poll(&self, cx: &Context<'_>) -> Result<bool> {
        let mut pending = cx.with_backlogs(self.id(), cx.tx.open_batches(self.id())?)?.into_iter();
        Ok(pending.any(|it| self.serves(it.lane.chat) && it.fetchable(&self.mailbox, Poller::Model).0 > 0))
    }
}

/// What is left after a batch was taken.
#[derive(PartialEq)]
enum Room {
    More,
    Full,
}

/// Gives `take` the actor's batches, most urgent chat first, until it declines one or is full.
fn hand_out(
    poller: Poller,
    cx: &Context<'_>,
    mut take: impl FnMut(&Mail, &mut Batch) -> Option<Room>,
) -> Result<Polled> {
    let mut actor = cx.actor()?;
    cx.report_reviews(&actor.mailbox)?;
    let (mut queues, mut holds) = (Vec::new(), Vec::new());
    for it in cx.pending(actor.id())? {
        let sender = it.lane.sender;
        if let Some(session) = cx.enclosing_agent_barred_from(sender, actor.id())? {
            holds.push((Hold::Permission, sender, session));
            continue;
        }
        let (fetchable, hold) = match actor.serves(it.lane.chat) {
            true => it.fetchable(&actor.mailbox, poller),
            false => (0, actor.mailbox.hold(&it.lane)),
        };
        holds.extend(hold.map(|hold| (hold, sender, actor.id())));
        queues.push((fetchable, it));
    }
    queues.sort_by_key(|(_, it)| {
        Reverse(it.batches.iter().map(|batch| batch.priority).chain(it.lane.backlog.urgency()).max())
    });

    let mut more = queues.iter().map(|(fetchable, _)| fetchable).sum();
    let (mut mails, mut unseen) = (Vec::new(), Vec::new());
    let mut offer = |mut batch: Batch, mail: Mail| {
        let owed = batch.owed_page;
        let Some(room) = take(&mail, &mut batch) else { return Ok(None) };
        if batch.owed_page != owed {
            cx.tx.save_batch(&batch)?;
        }
        Ok(Some((batch.size, mail, room)))
    };
    'lanes: for (mut fetchable, Pending { mut lane, batches }) in queues {
        let mut batches = batches.into_iter();
        while fetchable > 0 {
            let taken = match batches.next() {
                Some(batch) => cx.mail(&lane, &batch).and_then(|mail| offer(batch, mail))?,
                // Mail that is not taken stays in no batch, so it can still be cancelled or held.
                None => cx
                    .tx
                    .tentatively(|| {
                        cx.cut_batch(&mut lane)?.map_or(Ok(None), |(batch, mail)| offer(batch, mail))
                    })?
                    .inspect(|_| unseen.push(mails.len())),
            };
            let Some((size, mail, room)) = taken else { break 'lanes };
            (fetchable, more) = (fetchable - size, more - size);
            mails.push(mail);
            if room == Room::Full {
                break 'lanes;
            }
        }
    }
    cx.continue_chain(&mut actor.mailbox.agent, unseen.iter().flat_map(|&at| &mails[at].messages))?;
    let held = holds.into_iter().min().map(|(hold, sender, recipient)| {
        Ok::<_, Error>(hold.explain(&cx.tx.agent(sender)?.handle, &cx.tx.agent(recipient)?.handle))
    });
    Ok(Polled { batches: mails, more, held: held.transpose()? })
}
