//! Compares what senders and recipients saw with what the store says afterwards.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use yello_testkit::{Batch, Home};

use crate::recipient::{self, Received};
use crate::sender::{self, Sent};

#[derive(Debug, Default)]
pub struct Figures {
    confirmed: usize,
    unconfirmed_but_stored: usize,
    acknowledged: usize,
    in_review: usize,
    presentations: usize,
}

pub fn check(home: &Home, sent: &[Vec<Sent>], received: &[Received]) -> Figures {
    let store = rusqlite::Connection::open(home.state().join("yello.db")).unwrap();
    let verdict: String = store.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(verdict, "ok");

    let mut figures = Figures::default();
    for (to, received) in received.iter().enumerate() {
        let recipient = recipient::handle(to);
        let batches = first_presentations(received);
        figures.presentations += received.presentations.len();
        for (from, sent) in sent.iter().enumerate() {
            let sender = sender::handle(from);
            let chat = read_chat(home, &sender, &recipient);
            let by = |handle: &str| Vec::from_iter(chat.iter().filter(|message| message["from"] == handle));
            let sent = Vec::from_iter(sent.iter().filter(|sent| sent.to == to));
            let batches =
                Vec::from_iter(batches.iter().copied().filter(|batch| batch.messages[0].from == sender));
            check_stored(&sent, &by(&sender), &mut figures);
            check_settled(&batches, received, &by(&sender), &by(&recipient), &mut figures);
        }
        for batch in array(&home.ok(&["--as", &recipient, "delivery", "poll"])["batches"]) {
            assert_eq!(batch["attempts"], 3, "in review too early: {batch}");
        }
    }
    assert!(figures.acknowledged > 0 && figures.in_review > 0, "the run proves too little: {figures:?}");
    figures
}

/// Each batch as first seen, once its repeats are shown to be the same and within the cap.
fn first_presentations(received: &Received) -> Vec<&Batch> {
    let mut latest = HashMap::new();
    let is_first = |batch: &&Batch| {
        let Some((attempt, messages)) =
            latest.insert(batch.id.clone(), (batch.attempt, batch.messages.clone()))
        else {
            return true;
        };
        assert!(attempt < batch.attempt, "a presentation was not counted: {batch:?}");
        assert_eq!(messages, batch.messages, "{} changed", batch.id);
        false
    };
    received.presentations.iter().filter(is_first).collect()
}

/// Every confirmed send exists once and in order; an unconfirmed one at most once; nothing else does.
fn check_stored(sent: &[&Sent], stored: &[&Value], figures: &mut Figures) {
    let mut stored = stored.iter().peekable();
    for Sent { text, id, .. } in sent {
        match (id, stored.next_if(|message| message["text"] == **text)) {
            (Some(id), Some(message)) => {
                assert_eq!(message["id"], **id);
                figures.confirmed += 1;
            }
            (Some(id), None) => panic!("{id} ({text}) was confirmed, but next is {:?}", stored.next()),
            (None, message) => figures.unconfirmed_but_stored += usize::from(message.is_some()),
        }
    }
    assert_eq!(stored.next(), None, "stored twice, or never sent");
}

/// Every message is acknowledged, by its recipient and together with one reply, or is in review.
fn check_settled(
    batches: &[&Batch],
    received: &Received,
    stored: &[&Value],
    replies: &[&Value],
    figures: &mut Figures,
) {
    let replied = HashSet::<_>::from_iter(replies.iter().map(|reply| reply["text"].as_str().unwrap()));
    assert_eq!(replied.len(), replies.len(), "a reply was sent twice");
    let mut presented =
        batches.iter().flat_map(|batch| batch.messages.iter().map(move |it| (batch, it))).peekable();
    for message in stored {
        // Kills can swallow all three presentations, so a message may never have been seen.
        let batch = presented.next_if(|(_, seen)| message["id"] == seen.id && message["text"] == seen.text);
        let has_reply = batch.is_some_and(|(batch, _)| replied.contains(&*recipient::reply(&batch.id)));
        let confirmed = batch.is_some_and(|(batch, _)| received.acknowledged.contains(&batch.id));
        assert!(has_reply || !confirmed, "a confirmed acknowledgment lost its reply: {message}");
        assert_eq!(message["state"], if has_reply { "acknowledged" } else { "needs_review" }, "{message}");
        *if has_reply { &mut figures.acknowledged } else { &mut figures.in_review } += 1;
    }
    assert_eq!(presented.next(), None, "presented out of order, or in two batches");
}

fn read_chat(home: &Home, one: &str, other: &str) -> Vec<Value> {
    let chat = home.ok(&["--as", one, "chats", "create", other])["chat"]["id"].take();
    let read = ["--as", one, "chats", "read", chat.as_str().unwrap(), "--limit", "1000"];
    let mut page = home.ok(&read);
    let mut messages = array(&page["messages"]).to_vec();
    while page["hasMore"] == true {
        page = home.ok(&[&read[..], &["--cursor", page["cursor"].as_str().unwrap()]].concat());
        messages.extend_from_slice(array(&page["messages"]));
    }
    messages
}

fn array(value: &Value) -> &[Value] {
    value.as_array().expect("an array")
}
