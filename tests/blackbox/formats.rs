//! Every store in `tests/fixtures`, each written by the release that had that format, still opens whole.

use std::{fs, path::Path};

use crate::support::*;

#[test]
fn every_released_format_opens_whole() {
    let fixtures = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    let stores: Vec<_> =
        fixtures.iter().filter(|path| path.extension().is_some_and(|it| it == "db")).collect();
    assert!(
        stores.iter().any(|path| path.ends_with(format!("store-{}.db", yello::store::FORMAT))),
        "see make-store"
    );
    for fixture in stores {
        let home = eager_home();
        fs::copy(fixture, home.state().join("yello.db")).unwrap();
        check(&home);
    }
}

fn check(home: &Home) {
    let agents = json!([
        {"handle": "alice", "role": "lead", "status": "working", "summary": "Planning 計画", "unread": 1},
        {"handle": "bob", "paused": true, "unread": 1},
        {"handle": "deaf", "unread": 1},
    ]);
    assert_has(&home.ok(&["agent", "list"])["agents"], agents);
    assert_eq!(home.ok(&["--session", "one", "agent", "whoami"])["agent"]["handle"], "alice");

    let question = "Line one\r\n\tline two é語😀";
    let messages = json!([
        {"id": "m1", "from": "alice", "text": question, "type": "question", "priority": "high", "state": "acknowledged"},
        {"id": "m2", "from": "bob", "text": "An answer", "replyTo": "m1", "state": "stored"},
        {"id": "m4", "text": "Withdrawn", "state": "cancelled"},
        {"id": "m5", "text": "Waiting", "files": ["/usr"], "state": "held"},
    ]);
    assert_has(&home.ok(&["chats", "read", "c1"])["messages"], messages);
    assert_has(&home.receipt("m3"), json!({"state": "needs_review", "attempts": 3, "path": "watch"}));

    // The old name, the request id and the numbering all still hold, and the mail can be settled.
    let again = [
        "--as",
        "alice",
        "send",
        "robert",
        question,
        "--type=question",
        "--priority=high",
        "--request-id=first",
    ];
    assert_eq!(home.ok(&again)["sent"][0]["id"], "m1");
    assert_eq!(home.send("robert", "New"), "m6");
    home.ack("deaf", &poll(home, "deaf")[0], &[]).data();
    assert_eq!(home.receipt("m3")["state"], "acknowledged");
}
