//! What search takes for a word, in a message and in a query alike.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::{Error, Result};

/// Stands where punctuation parted two characters, so that they are not found as one word.
const GAP: &str = " \u{e000} ";

/// What a person or a model searches for: words that must all occur.
#[derive(Clone, Debug)]
pub struct Terms(Vec<String>);

impl Terms {
    const MAX_BYTES: usize = 1_000;

    /// Splits at white space. No character has a special meaning.
    pub fn parse(text: &str) -> Result<Self> {
        let words: Vec<_> = text.split_whitespace().map(spaced).collect();
        if words.is_empty() || text.len() > Self::MAX_BYTES {
            let why = format!("search for at least one word, and at most {} bytes", Self::MAX_BYTES);
            return Err(Error::InvalidArgument(why));
        }
        Ok(Self(words))
    }

    /// Each word, [`spaced`]. Its parts must occur next to each other.
    pub fn phrases(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// `text`, folded, with spaces around each character of a script that puts none between words. A word of
/// any length in such a script can then be found, as a phrase of its characters.
pub fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    let (mut in_run, mut parted) = (false, false);
    for c in folded(text).chars() {
        if stands_alone(c) {
            spaced.push_str(if in_run && parted { GAP } else { " " });
            spaced.extend([c, ' ']);
            (in_run, parted) = (true, false);
        } else {
            spaced.push(if c.is_control() { ' ' } else { c });
            in_run &= !c.is_alphanumeric();
            parted |= !c.is_whitespace();
        }
    }
    spaced
}

/// `text` without colour codes and accents, and with one spelling for what Unicode can spell in several.
fn folded(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.contains('\x1b') {
        return text.into();
    }
    // Any other control character parts words, and ends a code that was cut off.
    let pieces = text.split(|c: char| c.is_control() && !matches!(c, '\x1b' | '\x07'));
    let plain = pieces.flat_map(|piece| anstream::adapter::strip_str(piece).chain([" "]));
    let mut folded = String::with_capacity(text.len());
    for word in plain.flat_map(|piece| piece.split_inclusive(' ')) {
        // These have one spelling, and normalizing is slow.
        if word.chars().all(|c| c.is_ascii() || matches!(c, '\u{4e00}'..='\u{9fff}')) {
            folded.push_str(word);
        } else {
            folded.extend(word.chars().flat_map(set_apart).nfkd().filter_map(unaccented).nfc());
        }
    }
    folded.into()
}

/// A symbol is no part of the word that it touches, even one that is then spelt out, as ™ is.
fn set_apart(c: char) -> impl Iterator<Item = char> {
    let margin = (!c.is_ascii() && !c.is_alphanumeric() && !is_combining_mark(c)).then_some(' ');
    margin.into_iter().chain([c]).chain(margin)
}

/// Leaves the marks of scripts such as Hindi and Thai, in which they are letters.
fn unaccented(c: char) -> Option<char> {
    match c {
        '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}' => None, // accents; an emoji's style
        '\u{591}'..='\u{6ff}' if is_combining_mark(c) => None,   // Hebrew and Arabic vowel points
        // Unicode does not count a stroke as a mark.
        'ł' | 'Ł' => Some('l'),
        'ø' | 'Ø' => Some('o'),
        'đ' | 'Đ' => Some('d'),
        _ => Some(c),
    }
}

fn stands_alone(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' // Thai, Lao, Myanmar, Khmer
        | '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}' // symbols and emoji
        | '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' // kana and Han
        | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}'
        | '\u{ac00}'..='\u{d7af}' // Hangul, which joins particles to its words
    )
}
