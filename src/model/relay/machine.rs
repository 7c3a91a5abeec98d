//! Machines, their keys, and this machine's place among them.

use std::{fmt, path::PathBuf, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use subtle::ConstantTimeEq;

use super::Link;
use crate::{
    Error, Result,
    model::{AgentId, Handle, MachineId, Presence, Timestamp, text, words},
};

/// What follows the `@` in a remote agent's handle. Kept in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MachineName(String);

impl TryFrom<String> for MachineName {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        let rule =
            "a machine's name is 1 to 32 ASCII letters, digits, `_` or `-`, starting with a letter or digit";
        match name.len() <= 32 && Handle::is_word(&name) {
            true => Ok(Self(name.to_ascii_lowercase())),
            false => Err(Error::InvalidArgument(rule.into())),
        }
    }
}

impl MachineName {
    /// What others call the agent that is `handle` on this machine.
    pub fn qualify(&self, handle: &str) -> Handle {
        Handle(format!("{handle}@{self}"))
    }
}

impl fmt::Display for MachineName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A machine's identity, and its address on the server. Each membership has a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(#[serde(serialize_with = "to_base64", deserialize_with = "from_base64")] pub [u8; 32]);

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&URL_SAFE_NO_PAD.encode(self.0))
    }
}

/// 256 random bits: the seed of a machine's keys, or the proof of an invite.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(#[serde(serialize_with = "to_base64", deserialize_with = "from_base64")] pub [u8; 32]);

impl Secret {
    /// A new one.
    pub fn random() -> Self {
        Self(rand::random())
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

fn to_base64<S: Serializer>(bytes: &[u8; 32], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&URL_SAFE_NO_PAD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[u8; 32], D::Error> {
    let bytes = URL_SAFE_NO_PAD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)?;
    bytes.try_into().map_err(|_| de::Error::custom("expected 32 bytes"))
}

/// Another machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub id: MachineId,
    pub name: MachineName,
    pub key: PublicKey,
    pub state: MachineState,
    pub link: Link,
}

impl Machine {
    /// Whether it may be written to and believed.
    pub fn is_member(&self) -> bool {
        self.state == MachineState::Member
    }
}

words! {
    /// Whether a machine belongs. One that is not a member never becomes one again with the same key.
    pub enum MachineState {
        Member,
        Revoked,
        Left,
        /// It asked to join and was turned down.
        Refused,
        /// It was in a relay that this machine is no longer in.
        Former,
    }
}

words! {
    /// Why a machine is shut out.
    pub enum Dismissal { Revoked, InviteUsed, InviteExpired, NameTaken, Restored }
}

impl Dismissal {
    /// The cause, and what to do.
    pub fn explain(self) -> &'static str {
        match self {
            Self::Revoked => {
                "this machine was revoked; join again with a new invite, or run `yello relay leave`"
            }
            Self::InviteUsed => "that invite has been used; make another with `yello relay invite`",
            Self::InviteExpired => "that invite has expired; make another with `yello relay invite`",
            Self::NameTaken => {
                "another machine has that name; choose another --name, or revoke that one first"
            }
            Self::Restored => {
                "this store has lost part of what it exchanged, as a restored copy has; \
                 revoke this machine on another and join again or, if it is the founder, found a new relay"
            }
        }
    }
}

/// How this machine reaches the server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    /// One URL, or several with commas between.
    pub url: String,
    pub credentials: Option<PathBuf>,
    pub ca: Option<PathBuf>,
    /// A certificate and its key.
    pub client: Option<(PathBuf, PathBuf)>,
}

/// This machine's place in a relay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    pub name: MachineName,
    pub seed: Secret,
    pub key: PublicKey,
    /// The machine that made the relay, and alone admits others.
    pub founder: PublicKey,
    pub endpoint: Endpoint,
    /// How many servers of a cluster keep the stream.
    pub replicas: usize,
    pub phase: Phase,
    /// Those that this machine has made, if it is the founder.
    pub invitations: Vec<Invitation>,
    /// When the server's stream was made. A new one holds nothing that was published before.
    pub stream_born: Option<Timestamp>,
    /// How many envelopes, or items in them, have been set aside.
    pub rejected: u64,
    pub last_rejection: Option<String>,
    /// How many envelopes came again or out of turn.
    pub repeated: u64,
}

/// How far a membership has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// It shows this invite's secret to the founder until it gets an answer.
    Joining(Secret),
    Member,
    Dismissed(Dismissal),
}

/// The founder's record of an invite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    pub secret: Secret,
    pub expires_at: Timestamp,
    pub used: bool,
}

/// All that a new machine needs to find the founder, know it, and be let in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invite {
    pub url: String,
    pub replicas: usize,
    pub founder: PublicKey,
    pub name: MachineName,
    pub secret: Secret,
}

impl Invite {
    const PREFIX: &str = "yello1-";

    /// One word that is safe in any shell.
    pub fn encode(&self) -> String {
        format!("{}{}", Self::PREFIX, URL_SAFE_NO_PAD.encode(text::json(self)))
    }

    /// Reads one as it was pasted or saved: line breaks, spaces and a byte-order mark do no harm.
    pub fn decode(pasted: &str) -> Option<Self> {
        let word: String = text::without_bom(pasted).split_whitespace().collect();
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(word.strip_prefix(Self::PREFIX)?).ok()?).ok()
    }
}

/// What is known of an agent that lives on another machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remote {
    pub machine: MachineId,
    /// Its id there, which no rename changes.
    pub origin: AgentId,
    /// It is persistent there, so `all` reaches it.
    pub registered: bool,
    /// What its machine said last, and when.
    pub seen: Option<(Presence, Timestamp)>,
}

impl Remote {
    /// How long a machine is taken at its word: three of its pulses.
    pub const FRESH: Duration = Duration::from_secs(60);

    /// Offline unless its machine has lately said otherwise.
    pub fn presence(&self, now: Timestamp) -> Presence {
        let fresh = self.seen.filter(|(_, at)| at.lasting(Self::FRESH, now).is_some());
        fresh.map_or(Presence::Offline, |(presence, _)| presence)
    }
}

words! {
    /// How far a message has come towards another machine.
    pub enum Transit {
        /// The server does not have it.
        Waiting,
        /// The server took it.
        Published,
        /// The recipient's machine has it on disk.
        Arrived,
        /// One of the two machines is out of the relay, so no more will be heard.
        Stranded,
    }
}
