//! The relay: one process a machine, which carries envelopes between the store and NATS JetStream.
//!
//! It decides nothing. [`crate::ops::relay`] says what to send and what an arrival means.

pub mod seal;
mod server;
mod service;

pub use server::Server;
pub use service::run;
