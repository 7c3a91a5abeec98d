//! One live owner, taking over, and fencing.

use crate::support::*;

#[test]
fn an_agent_that_a_live_session_holds_is_not_anothers_to_use() {
    let home = home();
    let (mut alice, bob) = (Session::named(&home, "alice"), Session::named(&home, "bob"));
    for line in [
        "--as bob send alice forged",
        "--as bob delivery poll",
        "--as bob delivery watch",
        "--as bob delivery ticket",
        "--session key agent use bob",
    ] {
        assert_eq!(home.err(&line.split(' ').collect::<Vec<_>>()), "owned_elsewhere", "{line}");
    }
    assert_eq!(alice.host.err(&["--as", "bob", "delivery", "poll"]), "owned_elsewhere");
    alice.mcp.call("register_agent", json!({"name": "bob"})).assert_error("owned_elsewhere");
    bob.host.ok(&["--as", "bob", "delivery", "poll"]);
    drop(bob);
    home.ok(&["--as", "bob", "delivery", "poll"]);
}

#[test]
fn an_agent_has_one_watcher() {
    let home = home().with_agents(&["bob"]);
    let _watch = home.watch("bob");
    until("bob to be online", || presence(&home, "bob") == "idle");
    assert_eq!(home.err(&["--as", "bob", "delivery", "watch"]), "owned_elsewhere");
}

#[test]
fn the_same_session_coming_back_keeps_its_receipts() {
    let home = home();
    let bob = Session::named(&home, "bob");
    home.send("bob", "hi");
    let batch = bob.mcp.next_batch();
    drop(bob);
    Session::plain(&home, "session-bob", "resume").mcp.acknowledge(&batch).data();
}

#[test]
fn taking_up_an_ended_sessions_agent_renews_the_receipts() {
    let home = home();
    let bob = Session::named(&home, "bob");
    home.send("bob", "hi");
    let old = bob.mcp.next_batch();
    drop(bob);

    let mut heir = Session::plain(&home, "heir", "startup");
    heir.mcp.call("register_agent", json!({"name": "bob"})).data();
    let new = heir.mcp.next_batch();
    assert_eq!((&new.id, new.attempt), (&old.id, 2));
    heir.mcp.acknowledge(&old).assert_error("invalid_receipt");
    heir.mcp.acknowledge(&new).data();
}

fn inspect(home: &Home) -> Value {
    home.ok(&["--as", "bob", "delivery", "inspect", "--chat", "c1"])
}

fn recover(home: &Home, owner: &str, tail: &str) -> Outcome {
    home.run(&[
        "--as",
        "bob",
        "delivery",
        "recover",
        "--chat",
        "c1",
        "--review-owner",
        owner,
        "--review-tail",
        tail,
    ])
}

#[test]
fn taking_a_chat_needs_a_current_review_and_fences_the_old_owner() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    home.send("bob", "hi");
    let old = bob.mcp.next_batch();
    let seen = inspect(&home);
    assert_has(&seen, json!({"tail": 0, "operations": [], "batches": [{"id": "b1"}]}));
    assert!(!seen.to_string().contains(&old.receipt), "inspect gives a receipt away");

    bob.mcp.send("terminal", "the tail moves");
    assert_has(&inspect(&home), json!({"tail": 1, "operations": [{}]}));
    let owner = text(&seen["owner"]);
    for (owner, tail) in [(owner, "0"), ("unowned", "1"), ("someone", "1")] {
        assert_eq!(recover(&home, owner, tail).code(), "review_required");
    }
    recover(&home, owner, "1").data();
    assert_ne!(inspect(&home)["owner"], owner);
    assert!(bob.mcp.acknowledge(&old).is_error);
    assert_eq!(bob.mcp.poll(), []);
    home.ack("bob", &poll(&home, "bob")[0], &[]).data();
    assert_eq!(home.receipt("m1")["state"], "acknowledged");
}

#[test]
fn recover_grants_three_more_presentations() {
    let home = eager_home().with_agents(&["bob"]);
    let message = home.send("bob", "hello?");
    assert_has(&inspect(&home), json!({"owner": null, "tail": 0}));
    for _ in 0..2 {
        let mut watch = home.watch("bob");
        home.await_state(&message, "needs_review");
        watch.process.end();
        assert_eq!(watch.lines.rest().len(), 3);
        recover(&home, inspect(&home)["owner"].as_str().unwrap_or("unowned"), "0").data();
    }
}
