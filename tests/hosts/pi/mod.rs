//! The real pi.

mod delivery;
mod faults;
mod sessions;
mod setup;

use serde_json::{Value, json};
use yello_testkit::{
    Batch, Home, Run, Signal,
    real::{
        Reply, Terminal,
        pi::{Pi, acknowledge, bash},
        repository,
    },
    until,
};

/// No retry is due within a test, so a repeat proves that something skipped the wait.
fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_yello")).with_config("retry_seconds = [3600, 3600, 3600]\n")
}

fn presence(home: &Home, handle: &str) -> Value {
    let list = home.ok(&["agent", "list", "--all"]);
    let agent = list["agents"].as_array().unwrap().iter().find(|agent| agent["handle"] == handle);
    agent.expect("the agent is listed")["presence"].clone()
}
