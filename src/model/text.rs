//! What counts as a message's text, and how text from others is made safe to show.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The text of one message: UTF-8, not blank, within the limit, and kept byte for byte.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Body(String);

impl Body {
    /// The most bytes in one message.
    pub const MAX_BYTES: usize = 120_000;

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Body {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if text.len() > Self::MAX_BYTES {
            Err(Error::MessageTooLarge)
        } else if without_bom(&text).trim().is_empty() {
            Err(Error::EmptyMessage)
        } else {
            Ok(Self(text))
        }
    }
}

impl TryFrom<Vec<u8>> for Body {
    type Error = Error;

    fn try_from(bytes: Vec<u8>) -> Result<Self> {
        // Size first: input cut off at the limit may end inside a character.
        if bytes.len() > Self::MAX_BYTES {
            return Err(Error::MessageTooLarge);
        }
        let invalid = |error: std::string::FromUtf8Error| Error::InvalidText(error.utf8_error().to_string());
        String::from_utf8(bytes).map_err(invalid)?.try_into()
    }
}

/// `text` less the byte-order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The lines of `text`, split at everything that some reader takes for the end of a line.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    without_bom(text).lines().flat_map(|line| {
        let most = if has_active(line) { usize::MAX } else { 1 };
        line.splitn(most, ['\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'])
    })
}

/// Whether `c` acts on a terminal, ends a line or reorders what is around it.
pub fn is_active(c: char) -> bool {
    (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Looks first for the bytes that an active character starts with, which is quicker than decoding.
fn has_active(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, ..0x20 | 0x7f | 0xc2 | 0xe2)) && text.contains(is_active)
}

/// `text` as one line, with each active character spelt out, as in `\u{1b}`.
pub fn inert(text: &str) -> Cow<'_, str> {
    spell_out(text, |shown, c| shown.extend(c.escape_unicode()))
}

/// How the names start of the tags in which hosts wrap their own words to a model.
const HOST_TAGS: &[&str] = &[
    "antml:",
    "bash-",
    "command-",
    "cross-session",
    "environment_context",
    "function_call",
    "function_result",
    "local-command",
    "plugin-",
    "system-",
    "system_",
    "task-notification",
    "teammate-message",
    "tool_result",
    "turn_aborted",
    "user-prompt",
    "user_instructions",
];
/// Such tags whose names are also those of ordinary types and variables.
const PLAIN_HOST_TAGS: &[&str] = &["channel", "CHANNEL", "system", "SYSTEM"];

/// As [`inert`], and no host's wrapper can be opened or closed. Other markup is left as it is.
pub fn inert_for_a_model(text: &str) -> Cow<'_, str> {
    defuse_host_tags(inert(text), "&lt;")
}

/// One line of JSON that is safe on a terminal. It parses to the same value as any other spelling.
pub fn json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("Yello's own types have only string keys");
    spell_out(&json, |shown, c| shown.push_str(&format!("\\u{:04x}", u32::from(c)))).into_owned()
}

/// As [`json`], and no host's wrapper can be opened or closed.
pub fn json_for_a_model(value: &impl Serialize) -> String {
    defuse_host_tags(json(value).into(), "\\u003c").into_owned()
}

fn spell_out(text: &str, spell: fn(&mut String, char)) -> Cow<'_, str> {
    if !has_active(text) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_active(c) { spell(&mut shown, c) } else { shown.push(c) });
    shown.into()
}

fn defuse_host_tags<'a>(text: Cow<'a, str>, less_than: &str) -> Cow<'a, str> {
    if !text.split('<').skip(1).any(starts_a_host_tag) {
        return text;
    }
    let mut pieces = text.split('<');
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        shown.extend([if starts_a_host_tag(piece) { less_than } else { "<" }, piece]);
    }
    shown.into()
}

/// Whether a `<` before `rest` is that of a host's tag, as against `Vec<Channel>` or `i < system.len()`.
fn starts_a_host_tag(rest: &str) -> bool {
    let tag = rest.trim_start_matches(['/', ' ', '\t']);
    let (name, after) = tag
        .split_at(tag.find(|c: char| !c.is_ascii_alphanumeric() && !"-_:".contains(c)).unwrap_or(tag.len()));
    if after.starts_with(['.', ',', ';', '(', ')', '[', ']']) {
        return false;
    }
    let starts = |start: &&str| name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
    let closes = rest.trim_start().starts_with('/');
    let is_plain =
        |plain: &&str| if closes { name.eq_ignore_ascii_case(plain) } else { name == *plain && tag == rest };
    HOST_TAGS.iter().any(starts) || PLAIN_HOST_TAGS.iter().any(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_look_misses_no_active_character() {
        assert!((char::MIN..=char::MAX).all(|c| has_active(c.encode_utf8(&mut [0; 4])) == is_active(c)));
    }
}
