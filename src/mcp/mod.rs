//! The MCP server on stdio, and the processes that are built around it.

pub mod channel;
pub mod codex;
mod direct;
pub mod plain;
mod server;
mod tools;
mod transport;

pub use server::{Identify, Server};
pub use tools::Toolbox;
