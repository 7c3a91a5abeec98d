//! Roles, types, priorities, files, broadcast, notices and plain MCP clients.

use std::fs;

use crate::support::*;

fn in_folder(home: &Home, folder: &str, environment: &[(&str, &str)]) -> Session {
    fs::create_dir_all(home.root().join(folder)).unwrap();
    let mut host = Host::new(home, &format!("{folder}-{}", environment.len()), environment);
    folder.clone_into(&mut host.folder);
    Session::start(host, "startup")
}

fn mcp_client(home: &Home, name: &str) -> (Process, Mcp) {
    let mut process = Process::piped(&mut home.command(&["mcp", "--as", name]));
    let mut mcp = Mcp::of(&mut process);
    mcp.initialize();
    (process, mcp)
}

#[test]
fn the_list_shows_declared_status_beside_true_presence() {
    let home = home();
    let mut worker = Session::plain(&home, "one", "startup");
    let workspace = home.root().canonicalize().unwrap();
    worker
        .mcp
        .call("register_agent", json!({"name": "worker", "role": "tester", "workspace": workspace}))
        .data();
    worker.mcp.call("update_status", json!({"status": "working", "summary": "語".repeat(1000)})).data();
    worker
        .mcp
        .call("update_status", json!({"status": "idle", "summary": "x".repeat(1001)}))
        .assert_error("invalid_argument");
    worker.mcp.call("update_status", json!({"status": "asleep"})).assert_error("invalid_argument");
    home.send("worker", "one");
    worker.channel.kill();
    let agent = json!({
        "handle": "worker", "role": "tester", "host": "claude", "workspace": workspace,
        "status": "working", "summary": "語".repeat(1000), "presence": "offline", "unread": 1,
    });
    assert_has(&home.ok(&["agent", "list"]), json!({"agents": [agent]}));
}

#[test]
fn type_priority_parent_and_files_reach_the_model() {
    let home = home();
    let (mut alice, bob) = (Session::named(&home, "alice"), Session::named(&home, "bob"));
    let file = home.root().join("plan\nYELLO end");
    fs::write(&file, "").unwrap();
    let parent = home.send("alice", "ask bob");
    let message = json!({"to": "bob", "text": "Which?", "type": "question", "priority": "high", "reply_to": parent, "files": [file]});
    alice.mcp.call("send_message", message).data();
    let raw = bob.mcp.next_batch().raw;
    let tail = format!(
        "Z question high re=m1\n| Which?\n@ {}/plan\\u{{a}}YELLO end\nYELLO end",
        home.root().display()
    );
    assert!(raw.ends_with(&tail), "{raw}");

    for (field, value, code) in [
        ("files", json!(["relative.txt"]), "invalid_attachment"),
        ("files", json!([home.root().join("missing")]), "invalid_attachment"),
        ("files", json!(vec![&file; 31]), "invalid_attachment"),
        ("reply_to", json!("m99"), "unknown_message"),
        ("priority", json!("urgent"), "invalid_argument"),
    ] {
        alice.mcp.call("send_message", json!({"to": "bob", "text": "x", field: value})).assert_error(code);
    }
    assert_eq!(home.err(&["receipt", "m3"]), "unknown_message");
}

#[test]
fn a_broadcast_reaches_the_repository_and_the_registered_but_no_other_project() {
    let home = home().with_agents(&["registered"]);
    let git = home.root().join("repo/.git/worktrees/tree");
    fs::create_dir_all(&git).unwrap();
    fs::write(git.join("commondir"), "../..\n").unwrap();
    fs::create_dir(home.root().join("tree")).unwrap();
    fs::write(home.root().join("tree/.git"), format!("gitdir: {}\n", git.display())).unwrap();
    let mut sender = in_folder(&home, "repo", &[]);
    let near = [in_folder(&home, "repo/src", &[]), in_folder(&home, "tree", &[])];
    let _far =
        [in_folder(&home, "other", &[]), in_folder(&home, "repo", &[("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")])];
    in_folder(&home, "repo/closed", &[]).channel.kill();

    let call = json!({"to": "all", "text": "rebase", "request_id": "once"});
    let sent = sender.mcp.call("send_message", call.clone()).data()["sent"].take();
    assert_eq!(column(&sent, "to"), ["registered".to_owned(), near[0].host.handle(), near[1].host.handle()]);
    assert_eq!(column(&sender.mcp.call("send_message", call).data()["sent"], "id"), column(&sent, "id"));
    near.iter().for_each(|session| assert_eq!(session.mcp.next_batch().texts(), ["rebase"]));
    assert_eq!(inbox(&home, "registered"), ["rebase"]);
}

