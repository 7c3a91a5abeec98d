//! `claude -p`, whose printed answer mail must not change.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};
use yello_testkit::real::claude::{Claude, acknowledge, bash};
use yello_testkit::real::{Anthropic, Model, Reply};
use yello_testkit::{Feed, Process, Run, eventually};

use super::{assert_delivers, live_session};
use crate::home;

/// A run that stays alive between prompts, as a program that embeds Claude Code keeps it.
struct Embedded {
    process: Process,
    output: Feed<String>,
}

impl Embedded {
    fn start(command: &mut Command) -> Self {
        command.args(["-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]);
        let mut process = Process::piped(command);
        Self { output: process.stdout_lines("`claude -p`"), process }
    }

    /// The result of one prompt.
    fn ask(&mut self, prompt: &str) -> Value {
        let line = json!({ "type": "user", "message": { "role": "user", "content": prompt } });
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
        let mut events =
            std::iter::repeat_with(|| serde_json::from_str::<Value>(&self.output.next()).unwrap());
        events.find(|event| event["type"] == "result").unwrap()["result"].take()
    }
}

#[test]
#[ignore = "needs the real host"]
fn mail_starts_no_turn() {
    let claude = Claude::set_up(&home());
    let (home, model) = (&claude.home, Model::start(Anthropic));
    model.then(Reply::text("one")).then(Reply::text("two")).then(Reply::text("three"));
    let mut run = Embedded::start(&mut claude.command("script", &model));
    assert_eq!(run.ask("first"), "one");
    let agent = eventually("the run's agent", || {
        let list = home.ok(&["agent", "list"]);
        let agent = list["agents"].as_array()?.iter().find(|agent| agent["host"] == "claude")?;
        Some(agent["handle"].as_str()?.to_owned())
    });

    let message = home.send(&agent, "change your answer");

    assert_eq!((run.ask("second"), run.ask("third")), (json!("two"), json!("three")));
    let requests = model.requests();
    assert_eq!(requests.len(), 3);
    let conversation = requests[2].body["messages"].to_string();
    assert!(!conversation.contains("change your answer") && !conversation.contains("delivery ticket"));
    assert_eq!(home.receipt(&message)["attempts"], 0);
}

#[test]
#[ignore = "needs the real host"]
fn a_named_worker_is_woken() {
    let claude = Claude::set_up(&home());
    let model = Model::start(Anthropic);
    let mut run = Embedded::start(claude.command("script", &model).env("YELLO_AGENT", "worker"));
    assert_eq!(run.ask("wait for work"), "ok");
    model.then_with(|request| acknowledge(&request.batch(), None));

    let message = claude.home.send("worker", "here is some");

    claude.home.await_state(&message, "acknowledged");
}

#[test]
#[ignore = "needs the real host"]
fn a_run_in_the_same_folder_does_not_disturb_a_receiver() {
    let (claude, session) = live_session();
    let (agent, model) = (session.agent(), Model::start(Anthropic));

    let outcome = claude.command("app", &model).args(["-p", "hello"]).run();

    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("ok\n", ""));
    assert_eq!(session.agent(), agent);
    assert_delivers(&claude.home, &session);
}

/// Such a run inherits its parent's `YELLO_AGENT`, session id and host pid.
#[test]
#[ignore = "needs the real host"]
fn a_run_started_by_the_receiver_does_not_disturb_it() {
    let claude = Claude::set_up(&home());
    let session = claude.start_with("app", |command, _| {
        command.env("YELLO_AGENT", "backend").args(["--allowedTools", "Bash"]);
    });
    let (home, nested) = (&claude.home, Model::start(Anthropic));
    let (thinking, returned) = (nested.hold(), {
        let command = format!("ANTHROPIC_BASE_URL={} ANTHROPIC_API_KEY=any claude -p hello", nested.url());
        session.model.then(bash(&command)).hold()
    });
    session.say("ask another claude");
    thinking.request();

    let message = home.send("backend", "for the outer session");
    session.terminal.await_text("terminal");
    thinking.answer(Reply::text("the inner answer"));

    let request = returned.request();
    assert!(request.input.contains("the inner answer"), "{}", request.input);
    returned.answer(acknowledge(&request.batch(), None));
    assert_eq!(home.await_state(&message, "acknowledged")["attempts"], 1);
    assert_eq!(nested.requests().len(), 1);
    assert!(!nested.requests()[0].input.contains("for the outer session"));
}
