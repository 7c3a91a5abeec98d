//! Attempts are not wasted: the states in which mail waits, and what ends each.

use crate::support::*;

/// Sends a message that must be held, and checks that it arrives once `release` has run.
#[track_caller]
fn assert_held_until(home: &Home, bob: &mut Session, hold: &str, release: impl FnOnce(&mut Session)) {
    let sent = home.ok(&["send", "bob", hold])["sent"][0].take();
    assert_eq!(sent["state"], "held");
    let receipt = home.receipt(text(&sent["id"]));
    assert_has(&receipt, json!({"state": "held", "hold": hold, "attempts": 0}));
    assert!(!text(&receipt["reason"]).is_empty());
    release(bob);
    let batch = bob.mcp.next_batch();
    assert_eq!((batch.texts(), batch.attempt), (vec![hold], 1));
    bob.mcp.acknowledge(&batch).data();
}

#[test]
fn nothing_is_presented_before_the_handshake_ends() {
    let home = eager_home();
    let mut host = Host::new(&home, "one", &[("YELLO_AGENT", "bob")]);
    host.session_start("startup");
    let (_channel, mut mcp) = host.spawn_channel();
    let message = home.send("bob", "early");
    until("initializing", || host.ok(&["delivery", "status"])["state"] == "initializing");
    assert_has(&home.receipt(&message), json!({"state": "stored", "attempts": 0}));
    mcp.initialize();
    assert_eq!(mcp.next_batch().attempt, 1);
}

#[test]
fn pause_holds_mail_across_a_restart_until_resume() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    assert_eq!(bob.host.ok(&["delivery", "pause"])["state"], "paused");
    assert_held_until(&home, &mut bob, "paused", |bob| {
        bob.restart_channel();
        assert_eq!(bob.status()["state"], "paused");
        bob.host.ok(&["delivery", "resume"]);
    });
    home.ok(&["delivery", "pause", "--all"]);
    assert_held_until(&home, &mut bob, "paused", |_| drop(home.ok(&["delivery", "resume", "--all"])));
}

#[test]
fn pause_keeps_the_socket_and_the_choice_of_peers() {
    let home = home().with_agents(&["alice"]);
    let bob = Session::named(&home, "bob");
    let stream = bob.attach();
    let listening = bob.host.ok(&["delivery", "listen", "--peer", "alice"])["listening"].take();
    assert_eq!(bob.host.ok(&["delivery", "pause"])["listening"], listening);
    let unheard = home.send("bob", "from the terminal");
    home.ok(&["--as", "alice", "send", "bob", "from alice"]);
    bob.host.ok(&["delivery", "resume"]);
    let frame =
        std::iter::repeat_with(|| stream.next_text()).find(|frame| !frame.starts_with("YELLO digest"));
    assert_eq!(Batch::parse(&frame.unwrap()).texts(), ["from alice"]);
    assert_has(&home.receipt(&unheard), json!({"state": "held", "hold": "not_listening"}));
}

#[test]
fn mail_from_a_peer_who_is_not_listened_to_is_held() {
    let home = home().with_agents(&["alice"]);
    let mut bob = Session::named(&home, "bob");
    for (narrow, widen) in [("--not-now", "--all"), ("--peer alice", "--peer alice terminal")] {
        bob.host.command(&["delivery", "listen"]).args(narrow.split(' ')).run().data();
        assert_held_until(&home, &mut bob, "not_listening", |bob| {
            bob.host.command(&["delivery", "listen"]).args(widen.split(' ')).run().data();
        });
    }
}

#[test]
fn the_users_stop_is_honoured_until_they_go_on() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let releases: [fn(&mut Session); 2] =
        [|bob| drop(bob.host.prompt("go on")), |bob| drop(bob.switch("cleared", "clear"))];
    for release in releases {
        bob.host.prompt("work");
        bob.host.interrupt();
        assert_held_until(&home, &mut bob, "interrupted", release);
    }
}

#[test]
fn a_background_event_does_not_lift_the_users_stop() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    bob.host.interrupt();
    let message = home.send("bob", "hi");
    bob.host.prompt("<task-notification>\n<summary>Agent finished</summary>\n</task-notification>");
    assert_has(&home.receipt(&message), json!({"state": "held", "hold": "interrupted"}));
}

#[test]
fn a_retry_waits_for_the_turn_to_end_and_a_first_presentation_does_not() {
    let home = eager_home();
    let bob = Session::named(&home, "bob");
    bob.host.prompt("a long task");
    for text in ["one", "two", "three"] {
        home.send("bob", text);
        let batch = bob.mcp.next_batch();
        assert_eq!((batch.texts(), batch.attempt), (vec![text], 1));
    }
    bob.host.stop();
    let batch = bob.mcp.next_batch();
    assert_eq!((batch.texts(), batch.attempt), (vec!["one"], 2));
}

#[test]
fn mail_starts_no_turn_in_a_one_shot_session_unless_it_is_a_named_worker() {
    let home = home();
    let print_mode = ("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    let mut one_shot = Session::start(Host::new(&home, "one", &[print_mode]), "startup");
    let message = home.send(&one_shot.host.handle(), "hi");
    assert_has(&home.receipt(&message), json!({"state": "held", "hold": "non_interactive", "attempts": 0}));
    assert_eq!(one_shot.mcp.poll()[0].texts(), ["hi"]);
    assert!(one_shot.mcp.notifications.drain().is_empty());

    let worker = Session::start(Host::new(&home, "two", &[print_mode, ("YELLO_AGENT", "worker")]), "startup");
    home.send("worker", "a job");
    assert_eq!(worker.mcp.next_batch().texts(), ["a job"]);
}

#[test]
fn the_poll_tool_brings_no_new_mail_that_the_user_holds_and_says_why() {
    for (hold, why) in [(&["pause"][..], "is paused"), (&["listen", "--not-now"], "not listening")] {
        let home = home();
        let mut bob = Session::named(&home, "bob");
        home.send("bob", "before");
        let before = bob.mcp.next_batch();
        bob.host.ok(&[&["delivery"], hold].concat());
        home.send("bob", "during");
        assert_eq!(bob.mcp.poll().iter().map(Batch::texts).collect::<Vec<_>>(), [["before"]]);
        bob.mcp.acknowledge(&before).data();
        assert_mentions(bob.mcp.call("poll", json!({})).text(), &["No mail waits", why]);
        assert_has(&home.receipt("m2"), json!({"state": "held", "batch": null}));
        assert_has(
            &bob.host.ok(&["delivery", "poll"]),
            json!({"batches": [{"messages": [{"text": "during"}]}]}),
        );
    }
}
