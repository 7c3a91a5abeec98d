//! Batches, attempts and acknowledgment.

use crate::support::*;

#[test]
fn reading_polling_and_replying_acknowledge_nothing_and_use_no_attempt() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let message = home.send("bob", "hi");
    let batch = bob.mcp.next_batch();
    assert_eq!(bob.read(&batch)[0].texts(), ["hi"]);
    assert_eq!(bob.mcp.poll()[0].id, batch.id);
    bob.mcp.send("terminal", "a reply");
    let shape = json!({
        "id": batch.id, "receipt": batch.receipt, "chat": batch.chat, "attempts": 1,
        "messages": [{"id": message, "from": "terminal", "text": "hi"}],
    });
    assert_has(&bob.host.ok(&["delivery", "poll"]), json!({"batches": [shape]}));
    let read = ["delivery", "read", "--batch", &batch.id, "--receipt", &batch.receipt, "--chat", &batch.chat];
    assert_has(&bob.host.ok(&read), json!({"batch": shape}));
    assert_has(&home.receipt(&message), json!({"state": "presented", "attempts": 1, "acknowledgedAt": null}));
}

#[test]
fn only_the_recipient_with_the_right_receipt_can_read_or_acknowledge() {
    let home = home().with_agents(&["bob", "eve"]);
    let message = home.send("bob", "hi");
    let batch = poll(&home, "bob")[0].take();
    let (id, receipt) = (text(&batch["id"]), text(&batch["receipt"]));
    for verb in ["read", "ack"] {
        let attempt = |agent, receipt| {
            home.err(&["--as", agent, "delivery", verb, "--batch", id, "--receipt", receipt])
        };
        for wrong in ["", "aaaaaaaa", &receipt[1..], &receipt[..4]] {
            assert_eq!(attempt("bob", wrong), "invalid_receipt");
        }
        assert_eq!(attempt("eve", receipt), "unknown_batch");
    }
    home.send("eve", "another chat");
    home.ack("bob", &batch, &["--chat", "c2"]).code();
    assert_eq!(home.receipt(&message)["state"], "stored");
}

#[test]
fn acknowledging_is_safe_to_repeat_and_one_transaction_with_its_reply() {
    let home = home().with_agents(&["bob"]);
    let message = home.send("bob", "hi");
    let batch = poll(&home, "bob")[0].take();
    assert_eq!(home.ack("bob", &batch, &["--reply", &"x".repeat(120_001)]).code(), "message_too_large");
    assert_eq!(home.receipt(&message)["state"], "stored");

    std::fs::write(home.root().join("reply.txt"), "first").unwrap();
    for (more, already) in [
        (&["--reply", "first"][..], false),
        (&["--reply-file", "reply.txt"], true),
        (&[], true),
        (&["--reply", "second"], true),
        (&["--reply", "first"], true),
    ] {
        assert_has(&home.ack("bob", &batch, more).data(), json!({"acknowledged": true, "already": already}));
    }
    assert_eq!(inbox(&home, "terminal"), ["first", "second"]);
    assert_eq!(poll(&home, "bob"), json!([]));
}

#[test]
fn after_three_presentations_a_batch_needs_review_and_everyone_is_told() {
    let home = eager_home();
    let mut bob = Session::named(&home, "bob");
    let message = home.send("bob", "hello?");
    let batches = [(); 3].map(|()| bob.mcp.next_batch());
    assert_eq!(
        batches.each_ref().map(|batch| (&*batch.id, batch.attempt)),
        [("b1", 1), ("b1", 2), ("b1", 3)]
    );
    assert_eq!(home.await_state(&message, "needs_review")["attempts"], 3);

    let counts = json!({"waitingBatches": 1, "needsReview": 1});
    assert_has(&bob.status(), counts.clone());
    assert_has(&bob.host.ok(&["delivery", "stream-status"]), counts);
    assert_mentions(context(&bob.switch("cleared", "clear")), &["review", "poll"]);
    bob.restart_channel();
    let stream = bob.attach();
    let digest = stream.next_text();
    assert!(digest.starts_with("YELLO digest"), "{digest}");
    assert_mentions(&digest, &["1", "poll"]);

    home.send("bob", "fence");
    assert_eq!(stream.next_batch().texts(), ["fence"]);
    assert!(bob.mcp.notifications.drain().is_empty());
    let batch = bob.mcp.poll().remove(0);
    assert_eq!(batch.texts(), ["hello?"]);
    bob.mcp.acknowledge(&batch).data();
    assert_has(&home.receipt(&message), json!({"state": "acknowledged", "attempts": 3}));
}

