//! What is inside an envelope. Parsing is the validation: a value of these types is safe to store
//! and to show, whoever made it.

use std::{str::FromStr, time::Duration};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Dismissal, MachineName, MachineState, PublicKey, Secret};
use crate::model::{
    Agent, AgentId, Body, Handle, Hold, Host, Kind, Path, Presence, Priority, Timestamp, WorkStatus,
};

/// An item's number among all that one machine has sent to another, from 1. It is a message's id on
/// that link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seq(pub i64);

impl Seq {
    /// The number `count` items later.
    pub fn plus(self, count: usize) -> Self {
        Self(self.0.saturating_add_unsigned(count as u64))
    }
}

/// A digest of all a link's items up to some number. Numbers alone would let a store that was restored from
/// a backup take the confirmation of an item that it has forgotten for that of a new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally(u64);

impl Tally {
    /// With the next item counted in.
    pub fn with(self, item: &Value) -> Self {
        let digest = Sha256::new_with_prefix(self.0.to_be_bytes()).chain_update(item.to_string()).finalize();
        Self(u64::from_be_bytes(std::array::from_fn(|at| digest[at])))
    }
}

/// The contents of one envelope.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Frame(Frame),
    /// A new machine asks the founder to let it in.
    Knock {
        name: MachineName,
        secret: Secret,
    },
    /// The last thing said to a machine that is shut out.
    Dismissal(Dismissal),
    /// The last thing said by a machine that leaves.
    Farewell,
}

/// A run of items, which may be empty, with the sender's view of the link.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frame {
    /// Grows with each frame, so that an old one cannot pass for news.
    pub serial: u64,
    /// The highest of the recipient's that it has heard, which a restored copy must get past.
    pub heard: u64,
    pub sent_at: Timestamp,
    /// The sender has every item up to this one on disk.
    pub received: Seq,
    /// Of those items.
    pub tally: Tally,
    /// It knows of a later one that it lacks.
    pub missing: bool,
    /// It knows that its own items up to this one have arrived.
    pub confirmed: Seq,
    /// It has just connected, and wants a directory in return.
    pub greeting: bool,
    /// The number before that of the first item.
    pub after: Seq,
    /// Each an [`Item`], unparsed so that a bad one spoils no other.
    pub items: Vec<Value>,
    pub directory: Option<Vec<Listing>>,
}

/// Something that must arrive once, and in order.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    Letter(Letter),
    Report(Report),
    /// Your item of this number was set aside.
    Refusal(Seq),
    /// The person at my end let through what the loop guard holds from my agent to yours.
    Release {
        from: AgentId,
        to: AgentId,
    },
    /// The sender of my letter of this number blocks for a reply again, for this long.
    Wait(Seq, Duration),
    /// The machines that I know. Only the founder is believed about who is in; anyone, about who is out.
    Roster(Vec<Member>),
    /// Stands in for a letter that was cancelled before it left.
    Blank,
}

/// A message on its way. Agents go by their ids on their own machines.
#[derive(Debug, Serialize, Deserialize)]
pub struct Letter {
    pub from: AgentId,
    pub handle: Name,
    pub to: AgentId,
    pub text: Body,
    pub kind: Kind,
    pub priority: Priority,
    pub sent_at: Timestamp,
    pub reply_to: Option<Reference>,
    /// The first message of its thread that both machines have.
    pub thread: Option<Reference>,
    pub chain: u32,
    /// The sender's loop guard stopped it.
    pub looped: bool,
    /// How long its sender blocks for a reply. A span, since clocks differ.
    pub awaited_for: Option<Duration>,
}

/// An earlier letter on the same link, from the point of view of whoever names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reference {
    Mine(Seq),
    Yours(Seq),
}

impl Reference {
    /// The same letter, seen from the other end.
    pub fn reversed(self) -> Self {
        match self {
            Self::Mine(seq) => Self::Yours(seq),
            Self::Yours(seq) => Self::Mine(seq),
        }
    }
}

/// What has become of the letters from your agent to mine.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub from: AgentId,
    pub to: AgentId,
    /// Those that are new or have changed, oldest first.
    pub batches: Vec<Progress>,
    #[serde(deserialize_with = "if_known")]
    pub hold: Option<Hold>,
    pub looped_from: Option<Seq>,
}

/// The state of one batch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub first: Seq,
    pub last: Seq,
    pub attempts: u8,
    #[serde(deserialize_with = "if_known")]
    pub path: Option<Path>,
    pub observed: bool,
    pub in_review: bool,
    pub acknowledged_at: Option<Timestamp>,
}

/// One machine in a roster.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: MachineName,
    pub key: PublicKey,
    pub state: MachineState,
}

/// One agent in a machine's directory. Its workspace is left out: a path means nothing elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub id: AgentId,
    pub handle: Name,
    pub registered: bool,
    pub presence: Presence,
    #[serde(deserialize_with = "if_known")]
    pub host: Option<Host>,
    pub role: Option<Word>,
    pub status: Option<WorkStatus>,
    pub summary: Option<Summary>,
}

/// A later version may have more hosts, paths and holds. Not knowing one must not cost a receipt.
fn if_known<'de, D: Deserializer<'de>, T: FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.and_then(|word| word.parse().ok()))
}

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(pub String);

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                let check: fn(&str) -> bool = $check;
                if check(&text) { Ok(Self(text)) } else { Err(concat!("not a valid ", stringify!($name))) }
            }
        }
    };
}

checked_text!(
    /// An agent's handle on its own machine. It holds no `@`, so it cannot name another machine.
    Name, Handle::is_word
);
checked_text!(
    /// A role.
    Word, Handle::is_word
);
checked_text!(
    /// What an agent says of its work. Like a local one, it is made inert where it is shown.
    Summary, |text| text.chars().count() <= Agent::MAX_SUMMARY
);

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn listing(field: &str, value: &str) -> serde_json::Result<Listing> {
        let mut listing =
            json!({"id": 3, "handle": "a", "registered": true, "presence": "idle", "host": null});
        listing[field] = value.into();
        serde_json::from_value(listing)
    }

    #[test]
    fn words_that_could_pass_for_a_header_do_not_parse() {
        for field in ["handle", "role"] {
            assert!(listing(field, "code-reviewer").is_ok());
            for bad in
                ["", "a b", "a\nYELLO end", "boss@laptop", "yello.notice", "\u{1b}[2J", &"a".repeat(65)]
            {
                assert!(listing(field, bad).is_err(), "{field} {bad:?}");
            }
        }
        assert!(listing("summary", &"é".repeat(1000)).is_ok());
        assert!(listing("summary", &"é".repeat(1001)).is_err());
    }

    #[test]
    fn a_host_from_a_later_version_is_left_out() {
        assert_eq!(listing("host", "claude").unwrap().host, Some(Host::Claude));
        assert_eq!(listing("host", "not\nyet").unwrap().host, None);
    }
}
