//! Full-text search.

use super::{
    Access, Caller, Context, Engine,
    chats::History,
    history::{Filter, Page},
};
use crate::{
    Result,
    model::terms::Terms,
    store::{Index, IndexTx},
};

/// Finds a page of the messages that hold all the words, newest first.
#[derive(Debug)]
pub struct Search {
    pub terms: Terms,
    /// Looks only in the mail that has come to the caller.
    pub filter: Option<Filter>,
    pub page: Page,
}

impl Search {
    /// First indexes what has been sent since the last search, in as many transactions as that takes.
    pub fn run(&self, engine: &mut Engine, caller: &Caller) -> Result<History> {
        Index::with(&engine.home().clone(), |index| {
            loop {
                let index = index.lock()?;
                let found = engine.transact(caller, Access::Read, |cx| {
                    index.catch_up(&cx.tx)?.then(|| self.find(&index, cx)).transpose()
                })?;
                index.commit()?;
                if let Some(found) = found {
                    return Ok(found);
                }
            }
        })
    }

    fn find(&self, index: &IndexTx<'_>, cx: &Context<'_>) -> Result<History> {
        let (viewer, before) = (cx.actor()?.id(), self.page.before());
        let inbox = self.filter.as_ref().map(|filter| filter.inbox(viewer, cx)).transpose()?;
        let unread =
            inbox.filter(|it| it.unread).map(|it| cx.tx.ids_in_inbox(it, before, u32::MAX)).transpose()?;
        let mut found = Vec::new();
        index.each_match(&self.terms, inbox, before, |id| {
            if let Some(unread) = &unread
                && let Err(newer) = unread.binary_search_by(|other| id.cmp(other))
            {
                return Ok(newer < unread.len());
            }
            let message = cx.tx.message(id)?.filter(|it| inbox.is_none() || it.outcome.is_none());
            let entry = message.map(|message| cx.entry(message, viewer)).transpose()?;
            // That a withheld message matches would tell what it says.
            found.extend(entry.filter(|entry| !entry.withheld));
            Ok(found.len() < self.page.sought() as usize)
        })?;
        Ok(self.page.filled(found))
    }
}
