//! `yello thread`, `search`, `tail`, `export` and `prune`.

use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};

use super::{Shell, Show, chats, output};
use crate::{
    Result,
    model::{ChatId, MessageId, markdown, terms::Terms, text},
    ops::{
        Access,
        chats::{Entry, ReadChat},
        history::{GetThread, Page, ReadTraffic},
        prune::{self, Pruned},
        search,
    },
};

/// How many messages a command that streams holds at a time.
const CHUNK: u32 = 200;

#[derive(Debug, Args)]
pub(super) struct Thread {
    /// Any message in it, such as m41
    message: String,
    /// The most messages in a page
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = value_parser!(u32).range(1..))]
    limit: u32,
    /// Continue after this, from an earlier page
    #[arg(long, value_name = "C")]
    cursor: Option<String>,
}

impl Thread {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        shell
            .report(GetThread { message: self.message.parse()?, page: Page::parse(self.cursor, self.limit)? })
    }
}

#[derive(Debug, Args)]
pub(super) struct Search {
    /// Words that must all occur, in any order and letter case
    #[arg(required = true)]
    words: Vec<String>,
    /// The most messages in a page
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    limit: u32,
    /// Continue after this, from an earlier page
    #[arg(long, value_name = "C")]
    cursor: Option<String>,
}

impl Search {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let (terms, page) = (Terms::parse(&self.words.join(" "))?, Page::parse(self.cursor, self.limit)?);
        let found = search::Search { terms, filter: None, page }.run(&mut shell.engine, &shell.caller)?;
        shell.print(&found)
    }
}

#[derive(Debug, Args)]
pub(super) struct Tail {
    /// How many earlier messages to start with
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    last: u32,
}

impl Tail {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let start =
            shell.engine.transact(&shell.caller, Access::Read, |cx| cx.tx.id_before_latest(self.last))?;
        chats::follow(shell, start, |cursor| ReadTraffic(Page { cursor, limit: CHUNK }))
    }
}

#[derive(Debug, Args)]
pub(super) struct Export {
    /// Only this chat, such as c7
    chat: Option<String>,
    /// Markdown is for reading; JSON Lines has each text byte for byte
    #[arg(long, default_value = "markdown", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    #[value(alias = "md")]
    Markdown,
    Jsonl,
}

impl Export {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let chat: Option<ChatId> = self.chat.map(|id| id.parse()).transpose()?;
        let mut cursor: Option<MessageId> = None;
        loop {
            let page = match chat {
                Some(chat) => shell.perform(ReadChat { chat, limit: CHUNK, cursor })?,
                None => shell.perform(ReadTraffic(Page { cursor, limit: CHUNK }))?,
            };
            let written: String = page.messages.iter().map(|entry| self.format.write(entry)).collect();
            written.strip_suffix('\n').map(output::print).transpose()?;
            if !page.has_more {
                return Ok(());
            }
            cursor = page.cursor;
        }
    }
}

impl Format {
    fn write(self, entry: &Entry) -> String {
        match self {
            Self::Markdown => markdown::section(&entry.message, Some(entry.state)),
            Self::Jsonl => text::json(entry) + "\n",
        }
    }
}

#[derive(Debug, Args)]
pub(super) struct Prune {
    /// Remove what was acknowledged at least this long ago, such as 30d (s, m, h, d or w)
    #[arg(long, value_name = "AGE", value_parser = age)]
    older_than: Duration,
}

impl Prune {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let pruned = prune::Prune(self.older_than).run(&mut shell.engine, &shell.caller)?;
        shell.print(&pruned)
    }
}

/// The unit is required, since a bare 30 taken for seconds would remove nearly everything.
fn age(text: &str) -> Result<Duration, &'static str> {
    const UNITS: [(char, u64); 5] = [('s', 1), ('m', 60), ('h', 3_600), ('d', 86_400), ('w', 604_800)];
    let seconds = |&(unit, length)| text.strip_suffix::<char>(unit)?.parse::<u64>().ok()?.checked_mul(length);
    let expected = "expected a whole number and s, m (minutes), h, d or w, such as 30d";
    UNITS.iter().find_map(seconds).map(Duration::from_secs).ok_or(expected)
}

impl Show for Pruned {
    fn show(&self) -> String {
        format!("Acknowledged messages removed: {}.", self.messages)
    }
}
