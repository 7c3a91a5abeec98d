//! Chats and their history. Reading it acknowledges nothing.

use serde::Serialize;

use super::{Access, Context, Operation};
use crate::{
    Error, Result,
    model::{AgentId, Attachments, ChatId, Handle, Hold, Lane, Message, MessageId, MessageState},
};

/// A chat as one of its agents, or the person, sees it.
#[derive(Debug, Serialize)]
pub struct ChatView {
    pub id: ChatId,
    pub agents: [Handle; 2],
}

impl ChatView {
    fn of(lane: &Lane, cx: &Context<'_>) -> Result<Self> {
        Ok(Self {
            id: lane.chat,
            agents: [cx.tx.agent(lane.recipient)?.handle, cx.tx.agent(lane.sender)?.handle],
        })
    }
}

/// Finds or makes the caller's one chat with this peer.
#[derive(Debug)]
pub struct CreateChat(pub String);

/// One chat.
#[derive(Debug, Serialize)]
pub struct OneChat {
    pub chat: ChatView,
}

impl Operation for CreateChat {
    type Output = OneChat;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<OneChat> {
        let own = cx.actor()?.id();
        Ok(OneChat { chat: ChatView::of(&cx.tx.lane_or_new(cx.find_agent(&self.0)?.id, own)?, cx)? })
    }
}

/// Lists the caller's chats. The person at the terminal sees everyone's.
#[derive(Debug)]
pub struct ListChats;

/// Some chats.
#[derive(Debug, Serialize)]
pub struct ChatList {
    pub chats: Vec<ChatView>,
}

impl Operation for ListChats {
    type Output = ChatList;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<ChatList> {
        let lanes = match cx.actor()?.id() {
            AgentId::TERMINAL => cx.tx.one_lane_of_each_chat()?,
            agent => cx.tx.lanes_to(agent)?,
        };
        Ok(ChatList { chats: lanes.iter().map(|lane| ChatView::of(lane, cx)).collect::<Result<_>>()? })
    }
}

/// A message in a history, with its state.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub message: Message,
    pub chat: ChatId,
    pub state: MessageState,
    /// Why it is held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Context<'_> {
    /// The message as `viewer` may see it. Every history goes through here, so none shows a
    /// recipient what the permission guard keeps from it.
    pub fn entry(&self, mut message: Message, viewer: AgentId) -> Result<Entry> {
        let standing = self.standing(&message)?;
        let unseen = standing.batch.is_none() || standing.hold == Some(Hold::Permission);
        if viewer == standing.lane.recipient && unseen && standing.recipient.is_barred(&standing.lane) {
            (message.text, message.files) =
                ("(withheld until the user allows this sender)".into(), Attachments::default());
        }
        let reason = standing.hold.map(|hold| hold.explain(&message.from, &message.to));
        Ok(Entry { message, chat: standing.lane.chat, state: standing.state, reason })
    }
}

/// Reads a page of one of the caller's chats, from the oldest on. The terminal may read any.
#[derive(Clone, Debug)]
pub struct ReadChat {
    pub chat: ChatId,
    pub limit: u32,
    /// The last message already read.
    pub cursor: Option<MessageId>,
}

/// A page of history.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct History {
    pub messages: Vec<Entry>,
    /// Continues after this page.
    pub cursor: Option<MessageId>,
    pub has_more: bool,
}

impl Operation for ReadChat {
    type Output = History;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<History> {
        let viewer = cx.actor()?.id();
        if !cx
            .tx
            .lanes_of_chat(self.chat)?
            .iter()
            .any(|lane| [lane.recipient, AgentId::TERMINAL].contains(&viewer))
        {
            return Err(Error::UnknownChat(self.chat.to_string()));
        }
        let mut messages = cx.tx.messages_of_chat(
            self.chat,
            self.cursor.unwrap_or_default(),
            self.limit.saturating_add(1),
        )?;
        let has_more = messages.len() > self.limit as usize;
        messages.truncate(self.limit as usize);
        let cursor = messages.last().map(|message| message.id).or(self.cursor);
        let messages =
            messages.into_iter().map(|message| cx.entry(message, viewer)).collect::<Result<_>>()?;
        Ok(History { messages, cursor, has_more })
    }
}
