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

pub use client::{Client, EXTENSION_MISSING};
pub use conversations::Workspace;
pub use login::log_in;
pub use setup::INTEGRATION;
pub use shift::{forward, stand_by, summon};

use crate::Error;

const UNREACHABLE: &str = "dsh_unreachable";

/// Nothing is known of whether DSH acted on what it was sent.
fn unreachable(why: impl std::fmt::Display) -> Error {
    Error::other(UNREACHABLE, format!("cannot reach DSH ({why}); is `dsh web` running?"))
}

fn unexpected(what: impl std::fmt::Display) -> Error {
    Error::other("dsh_protocol", format!("DSH gave an unexpected answer ({what}); Yello knows DSH 0.2.1"))
}
