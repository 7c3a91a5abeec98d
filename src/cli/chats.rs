//! `yello chats`.

use std::time::Duration;

use clap::{Subcommand, value_parser};

use super::Shell;
use crate::{
    Result,
    model::MessageId,
    ops::{
        Operation,
        chats::{CreateChat, History, ListChats, ReadChat},
    },
    os::{
        bell::{Bell, Topic},
        process,
    },
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Show your one chat with an agent, making it if need be
    Create {
        /// The other agent
        handle: String,
    },
    /// List your chats; at a terminal, everyone's
    List,
    /// Print a chat from its oldest message on; this acknowledges nothing
    Read {
        /// Its id, such as c7
        chat: String,
        /// The most messages in a page
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
        limit: u32,
        /// Continue after this, from an earlier page
        #[arg(long, value_name = "C")]
        cursor: Option<String>,
        /// Print every page, then new messages as they come
        #[arg(long)]
        follow: bool,
    },
}

impl Command {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        match self {
            Self::Create { handle } => shell.report(CreateChat(handle)),
            Self::List => shell.report(ListChats),
            Self::Read { chat, limit, cursor, follow: follows } => {
                let (chat, cursor) = (chat.parse()?, cursor.map(|id| id.parse()).transpose()?);
                let read = |cursor| ReadChat { chat, limit, cursor };
                if follows { follow(shell, cursor, read) } else { shell.report(read(cursor)) }
            }
        }
    }
}

/// Prints every page after `cursor`, then new messages as they come.
pub(super) fn follow<O: Operation<Output = History>>(
    shell: &mut Shell,
    mut cursor: Option<MessageId>,
    read: impl Fn(Option<MessageId>) -> O,
) -> Result<()> {
    process::when_unread(|| std::process::exit(0));
    let bell = Bell::for_topic(shell.engine.home(), Topic::Everything)?;
    loop {
        let mut page = shell.perform(read(cursor))?;
        cursor = page.cursor;
        let caught_up = !std::mem::take(&mut page.has_more);
        if !page.messages.is_empty() {
            shell.print(&page)?;
        }
        if caught_up {
            bell.wait(Duration::MAX);
        }
    }
}
