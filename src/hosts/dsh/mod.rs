//! DSH Web, the browser edition of DeepSeek Harness, as a place to send tasks.
//!
//! This speaks the protocol of DSH's own web page, as of 0.2.1: calls over HTTP (`client`) and
//! streams over one WebSocket (`mux`).

mod client;
mod conversations;
mod follower;
mod forwarder;
mod http;
mod log;
mod login;
mod mux;
mod patch;
mod prompts;
mod setup;
mod shift;

pub use client::Client;
pub use conversations::Workspace;
pub use login::log_in;
pub use setup::INTEGRATION;
pub use shift::{forward, stand_by, summon};

use crate::Error;

fn unreachable(why: impl ToString) -> Error {
    Error::DshUnreachable(why.to_string())
}

fn unexpected(what: impl ToString) -> Error {
    Error::DshProtocol(what.to_string())
}
