//! Handles, agents and chats.

use crate::support::*;

#[test]
fn a_shell_is_the_terminal_agent() {
    assert_has(&bare_home().ok(&["agent", "whoami"]), json!({"agent": {"handle": "terminal"}}));
}

#[test]
fn handles_follow_the_grammar() {
    let home = home();
    for good in ["a", "7", "Back-end_2", "c7x", "b", &"x".repeat(64)] {
        let expected = json!({"agent": {"handle": good, "kind": "persistent", "presence": "offline"}});
        assert_has(&home.ok(&["agent", "create", good]), expected);
    }
    let long = "x".repeat(65);
    for bad in
        ["", "_a", "-a", "a b", "a.b", "a/b", "é", "a\n", &long, "all", "ALL", "Terminal", "c7", "B12", "m41"]
    {
        assert_eq!(home.err(&["agent", "create", "--", bad]), "invalid_handle", "{bad:?}");
    }
}

#[test]
fn handles_ignore_case_and_a_leading_at() {
    let home = home().with_agents(&["@Backend"]);
    assert_eq!(home.err(&["agent", "create", "BACKEND"]), "agent_exists");
    assert_has(&home.ok(&["send", "@backEND", "hi"]), json!({"sent": [{"to": "Backend"}]}));
    assert_eq!(inbox(&home, "@backend"), ["hi"]);
}

#[test]
fn after_a_rename_the_old_handle_still_reaches_the_agent() {
    let home = home().with_agents(&["old", "other"]);
    assert_eq!(home.err(&["--as", "old", "agent", "update", "--name", "other"]), "agent_exists");
    home.ok(&["--as", "old", "agent", "update", "--name", "new"]);
    assert_has(&home.ok(&["send", "old", "hi"]), json!({"sent": [{"to": "new"}]}));
    assert_eq!(inbox(&home, "new"), ["hi"]);
}

#[test]
fn a_pair_has_one_chat_that_only_they_can_send_to() {
    let home = home().with_agents(&["alice", "bob", "eve"]);
    let chat = home.ok(&["--as", "alice", "chats", "create", "bob"])["chat"]["id"].take();
    assert_eq!(home.ok(&["--as", "bob", "chats", "create", "alice"])["chat"]["id"], chat);
    let sent = home.ok(&["--as", "bob", "send", text(&chat), "hi"]);
    assert_has(&sent, json!({"sent": [{"chat": chat, "to": "alice"}]}));
    assert_has(&home.ok(&["--as", "alice", "chats", "list"]), json!({"chats": [{"id": chat}]}));
    assert_has(&home.ok(&["--as", "eve", "chats", "list"]), json!({"chats": []}));
    assert_eq!(home.err(&["--as", "eve", "send", text(&chat), "me too"]), "unknown_chat");
}

#[test]
fn a_chat_is_read_in_pages_from_the_oldest() {
    let home = home().with_agents(&["bob"]);
    let ids = ["one", "two", "three", "four"].map(|text| home.send("bob", text));
    let first = home.ok(&["chats", "read", "c1", "--limit", "2"]);
    let one = json!({"id": ids[0], "from": "terminal", "to": "bob", "text": "one", "state": "stored"});
    assert_has(&first, json!({"messages": [one, {"text": "two"}], "hasMore": true}));
    time(&first["messages"][0]["sentAt"]);
    let second = home.ok(&["chats", "read", "c1", "--limit", "2", "--cursor", text(&first["cursor"])]);
    assert_has(&second, json!({"messages": [{"text": "three"}, {"text": "four"}], "hasMore": false}));
}

#[test]
fn following_a_chat_prints_new_messages() {
    let home = home().with_agents(&["bob"]);
    home.send("bob", "before");
    let follow = Watch::spawn(&mut home.command(&["chats", "read", "c1", "--follow"]));
    assert_mentions(&follow.lines.next(), &["before"]);
    home.ok(&["--as", "bob", "send", "terminal", "after"]);
    let line = follow.lines.next();
    assert!(line.contains("after") && !line.contains("before"), "{line}");
}

