//! The names of agents.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{id::is_shaped_like_an_id, secret::readable_random};
use crate::{Error, Result};

/// An agent's name. The store compares handles without case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Handle(pub String);

impl Handle {
    const MAX_LENGTH: usize = 64;

    /// Checks a name that someone wants to give to an agent.
    pub fn parse(text: &str) -> Result<Self> {
        let name = Self::bare(text);
        let refuse = |why| Err(Error::InvalidHandle { handle: text.chars().take(80).collect(), why });
        if !Self::is_word(name) {
            refuse("use 1 to 64 ASCII letters, digits, `_` or `-`, starting with a letter or digit")
        } else if ["all", "terminal"].iter().any(|word| name.eq_ignore_ascii_case(word)) {
            refuse("it is reserved; choose another")
        } else if is_shaped_like_an_id(name) {
            refuse("it is shaped like the id of a chat, batch or message; choose another")
        } else {
            Ok(Self(name.to_owned()))
        }
    }

    /// Whether `text` has the form that handles and roles share.
    pub fn is_word(text: &str) -> bool {
        text.len() <= Self::MAX_LENGTH
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    }

    /// A name as people type it, less the optional `@`.
    pub fn bare(text: &str) -> &str {
        text.strip_prefix('@').unwrap_or(text)
    }

    /// A temporary name such as `parser-k7`. The suffix keeps the bare `label` free for people to choose.
    pub fn temporary(label: &str, suffix_length: usize) -> Self {
        let words: Vec<_> =
            label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let mut stem = if words.is_empty() { "agent".to_owned() } else { words.join("-").to_lowercase() };
        stem.truncate(16);
        Self(format!("{}-{}", stem.trim_end_matches('-'), readable_random(suffix_length)))
    }

    /// Whether this could be a [temporary](Self::temporary) name for `label`.
    pub fn is_made_from(&self, label: &str) -> bool {
        self.0.strip_prefix(&Self::temporary(label, 0).0).is_some_and(|suffix| !suffix.contains('-'))
    }

    /// The known handle that `typed` was most likely meant to be.
    pub fn nearest(typed: &str, known: Vec<Self>) -> Option<Self> {
        let typed: String = typed.chars().take(Self::MAX_LENGTH).flat_map(char::to_lowercase).collect();
        let scored =
            known.into_iter().map(|handle| (strsim::jaro_winkler(&typed, &handle.0.to_lowercase()), handle));
        scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, handle)| handle)
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
