//! Without the mod, the hooks ask the model to hold the stream with the Monitor tool.

use std::fs;

use serde_json::{Value, json};
use yello_testkit::real::claude::{Claude, Session, acknowledge, bash, tool};
use yello_testkit::real::{Reply, repository};
use yello_testkit::{Batch, Run};

use crate::home;

const TICKET: &str = "yello delivery ticket --no-pretty";

/// The plugin as a host without mods sees it.
fn without_the_mod() -> Claude {
    let claude = Claude::new(&home());
    let market = claude.home.root().join("market");
    fs::create_dir(&market).unwrap();
    let sources = ["plugin", ".claude-plugin"].map(|folder| repository().join(folder));
    assert!(claude.home.program("cp").arg("-r").args(sources).arg(&market).run().status.success());
    let manifest = market.join("plugin/hooks/hooks.json");
    let mut hooks: Value = serde_json::from_slice(&fs::read(&manifest).unwrap()).unwrap();
    hooks.as_object_mut().unwrap().remove("modules").unwrap();
    fs::write(manifest, hooks.to_string()).unwrap();
    claude.install_from(&market);
    claude
}

/// Has the model follow the hooks' instruction. Nobody answers a dialog, so none may open.
fn arm(session: &Session) {
    session.model.then(Reply::tool("ToolSearch", json!({ "query": "select:Monitor" }))).then(bash(TICKET));
    session.model.then_with(|request| {
        let line = request.input.lines().find(|line| line.starts_with(r#"{"ok":true"#)).expect("a ticket");
        let ticket = &serde_json::from_str::<Value>(line).unwrap()["data"];
        let ws = json!({ "url": ticket["url"], "protocols": ticket["protocols"] });
        Reply::tool("Monitor", json!({ "description": "Yello", "timeout_ms": 1_800_000, "ws": ws }))
    });
    session.say("hello");
    session.await_subscriber("monitor");
    assert_eq!(session.yello(&["delivery", "stream-status"])["connected"], true);
    session.model.await_input("YELLO ready");
    session.await_prompt();
}

/// The batch in a Monitor event, which the host wraps and escapes.
fn batch_in(event: &str) -> Batch {
    assert!(!event.contains("truncated"), "the host cut {event}");
    let text = event.replace("<event>", "\n").replace("</event>", "\n");
    let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    Batch::parse_all(&text).pop().expect("a batch")
}

#[test]
#[ignore = "needs the real host"]
fn the_hooks_ask_for_a_monitor_until_one_is_armed() {
    let claude = without_the_mod();
    let session = claude.start("app");
    assert!(session.turn("one").input.contains(TICKET));
    assert!(session.turn("two").input.contains(TICKET), "the prompt hook repeats it");
    assert_eq!(session.yello(&["delivery", "stream-status"])["connected"], false);

    arm(&session);

    let request = session.turn("three");
    assert!(!request.input.to_lowercase().contains("yello"), "{}", request.input);
}

#[test]
#[ignore = "needs the real host"]
fn a_long_message_is_read_whole_and_nothing_is_cut() {
    let claude = without_the_mod();
    let session = claude.start("app");
    arm(&session);
    let words = (0..).flat_map(|n| format!("<é{n}😀> & ").chars().collect::<Vec<_>>());
    let text: String = words.take(19_999).chain(['.']).collect();
    let (woken, refused, read) = (session.model.hold(), session.model.hold(), session.model.hold());

    let message = claude.home.send(&session.agent(), &text);

    let batch = batch_in(&woken.request().input);
    assert!(batch.shortened);
    woken.answer(acknowledge(&batch, None));
    assert!(refused.request().input.contains("batch_not_read"));
    refused.answer(tool("read_batch", json!({ "batch": batch.id, "receipt": batch.receipt })));
    assert_eq!(read.request().batch().texts(), [text]);
    read.answer(acknowledge(&batch, Some("Read it all.")));
    assert_eq!(claude.home.await_state(&message, "acknowledged")["path"], "monitor");
}

#[test]
#[ignore = "needs the real host"]
fn a_line_longer_than_the_host_allows_arrives_whole_in_the_event() {
    let claude = without_the_mod();
    let session = claude.start("app");
    arm(&session);
    let text = "<é😀>&".repeat(300);
    let woken = session.model.hold();

    let message = claude.home.send(&session.agent(), &text);

    let batch = batch_in(&woken.request().input);
    assert_eq!((batch.shortened, batch.texts()), (false, vec![text.as_str()]));
    assert_eq!(claude.home.receipt(&message)["state"], "observed");
}

#[test]
#[ignore = "needs the real host"]
fn auto_stream_off_leaves_the_stream_to_a_monitor() {
    let claude = Claude::set_up(&home().with_config("auto_stream = false"));
    let session = claude.start("app");

    assert!(session.turn("one").input.contains(TICKET));

    arm(&session);
}