#[test]
fn retry_grants_three_more_presentations() {
    let home = eager_home().with_agents(&["bob"]);
    let watch = home.watch("bob");
    let message = home.send("bob", "hello?");
    for grant in
        [&["--as", "bob", "delivery", "retry"][..], &["delivery", "retry", "--all"], &["agent", "list"]]
    {
        assert_eq!([(); 3].map(|()| watch.next_batch()["id"].take()), ["b1"; 3]);
        home.await_state(&message, "needs_review");
        home.ok(grant);
    }
    home.send("bob", "fence");
    assert_eq!(watch.next_batch()["id"], "b2");
}

#[test]
fn a_restart_a_fresh_socket_and_a_clear_each_skip_the_wait_within_one_cap() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let message = home.send("bob", "hi");
    assert_eq!(bob.mcp.next_batch().attempt, 1);
    bob.restart_channel();
    assert_eq!(bob.mcp.next_batch().attempt, 2);
    let stream = bob.attach();
    assert_eq!(stream.next_batch().attempt, 3);
    assert_has(&home.receipt(&message), json!({"attempts": 3, "path": "monitor"}));

    home.send("bob", "newer");
    assert_eq!(stream.next_batch().attempt, 1);
    bob.switch("cleared", "clear");
    let mut again =
        std::iter::repeat_with(|| stream.next_text()).filter(|frame| !frame.starts_with("YELLO digest"));
    let again = Batch::parse(&again.next().unwrap());
    assert_eq!((again.texts(), again.attempt), (vec!["newer"], 2));
    assert_eq!(home.receipt(&message)["attempts"], 3);
}

#[test]
fn behind_four_open_batches_mail_collects_in_order_and_other_chats_go_on() {
    let home = home().with_agents(&["alice"]);
    let mut bob = Session::named(&home, "bob");
    let open = ["1", "2", "3", "4"].map(|text| {
        home.send("bob", text);
        bob.mcp.next_batch()
    });
    home.send("bob", "5");
    home.send("bob", "6");
    home.ok(&["--as", "alice", "send", "bob", "another chat"]);
    let other = bob.mcp.next_batch();
    assert_eq!(other.texts(), ["another chat"]);
    bob.mcp.acknowledge(&other).data();
    assert_eq!(bob.status()["waitingBatches"], 5);

    assert_eq!(bob.mcp.acknowledge(&open[3]).data()["waiting"], 2);
    assert_eq!(bob.mcp.next_batch().texts(), ["5", "6"]);
}

#[test]
fn batches_in_review_do_not_block_new_mail() {
    let home = eager_home().with_agents(&["bob"]);
    let _watch = home.watch("bob");
    for _ in 0..5 {
        home.await_state(&home.send("bob", "hello?"), "needs_review");
    }
    assert_eq!(home.ok(&["--as", "bob", "delivery", "status"])["needsReview"], 5);
}