#[test]
fn what_does_not_exist_has_its_own_code() {
    let home = home().with_agents(&["bob"]);
    for (line, code) in [
        ("send nobody hi", "unknown_agent"),
        ("--as nobody delivery poll", "unknown_agent"),
        ("chats create nobody", "unknown_agent"),
        ("--as bob delivery listen --peer nobody", "unknown_agent"),
        ("send c9 hi", "unknown_chat"),
        ("chats read c9", "unknown_chat"),
        ("--as bob delivery status --chat c9", "unknown_chat"),
        ("--as bob delivery inspect --chat c9", "unknown_chat"),
        ("receipt m9", "unknown_message"),
        ("cancel m9", "unknown_message"),
        ("--as bob delivery read --batch b9 --receipt r", "unknown_batch"),
        ("--as bob delivery ack --batch b9 --receipt r", "unknown_batch"),
        ("--as bob delivery ticket", "channel_not_running"),
    ] {
        assert_eq!(home.err(&line.split(' ').collect::<Vec<_>>()), code, "{line}");
    }
}

#[test]
fn a_former_handle_is_not_a_way_to_take_or_rename_its_agent() {
    let home = home().with_agents(&["api"]);
    home.ok(&["--as", "api", "agent", "update", "--name", "billing"]);
    let mut session = Session::plain(&home, "one", "startup");
    session.mcp.call("register_agent", json!({"name": "api"})).assert_error("former_handle");
    assert_mentions(&home.run(&["agent", "create", "api"]).message(), &["api", "billing"]);
    // Its own agent may go back to it.
    for name in ["billing", "api"] {
        assert_eq!(
            session.mcp.call("register_agent", json!({ "name": name })).data()["agent"]["handle"],
            name
        );
    }
}

#[test]
fn taking_up_another_agent_leaves_no_polled_batch_behind() {
    let home = home().with_agents(&["api"]);
    let mut session = Session::plain(&home, "one", "startup");
    // It wakes nobody, so only the poll hands it out.
    home.ok(&["send", &session.host.handle(), "register as api", "--priority", "low"]);
    let batch = session.mcp.poll().remove(0);
    session.mcp.call("register_agent", json!({"name": "api"})).assert_error("mail_waiting");
    session.mcp.acknowledge(&batch).data();
    session.mcp.call("register_agent", json!({"name": "api"})).data();
}

#[test]
fn a_summary_does_not_outlive_its_status() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let blocked = json!({"status": "blocked", "summary": "No key"});
    bob.mcp.call("update_status", blocked.clone()).data();
    assert_eq!(
        bob.mcp.call("update_status", json!({"status": "blocked"})).data()["agent"].get("summary"),
        None
    );
    bob.mcp.call("update_status", blocked).data();
    assert_eq!(bob.host.ok(&["agent", "update", "--role", "worker"])["agent"]["summary"], "No key");
    assert_eq!(bob.host.ok(&["agent", "update", "--status", "completed"])["agent"].get("summary"), None);
}

#[test]
fn the_person_keeps_no_workspace_from_a_watch() {
    let home = home();
    let watch = home.watch("terminal");
    home.send("terminal", "to myself");
    watch.next_batch();
    assert_eq!(home.ok(&["agent", "whoami"])["agent"]["workspace"], Value::Null);
}

#[test]
fn an_ended_sessions_agent_is_listed_and_reached_only_while_it_has_mail_or_a_role() {
    let home = home();
    let [_, unread, polled, worker] = ["idle", "unread", "polled", "worker"]
        .map(|session| Session::plain(&home, session, "startup").host.handle());
    home.send(&unread, "waits");
    home.send(&polled, "in a batch");
    poll(&home, &polled);
    home.ok(&["--as", &worker, "agent", "update", "--role", "worker"]);
    store(&home).execute("DELETE FROM seat", []).unwrap();

    let mut expected = [unread, polled];
    expected.sort_by_key(|handle| handle.to_lowercase());
    assert_eq!(column(&home.ok(&["agent", "list"])["agents"], "handle"), expected);
    assert_eq!(column(&home.ok(&["send", "role:worker", "hello"])["sent"], "to"), [worker]);
}
