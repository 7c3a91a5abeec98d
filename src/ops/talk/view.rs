//! What the store knows of bound conversations.

use std::cmp::Reverse;

use serde::Serialize;

use crate::{
    Result,
    model::{
        AgentKind, Handle, Host, Message, MessageId, MessageState, Presence, SessionKey, Timestamp,
        talk::{Binding, Conversation, TalkState},
    },
    ops::{Access, Context, Operation},
};

/// A bound conversation, and our delivery to and from it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bound {
    pub alias: Handle,
    pub host: Host,
    pub conversation: SessionKey,
    pub cwd: Option<String>,
    pub state: TalkState,
    pub route: Option<RouteView>,
    /// The task that it is working on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Passage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub presence: Presence,
}

/// A return route.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteView {
    pub reply_to: Handle,
    pub last_receipt: Option<Passage>,
}

/// How far one message has come.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Passage {
    pub id: MessageId,
    pub from: Handle,
    pub to: Handle,
    pub state: MessageState,
    pub sent_at: Timestamp,
}

impl Context<'_> {
    pub(super) fn bound(&self, binding: &Binding) -> Result<Bound> {
        let mailbox = self.mailbox(binding.agent)?;
        let route = binding.route.map(|route| {
            let lane = self.tx.lanes_to(route.to)?.into_iter().find(|lane| lane.sender == binding.agent);
            let last = lane.map(|lane| self.tx.latest_messages(lane.id, 1)).transpose()?.unwrap_or_default();
            let last_receipt = last.into_iter().next().map(|last| self.passage(last)).transpose()?;
            Ok::<_, crate::Error>(RouteView { reply_to: self.tx.agent(route.to)?.handle, last_receipt })
        });
        let task = self.task_of(binding)?;
        Ok(Bound {
            host: binding.host,
            state: TalkState::of(&mailbox.agent),
            route: route.transpose()?,
            task: task.map(|task| self.passage(task)).transpose()?,
            error: binding.error.clone(),
            presence: mailbox.presence(self.now),
            alias: mailbox.agent.handle,
            // The alias stays with a terminal that clears or branches its conversation.
            conversation: (mailbox.agent.owner.filter(|_| mailbox.agent.host == Some(binding.host)))
                .unwrap_or_else(|| binding.conversation.clone()),
            cwd: mailbox.agent.workspace.map(|workspace| workspace.directory),
        })
    }

    fn passage(&self, message: Message) -> Result<Passage> {
        let state = self.standing(&message)?.state;
        Ok(Passage { id: message.id, from: message.from, to: message.to, state, sent_at: message.sent_at })
    }
}

/// Looks up an alias.
#[derive(Debug)]
pub struct GetBound(pub String);

impl Operation for GetBound {
    type Output = Bound;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<Bound> {
        cx.bound(&cx.find_binding(&self.0)?.1)
    }
}

/// Lists a host's sessions in which Yello is running.
#[derive(Debug)]
pub struct OpenSessions(pub Host);

impl Operation for OpenSessions {
    type Output = Vec<Conversation>;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<Vec<Conversation>> {
        let mut open = Vec::new();
        for seat in
            cx.tx.seats()?.into_iter().filter(|it| it.host == self.0 && it.chat.is_none() && cx.is_live(it))
        {
            let workspace =
                seat.agent.map(|agent| cx.tx.agent(agent)).transpose()?.and_then(|it| it.workspace);
            open.extend(seat.session.zip(workspace).map(|(id, workspace)| Conversation {
                host: self.0,
                id,
                cwd: workspace.directory,
                title: None,
                status: seat.state.presence(cx.now).into(),
                updated_at: Some(cx.now),
            }));
        }
        Ok(open)
    }
}

/// Reports on the latest messages to and from bound conversations. It shows no text.
#[derive(Debug)]
pub struct Outbox;

/// What [`Outbox`] found.
#[derive(Debug, Serialize)]
pub struct Receipts {
    /// A forwarder is receiving DSH's events.
    pub connected: bool,
    /// Newest first.
    pub receipts: Vec<Passage>,
    pub errors: Vec<RouteError>,
}

/// What last went wrong for one conversation.
#[derive(Debug, Serialize)]
pub struct RouteError {
    pub alias: Handle,
    pub message: String,
}

impl Operation for Outbox {
    type Output = Receipts;
    const ACCESS: Access = Access::Confirm;

    fn run(self, cx: &Context<'_>) -> Result<Receipts> {
        const RECENT: u32 = 30;
        let (mut connected, mut messages, mut errors) = (false, Vec::new(), Vec::new());
        for Binding { agent, error, .. } in cx.tx.bindings()? {
            let mailbox = cx.mailbox(agent)?;
            connected |= mailbox.agent.kind == AgentKind::Delegate && mailbox.main_seat().is_some();
            errors.extend(error.map(|message| RouteError { alias: mailbox.agent.handle, message }));
            for inbound in cx.tx.lanes_to(agent)? {
                for lane in cx.tx.lanes_of_chat(inbound.chat)? {
                    messages.extend(cx.tx.latest_messages(lane.id, RECENT)?);
                }
            }
            messages.sort_by_key(|message| Reverse(message.id));
            messages.dedup_by_key(|message| message.id);
            messages.truncate(RECENT as usize);
        }
        let receipts = messages.into_iter().map(|message| cx.passage(message)).collect::<Result<_>>()?;
        Ok(Receipts { connected, receipts, errors })
    }
}
