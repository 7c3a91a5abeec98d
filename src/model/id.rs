//! Identifiers. Those that models copy are a letter and a number: `c7`, `b12`, `m41`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::ProcessId;
use crate::Error;

macro_rules! row_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub i64);
    };
    ($(#[$doc:meta])* $name:ident, $letter:literal, $unknown:path) => {
        row_id!($(#[$doc])* $name);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($letter, "{}"), self.0)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                number_after($letter, text).map(Self).ok_or_else(|| $unknown(text.to_owned()))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    };
}

row_id!(
    /// Another machine in the relay.
    #[derive(Serialize, Deserialize)]
    MachineId
);
row_id!(
    /// An agent, whatever it is called.
    #[derive(Serialize, Deserialize)]
    AgentId
);
row_id!(
    /// One direction of a chat.
    LaneId
);
row_id!(
    /// A seat's row.
    SeatId
);
row_id!(
    /// The messages between two agents.
    ChatId, "c", Error::UnknownChat
);
row_id!(
    /// Messages that are presented and acknowledged together.
    BatchId, "b", Error::UnknownBatch
);
row_id!(
    /// A message. Ids grow in the order of commits and are never used twice.
    MessageId, "m", Error::UnknownMessage
);

impl AgentId {
    /// A person or a script at a shell.
    pub const TERMINAL: Self = Self(1);
    /// Yello itself, as the sender of notices.
    pub const NOTICES: Self = Self(2);
}

fn digits_after<'a>(letter: &str, text: &'a str) -> Option<&'a str> {
    let (first, digits) = text.split_at_checked(1)?;
    let numeric = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    (first.eq_ignore_ascii_case(letter) && numeric).then_some(digits)
}

fn number_after(letter: &str, text: &str) -> Option<i64> {
    digits_after(letter, text)?.parse().ok()
}

pub(super) fn is_shaped_like_an_id(text: &str) -> bool {
    ["b", "c", "m"].iter().any(|letter| digits_after(letter, text).is_some())
}

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub String);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id!(
    /// A host's own id for one conversation.
    SessionKey
);
text_id!(
    /// The name by which a host's hooks and its coordinator find the same seat.
    SeatKey
);
text_id!(
    /// The name of one coordinator's doorbell.
    BellId
);

impl SeatKey {
    /// The seat of a host that runs one conversation at a time in each process.
    pub fn of_process(process: ProcessId) -> Self {
        Self(format!("process:{}:{}", process.pid, process.started))
    }

    /// The seat of a conversation that is known by its id alone.
    pub fn of_session(session: &SessionKey) -> Self {
        Self(format!("session:{session}"))
    }
}
