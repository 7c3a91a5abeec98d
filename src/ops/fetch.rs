//! Fetching mail: polling and reading. Neither acknowledges anything or uses an attempt.

use serde::{Deserialize, Serialize};

use super::{Access, Actor, Context, Operation, mailbox::Pending};
use crate::{
    Error, Result,
    model::{Batch, BatchId, ChatId, Lane, Mail, Receipt, render::Layout},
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
#[derive(Debug, Serialize, Deserialize)]
pub struct Polled {
    pub batches: Vec<Mail>,
    /// Messages that did not fit. They come once these are acknowledged.
    pub more: u32,
}

impl Operation for Poll {
    type Output = Polled;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<Polled> {
        const MAX_BYTES: usize = 8 << 20;
        let mut bytes = 0;
        hand_out(cx, |mail, batch| {
            batch.owed_page = None;
            bytes += mail.messages.iter().map(|message| message.text.len()).sum::<usize>();
            if bytes < MAX_BYTES { Room::More } else { Room::Full }
        })
    }
}

/// As [`Poll`], laid out for a model. The text is none if there is no mail.
#[derive(Debug)]
pub struct PollText(pub Layout);

impl Operation for PollText {
    type Output = Option<String>;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<Option<String>> {
        /// Holds any shortened batch and the closing line.
        const RESERVE: usize = 2_000;
        let (mut layout, mut texts) = (self.0, Vec::new());
        let Polled { more, .. } = hand_out(cx, |mail, batch| {
            let rendered = Layout { size: layout.size - 100, ..layout }.present(mail, cx.now);
            batch.owed_page = if rendered.shortened { batch.owed_page.or(Some(1)) } else { None };
            layout.size -= layout.measure(&rendered.text) + 1;
            texts.push(rendered.text);
            if layout.size > RESERVE && !rendered.shortened { Room::More } else { Room::Full }
        })?;
        if more > 0 {
            texts.push(format!(
                "YELLO digest: {more} more messages wait. Acknowledge these, then poll again."
            ));
        }
        Ok((!texts.is_empty()).then(|| texts.join("\n")))
    }
}

#[derive(PartialEq)]
enum Room {
    More,
    Full,
}

/// Gives `take` the actor's batches, most urgent chat first, cutting new ones only while it has room.
fn hand_out(cx: &Context<'_>, mut take: impl FnMut(&Mail, &mut Batch) -> Room) -> Result<Polled> {
    let mut actor = cx.actor()?;
    cx.report_reviews(&actor.mailbox)?;
    let mut pending = cx.pending(actor.id())?;
    pending.retain(|it| actor.serves(it.lane.chat) && !actor.mailbox.is_barred(&it.lane));
    pending.sort_by_key(|it| {
        std::cmp::Reverse(
            it.batches.iter().map(|batch| batch.priority).chain(it.lane.backlog.urgency()).max(),
        )
    });

    let mut more: u32 = pending.iter().map(|it| it.waiting_messages() - it.lane.looped).sum();
    let (mut handed, mut unseen) = (Vec::new(), Vec::new());
    'lanes: for Pending { mut lane, batches } in pending {
        let mut batches = batches.into_iter();
        loop {
            let (mut batch, mail) = match batches.next() {
                Some(batch) => cx.mail(&lane, &batch).map(|mail| (batch, mail))?,
                None => match cx.cut_batch(&mut lane)? {
                    Some(cut) => {
                        unseen.push(handed.len());
                        cut
                    }
                    None => break,
                },
            };
            let owed = batch.owed_page;
            let room = take(&mail, &mut batch);
            if batch.owed_page != owed {
                cx.tx.save_batch(&batch)?;
            }
            more -= batch.size;
            handed.push(mail);
            if room == Room::Full {
                break 'lanes;
            }
        }
    }
    cx.continue_chain(&mut actor.mailbox.agent, unseen.iter().flat_map(|&at| &handed[at].messages))?;
    Ok(Polled { batches: handed, more })
}
