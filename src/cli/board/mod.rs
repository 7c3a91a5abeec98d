//! `yello board`: printed once, or as a full-screen view that follows every change.

mod app;
#[cfg(test)]
mod tests;
mod view;
mod watch;

use clap::Args;

use super::{
    Shell, Show,
    show::{cell, lines, table},
};
use crate::{
    Result,
    model::{Message, text},
    ops::history::{self, GetBoard},
};

#[derive(Debug, Args)]
pub(super) struct Board {
    /// Keep it on the screen, up to date; open threads, search, send and pause from there
    #[arg(long)]
    watch: bool,
}

impl Board {
    pub(super) fn run(self, mut shell: Shell) -> Result<()> {
        match self.watch {
            true => watch::run(app::App::new(shell.engine, shell.caller)?),
            false => shell.report(GetBoard { recent: 20 }),
        }
    }
}

impl Show for history::Board {
    fn show(&self) -> String {
        let summaries = self.agents.iter().filter_map(|agent| {
            Some(format!(
                "{} ({}) | {}",
                agent.handle,
                cell(agent.status),
                one_line(agent.summary.as_ref()?, 200)
            ))
        });
        let recent = self.recent.iter().map(|entry| {
            let Message { id, from, to, kind, text, .. } = &entry.message;
            let text = format!("| {}", one_line(text, 60));
            [id.to_string(), format!("{from} -> {to}"), kind.to_string(), entry.stage().into(), text]
        });
        let holds =
            self.recent.iter().filter_map(|it| Some(format!("{}: {}", it.message.id, it.reason.as_ref()?)));
        let recent = table(["MESSAGE", "BETWEEN", "TYPE", "STATE", "TEXT"], recent, "No messages.");
        let parts = [self.agents.show(), lines(summaries), recent, lines(holds)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}

/// The first `length` characters of a peer's text, inert and on one line.
fn one_line(text: &str, length: usize) -> String {
    let words = text::without_bom(text).split_whitespace();
    let mut characters = words.flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let mut start: String = characters.by_ref().take(length).collect();
    start.extend(characters.next().map(|_| '…'));
    text::inert(&start).into_owned()
}
