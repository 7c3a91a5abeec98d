//! Each operation once: a typed request that runs in one transaction and gives a typed response.
//!
//! The CLI, the MCP tools, the hooks and the coordinator all come through [`Engine::perform`].

pub mod acknowledge;
mod actor;
pub mod agents;
pub mod chats;
mod context;
pub mod control;
mod engine;
pub mod fetch;
pub mod history;
mod mailbox;
mod mirror;
pub mod naming;
mod notices;
pub mod ownership;
pub mod pass;
pub mod prune;
pub mod receipt;
pub mod register;
pub mod relay;
pub mod search;
pub mod seat;
pub mod send;
pub mod session;
pub mod status;
pub mod talk;
pub mod ticket;
pub mod turn;
pub mod wait;

use std::time::Duration;

pub use actor::{Actor, Caller, Inherited};
pub use context::Context;
pub use engine::Engine;

use crate::Result;

const PATIENCE: Duration = Duration::from_secs(10);

/// Something that can be asked of the store.
pub trait Operation {
    /// The answer.
    type Output;

    /// What the transaction needs.
    const ACCESS: Access;

    /// How long a locked store is waited for.
    const PATIENCE: Duration = PATIENCE;

    /// Does the work. An error undoes all of it.
    fn run(self, cx: &Context<'_>) -> Result<Self::Output>;
}

/// Whether an operation writes, and whether its answer must wait for the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Changes nothing.
    Read,
    /// Changes nothing, but may report another process's write, which must be durable by then.
    Confirm,
    /// Writes what may be lost with the power, such as attempts and presence.
    Bookkeep,
    /// Writes, and answers only once that would survive power loss.
    Commit,
}

impl Access {
    fn writes(self) -> bool {
        matches!(self, Self::Bookkeep | Self::Commit)
    }
}
