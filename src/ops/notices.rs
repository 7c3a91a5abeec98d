//! Telling a sender, once, that its mail went to review or will not arrive.

use super::Context;
use crate::{
    Result,
    model::{AgentId, AgentKind, Batch, Draft, Kind, Lineage, MAX_ATTEMPTS, Mailbox, Priority, Timestamp},
};

impl Context<'_> {
    /// Stores a notice for each of the sender's batches that is newly in review, and returns when
    /// the next one could be. The sender's side does this, since the recipient's may be dead.
    pub(super) fn report_reviews(&self, sender: &Mailbox) -> Result<Option<Timestamp>> {
        if sender.agent.kind == AgentKind::Builtin {
            return Ok(None);
        }
        let batches = self.tx.unreported_batches(sender.agent.id)?.into_iter();
        let (overdue, open): (Vec<_>, Vec<_>) =
            batches.partition(|it| it.needs_review(&self.config.retry, self.now));
        for batch in overdue {
            self.report_review(&batch)?;
            self.tx.save_batch(&Batch { reported: true, ..batch })?;
        }
        Ok(open.iter().filter_map(|batch| batch.due_at(&self.config.retry)).min())
    }

    fn report_review(&self, batch: &Batch) -> Result<()> {
        let messages = self.tx.messages_of_batch(batch)?;
        let ids: Vec<_> = messages.iter().map(|message| message.id.to_string()).collect();
        let text = format!(
            "{} did not acknowledge {} after {MAX_ATTEMPTS} presentations. It may be unread; do not wait for an answer.",
            self.tx.agent(batch.recipient)?.handle,
            ids.join(", "),
        );
        self.notify(batch.sender, text, messages.iter().any(|message| message.kind.expects_an_answer()))
    }

    /// Tells a sender of mail that will not be answered, and wakes it if it is likely to be waiting.
    pub(super) fn notify(&self, sender: AgentId, text: String, awaited: bool) -> Result<()> {
        let sender = self.mailbox(sender)?;
        if sender.agent.kind == AgentKind::Builtin {
            return Ok(());
        }
        let priority = if awaited { Priority::Medium } else { Priority::Low };
        let draft = Draft { kind: Kind::Alert, priority, ..Draft::new(text.try_into()?) };
        self.post(&self.mailbox(AgentId::NOTICES)?, &sender, &draft, Lineage::default()).map(drop)
    }
}
