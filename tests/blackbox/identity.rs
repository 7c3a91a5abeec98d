//! Who is acting, and which agent a session keeps.

use crate::support::*;

#[test]
fn flags_come_before_the_environment() {
    let home = home().with_agents(&["flag", "keyed", "ambient"]);
    home.ok(&["--session", "k1", "agent", "use", "keyed"]);
    home.ok(&["--session", "k2", "agent", "use", "ambient"]);
    for (line, handle) in [
        ("--as flag agent whoami", "flag"),
        ("agent whoami --as flag", "flag"),
        ("--session k1 agent whoami", "keyed"),
        ("agent whoami --session k1", "keyed"),
        ("agent whoami", "ambient"),
    ] {
        let data = home.command(&[]).args(line.split(' ')).env("YELLO_AGENT_SESSION", "k2").run().data();
        assert_eq!(data["agent"]["handle"], handle, "{line}");
    }
}

#[test]
fn a_session_without_an_agent_gets_an_error_and_not_an_empty_inbox() {
    let home = home().with_agents(&["bob"]);
    for variable in [
        "YELLO_AGENT_SESSION",
        "CLAUDE_CODE_SESSION_ID",
        "CODEX_THREAD_ID",
        "PI_SESSION_ID",
        "DSH_SESSION_ID",
    ] {
        for args in [&["delivery", "poll"][..], &["send", "bob", "hi"]] {
            assert_eq!(home.command(args).env(variable, "unknown").run().code(), "session_unassigned");
        }
    }
    let mut alice = Session::named(&home, "alice");
    alice.host.ok(&["agent", "unuse"]);
    assert_eq!(alice.host.err(&["delivery", "poll"]), "session_unassigned");
    alice.mcp.call("poll", json!({})).assert_error("session_unassigned");
}

#[test]
fn variables_that_name_two_live_sessions_are_ambiguous() {
    let home = home();
    let (outer, inner) = (Session::named(&home, "outer"), Session::named(&home, "inner"));
    let whoami = |variable, session| inner.host.command(&["agent", "whoami"]).env(variable, session).run();
    assert_eq!(whoami("YELLO_AGENT_SESSION", "session-outer").code(), "session_ambiguous");
    assert_eq!(whoami("CODEX_THREAD_ID", "session-outer").code(), "session_ambiguous");
    drop(outer);
    assert_eq!(whoami("CODEX_THREAD_ID", "session-outer").data()["agent"]["handle"], "inner");
}

#[test]
fn a_chosen_session_comes_before_a_live_hosts_but_an_ended_hosts_does_not() {
    let home = home().with_agents(&["ci"]);
    let _live = Session::named(&home, "live");
    home.ok(&["--session", "job", "agent", "use", "ci"]);
    let whoami = |variable, session| {
        let environment = [(variable, session), ("CODEX_THREAD_ID", "session-live")];
        home.command(&["agent", "whoami"]).envs(environment).run()
    };
    assert_eq!(whoami("YELLO_AGENT_SESSION", "job").data()["agent"]["handle"], "ci");
    assert_eq!(whoami("YELLO_AGENT_SESSION", "unknown").code(), "session_unassigned");
    assert_eq!(whoami("CLAUDE_CODE_SESSION_ID", "job").data()["agent"]["handle"], "live");
}

#[test]
fn one_live_session_may_look_at_another_but_not_act_for_it() {
    let home = home();
    let (alice, _bob) = (Session::named(&home, "alice"), Session::named(&home, "bob"));
    let as_bob = |args: &[&str]| alice.host.command(&["--session", "session-bob"]).args(args).run();
    assert_eq!(as_bob(&["agent", "whoami"]).data()["agent"]["handle"], "bob");
    assert_eq!(as_bob(&["send", "alice", "forged"]).code(), "owned_elsewhere");
    assert_eq!(as_bob(&["delivery", "poll"]).code(), "owned_elsewhere");
    assert_eq!(as_bob(&["send", "alice", "forged", "--as", "terminal"]).status.code(), Some(2));
    alice.host.ok(&["--session", "session-alice", "send", "bob", "honest"]);
    home.ok(&["--session", "session-bob", "send", "alice", "by the person"]);
}

#[test]
fn a_session_gets_a_temporary_agent_named_after_its_folder() {
    let home = home();
    let long = "x".repeat(200);
    for (folder, prefix) in
        [("parser", "parser-"), ("My App (2)", ""), ("日本語", ""), ("_", ""), (&long, "xxx")]
    {
        let mut host = Host::new(&home, folder, &[]);
        folder.clone_into(&mut host.folder);
        let session = Session::start(host, "startup");
        let (handle, workspace) = (session.host.handle(), home.root().join(folder));
        assert!(handle.starts_with(prefix) && handle.len() <= 32, "{handle}");
        assert_mentions(context(&session.greeting), &[&handle]);
        let agent =
            json!({"kind": "temporary", "host": "claude", "workspace": workspace, "presence": "idle"});
        assert_has(&session.host.ok(&["agent", "whoami"])["agent"], agent);
        home.send(&handle, "hi");
    }
}

