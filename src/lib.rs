//! Yello carries messages between live coding-agent sessions. Stored mail is acknowledged by the
//! recipient's model, or visibly is not.
//!
//! Dependencies point down this list:
//!
//! | Module | Job |
//! | --- | --- |
//! | [`cli`], [`mcp`] | The surfaces: parse, call one operation, print |
//! | [`hosts`] | All that knows a host's formats: hooks, presentation, set-up |
//! | [`relay`] | The process that carries mail between machines: keys and NATS |
//! | [`delivery`] | The one coordinator loop, and the stream |
//! | [`ops`] | Each operation once, in one transaction |
//! | [`store`] | SQL, migrations, locking |
//! | [`os`], [`config`] | Directories, doorbells, processes, settings |
//! | [`model`] | Ids, states, the delivery rules and rendering, with no I/O |
//!
//! The library serves the `yello` binary and its tests, and is not a stable interface.

pub mod cli;
pub mod config;
pub mod delivery;
mod error;
pub mod hosts;
pub mod mcp;
pub mod model;
pub mod ops;
pub mod os;
pub mod relay;
pub mod store;

pub use error::{Error, Result};
