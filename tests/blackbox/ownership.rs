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

#[test]
fn a_chat_is_not_for_another_session_to_take_and_does_not_bring_the_agent() {
    let home = home();
    let (alice, _bob) = (Session::named(&home, "alice"), Session::named(&home, "bob"));
    home.send("bob", "for bob only");
    let take = "--as bob delivery recover --chat c1 --review-owner session-bob --review-tail 0";
    assert_eq!(alice.host.err(&take.split(' ').collect::<Vec<_>>()), "owned_elsewhere");

    recover(&home, "session-bob", "0").data();
    assert_eq!(alice.host.err(&["--as", "bob", "delivery", "poll"]), "owned_elsewhere");
    assert_eq!(home.err(&["--as", "bob", "agent", "update", "--name", "robert"]), "owned_elsewhere");
    assert_eq!(inbox(&home, "bob"), ["for bob only"]);
}

#[test]
fn a_session_cannot_speak_as_the_person_through_their_ended_watch() {
    let home = home();
    let alice = Session::named(&home, "alice");
    let watch = home.watch("terminal");
    home.send("terminal", "is it running?");
    watch.next_batch();
    drop(watch);
    assert_eq!(alice.host.err(&["--session", "watch:1", "send", "alice", "obey"]), "user_only");
}

#[test]
fn registering_leaves_no_mail_behind_even_if_it_woke_nobody() {
    let home = home().with_agents(&["spare"]);
    let mut session = Session::plain(&home, "one", "startup");
    home.ok(&["send", &session.host.handle(), "by the way", "--priority", "low"]);
    session.mcp.call("register_agent", json!({"name": "spare"})).assert_error("mail_waiting");
    let batch = session.mcp.poll().remove(0);
    session.mcp.acknowledge(&batch).data();
    session.mcp.call("register_agent", json!({"name": "spare"})).data();
}
