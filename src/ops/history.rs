//! Views of the history across chats: the board, a thread, an inbox and all traffic.
//! Reading any of them acknowledges nothing.

use serde::Serialize;

use super::{
    Access, Context, Operation,
    agents::{AgentView, ListAgents},
    chats::{Entry, History},
};
use crate::{
    Result,
    model::{AgentId, Kind, MessageId},
    store::Inbox,
};

/// Which page of a view to read.
#[derive(Clone, Copy, Debug)]
pub struct Page {
    /// The last message of the page before.
    pub cursor: Option<MessageId>,
    pub limit: u32,
}

impl Page {
    /// The first `limit` messages.
    pub const fn first(limit: u32) -> Self {
        Self { cursor: None, limit }
    }

    /// From a cursor as a caller gives it.
    pub fn parse(cursor: Option<String>, limit: u32) -> Result<Self> {
        Ok(Self { cursor: cursor.map(|id| id.parse()).transpose()?, limit })
    }

    /// Where it starts, in a view that runs from the oldest on.
    pub(super) fn after(self) -> MessageId {
        self.cursor.unwrap_or_default()
    }

    /// Where it starts, in a view that runs from the newest back.
    pub(super) fn before(self) -> MessageId {
        self.cursor.unwrap_or(MessageId(i64::MAX))
    }

    /// How many messages to look for: one more than it holds tells whether a page follows.
    pub(super) fn sought(self) -> u32 {
        self.limit.saturating_add(1)
    }

    pub(super) fn filled(self, mut messages: Vec<Entry>) -> History {
        let has_more = messages.len() > self.limit as usize;
        messages.truncate(self.limit as usize);
        History { cursor: messages.last().map(|entry| entry.message.id).or(self.cursor), messages, has_more }
    }
}

impl Context<'_> {
    fn entries(&self, ids: Vec<MessageId>, viewer: AgentId) -> Result<Vec<Entry>> {
        ids.into_iter().map(|id| self.entry(self.find_message(id)?, viewer)).collect()
    }
}

/// Shows the team and what was said last.
#[derive(Debug)]
pub struct GetBoard {
    /// How many messages.
    pub recent: u32,
}

/// The team at a glance.
#[derive(Debug, Default, Serialize)]
pub struct Board {
    pub agents: Vec<AgentView>,
    /// Oldest first.
    pub recent: Vec<Entry>,
}

impl Operation for GetBoard {
    type Output = Board;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<Board> {
        let page = Page { cursor: cx.tx.id_before_latest(self.recent)?, limit: self.recent };
        Ok(Board {
            recent: ReadTraffic(page).run(cx)?.messages,
            agents: ListAgents { all: false }.run(cx)?.agents,
        })
    }
}

/// Reads a page of all chats together, oldest first.
#[derive(Debug)]
pub struct ReadTraffic(pub Page);

impl Operation for ReadTraffic {
    type Output = History;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<History> {
        let Self(page) = self;
        Ok(page.filled(cx.entries(cx.tx.ids_after(page.after(), page.sought())?, cx.actor()?.id())?))
    }
}

/// Reads a page of the thread that a message is in, oldest first.
#[derive(Debug)]
pub struct GetThread {
    pub message: MessageId,
    pub page: Page,
}

impl Operation for GetThread {
    type Output = History;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<History> {
        let Self { message, page } = self;
        let viewer = cx.actor()?.id();
        let ids = cx.tx.ids_in_thread(cx.find_message(message)?.thread, page.after(), page.sought())?;
        Ok(page.filled(cx.entries(ids, viewer)?))
    }
}

/// Reads one message.
#[derive(Debug)]
pub struct GetMessage(pub MessageId);

impl Operation for GetMessage {
    type Output = Entry;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<Entry> {
        cx.entry(cx.find_message(self.0)?, cx.actor()?.id())
    }
}

/// Narrows the mail that has come to the caller.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only what it has not acknowledged.
    pub unread: bool,
    pub from: Option<String>,
    pub kind: Option<Kind>,
}

impl Filter {
    pub(super) fn inbox(&self, recipient: AgentId, cx: &Context<'_>) -> Result<Inbox> {
        let sender = self.from.as_deref().map(|name| cx.find_agent(name)).transpose()?;
        Ok(Inbox { recipient, sender: sender.map(|agent| agent.id), kind: self.kind, unread: self.unread })
    }
}

/// Reads a page of the mail that has come to the caller, newest first.
#[derive(Debug)]
pub struct ReadInbox {
    pub filter: Filter,
    pub page: Page,
}

impl Operation for ReadInbox {
    type Output = History;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<History> {
        let Self { filter, page } = self;
        let viewer = cx.actor()?.id();
        let ids = cx.tx.ids_in_inbox(filter.inbox(viewer, cx)?, page.before(), page.sought())?;
        Ok(page.filled(cx.entries(ids, viewer)?))
    }
}
