//! Codex. Each test has its own home, and so its own daemon.

mod delivery;
mod destinations;
mod lifecycle;
mod setup;
mod transports;

use serde_json::Value;
use yello_testkit::real::codex::{Codex, Session, acknowledge};
use yello_testkit::{Batch, Home, until};

/// No retry is due within a test, so a repeat proves that something skipped the wait.
const PATIENT: &str = "retry_seconds = [3600, 3600, 3600]\n";

fn codex() -> (Home, Codex) {
    let home = crate::home().with_config(PATIENT);
    let codex = Codex::set_up(&home);
    (home, codex)
}

/// From now on the model acknowledges each batch that it is given.
fn acknowledge_all(codex: &Codex) {
    codex.model.otherwise(|request| {
        let batch = Batch::parse_all(&request.input).pop();
        batch.map_or_else(yello_testkit::real::Reply::ok, |batch| acknowledge(&batch, None))
    });
}

#[track_caller]
fn await_presence(session: &Session, presence: &str) {
    until(&format!("the agent to be {presence}"), || {
        session.yello(&["agent", "whoami"])["agent"]["presence"] == presence
    });
}

fn warnings(status: &Value) -> Vec<&str> {
    status["warnings"].as_array().unwrap().iter().filter_map(|warning| warning["code"].as_str()).collect()
}
