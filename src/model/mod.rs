//! Ids, states and the delivery rules. Nothing here does I/O, and time is always an argument.

mod agent;
mod batch;
mod handle;
mod id;
mod lane;
mod mailbox;
pub mod markdown;
mod message;
pub mod relay;
pub mod render;
pub mod schedule;
mod seat;
mod secret;
pub mod talk;
pub mod terms;
pub mod text;
mod time;

pub use agent::{Agent, AgentKind, Chain, Listening, Presence, WorkStatus, Workspace};
pub use batch::{Batch, MAX_ATTEMPTS, Mail, RetryPolicy};
pub use handle::Handle;
pub use id::{AgentId, BatchId, BellId, ChatId, LaneId, MachineId, MessageId, SeatId, SeatKey, SessionKey};
pub use lane::{Backlog, Lane, Trust};
pub use mailbox::{Hold, Mailbox};
pub use message::{Attachments, Draft, Kind, Lineage, Message, MessageState, Outcome, Priority};
pub use seat::{Activity, Host, Path, ProcessId, Seat, SeatState};
pub use secret::{Receipt, Ticket, Token};
pub use text::Body;
pub use time::Timestamp;

/// Declares an enum of plain words, spelt the same in JSON, in SQL and on the command line.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident $variants:tt) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
        $(#[$meta])*
        pub enum $name $variants
    };
}
pub(crate) use words;
