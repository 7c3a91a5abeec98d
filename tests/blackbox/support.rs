//! The set-ups that most tests start from.

use std::path::{Path, PathBuf};

pub use serde_json::{Value, json};
pub use yello_testkit::*;

/// Every retry is due by the time anything else has happened.
pub const EAGER: &str = "retry_seconds = [0.001, 0.001, 0.001]\n";

/// No retry is due within a test, so a repeat proves that something skipped the wait.
pub const PATIENT: &str = "retry_seconds = [3600, 3600, 3600]\n";

/// A home in which nothing exists yet.
pub fn bare_home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_yello"))
}

pub fn home() -> Home {
    bare_home().with_config(PATIENT)
}

pub fn eager_home() -> Home {
    bare_home().with_config(EAGER)
}

/// A fake Claude Code whose SessionStart hook has run and whose channel is initialized.
pub struct Session {
    pub host: Host,
    pub channel: HostChild,
    pub mcp: Mcp,
    /// What SessionStart printed.
    pub greeting: Value,
}

impl Session {
    /// `YELLO_AGENT=handle claude`. Doing so again after a drop resumes the same conversation.
    #[track_caller]
    pub fn named(home: &Home, handle: &str) -> Self {
        Self::start(Host::new(home, &format!("session-{handle}"), &[("YELLO_AGENT", handle)]), "startup")
    }

    /// Plain `claude`.
    #[track_caller]
    pub fn plain(home: &Home, session: &str, source: &str) -> Self {
        Self::start(Host::new(home, session, &[]), source)
    }

    #[track_caller]
    pub fn start(mut host: Host, source: &str) -> Self {
        let greeting = host.session_start(source);
        let (channel, mcp) = host.channel();
        until("the channel to be ready", || host.ok(&["delivery", "status"])["state"] != "initializing");
        Self { host, channel, mcp, greeting }
    }

    /// Kills the channel and starts another, as `/mcp reconnect` does.
    #[track_caller]
    pub fn restart_channel(&mut self) {
        self.channel.kill();
        (self.channel, self.mcp) = self.host.channel();
    }

    /// `/clear`, `/resume` or `/branch`: the same process goes on with another conversation.
    #[track_caller]
    pub fn switch(&mut self, session: &str, source: &str) -> Value {
        session.clone_into(&mut self.host.session);
        self.host.session_start(source)
    }

    /// Arms a Monitor.
    #[track_caller]
    pub fn attach(&self) -> Stream {
        let stream = self.host.ticket().attach();
        self.await_subscriber(json!("monitor"));
        stream
    }

    #[track_caller]
    pub fn await_subscriber(&self, subscriber: Value) {
        until(&format!("the subscriber to be {subscriber}"), || {
            self.host.ok(&["delivery", "stream-status"])["subscriber"] == subscriber
        });
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.host.ok(&["delivery", "status"])
    }

    /// Every page of `read_batch`, each within what the host shows whole.
    #[track_caller]
    pub fn read(&mut self, batch: &Batch) -> Vec<Batch> {
        let mut pages = Vec::new();
        let says_more = |page: &Batch| page.raw.lines().nth(1).unwrap().contains("read_batch");
        while pages.last().is_none_or(says_more) {
            let page = json!({"batch": batch.id, "receipt": batch.receipt, "page": pages.len() + 1});
            let result = self.mcp.call("read_batch", page);
            assert!(result.text().encode_utf16().count() <= 45_000);
            pages.push(Batch::parse(result.text()));
        }
        pages
    }
}

/// Asserts that every field of `expected` is in `actual`, at any depth. Arrays must match in length.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(actual), Value::Object(expected)) => {
                expected.iter().all(|(key, value)| actual.get(key).is_some_and(|actual| has(actual, value)))
            }
            (Value::Array(actual), Value::Array(expected)) => {
                actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| has(a, e))
            }
            _ => actual == expected,
        }
    }
    assert!(has(actual, &expected), "expected {expected}\n  within {actual}");
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "expected {word:?} in {text:?}");
    }
}

/// RFC 3339 in UTC.
#[track_caller]
pub fn time(value: &Value) -> jiff::Timestamp {
    assert!(text(value).ends_with('Z'), "not UTC: {value}");
    text(value).parse().unwrap()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected a string, got {value}"))
}

/// One string field of each element.
#[track_caller]
pub fn column(array: &Value, field: &str) -> Vec<String> {
    array.as_array().expect("an array").iter().map(|row| text(&row[field]).to_owned()).collect()
}

/// What a hook adds to the model's context.
pub fn context(output: &Value) -> &str {
    output["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
}

/// The batches of `delivery poll`.
#[track_caller]
pub fn poll(home: &Home, agent: &str) -> Value {
    home.ok(&["--as", agent, "delivery", "poll"])["batches"].take()
}

/// The texts of all unacknowledged mail.
#[track_caller]
pub fn inbox(home: &Home, agent: &str) -> Vec<String> {
    poll(home, agent)
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|batch| column(&batch["messages"], "text"))
        .collect()
}

#[track_caller]
pub fn presence(home: &Home, handle: &str) -> String {
    let list = home.ok(&["agent", "list", "--all"]);
    let agent = list["agents"].as_array().unwrap().iter().find(|agent| agent["handle"] == handle);
    text(&agent.expect("the agent is listed")["presence"]).to_owned()
}

/// `directory` and all that is under it.
pub fn tree(directory: &Path) -> Vec<PathBuf> {
    let children = directory.read_dir().into_iter().flatten().flat_map(|entry| tree(&entry.unwrap().path()));
    [directory.to_owned()].into_iter().chain(children).collect()
}

/// Opens the store behind the product's back.
pub fn store(home: &Home) -> rusqlite::Connection {
    rusqlite::Connection::open(home.state().join("yello.db")).unwrap()
}

/// The prompt that Claude Code makes of a Monitor's event.
pub fn monitor_event(event: &str) -> String {
    format!(
        "<task-notification>\n<task-id>t1</task-id>\n<summary>Monitor event: \"yello\"</summary>\n\
         <event>{event}</event>\n</task-notification>"
    )
}

/// The same home, with `yello` run as `exec PREFIX yello ARGS`.
pub fn wrapped(home: &Home, prefix: &str) -> Home {
    let script = format!("#!/bin/sh\nexec {prefix} '{}' \"$@\"\n", home.binary().display());
    // Written by a child: a descriptor of ours could leak into a fork and make the file busy.
    assert!(
        home.program("sh").args(["-c", "cat >wrapper && chmod +x wrapper"]).run_with(script).status.success()
    );
    home.clone().with_binary(home.root().join("wrapper"))
}