#[test]
fn the_channel_may_start_before_the_hook() {
    let home = home();
    let mut host = Host::new(&home, "stale-id", &[]);
    let (_channel, mut mcp) = host.channel();
    mcp.request("tools/list", json!({}));
    host.session = "true-id".to_owned();
    host.session_start("resume");
    home.send(&host.handle(), "hi");
    assert_eq!(mcp.next_batch().texts(), ["hi"]);
    let handles = column(&home.ok(&["agent", "list"])["agents"], "handle");
    assert_eq!(Vec::from_iter(handles.into_iter().filter(|handle| handle != "terminal")), [host.handle()]);
}

#[test]
fn the_agent_stays_with_the_terminal_through_compact_clear_and_branch() {
    let home = home();
    let mut session = Session::plain(&home, "one", "startup");
    let (handle, stream) = (session.host.handle(), session.attach());
    for (id, source) in [("one", "compact"), ("two", "clear"), ("three", "fork")] {
        session.switch(id, source);
        assert_eq!(session.host.handle(), handle, "{source}");
        home.send(&handle, source);
        session.mcp.acknowledge(&stream.next_batch()).data();
    }
}

#[test]
fn resume_gives_that_sessions_agent_and_a_fork_gets_its_own() {
    let home = home();
    let first = Session::plain(&home, "one", "startup").host.handle();
    assert_eq!(Session::plain(&home, "one", "resume").host.handle(), first);

    let mut fork = Session::plain(&home, "two", "fork");
    let second = fork.host.handle();
    assert_ne!(second, first);

    home.send(&first, "for the first");
    fork.switch("one", "resume");
    assert_eq!(fork.mcp.next_batch().texts(), ["for the first"]);
    assert_eq!((fork.host.handle(), presence(&home, &second)), (first, "offline".to_owned()));
}

#[test]
fn a_second_claimant_gets_a_new_agent_and_is_told_why() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let inherited = Host::new(&home, "child", &[("YELLO_AGENT", "bob")]);
    for (host, source) in [(inherited, "startup"), (Host::new(&home, "session-bob", &[]), "resume")] {
        let mut second = Session::start(host, source);
        let handle = second.host.handle();
        assert_ne!(handle, "bob");
        assert_mentions(context(&second.greeting), &[&handle, "bob"]);
        assert_eq!(bob.host.handle(), "bob");
        home.send("bob", "hi");
        let batch = bob.mcp.next_batch();
        assert_eq!(second.mcp.poll(), []);
        bob.mcp.acknowledge(&batch).data();
    }
}

#[test]
fn a_bad_yello_agent_is_reported_and_the_session_still_gets_an_agent() {
    let session = Session::start(Host::new(&home(), "one", &[("YELLO_AGENT", "two words")]), "startup");
    assert_mentions(&session.greeting.to_string(), &["YELLO_AGENT", &session.host.handle()]);
}

#[test]
fn register_agent_names_the_sessions_agent_and_keeps_its_mail() {
    let home = home();
    let mut session = Session::plain(&home, "one", "startup");
    let temporary = session.host.handle();
    home.send(&temporary, "before");
    let batch = session.mcp.next_batch();
    for _ in 0..2 {
        let data = session.mcp.call("register_agent", json!({"name": "backend"})).data();
        assert_has(&data, json!({"agent": {"handle": "backend", "kind": "persistent"}}));
    }
    session.mcp.acknowledge(&batch).data();
    home.send(&temporary, "after");
    assert_eq!(session.mcp.next_batch().texts(), ["after"]);
}

#[test]
fn a_session_needs_no_approval_to_register_its_own_agent_again() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    bob.mcp.call("register_agent", json!({"name": "bob", "workspace": "/"})).data();
    let call = json!({"tool_name": "mcp__plugin_yello_yello__register_agent", "tool_input": {"name": "bob"}});
    let answer = bob.host.hook("approve", "PreToolUse", call);
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "allow");
}

#[test]
fn an_older_terminal_that_resumes_a_live_session_does_not_change_its_agent() {
    let home = home();
    let mut older = Session::plain(&home, "one", "startup");
    let newer = Session::plain(&home, "two", "startup");
    let handle = newer.host.handle();
    older.switch("two", "resume");
    assert_ne!(older.host.handle(), handle);
    drop((older, newer));
    assert_eq!(Session::plain(&home, "two", "resume").host.handle(), handle);
}

#[test]
fn a_one_shot_run_that_is_refused_its_inherited_name_is_no_worker() {
    let home = home();
    let _bob = Session::named(&home, "bob");
    let inherited = [("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"), ("YELLO_AGENT", "bob")];
    let mut nested = Session::start(Host::new(&home, "nested", &inherited), "startup");
    let message = home.send(&nested.host.handle(), "hi");
    assert_eq!(home.receipt(&message)["hold"], "non_interactive");
    nested.switch("nested", "compact");
    assert_eq!(home.receipt(&message)["hold"], "non_interactive");
}

#[test]
fn a_batch_stays_observed_only_while_its_agent_has_the_same_conversation() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let message = home.send("bob", "hi");
    bob.host.prompt(&format!("Yello mail {}", bob.mcp.next_batch().id));
    bob.restart_channel();
    bob.mcp.next_batch();
    assert_has(&home.receipt(&message), json!({"state": "observed", "attempts": 2}));
    bob.switch("cleared", "clear");
    bob.mcp.next_batch();
    assert_has(&home.receipt(&message), json!({"state": "presented", "attempts": 3}));
}
