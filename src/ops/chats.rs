//! Chats and their history. Reading it acknowledges nothing.

use serde::Serialize;

use super::{Access, Context, Operation, history::Page, receipt::Standing};
use crate::{
    Error, Result,
    model::{AgentId, Attachments, ChatId, Handle, Hold, Message, MessageId, MessageState, relay::Transit},
};

/// A chat as one of its agents, or the person, sees it.
#[derive(Debug, Serialize)]
pub struct ChatView {
    pub id: ChatId,
    pub agents: [Handle; 2],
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
        let (own, peer) = (cx.actor()?.mailbox.agent, cx.find_agent(&self.0)?);
        let id = cx.tx.lane_or_new(peer.id, own.id)?.chat;
        Ok(OneChat { chat: ChatView { id, agents: [own.handle, peer.handle] } })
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
        let chats = cx.tx.chats(Some(cx.actor()?.id()).filter(|&own| own != AgentId::TERMINAL))?;
        Ok(ChatList { chats: chats.into_iter().map(|(id, agents)| ChatView { id, agents }).collect() })
    }
}

/// A message in a history, with its state.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub message: Message,
    pub chat: ChatId,
    pub state: MessageState,
    /// Set if it is for another machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transit: Option<Transit>,
    /// Why it is held, or has yet to reach its machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The text is not the sender's, but says that the permission guard keeps that back.
    #[serde(skip)]
    pub withheld: bool,
}

impl Entry {
    /// Its state in a word or two, or where it is while it has not reached its machine.
    pub fn stage(&self) -> &'static str {
        match (self.state, self.transit) {
            (MessageState::Stored, Some(Transit::Waiting)) => "to leave",
            (MessageState::Stored, Some(Transit::Published)) => "on server",
            (_, Some(Transit::Stranded)) => "stranded",
            (state, _) => state.into(),
        }
    }

    pub(super) fn withhold(&mut self) {
        self.message.text = "(withheld until the user allows this sender)".into();
        self.message.files = Attachments::default();
        self.withheld = true;
    }
}

impl Context<'_> {
    /// The message as `viewer` may see it. Every history goes through here, so none shows a
    /// recipient what the permission guard keeps from it.
    pub fn entry(&self, message: Message, viewer: AgentId) -> Result<Entry> {
        let Standing { state, hold, transit, reason, lane, batch, recipient } = self.standing(&message)?;
        let barred = if viewer == lane.recipient {
            (batch.is_none() || hold == Some(Hold::Permission)) && recipient.is_barred(&lane)
        } else {
            // The same words may have gone to others, as a broadcast's do.
            self.is_barred_from(lane.sender, viewer)?
        };
        let barred = barred || self.enclosing_agent_barred_from(lane.sender, viewer)?.is_some();
        let mut entry = Entry { message, chat: lane.chat, state, transit, reason, withheld: false };
        if barred {
            entry.withhold();
        }
        Ok(entry)
    }

    /// A command's output goes to the model that ran it, whomever it acts as.
    pub(super) fn enclosing_agent_barred_from(
        &self,
        sender: AgentId,
        viewer: AgentId,
    ) -> Result<Option<AgentId>> {
        for agent in self.enclosing_seats()?.iter().filter_map(|seat| seat.agent) {
            if agent != viewer && self.is_barred_from(sender, agent)? {
                return Ok(Some(agent));
            }
        }
        Ok(None)
    }

    fn is_barred_from(&self, sender: AgentId, viewer: AgentId) -> Result<bool> {
        let Some(lane) = self.tx.lane_between(sender, viewer)? else { return Ok(false) };
        Ok(self.mailbox(viewer)?.is_barred(&lane))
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
        let page = Page { cursor: self.cursor, limit: self.limit };
        let messages = cx.tx.messages_of_chat(self.chat, page.after(), page.sought())?;
        Ok(page.filled(messages.into_iter().map(|it| cx.entry(it, viewer)).collect::<Result<_>>()?))
    }
}
