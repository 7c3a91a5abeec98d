//! Delegation to DSH Web.

mod binding;
mod login;
mod others;
mod restarts;
mod tasks;

use serde_json::{Value, json};
use yello_testkit::real::dsh::Dsh;
use yello_testkit::{Batch, Home, Mcp, Process, eventually};

use crate::home;

/// A new user whose DSH is running, and their delegating session.
#[track_caller]
fn start() -> (Home, Dsh, Session) {
    let home = home();
    let dsh = Dsh::set_up(&home);
    let lead = Session::start(&home, "lead");
    (home, dsh, lead)
}

/// An MCP client whose server, like any session's, stands by to forward. Dropping it kills that.
struct Session {
    mcp: Mcp,
    _server: Process,
}

impl Session {
    #[track_caller]
    fn start(home: &Home, agent: &str) -> Self {
        let mut server = Process::piped(&mut home.command(&["mcp", "--as", agent]));
        let mut mcp = Mcp::of(&mut server);
        mcp.initialize();
        Self { mcp, _server: server }
    }

    #[track_caller]
    fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        self.mcp.call(tool, arguments).data()
    }

    /// Gives the conversation's id.
    #[track_caller]
    fn create(&mut self, alias: &str) -> String {
        text(&self.ok("talk_create", json!({ "alias": alias, "workspace": "app" }))["conversation"])
            .to_owned()
    }

    /// Gives the message's id.
    #[track_caller]
    fn send(&mut self, alias: &str, task: &str) -> String {
        text(&self.ok("talk_send", json!({ "to": alias, "text": task }))["sent"][0]["id"]).to_owned()
    }

    #[track_caller]
    fn control(&mut self, alias: &str, state: &str) {
        let control = self.ok("talk_delivery_control", json!({ "alias": alias, "state": state }));
        assert_eq!(control["state"], state);
    }

    /// Acknowledges mail until there have been as many messages as `expected`, which each must
    /// contain in turn. Gives their texts.
    #[track_caller]
    fn expect(&mut self, expected: &[&str]) -> Vec<String> {
        let mut texts = Vec::new();
        eventually(&format!("the messages {expected:?}"), || {
            for batch in Batch::parse_all(self.mcp.call("poll", json!({ "wait_seconds": 5 })).text()) {
                self.mcp.acknowledge(&batch).data();
                texts.extend(batch.messages.into_iter().map(|message| message.text));
            }
            (texts.len() >= expected.len()).then_some(())
        });
        let fits =
            texts.len() == expected.len() && texts.iter().zip(expected).all(|(it, part)| it.contains(part));
        assert!(fits, "expected {expected:?} in {texts:#?}");
        texts
    }
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected a string, got {value}"))
}

/// The id that a returned question says to answer.
#[track_caller]
fn question_id(message: &str) -> &str {
    message.split_once("question=").expect("a question").1.lines().next().unwrap()
}
