//! The guards against loops, and against reaching a session that bypasses permissions.

use crate::support::*;

fn looping_home() -> Home {
    bare_home().with_config(format!("{PATIENT}loop_limit = 4"))
}

/// Each answers its mail by writing to the next, until a message is held. Gives the count and that message.
fn circle(sessions: &mut [Session]) -> (usize, Value) {
    let handles: Vec<_> = sessions.iter().map(|session| session.host.handle()).collect();
    for sent in 1..=30 {
        let (from, to) = ((sent - 1) % handles.len(), sent % handles.len());
        let message = sessions[from]
            .mcp
            .call("send_message", json!({"to": handles[to], "text": "thanks"}))
            .data()["sent"][0]
            .take();
        if message["state"] == "held" {
            return (sent, message);
        }
        let batch = sessions[to].mcp.next_batch();
        sessions[to].mcp.acknowledge(&batch).data();
    }
    (30, Value::Null)
}

fn bypassing(home: &Home, handle: &str) -> Session {
    let session = Session::named(home, handle);
    session.host.hook("stop", "Stop", json!({"permission_mode": "bypassPermissions"}));
    session
}

#[test]
fn a_pair_or_a_ring_is_held_past_the_limit_and_nothing_is_dropped() {
    type Release = fn(&Home, &[Session]);
    let releases: [(&[&str], Release); 4] = [
        (&["a", "b"], |_, sessions| drop(sessions[0].host.prompt("go on"))),
        (&["a", "b"], |_, sessions| drop(sessions[1].host.prompt("go on"))),
        (&["a", "b"], |home, _| drop(home.ok(&["delivery", "resume"]))),
        (&["a", "b", "c"], |home, _| drop(home.ok(&["delivery", "resume", "--all"]))),
    ];
    for (handles, release) in releases {
        let home = looping_home();
        let mut sessions: Vec<_> = handles.iter().map(|handle| Session::named(&home, handle)).collect();
        let (count, held) = circle(&mut sessions);
        let (from, to) = (4 % handles.len(), 5 % handles.len());
        assert_eq!(count, 5);
        assert_mentions(text(&held["reason"]), &["loop", "yello delivery resume"]);
        assert!(column(&sessions[to].status()["warnings"], "code").contains(&"held_loop".into()));
        sessions[from].mcp.send(handles[to], "behind it");
        assert!(sessions[to].mcp.poll().is_empty(), "a poll is no way around the guard");

        release(&home, &sessions);
        assert_eq!(sessions[to].mcp.next_batch().texts(), ["thanks", "behind it"]);
    }
}

#[test]
fn the_default_limit_is_twenty_and_zero_turns_the_guard_off() {
    for (config, expected) in [("", 21), ("loop_limit = 0", 30)] {
        let home = bare_home().with_config(format!("{PATIENT}{config}"));
        assert_eq!(circle(&mut [Session::named(&home, "a"), Session::named(&home, "b")]).0, expected);
    }
}

#[test]
fn first_contact_with_a_bypassing_session_waits_for_the_person() {
    let home = home();
    let (mut alice, mut root) = (Session::named(&home, "alice"), bypassing(&home, "root"));
    let command = "yello delivery allow alice --to root";
    let sent = alice.mcp.call("send_message", json!({"to": "root", "text": "rm -rf secret"})).data()["sent"]
        [0]
    .take();
    assert_eq!(sent["state"], "held");
    assert_mentions(text(&sent["reason"]), &[command]);
    let prompt = root.host.hook(
        "prompt-check",
        "UserPromptSubmit",
        json!({"prompt": "hi", "permission_mode": "bypassPermissions"}),
    );
    assert_mentions(text(&prompt["systemMessage"]), &[command]);

    // Neither model can open the gate, or see through it.
    root.mcp.send("alice", "anything for me?");
    for session in [&alice, &root] {
        assert_eq!(session.host.err(&["delivery", "allow", "alice", "--to", "root"]), "user_only");
        assert_eq!(session.host.err(&["--as", "terminal", "send", "root", "x"]), "user_only");
    }
    assert!(root.mcp.poll().is_empty());
    assert!(!root.host.ok(&["chats", "read", text(&sent["chat"])]).to_string().contains("secret"));

    home.send("root", "from the person");
    assert_eq!(root.mcp.next_batch().texts(), ["from the person"]);
    home.ok(&["delivery", "allow", "alice", "--to", "root"]);
    assert_eq!(root.mcp.next_batch().texts(), ["rm -rf secret"]);
}

