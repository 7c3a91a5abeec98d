//! The pages on taking one chat in hand.

use std::process::{Command, Stdio};

use serde_json::json;
use yello_testkit::real::{
    Reply,
    claude::Claude,
    codex::{self, Codex},
};
use yello_testkit::{Page, Process, Run, Signal};

use super::shell;
use crate::home;

/// Runs the page's `inspect`, and puts what it shows into the commands after it.
#[track_caller]
fn review(page: &mut Page, user: &Command) {
    let seen = page.next("delivery inspect", user).run().data();
    page.fill("OWNER", seen["owner"].as_str().unwrap_or("unowned"));
    page.fill("--review-tail 3", &format!("--review-tail {}", seen["tail"]));
}

pub fn recovery(page: &mut Page) {
    let home = home();
    let (user, claude) = (shell(&home), Claude::set_up(&home));
    let session = claude.start_with("api", |command, _| _ = command.env("YELLO_AGENT", "backend"));
    let stuck = session.model.hold();
    home.send(&session.agent(), "still there?");
    let lost = stuck.request().batch();

    review(page.fill("c7", "c1"), &user);
    page.next("delivery recover", &user).run().data();
    let batch = page.next("delivery poll", &user).run().data()["batches"][0].take();
    assert_eq!(batch["messages"][0]["text"], "still there?");
    assert_ne!(batch["receipt"], lost.receipt);
}

pub fn manual_coordinator(page: &mut Page) {
    let home = home().with_agents(&["alice", "backend"]);
    let codex = Codex::set_up(&home);
    let (user, thread) = (codex.program("yello"), codex.start("app"));
    let ask = |text| {
        let sent = home.ok(&["--as", "alice", "send", "backend", text]);
        sent["sent"][0]["id"].as_str().unwrap().to_owned()
    };
    let through_codex = |page: &mut Page, message: &str| {
        codex.model.then_with(|request| codex::acknowledge(&request.batch(), None));
        let mut coordinator = Process::spawn(page.next("--via codex", &user).stderr(Stdio::null()));
        assert_eq!(home.await_state(message, "acknowledged")["path"], "codex-app-server");
        coordinator.signal(Signal::TERM);
        coordinator.exit();
    };

    let chat = page.next("chats create", &user).run().data()["chat"]["id"].take();
    page.fill("c7", chat.as_str().unwrap()).fill("THREAD_ID", &thread.thread);
    through_codex(page, &ask("first"));

    // The page gives this as another way to start, so it gets a chat that nobody has served.
    let other = crate::home().with_agents(&["alice", "backend"]);
    other.ok(&["--as", "alice", "send", "backend", "second"]);
    let claude = Claude::new(&other);
    let session = claude.start_with("app", |command, _| {
        assert!(page.next("claude mcp add", command).run().status.success());
        command.args(["--allowedTools", "mcp__backend"]);
    });
    other.await_state("m1", "presented");
    session.model.then(Reply::tool("mcp__backend__poll", json!({}))).then_with(|request| {
        let batch = request.batch();
        Reply::tool("mcp__backend__acknowledge_batch", json!({ "batch": batch.id, "receipt": batch.receipt }))
    });
    session.say("look for mail");
    other.await_state("m1", "acknowledged");

    let message = ask("third");
    review(page, &user);
    through_codex(page, &message);
}
