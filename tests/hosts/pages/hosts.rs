//! The pages that install Yello into a host.

use serde_json::json;
use yello_testkit::real::{
    Model, Reply, Terminal,
    claude::{self, Claude},
    codex::{self, Codex},
    dsh::Dsh,
    pi::{self, Pi},
    repository,
};
use yello_testkit::{Batch, Home, Page, Run};

use super::shell;
use crate::{home, newcomer::installed};

/// Mail wakes the agent's session, whose model acknowledges it.
#[track_caller]
fn assert_reached(home: &Home, agent: &str, model: &Model, acknowledge: fn(&Batch, Option<&str>) -> Reply) {
    model.then_with(move |request| acknowledge(&request.batch(), None));
    home.await_state(&home.send(agent, "are you there?"), "acknowledged");
}

pub fn readme(page: &mut Page) {
    // `tests/install-yello` has run these two, which take minutes, and this is what they installed.
    page.take("cargo run");
    page.take("cargo install");
    let home = Home::new(installed("readme"));
    let claude = Claude::new(&home);
    let user = claude.program("yello");
    assert_eq!(page.next("yello setup", &user).run().data()["hosts"][0]["host"], "claude");
    page.next("yello doctor", &user).run().data();
    page.take("tests/run");

    let backend = claude.start_with("api", |command, _| _ = command.env("YELLO_AGENT", "backend"));
    let asker = claude.start("web");
    backend.await_subscriber("mod");
    asker.await_subscriber("mod");
    backend.model.then_with(|request| claude::acknowledge(&request.batch(), Some("They pass.")));
    asker.model.then(claude::tool("send_message", json!({ "to": "backend", "text": "Do your tests pass?" })));
    asker.say("ask backend whether its tests pass");
    asker.model.await_input("| They pass.");
    assert_eq!(home.receipt("m1")["state"], "acknowledged");
}

pub fn claude_code(page: &mut Page) {
    let claude = Claude::new(&home());
    let mut user = claude.program("yello");
    let assert_delivers = |folder| {
        let session = claude.start(folder);
        assert_reached(&claude.home, &session.agent(), &session.model, claude::acknowledge);
    };
    page.next("yello setup claude", &user).run().data();
    page.next("yello doctor", &user).run().data();
    assert_delivers("installed");
    page.next("--remove", &user).run().data();
    assert!(!claude.cli(&["plugin", "list"]).contains("yello"));

    user.current_dir(repository());
    for step in ["marketplace add", "plugin install"] {
        let outcome = page.next(step, &user).run();
        assert!(outcome.status.success(), "{outcome:#?}");
    }
    assert_delivers("from-a-checkout");
}

pub fn codex(page: &mut Page) {
    let codex = Codex::new(&home());
    let user = codex.program("yello");
    page.next("yello setup codex", &user).run().data();
    let session = codex.start_with("app", |command| *command = page.next("codex", command));
    page.next("yello doctor", &user).run().data();
    assert_reached(&codex.home, &session.agent(), &codex.model, codex::acknowledge);
}

pub fn pi(page: &mut Page) {
    let pi = Pi::new(&home());
    page.next("yello setup pi", &pi.program("yello")).run().data();
    let _terminal = Terminal::start(&page.next("pi", &pi.command("app")));
    assert_reached(&pi.home, &pi.agent_in("app"), &pi.model, pi::acknowledge);
}

pub fn dsh(page: &mut Page) {
    let home = home();
    let (mut dsh, user) = (Dsh::new(&home, &[("app", "app")]), shell(&home));
    page.next("yello setup dsh", &user).run().data();
    dsh.start_with(page.next("dsh web", &dsh.program()));

    dsh.model.then(Reply::text("It accepts CRLF now."));
    page.next("talk create", &user).run().data();
    page.next("talk send", &user).run().data();
    let result = page.next("delivery poll", &user).run().data()["batches"][0]["messages"][0].take();
    assert_eq!((&result["from"], &result["text"]), (&json!("parser"), &json!("It accepts CRLF now.")));
    dsh.model.await_input("Make the parser accept CRLF.");
}