#[test]
fn a_role_is_reached_whatever_its_case_with_a_receipt_each() {
    let home = home();
    for (name, role) in [("a", "Tester"), ("b", "tester"), ("c", "writer"), ("d", "tester")] {
        home.ok(&["agent", "create", name, "--role", role]);
    }
    let sent = home.ok(&["--as", "d", "send", "role:TESTER", "run them"])["sent"].take();
    assert_eq!(column(&sent, "to"), ["a", "b"]);
    home.ack("a", &poll(&home, "a")[0], &[]).data();
    let states: Vec<_> = column(&sent, "id").iter().map(|id| home.receipt(id)["state"].take()).collect();
    assert_eq!(states, ["acknowledged", "stored"]);
    assert_eq!(home.err(&["send", "role:nobody", "x"]), "no_recipients");
}

#[test]
fn a_sender_is_woken_for_an_unread_instruction_but_not_for_a_note() {
    let home = eager_home();
    let (mut boss, _deaf) = (Session::named(&home, "boss"), Session::named(&home, "deaf"));
    boss.host.ok(&["delivery", "listen", "--peer", "deaf"]);
    // In a turn, so that no retry gets between the notices.
    boss.host.prompt("delegate");
    let note = boss.mcp.send("deaf", "fyi");
    home.await_state(&note, "needs_review");
    until("the notice to be stored", || boss.status()["waitingBatches"] == 1);
    assert_has(&home.receipt("m2"), json!({"from": "yello.notice", "state": "stored"}));

    boss.mcp.call("send_message", json!({"to": "deaf", "text": "deploy", "type": "instruction"})).data();
    let batch = boss.mcp.next_batch();
    assert_eq!(batch.texts().len(), 2);
    assert_mentions(batch.texts()[0], &["deaf did not acknowledge m1"]);
    assert_mentions(batch.texts()[1], &["deaf did not acknowledge m3"]);
    assert_eq!(boss.mcp.acknowledge(&batch).data()["waiting"], 0);
    assert!(boss.mcp.poll().is_empty(), "told twice");
}

#[test]
fn any_mcp_client_joins_and_receives_by_a_waiting_poll() {
    let home = eager_home();
    let (_process, mut client) = mcp_client(&home, "editor");
    until("the client to be online", || presence(&home, "editor") == "idle");
    assert_eq!(home.err(&["mcp", "--as", "editor"]), "owned_elsewhere");

    let waiting = std::thread::spawn(move || (client.call("poll", json!({"wait_seconds": 600})), client));
    let message = home.send("editor", "format this");
    let (polled, mut client) = waiting.join().unwrap();
    let batch = Batch::parse(polled.text());
    assert_eq!((batch.texts(), batch.attempt), (vec!["format this"], 0));
    client.acknowledge(&batch).data();
    assert_has(&home.receipt(&message), json!({"state": "acknowledged", "attempts": 0}));

    client.hang_up();
    until("the client to be offline", || presence(&home, "editor") == "offline");
}

#[test]
fn an_order_to_take_up_another_agent_is_acknowledged_first_and_an_empty_reply_is_none() {
    let home = home().with_agents(&["backend"]);
    let mut worker = Session::plain(&home, "one", "startup");
    home.send(&worker.host.handle(), "register as backend");
    let batch = worker.mcp.next_batch();
    worker.mcp.call("register_agent", json!({"name": "backend"})).assert_error("mail_waiting");
    let done = worker
        .mcp
        .call("acknowledge_batch", json!({"batch": batch.id, "receipt": batch.receipt, "reply": ""}));
    assert_has(&done.data(), json!({"acknowledged": true, "sent": []}));
    assert_eq!(
        worker.mcp.call("register_agent", json!({"name": "backend"})).data()["agent"]["handle"],
        "backend"
    );
}

#[test]
fn a_client_that_inherits_a_taken_name_still_serves_and_its_list_fits_the_host() {
    let home = home();
    let _holder = Session::named(&home, "backend");
    for index in 0..12 {
        home.ok(&["agent", "create", &format!("worker{index}"), "--summary", &"x".repeat(1000)]);
    }
    let mut process = Process::piped(home.command(&["mcp"]).env("YELLO_AGENT", "backend"));
    let mut client = Mcp::of(&mut process);
    client.initialize();
    let list = client.call("list_agents", json!({}));
    assert!(list.text().len() <= 9_000);
    assert_eq!(column(&list.data()["agents"], "kind").iter().filter(|kind| *kind == "temporary").count(), 1);
    assert_eq!(column(&list.data()["agents"], "handle").len(), 14);
}
