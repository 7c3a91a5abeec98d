//! Which threads `yello delivery run` serves. None of them has the plugin, and so no hook runs.

use std::process::{Command, Stdio};

use serde_json::json;
use yello_testkit::real::Reply;
use yello_testkit::real::codex::{Client, Codex};
use yello_testkit::{Home, Process, Run, eventually};

use super::PATIENT;

fn bare_codex() -> (Home, Codex) {
    let home = crate::home().with_config(PATIENT).with_agents(&["bob"]);
    home.ok(&["chats", "create", "bob"]);
    let codex = Codex::new(&home);
    (home, codex)
}

fn run(home: &Home, thread: &str) -> Command {
    home.command(&["--as", "bob", "delivery", "run", "--chat", "c1", "--via", "codex", "--context", thread])
}

#[test]
#[ignore = "needs the real host"]
fn subagents_and_archived_and_unknown_threads_are_refused() {
    let (home, codex) = bare_codex();
    let session = codex.start("api");
    codex.model.then(Reply::tool("multi_agent_v1.spawn_agent", json!({ "message": "child's task" })));
    session.say("delegate");
    let child = codex.model.await_input("child's task");
    let refusal = |thread: &str| {
        let outcome = run(&home, thread).run();
        assert_eq!(outcome.code(), "undeliverable");
        outcome.message()
    };
    assert!(refusal(child.body["client_metadata"]["thread_id"].as_str().unwrap()).contains("is a subagent"));
    assert!(refusal("01900000-0000-7000-8000-000000000000").contains("is unknown"));
    assert!(refusal("nonsense").contains("invalid thread id"));
    Client::connect(&codex.daemon_socket()).call("thread/archive", json!({ "threadId": session.thread }));
    assert!(refusal(&session.thread).contains("is archived"));
    assert!(home.ok(&["--as", "bob", "delivery", "inspect", "--chat", "c1"])["owner"].is_null());
}

#[test]
#[ignore = "needs the real host"]
fn mail_for_a_thread_that_is_not_loaded_says_so_and_arrives_after_the_load() {
    let (home, codex) = bare_codex();
    let closed = codex.start_with("api", |it| _ = it.arg("--no-daemon"));
    let thread = closed.thread.clone();
    drop(closed);
    assert!(codex.program("codex").args(["app-server", "daemon", "start"]).run().status.success());
    let _coordinator = Process::spawn(run(&home, &thread).stderr(Stdio::null()));

    let message = home.send("bob", "when you are back");
    let receipt = eventually("the reason", || {
        Some(home.receipt(&message)).filter(|it| it["reason"].to_string().contains("thread is not loaded"))
    });
    assert_eq!((&receipt["attempts"], &receipt["oldestUnacknowledgedAt"]), (&json!(0), &receipt["sentAt"]));
    let _resumed = codex.launch(codex.command("api").args(["resume", &thread]));
    assert_eq!(codex.model.await_input("when you are back").batch().attempt, 1);
}

#[test]
#[ignore = "needs the real host"]
fn esc_is_honoured_with_no_hook_to_report_it() {
    let (home, codex) = bare_codex();
    let session = codex.start("api");
    let _coordinator = Process::spawn(run(&home, &session.thread).stderr(Stdio::null()));
    let work = codex.model.hold();
    session.say("work");
    work.request();
    let message = home.send("bob", "discarded");
    home.await_state(&message, "presented");
    session.terminal.press("Escape");
    home.await_state(&message, "held");
    session.say("go on");
    assert_eq!(codex.model.await_input("| discarded").batch().attempt, 2);
}