#[test]
fn a_backlog_drains_in_order_in_batches_of_at_most_fifty() {
    let home = home().with_agents(&["bob"]);
    let mut alice = Session::named(&home, "alice");
    let sent: Vec<_> = (0..260).map(|n| alice.mcp.send("bob", &n.to_string())).collect();
    let watch = home.watch("bob");
    let mut received = Vec::new();
    while received.len() < sent.len() {
        let batch = watch.next_batch();
        let ids = column(&batch["messages"], "id");
        assert_eq!(ids.len(), 50.min(sent.len() - received.len()));
        received.extend(ids);
        home.ack("bob", &batch, &[]).data();
    }
    assert_eq!(received, sent);
    assert_has(&home.receipt(&sent[259]), json!({"state": "acknowledged", "attempts": 1, "path": "watch"}));
}

#[test]
fn a_shortened_batch_must_be_read_to_its_end() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let stream = bob.attach();
    let long: String = (0..20_000).map(|n| format!("{n:05} ")).collect();
    home.send("bob", &long);
    let batch = stream.next_batch();
    assert!(batch.shortened);
    bob.mcp.acknowledge(&batch).assert_error("batch_not_read");
    bob.mcp.poll();
    bob.mcp.call("read_batch", json!({"batch": batch.id, "receipt": batch.receipt})).text();
    bob.mcp.acknowledge(&batch).assert_error("batch_not_read");

    let pages = bob.read(&batch);
    assert!(pages.iter().flat_map(Batch::texts).collect::<String>() == long);
    bob.mcp.acknowledge(&batch).data();
}

#[test]
fn skipping_to_the_last_page_is_not_reading() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let stream = bob.attach();
    home.send("bob", &"x".repeat(120_000));
    let batch = stream.next_batch();
    for page in 2..20 {
        bob.mcp.call("read_batch", json!({"batch": batch.id, "receipt": batch.receipt, "page": page}));
    }
    bob.mcp.acknowledge(&batch).assert_error("batch_not_read");
    bob.host.ok(&["delivery", "read", "--batch", &batch.id, "--receipt", &batch.receipt]);
    bob.mcp.acknowledge(&batch).data();
}

#[test]
fn a_waiting_poll_ends_with_new_mail_or_empty() {
    let home = home().with_agents(&["bob"]);
    assert_has(&home.ok(&["--as", "bob", "delivery", "poll", "--wait", "0.05"]), json!({"batches": []}));
    let waiting = Watch::spawn(&mut home.command(&["--as", "bob", "delivery", "poll", "--wait", "600"]));
    home.send("bob", "at last");
    assert_has(&waiting.next_batch(), json!({"data": {"batches": [{"messages": [{"text": "at last"}]}]}}));
}

#[test]
fn ready_is_unverified_until_a_socket_or_an_acknowledgment() {
    let home = home();
    let unverified = |session: &Session| {
        column(&session.status()["warnings"], "code").contains(&"channel_unverified".into())
    };
    let (alice, mut bob) = (Session::named(&home, "alice"), Session::named(&home, "bob"));
    let fresh =
        json!({"state": "ready", "transport": "channel", "waitingBatches": 0, "lastAcknowledgedAt": null});
    assert_has(&bob.status(), fresh);
    assert!(unverified(&alice) && unverified(&bob));

    let _stream = alice.attach();
    home.send("bob", "hi");
    let batch = bob.mcp.next_batch();
    bob.mcp.acknowledge(&batch).data();
    assert!(!unverified(&alice) && !unverified(&bob));
    time(&bob.status()["lastAcknowledgedAt"]);
}

#[test]
fn status_can_be_narrowed_to_one_chat() {
    let home = home().with_agents(&["alice", "bob"]);
    for from in ["alice", "alice", "terminal"] {
        home.ok(&["--as", from, "send", "bob", "hi"]);
    }
    let status = |more: &[&str]| home.command(&["--as", "bob", "delivery", "status"]).args(more).run().data();
    assert_has(&status(&[]), json!({"state": "offline", "waitingBatches": 2}));
    assert_has(&status(&["--chat", "c1"]), json!({"waitingBatches": 1}));
}
