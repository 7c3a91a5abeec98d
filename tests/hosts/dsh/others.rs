//! With the real Claude Code and the real Codex.

use serde_json::{Value, json};
use yello_testkit::real::claude::{self, Claude};
use yello_testkit::real::codex::{self, Codex};
use yello_testkit::real::dsh::{self, Dsh};
use yello_testkit::real::{Held, Reply};
use yello_testkit::{Home, eventually, until};

use super::{question_id, text};
use crate::home;

#[test]
#[ignore = "needs the real DSH and Claude Code"]
fn claude_delegates_answers_a_question_and_acknowledges_the_result() {
    let home = home();
    let dsh = Dsh::set_up(&home);
    let session = Claude::set_up(&home).start("lead");
    session.turn("hello");
    // Answers a step with a call, and gives the step that has its result.
    let call = |step: Held, reply: Reply, asks_first: bool, result: &str| {
        let next = session.model.hold();
        step.answer(reply);
        if asks_first {
            session.terminal.await_text(claude::DIALOG);
            session.accept_dialog();
        }
        let input = &next.request().input;
        assert!(input.contains(result), "{input}");
        next
    };
    let (asking, finishing) = (dsh.model.hold(), dsh.model.hold());

    let step = session.model.hold();
    session.say("give this task to DSH in workspace app");
    step.request();
    let step = call(step, claude::tool("talk_workspaces", json!({})), false, r#""name":"app""#);
    let step = call(
        step,
        claude::tool("talk_create", json!({ "alias": "db", "workspace": "app" })),
        true,
        "replyTo",
    );
    let step =
        call(step, claude::tool("talk_send", json!({ "to": "db", "text": "Add a database." })), true, "sent");
    session.end_turn(step);
    assert!(asking.request().input.contains("Add a database."));

    let step = session.model.hold();
    asking.answer(dsh::ask("which", "Which database?", &["SQLite", "Postgres"]));
    let question = step.request().batch();
    let answers = json!([{ "id": "which", "selected": ["SQLite"] }]);
    let answer = json!({ "alias": "db", "question": question_id(question.texts()[0]), "answers": answers });
    let step = call(step, claude::acknowledge(&question, None), false, r#""acknowledged":true"#);
    session.end_turn(call(step, claude::tool("talk_answer", answer), true, r#""confirmed":true"#));
    assert!(finishing.request().input.contains(r#""selected":["SQLite"]"#));

    let step = session.model.hold();
    finishing.answer(Reply::text("SQLite is in."));
    let result = step.request().batch();
    assert_eq!((result.texts(), &*result.messages[0].from), (vec!["SQLite is in."], "db"));
    session.end_turn(call(step, claude::acknowledge(&result, None), false, r#""acknowledged":true"#));
    let receipts = home.ok(&["talk", "outbox"])["receipts"].take();
    let states: Vec<_> = receipts.as_array().unwrap().iter().map(|it| text(&it["state"])).collect();
    assert_eq!(states, ["acknowledged", "acknowledged", "observed"]);
}

#[test]
#[ignore = "needs the real DSH and Codex"]
fn codex_delegates_once_its_user_allows_it() {
    let home = home();
    let dsh = Dsh::set_up(&home);
    let codex = Codex::set_up(&home);
    let session = codex.start("lead");
    session.agent();
    let working = dsh.model.hold();
    session.model.then(codex::tool("talk_workspaces", json!({})));
    let mut step = session.model.hold();
    session.say("give this task to DSH");
    step.request();
    for (tool, arguments) in [
        ("talk_create", json!({ "alias": "db", "workspace": "app" })),
        ("talk_send", json!({ "to": "db", "text": "Add a database." })),
    ] {
        std::mem::replace(&mut step, session.model.hold()).answer(codex::tool(tool, arguments));
        let dialog = format!("run tool \"{tool}\"?");
        session.terminal.await_text(&dialog);
        until("the dialog to close", || {
            session.terminal.press("Enter");
            !session.terminal.screen().contains(&dialog)
        });
        step.request();
    }
    session.end_turn(step);

    session.model.then_with(|request| codex::acknowledge(&request.batch(), None));
    working.answer(Reply::text("SQLite is in."));
    home.await_state(&session.model.await_input("SQLite is in.").batch().messages[0].id, "acknowledged");
}

#[test]
#[ignore = "needs the real Claude Code"]
fn a_claude_conversation_is_listed_bound_and_read() {
    let home = home();
    let session = Claude::set_up(&home).start("app");
    session.model.then(claude::tool("list_agents", json!({}))).then(Reply::text("nobody else"));
    session.say("hello");
    let read = bind_and_read(&home, "claude", "nobody else");
    assert!(text(&read["tools"][0]).contains("list_agents"), "{read}");
    assert_eq!(session.agent(), "peer");
}

#[test]
#[ignore = "needs the real Codex"]
fn a_codex_thread_is_listed_bound_and_read() {
    let home = home();
    let codex = Codex::set_up(&home);
    let session = codex.start("app");
    session.agent();
    session.model.then(codex::tool("list_agents", json!({}))).then(Reply::text("nobody else"));
    session.say("who is there?");
    let read = bind_and_read(&home, "codex", "nobody else");
    assert!(text(&read["tools"][0]).contains("list_agents"), "{read}");
    assert_eq!((text(&read["conversation"]), &*session.agent()), (&*session.thread, "peer"));
}

/// Binds the host's one conversation as `peer`, and reads it once it has ended with `last_words`.
#[track_caller]
fn bind_and_read(home: &Home, host: &str, last_words: &str) -> Value {
    let listed = eventually("the conversation to be saved", || {
        let first = home.ok(&["talk", "list", "--host", host])["conversations"].get(0)?.clone();
        (first["title"] == "hello").then_some(first)
    });
    let (id, cwd) = (text(&listed["id"]), text(&listed["cwd"]));
    home.ok(&["talk", "bind", "peer", "--host", host, "--conversation", id, "--cwd", cwd]);
    let read = eventually("the turn to end", || {
        let read = home.ok(&["talk", "read", "peer"]);
        let has_ended =
            read["messages"].as_array()?.last()?["text"] == last_words && read["nativeStatus"] == "idle";
        has_ended.then_some(read)
    });
    assert_eq!(read["messages"][0], json!({ "role": "user", "text": "hello" }));
    read
}
