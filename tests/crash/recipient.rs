//! Recipients: three in four are sessions with a channel, the rest `delivery watch`.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use yello_testkit::{Batch, DEADLINE, Feed, Message, Watch};

use crate::{Slot, Victim, World};

#[derive(Default)]
pub struct Received {
    pub presentations: Vec<Batch>,
    /// The batches whose acknowledgment was confirmed.
    pub acknowledged: HashSet<String>,
}

pub fn handle(index: usize) -> String {
    format!("recipient{index}")
}

/// One batch in ten is never acknowledged, so that the cap is put to the test.
pub fn is_ignored(batch: &str) -> bool {
    batch.ends_with('7')
}

/// Every acknowledgment carries this, so that half of its transaction would show.
pub fn reply(batch: &str) -> String {
    format!("read {batch}")
}

pub fn run(world: &World, slot: &Slot, index: usize) -> Received {
    let (handle, mut received) = (handle(index), Received::default());
    if index.is_multiple_of(4) {
        loop {
            let Watch { process, lines } = world.home.watch(&handle);
            slot.put(Victim::Command(process));
            let status = || world.home.ok(&["--as", &handle, "delivery", "status"]);
            while let Some(line) = next(world, &lines, status) {
                received.handle(from_json(&line), |Batch { id, receipt, .. }| {
                    let ack = ["--as", &handle, "delivery", "ack", "--batch", id, "--receipt", receipt];
                    Some(world.home.ok(&[&ack[..], &["--reply", &reply(id)]].concat()))
                });
            }
            if is_done(world, slot) {
                return received;
            }
        }
    }
    let mut host = world.host(&handle);
    loop {
        let mut mcp = slot.channel(&mut host);
        while let Some(note) = next(world, &mcp.notifications, || host.ok(&["delivery", "status"])) {
            received.handle(
                Batch::parse(note["params"]["content"].as_str().unwrap()),
                |Batch { id, receipt, .. }| {
                    let arguments = json!({"batch": id, "receipt": receipt, "reply": reply(id)});
                    mcp.try_call("acknowledge_batch", arguments).map(|result| result.data())
                },
            );
        }
        if is_done(world, slot) {
            return received;
        }
    }
}

/// A process that the killer has not taken was left because all is settled.
fn is_done(world: &World, slot: &Slot) -> bool {
    let spared = slot.take().is_some();
    assert!(!spared || !world.sending.load(Relaxed), "a coordinator ended by itself");
    spared
}

/// The next presentation. `None` when the process has died, or the senders are done and all is settled.
fn next<T>(world: &World, feed: &Feed<T>, status: impl Fn() -> Value) -> Option<T> {
    let mut since = Instant::now();
    loop {
        match feed.within_or_end(Duration::from_millis(500))? {
            Some(event) => return Some(event.value),
            None if world.sending.load(Relaxed) => since = Instant::now(),
            None => {
                let status = status();
                if status["waitingBatches"] == status["needsReview"] {
                    return feed.within(Duration::ZERO).map(|event| event.value);
                }
                assert!(since.elapsed() < DEADLINE, "delivery is stuck: {status}");
            }
        }
    }
}

impl Received {
    fn handle(&mut self, batch: Batch, acknowledge: impl FnOnce(&Batch) -> Option<Value>) {
        assert!(batch.attempt <= 3, "a fourth presentation: {batch:?}");
        if !is_ignored(&batch.id) && acknowledge(&batch).is_some() {
            self.acknowledged.insert(batch.id.clone());
        }
        self.presentations.push(batch);
    }
}

fn from_json(line: &str) -> Batch {
    let batch: Value = serde_json::from_str(line).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let message =
        |it: &Value| Message { id: text(&it["id"]), from: text(&it["from"]), text: text(&it["text"]) };
    Batch {
        id: text(&batch["id"]),
        receipt: text(&batch["receipt"]),
        attempt: serde_json::from_value(batch["attempts"].clone()).unwrap(),
        messages: batch["messages"].as_array().unwrap().iter().map(message).collect(),
        ..Batch::default()
    }
}
