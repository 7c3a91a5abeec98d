//! Removing acknowledged history.

use std::{
    thread,
    time::{Duration, Instant},
};

use serde::Serialize;

use super::{Access, Caller, Context, Engine};
use crate::{
    Error, Result,
    model::{BatchId, Timestamp},
    os::bell::Topic,
    store::{Index, RequestKey},
};

/// Removes the batches that were acknowledged at least this long ago, with their messages.
#[derive(Debug)]
pub struct Prune(pub Duration);

/// How much was removed.
#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub messages: usize,
    pub batches: usize,
}

impl Prune {
    const BATCHES_A_STEP: u32 = 100;
    const REQUESTS_A_STEP: u32 = 1_000;

    /// Works in short transactions, so that mail keeps flowing. Safe to interrupt and to repeat.
    pub fn run(&self, engine: &mut Engine, caller: &Caller) -> Result<Pruned> {
        let cutoff = engine.transact(caller, Access::Read, |cx| Ok(cx.now - self.0))?;
        let pruned = remove_batches(cutoff, engine, caller)?;
        let mut next = Some(RequestKey::default());
        while let Some(after) = next {
            next = step(engine, caller, |cx| cx.tx.remove_spent_requests(&after, Self::REQUESTS_A_STEP))?;
        }
        step(engine, caller, |cx| cx.remove_spent_results())?;
        match engine.empty_log() {
            // A long reader keeps the log. New mail overwrites it in time.
            Ok(()) | Err(Error::StoreBusy) => Ok(pruned),
            Err(error) => Err(error),
        }
    }
}

fn remove_batches(cutoff: Timestamp, engine: &mut Engine, caller: &Caller) -> Result<Pruned> {
    let (mut pruned, mut after) = (Pruned::default(), BatchId::default());
    loop {
        // Looked for outside the write lock, since most of the table may be too new.
        let batches = engine.transact(caller, Access::Read, |cx| {
            cx.tx.settled_batches(after, cutoff, cx.now, Prune::BATCHES_A_STEP)
        })?;
        let (is_first, is_past_last) = (pruned.batches == 0, batches.is_empty());
        // Before, in case this is interrupted, and after, in case a search ran meanwhile.
        if is_first != is_past_last && engine.home().search_index().exists() {
            Index::with(engine.home(), Index::erase)?;
        }
        let Some(&last) = batches.last() else { return Ok(pruned) };
        pruned.messages += step(engine, caller, |cx| {
            cx.announce(Topic::Everything);
            cx.tx.overwrite_deletions()?;
            batches.iter().map(|&batch| cx.tx.remove_batch(batch)).sum::<Result<usize>>()
        })?;
        pruned.batches += batches.len();
        after = last;
    }
}

/// Writes, then leaves the lock free for a while: waiters have no queue, and would never get it.
fn step<T>(engine: &mut Engine, caller: &Caller, work: impl FnOnce(&Context<'_>) -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let done = engine.transact(caller, Access::Commit, work)?;
    thread::sleep((start.elapsed() / 2).min(Duration::from_millis(25)));
    Ok(done)
}
