//! `yello hooks pi`, with this test in the place of pi's extension.

use std::io::Write;

use crate::support::*;

struct Connector {
    process: Process,
    orders: Feed<String>,
}

impl Connector {
    #[track_caller]
    fn start(home: &Home, flags: &[&str]) -> Self {
        let mut command = home.command(&["hooks", "pi", "--context", "session"]);
        let mut process = Process::piped(command.args(flags).env("YELLO_AGENT", "bob"));
        let connector = Self { orders: process.stdout_lines("the connector"), process };
        assert_mentions(text(&connector.next("greeting")), &["You are bob"]);
        connector
    }

    fn tell(&mut self, line: impl std::fmt::Display) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// That field of the next order that has it.
    #[track_caller]
    fn next(&self, field: &str) -> Value {
        let orders = std::iter::repeat_with(|| serde_json::from_str::<Value>(&self.orders.next()).unwrap());
        orders.map(|mut order| order[field].take()).find(|value| !value.is_null()).unwrap()
    }

    /// The answer to one call of a tool.
    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.tell(json!({"event": "call", "id": 0, "tool": tool, "arguments": arguments.to_string()}));
        self.next("answer")
    }

    #[track_caller]
    fn next_batch(&self) -> Batch {
        Batch::parse(text(&self.next("message")["text"]))
    }
}

#[test]
fn the_connector_of_a_reload_takes_over_from_one_that_still_runs() {
    let home = home();
    let mut old = Connector::start(&home, &[]);
    home.send("bob", "hello");
    let first = old.next_batch();

    let mut new = Connector::start(&home, &["--reload"]);
    assert_eq!(old.process.exit().code(), Some(1));
    let again = new.next_batch();
    assert_eq!((again.id, again.receipt, again.attempt), (first.id, first.receipt, 2));

    drop(new.process.stdin.take());
    assert!(new.process.exit().success());
    assert_eq!(presence(&home, "bob"), "offline");
}

#[test]
fn a_bad_line_or_half_an_emoji_spoils_nothing_else() {
    let home = home();
    let mut connector = Connector::start(&home, &[]);
    connector.tell("not JSON");
    connector.tell(json!({"event": "of_a_later_version"}));
    let arguments = r#"{"to":"terminal","text":"\ud83d"}"#;
    connector.tell(json!({"event": "call", "id": 1, "tool": "send_message", "arguments": arguments}));
    let answer = connector.next("answer");
    assert_has(&answer, json!({"id": 1, "failed": true}));
    assert_mentions(text(&answer["text"]), &["invalid_text"]);

    connector.tell(json!({"event": "call", "id": 2, "tool": "poll", "arguments": "{}"}));
    assert_has(&connector.next("answer"), json!({"id": 2, "failed": false}));
}

#[test]
fn a_failed_model_request_shows_in_status() {
    let home = home();
    let mut connector = Connector::start(&home, &[]);
    connector.tell(json!({"event": "began"}));
    connector.tell(json!({"event": "answered", "failed": true}));
    connector.tell(json!({"event": "settled", "aborted": false}));
    until("the warning", || {
        home.ok(&["--session", "session", "delivery", "status"])["warnings"][0]["code"] == "host_failing"
    });
}

#[test]
fn an_agent_from_another_workspace_is_refused_unless_it_is_the_sessions_own() {
    let home = home();
    let mut elsewhere = Session::named(&home, "carol");
    elsewhere.mcp.call("register_agent", json!({"name": "carol", "workspace": "/"})).data();
    drop(elsewhere);
    let mut connector = Connector::start(&home, &[]);
    let refused = connector.call("register_agent", json!({"name": "carol"}));
    assert_mentions(text(&refused["text"]), &["other_workspace"]);
    for _ in 0..2 {
        let moved = connector.call("register_agent", json!({"name": "bob", "workspace": "/"}));
        assert_has(&moved, json!({"failed": false}));
    }
}
