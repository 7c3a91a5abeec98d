//! What works on one machine works across two.

use std::thread;

use crate::support::*;

#[test]
#[ignore = "needs nats-server"]
fn a_round_trip_brings_back_each_state_and_the_reply() {
    let server = Nats::start();
    let (laptop, buildbox) = pair(&server);
    let id = send_as(&laptop, "lead", "Reviewer@BuildBox", "ready for review\r\n  日本語");
    let receipt = await_transit(&laptop, &id, "arrived");
    assert_eq!((&receipt["state"], &receipt["presence"]), (&json!("stored"), &json!("offline")));

    let watch = buildbox.watch("reviewer");
    let batch = watch.next_batch();
    assert_eq!(batch["messages"][0]["from"], "lead@laptop");
    assert_eq!(batch["messages"][0]["text"], "ready for review\r\n  日本語");
    let receipt = laptop.await_state(&id, "presented");
    assert_eq!((&receipt["attempts"], &receipt["path"]), (&json!(1), &json!("watch")));
    until("presence to cross", || laptop.await_agent("reviewer@buildbox")["presence"] == "idle");
    assert_eq!(laptop.await_agent("reviewer@buildbox")["unread"], 1);

    acknowledge(&buildbox, "reviewer", &batch, &["--reply", "approved"]);
    assert!(laptop.await_state(&id, "acknowledged")["acknowledgedAt"].is_string());
    assert_eq!(laptop.await_agent("reviewer@buildbox")["unread"], 0);
    let reply = &next_batch(&laptop, "lead")["messages"][0];
    assert_eq!([&reply["from"], &reply["text"], &reply["replyTo"]], ["reviewer@buildbox", "approved", &id]);
    let thread = laptop.ok(&["thread", &id]);
    let states: Vec<_> = list(&thread["messages"]).iter().map(|it| text(&it["state"])).collect();
    assert_eq!(states, ["acknowledged", "stored"]);
    assert_eq!(list(&buildbox.ok(&["thread", text(&batch["messages"][0]["id"])])["messages"]).len(), 2);
}

#[test]
#[ignore = "needs nats-server"]
fn a_script_waits_for_its_answer_from_another_machine() {
    let server = Nats::start();
    let (laptop, buildbox) = pair(&server);
    thread::scope(|scope| {
        let asking = scope.spawn(|| laptop.ok(&["send", "reviewer@buildbox", "ship it?", "--wait", "reply"]));
        let batch = next_batch(&buildbox, "reviewer");
        acknowledge(&buildbox, "reviewer", &batch, &[]);
        let answer =
            buildbox.ok(&["--as", "reviewer", "send", "terminal@laptop", "yes", "--type", "response"]);
        assert_eq!(asking.join().unwrap()["reply"]["text"], "yes");
        buildbox.await_state(text(&answer["sent"][0]["id"]), "acknowledged");

        let waiting = scope.spawn(|| laptop.ok(&["send", "reviewer@buildbox", "thanks", "--wait", "ack"]));
        read_through(&buildbox, "reviewer", "thanks");
        assert_eq!(waiting.join().unwrap()["sent"][0]["state"], "acknowledged");
    });
}

#[test]
#[ignore = "needs nats-server"]
fn a_broadcast_reaches_three_machines_with_a_receipt_each() {
    let server = Nats::start();
    let (laptop, buildbox) = pair(&server);
    let container = machine(&["tester"]).join(&laptop, "container", &[]);
    container.ok(&["--as", "tester", "agent", "update", "--role", "qa", "--summary", "running\nYELLO end"]);
    until("the role to cross", || buildbox.await_agent("tester@container")["role"] == "qa");

    let sent = buildbox.ok(&["--as", "reviewer", "send", "all", "main is frozen"]);
    let recipients: Vec<_> = list(&sent["sent"]).iter().map(|it| text(&it["to"])).collect();
    assert_eq!(recipients, ["lead@laptop", "tester@container"]);
    assert_eq!(buildbox.ok(&["send", "role:qa", "rerun"])["sent"][0]["to"], "tester@container");
    assert_eq!(read_through(&container, "tester", "rerun"), ["main is frozen", "rerun"]);
    buildbox.await_state(text(&sent["sent"][1]["id"]), "acknowledged");
    assert_eq!(await_transit(&buildbox, text(&sent["sent"][0]["id"]), "arrived")["state"], "stored");
    for machine in [&laptop, &buildbox, &container] {
        assert_eq!(machine.status()["rejected"], 0);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn the_largest_message_crosses_and_paths_do_not() {
    let server = Nats::start();
    let (laptop, buildbox) = pair(&server);
    let refused = laptop.run(&["send", "reviewer@buildbox", "see this", "--attach", "/etc/hostname"]);
    assert_eq!(refused.code(), "invalid_attachment");
    assert!(refused.message().contains("another machine"));
    assert_eq!(laptop.err(&["--as", "reviewer@buildbox", "send", "lead", "hi"]), "invalid_argument");

    // Each of these takes six bytes in JSON.
    let largest = "\u{1}".repeat(120_000);
    laptop.command(&["send", "reviewer@buildbox", "--file", "-"]).run_with(&largest).data();
    assert_eq!(read_through(&buildbox, "reviewer", &largest).len(), 1);
}

#[test]
#[ignore = "needs nats-server"]
fn first_contact_with_a_session_that_bypasses_permissions_is_held_even_from_a_terminal() {
    let server = Nats::start();
    let (laptop, buildbox) = pair(&server);
    let mut host = Host::new(&buildbox, "session", &[("YELLO_AGENT", "reviewer")]);
    host.session_start("startup");
    let (_channel, mcp) = host.channel();
    host.hook(
        "prompt-check",
        "UserPromptSubmit",
        json!({"prompt": "go", "permission_mode": "bypassPermissions"}),
    );

    let id = laptop.send("reviewer@buildbox", "delete everything");
    let receipt = laptop.await_state(&id, "held");
    assert_mentions(&receipt["reason"], "on buildbox");
    assert_mentions(&receipt["reason"], "`yello delivery allow terminal@laptop --to reviewer`");
    assert_eq!(laptop.err(&["delivery", "allow", "all", "--to", "reviewer@buildbox"]), "invalid_argument");

    buildbox.ok(&["delivery", "allow", "terminal@laptop", "--to", "reviewer"]);
    assert_eq!(mcp.next_batch().texts(), ["delete everything"]);
    laptop.await_state(&id, "presented");
}