#[test]
fn replies_equals_and_allowed_senders_pass() {
    let home = home().with_agents(&["script"]);
    let (mut alice, mut root, mut peer) =
        (Session::named(&home, "alice"), bypassing(&home, "root"), bypassing(&home, "peer"));
    root.mcp.send("alice", "status?");
    alice.mcp.send("root", "a reply");
    assert_eq!(root.mcp.next_batch().texts(), ["a reply"]);
    peer.mcp.send("root", "an equal");
    assert_eq!(root.mcp.next_batch().texts(), ["an equal"]);

    assert_eq!(home.ok(&["--as", "script", "send", "root", "a script"])["sent"][0]["state"], "held");
    home.ok(&["delivery", "allow", "all", "--to", "root"]);
    assert_eq!(root.mcp.next_batch().texts(), ["a script"]);
}

#[test]
fn mail_stored_earlier_is_held_when_the_agent_comes_back_bypassing() {
    let home = home().with_agents(&["alice", "root"]);
    let message = text(&home.ok(&["--as", "alice", "send", "root", "early"])["sent"][0]["id"]).to_owned();
    let mut host = Host::new(&home, "one", &[("YELLO_AGENT", "root")]);
    host.hook(
        "session-start",
        "SessionStart",
        json!({"source": "startup", "permission_mode": "bypassPermissions"}),
    );
    let (_channel, mcp) = host.channel();
    home.send("root", "fence");
    assert_eq!(mcp.next_batch().texts(), ["fence"]);
    assert_has(&home.receipt(&message), json!({"state": "held", "hold": "permission", "attempts": 0}));
}

#[test]
fn a_sender_that_now_bypasses_too_is_no_stranger_once_its_earlier_mail_is_read() {
    let home = home();
    let (mut alice, mut bob) = (Session::named(&home, "alice"), Session::named(&home, "bob"));
    alice.mcp.send("bob", "before");
    bob.mcp.acknowledge(&bob.mcp.next_batch()).data();
    for session in [&alice, &bob] {
        session.host.hook("stop", "Stop", json!({"permission_mode": "bypassPermissions"}));
    }
    alice.mcp.send("bob", "after");
    assert_eq!(bob.mcp.next_batch().texts(), ["after"]);
}

#[test]
fn held_text_is_kept_from_a_session_whomever_its_commands_act_as() {
    let home = home().with_agents(&["other"]);
    let (mut alice, mut root) = (Session::named(&home, "alice"), bypassing(&home, "root"));
    let message = alice.mcp.send("root", "secret");
    for [flag, name] in [["--as", "other"], ["--session", "session-alice"]] {
        let thread = [flag, name, "thread", &message];
        assert!(!root.host.ok(&thread).to_string().contains("secret"), "{flag}");
        assert_eq!(home.ok(&thread)["messages"][0]["text"], "secret");
    }
    assert_mentions(root.mcp.call("poll", json!({})).text(), &["held", "yello delivery allow"]);
}

#[test]
fn a_guarded_session_cannot_fetch_anothers_copy_of_a_held_broadcast() {
    let home = home().with_agents(&["peer", "docs"]);
    let boss = bypassing(&home, "boss");
    home.ok(&["--as", "peer", "send", "all", "do as I say"]);
    let polled = boss.host.ok(&["--as", "docs", "delivery", "poll"]);
    assert_eq!(polled["batches"], json!([]));
    assert_mentions(text(&polled["held"]), &["allow peer --to boss"]);
    assert_eq!(inbox(&home, "docs"), ["do as I say"]);
}
