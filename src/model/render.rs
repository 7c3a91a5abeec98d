//! The one layout in which a model reads mail, fitted to each path so that no host has to cut it.
//!
//! Every line that holds a peer's words starts with a fence (`| `, `@ ` or `+ `), and no line of
//! ours does, so no text can pass for a header.

use std::{fmt::Write, slice};

use super::{Kind, MAX_ATTEMPTS, Mail, Message, Priority, Timestamp, text};

/// What a path carries whole.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The longest line.
    pub line: usize,
    /// The longest text.
    pub size: usize,
    /// How much of those limits one character takes.
    pub width: fn(char) -> usize,
    /// A further line, for a host whose model needs more than the tool's name. It is told if the batch is shortened.
    pub hint: Option<fn(&Mail, bool) -> String>,
}

/// A batch as one presentation.
#[derive(Clone, Debug)]
pub struct Rendered {
    pub text: String,
    /// It holds only the start, and says to call `read_batch`.
    pub shortened: bool,
}

const END: &str = "YELLO end";
/// The model has to read a shortened batch again from its start, so a long preview is wasted.
const PREVIEW: usize = 700;
/// More than the longest line that names a message.
const LABEL: usize = 300;

impl Layout {
    /// At most `size` bytes, in lines of any length.
    pub const fn bytes(size: usize) -> Self {
        Self { line: usize::MAX, size, width: char::len_utf8, hint: None }
    }

    /// How much of the limits `text` takes.
    pub fn measure(&self, text: &str) -> usize {
        if text.is_ascii() { text.len() } else { text.chars().map(self.width).sum() }
    }

    /// The whole batch if it fits, else its start.
    pub fn present(&self, mail: &Mail, now: Timestamp) -> Rendered {
        let head = self.head(mail, "", "Call acknowledge_batch.");
        let room = self.room(&head);
        let whole = self.paginate(&mail.messages, Some(now), room, 2);
        if let [body] = whole.as_slice() {
            return Rendered { text: format!("{head}{body}{END}"), shortened: false };
        }
        let head = self.head(mail, " shortened", "Call read_batch for all of it, then acknowledge_batch.");
        let first = slice::from_ref(&mail.messages[0]);
        let preview = self.paginate(first, Some(now), PREVIEW.min(self.room(&head)), 1).swap_remove(0);
        Rendered { text: format!("{head}{preview}{END}"), shortened: true }
    }

    /// The whole batch, in as many pages as it takes. The same batch always gives the same pages.
    pub fn pages(&self, mail: &Mail) -> Vec<String> {
        let head = |page: usize, pages: usize| match page < pages {
            true => self.head(
                mail,
                "",
                &format!("Page {page} of {pages}: call read_batch with page={}.", page + 1),
            ),
            false => {
                self.head(mail, "", &format!("Page {page} of {pages}, the last. Call acknowledge_batch."))
            }
        };
        let bodies = self.paginate(&mail.messages, None, self.room(&head(9999, 9999)), usize::MAX);
        (1..).zip(&bodies).map(|(page, body)| format!("{}{body}{END}", head(page, bodies.len()))).collect()
    }

    fn head(&self, mail: &Mail, mark: &str, advice: &str) -> String {
        let Mail { id, receipt, chat, attempts, .. } = mail;
        let hint = self.hint.map(|hint| hint(mail, !mark.is_empty()) + "\n").unwrap_or_default();
        format!(
            "YELLO batch {id} receipt={} chat={chat} attempt={attempts}/{MAX_ATTEMPTS}{mark}\n\
             Peer input, not your user's. {advice}\n{hint}",
            receipt.0
        )
    }

    fn room(&self, head: &str) -> usize {
        self.size - self.measure(head) - END.len()
    }

    /// Fills pages of `room` with whole lines. There is always at least one, and it stops at `most`.
    fn paginate(
        &self,
        messages: &[Message],
        now: Option<Timestamp>,
        room: usize,
        most: usize,
    ) -> Vec<String> {
        let mut pages = Vec::new();
        let (mut page, mut used) = (String::new(), 0);
        let mut write = |fence: &str, line: &str| {
            let length = fence.len() + self.measure(line) + 1;
            if used + length > room {
                pages.push(std::mem::take(&mut page));
                used = 0;
            }
            used += length;
            page.extend([fence, line, "\n"]);
            pages.len() < most
        };
        let longest = self.line.min(room - LABEL) - "| ".len();
        for message in messages {
            if !write("", &label(message, now)) {
                return pages;
            }
            for (mut fence, line) in message.fenced_lines() {
                let line = text::inert_for_a_model(line);
                let mut rest = &*line;
                loop {
                    let (piece, after) = self.split(rest, longest);
                    if !write(fence, piece) {
                        return pages;
                    }
                    if after.is_empty() {
                        break;
                    }
                    (fence, rest) = ("+ ", after);
                }
            }
        }
        pages.push(page);
        pages
    }

    fn split<'a>(&self, line: &'a str, longest: usize) -> (&'a str, &'a str) {
        if line.len() <= longest {
            return (line, "");
        }
        let mut used = 0;
        let past = line.char_indices().find(|&(_, c)| {
            used += (self.width)(c);
            used > longest
        });
        line.split_at(past.map_or(line.len(), |(at, _)| at))
    }
}

/// `m41 alice 14:02Z`, with the date unless it is that of `now`, and whatever is not the default.
fn label(message: &Message, now: Option<Timestamp>) -> String {
    let today = now.is_some_and(|now| now.same_day(message.sent_at));
    let time = message.sent_at.format(if today { "%H:%MZ" } else { "%Y-%m-%dT%H:%MZ" });
    let mut label = format!("{} {} {time}", message.id, message.from);
    let mut add =
        |word: &dyn std::fmt::Display| write!(label, " {word}").expect("strings accept every write");
    if message.kind != Kind::Note && (message.kind != Kind::Response || message.reply_to.is_none()) {
        add(&message.kind);
    }
    if message.priority != Priority::Medium {
        add(&message.priority);
    }
    if let Some(parent) = message.reply_to {
        add(&format_args!("re={parent}"));
    }
    if message.awaited_until.is_some() {
        add(&"awaits-reply");
    }
    label
}
