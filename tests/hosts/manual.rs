//! `yello delivery run` with the real hosts as its destination.

use std::process::Stdio;

use serde_json::json;
use yello_testkit::real::{
    Reply,
    claude::Claude,
    codex::{self, Codex},
};
use yello_testkit::{Home, Process, Run};

const RUN: [&str; 6] = ["--as", "bob", "delivery", "run", "--chat", "c1"];

/// alice has written `m1` to bob in `c1`.
fn with_mail() -> Home {
    let home = Home::new(env!("CARGO_BIN_EXE_yello")).with_agents(&["alice", "bob"]);
    home.ok(&["--as", "alice", "send", "bob", "for bob"]);
    home
}

#[track_caller]
fn assert_bob_answered(home: &Home) {
    home.await_state("m1", "acknowledged");
    let reply = home.ok(&["--as", "alice", "delivery", "poll"])["batches"][0]["messages"][0].take();
    assert_eq!((&reply["from"], &reply["text"]), (&json!("bob"), &json!("done")));
}

#[test]
#[ignore = "needs the real host"]
fn a_codex_thread_is_woken_and_answers_for_the_pinned_agent() {
    let home = with_mail();
    let codex = Codex::set_up(&home);
    let session = codex.start("project");
    let run = |thread: &str| {
        let mut command = home.command(&RUN);
        command.args(["--via", "codex", "--context", thread, "--native-socket"]).arg(codex.daemon_socket());
        command
    };
    assert_eq!(run("01900000-0000-7000-8000-000000000000").run().code(), "undeliverable");
    assert_eq!(home.receipt("m1")["attempts"], 0);

    codex.model.then_with(|request| codex::acknowledge(&request.batch(), Some("done")));
    let mut coordinator = Process::spawn(run(&session.thread).stderr(Stdio::null()));
    assert_bob_answered(&home);

    let review = ["--review-owner", &session.thread, "--review-tail", "2"];
    home.command(&["--as", "bob", "delivery", "recover", "--chat", "c1"]).args(review).run().data();
    assert_eq!(coordinator.exit().code(), Some(1));
}

#[test]
#[ignore = "needs the real host"]
fn claude_code_runs_it_as_an_mcp_server() {
    let home = with_mail();
    let claude = Claude::new(&home);
    let add = ["mcp", "add", "--scope", "user", "bob", "--", "yello"];
    claude.cli(&[&add[..], &RUN, &["--via", "claude", "--context", "desk"]].concat());
    let session = claude.start_with("project", |command, _| _ = command.args(["--allowedTools", "mcp__bob"]));
    home.await_state("m1", "presented");

    session.model.then(Reply::tool("mcp__bob__poll", json!({}))).then_with(|request| {
        let batch = request.batch();
        let answer = json!({ "batch": batch.id, "receipt": batch.receipt, "reply": "done" });
        Reply::tool("mcp__bob__acknowledge_batch", answer)
    });
    session.say("look for mail");
    assert_bob_answered(&home);
}
