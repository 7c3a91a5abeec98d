//! What the tests and the benchmark share.
//!
//! Every process started here has an empty environment and dies on drop. Every wait has a deadline, and
//! panics with what it was waiting for.

mod batch;
mod home;
mod host;
mod mcp;
pub mod nats;
pub mod page;
mod process;
pub mod real;
mod stream;
mod wait;

pub use batch::{Batch, Message};
pub use home::{Home, Outcome, Watch};
pub use host::{Host, HostChild};
pub use mcp::{Mcp, ToolResult};
pub use page::Page;
pub use process::{Process, Run, beside};
pub use rustix::process::Signal;
pub use stream::{Frame, Stream, Ticket};
pub use wait::{DEADLINE, Feed, Timed, eventually, until};
