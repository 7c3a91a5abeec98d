//! The page on teams.

use std::thread;

use serde_json::{Value, json};
use yello_testkit::real::{
    Terminal,
    claude::{Claude, acknowledge, tool},
};
use yello_testkit::{Batch, Mcp, Page, Process, Run, page::blocks};

use crate::home;

pub fn team(page: &mut Page) {
    let claude = Claude::set_up(&home());
    orchestrate(page, &claude);
    ask_and_wait(page, &claude);
    allow(page, &claude);
}

fn orchestrate(page: &mut Page, claude: &Claude) {
    let user = claude.program("yello");
    let lead = claude.start_with("lead", |command, _| *command = page.next("claude", command));
    assert_eq!(lead.agent(), "lead");
    let api = claude.start("api");
    api.await_subscriber("mod");
    api.model.then(tool("register_agent", json!({ "name": "api", "role": "worker" })));
    api.turn("register as api with role worker");

    api.model.then_with(|request| acknowledge(&request.batch(), None));
    assert_eq!(page.next("role:worker", &user).run().data()["sent"][0]["to"], "api");
    let board = Terminal::start(&page.next("board --watch", &user));
    assert!(board.await_text("[acknowledged] m1").contains("2 of 2 online"));
}

/// The reviewer is an MCP client with the page's settings.
fn ask_and_wait(page: &mut Page, claude: &Claude) {
    let settings: Value = serde_json::from_str(blocks(&page.text, "json").next().unwrap()).unwrap();
    let server = &settings["mcpServers"]["yello"];
    let arguments = server["args"].as_array().unwrap().iter().filter_map(Value::as_str);
    let mut server = Process::piped(claude.program(server["command"].as_str().unwrap()).args(arguments));
    let mut reviewer = Mcp::of(&mut server);
    reviewer.initialize();

    let git = |args: &str| claude.home.program("git").args(args.split(' ')).run().stdout;
    git("init");
    git("-c user.name=test -c user.email=test@example.com commit --allow-empty -m first");
    let mut ask = page.next("--wait reply", &claude.program("yello"));
    let asking = thread::spawn(move || ask.run());

    let batch = Batch::parse_all(reviewer.call("poll", json!({ "wait_seconds": 50 })).text()).remove(0);
    assert_eq!(batch.texts(), [format!("Is {} safe to push?", git("rev-parse HEAD").trim())]);
    let answer = json!({ "batch": batch.id, "receipt": batch.receipt, "reply": "Yes." });
    reviewer.call("acknowledge_batch", answer).data();
    assert_eq!(asking.join().unwrap().stdout, "Yes.\n");
}

fn allow(page: &mut Page, claude: &Claude) {
    let (home, session) = (&claude.home, claude.start_unguarded("bold", "--dangerously-skip-permissions"));
    let recipient = session.agent();
    let sent = home.ok(&["--as", "reviewer", "send", &recipient, "hello"])["sent"][0].take();
    assert_eq!(sent["state"], "held");

    session.model.then_with(|request| acknowledge(&request.batch(), None));
    page.fill("SENDER", "reviewer").fill("RECIPIENT", &recipient);
    page.next("delivery allow", &claude.program("yello")).run().data();
    home.await_state(sent["id"].as_str().unwrap(), "acknowledged");
}
