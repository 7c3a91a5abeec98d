//! How each answer reads to a person.

use std::fmt::Display;

use comfy_table::{Table, presets};

use crate::{
    model::{Kind, MAX_ATTEMPTS, Mail, Message, Presence, Priority, text},
    ops::{
        acknowledge::Acknowledged,
        agents::{AgentList, AgentView, OneAgent},
        chats::{ChatList, Entry, History, OneChat},
        fetch::{Polled, WholeBatch},
        ownership::Inspection,
        receipt::Report,
        send::{Sent, SentList},
        status::{Status, StreamStatus},
        ticket::Admission,
    },
};

/// Text for a terminal. The printer makes control characters inert, but keeps line breaks.
pub(super) trait Show {
    fn show(&self) -> String;
}

/// Columns under their headings, or `empty` if there are no rows.
pub(super) fn table<const N: usize>(
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    empty: &str,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(head);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| text::inert(&cell).into_owned())));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    if table.is_empty() { empty.into() } else { table.trim_fmt() }
}

/// A name and a value on each line, leaving out those with no value.
pub(super) fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    lines(fields.into_iter().filter_map(|(name, value)| Some(format!("{name:<14}{}", text::inert(&value?)))))
}

pub(super) fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().collect::<Vec<_>>().join("\n")
}

/// A field that always has a value.
pub(super) fn is(value: impl Display) -> Option<String> {
    Some(value.to_string())
}

/// A field that may have none.
pub(super) fn maybe(value: Option<impl Display>) -> Option<String> {
    value.and_then(is)
}

/// A cell that may be empty.
pub(super) fn cell(value: Option<impl Display>) -> String {
    maybe(value).unwrap_or_else(|| "-".into())
}

/// The line that names a message.
pub(super) fn heading(message: &Message) -> String {
    let Message { id, from, to, kind, priority, .. } = message;
    let head = [
        is(format_args!("{id} {from} -> {to}")),
        is(message.sent_at.format("%Y-%m-%d %H:%M:%SZ")),
        is(kind).filter(|_| *kind != Kind::Note),
        is(priority).filter(|_| *priority != Priority::Medium),
        message.reply_to.map(|parent| format!("re {parent}")),
    ];
    head.into_iter().flatten().collect::<Vec<_>>().join("  ")
}

/// A message under its heading. Its text is fenced, as for a model.
fn message(message: &Message, state: Option<String>) -> String {
    let head = heading(message) + &state.map(|state| format!("  {state}")).unwrap_or_default();
    let words = message.fenced_lines().map(|(fence, line)| format!("{fence}{}", text::inert(line)));
    lines([head].into_iter().chain(words))
}

impl<T: Show> Show for [T] {
    fn show(&self) -> String {
        lines(self.iter().map(Show::show))
    }
}

impl Show for Entry {
    fn show(&self) -> String {
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        message(&self.message, Some(format!("[{}{reason}]", self.state)))
    }
}

impl Show for History {
    fn show(&self) -> String {
        match self.cursor {
            _ if self.messages.is_empty() => "No messages.".into(),
            Some(cursor) if self.has_more => {
                format!("{}\nMore follow: --cursor {cursor}", self.messages.show())
            }
            _ => self.messages.show(),
        }
    }
}

impl Show for Mail {
    fn show(&self) -> String {
        let Self { id, receipt, chat, attempts, messages } = self;
        let head =
            format!("batch {id}  receipt {}  chat {chat}  attempts {attempts}/{MAX_ATTEMPTS}", receipt.0);
        lines([head].into_iter().chain(messages.iter().map(|it| message(it, None))))
    }
}

impl Show for WholeBatch {
    fn show(&self) -> String {
        self.batch.show()
    }
}

impl Show for Polled {
    fn show(&self) -> String {
        match self.more {
            _ if self.batches.is_empty() => self.no_mail(),
            0 => self.batches.show(),
            more => {
                format!("{}\n{more} more messages follow once these are acknowledged.", self.batches.show())
            }
        }
    }
}

impl Show for Sent {
    fn show(&self) -> String {
        let Self { id, chat, to, state, presence, reason } = self;
        let outlook = match reason {
            Some(reason) => reason.clone(),
            None if *presence == Presence::Offline => format!("{to} is offline and gets it on return"),
            None => format!("{to} is {presence}; follow it with `yello receipt {id}`"),
        };
        format!("{id} {state} in {chat}: {outlook}")
    }
}

impl Show for SentList {
    fn show(&self) -> String {
        self.sent.show()
    }
}

impl Show for Acknowledged {
    fn show(&self) -> String {
        let done = if self.already { "Already acknowledged" } else { "Acknowledged" };
        lines(
            [format!("{done}. Newer messages waiting: {}.", self.waiting)]
                .into_iter()
                .chain(self.sent.iter().map(Show::show)),
        )
    }
}

impl Show for Report {
    fn show(&self) -> String {
        let open = self.acknowledged_at.is_none();
        fields([
            (
                "message",
                is(format_args!("{} from {} to {} ({})", self.id, self.from, self.to, self.presence)),
            ),
            ("state", is(self.state)),
            ("reason", self.reason.clone()),
            ("attempts", is(format_args!("{} of {MAX_ATTEMPTS}", self.attempts))),
            ("path", maybe(self.path)),
            ("sent", is(self.sent_at)),
            ("acknowledged", maybe(self.acknowledged_at)),
            ("last heard", maybe(self.last_acknowledged_at.filter(|_| open))),
            ("oldest unread", maybe(self.oldest_unacknowledged_at.filter(|_| open))),
        ])
    }
}

impl Show for OneAgent {
    fn show(&self) -> String {
        let agent = &self.agent;
        fields([
            ("agent", is(format_args!("{} ({})", agent.handle, agent.kind))),
            ("presence", is(presence(agent))),
            ("host", maybe(agent.host)),
            ("workspace", agent.workspace.clone()),
            ("role", agent.role.clone()),
            ("status", maybe(agent.status)),
            ("summary", agent.summary.clone()),
            ("unread", is(agent.unread)),
        ])
    }
}

fn presence(agent: &AgentView) -> String {
    format!("{}{}", agent.presence, if agent.paused { ", paused" } else { "" })
}

impl Show for [AgentView] {
    fn show(&self) -> String {
        let rows = self.iter().map(|agent| {
            let AgentView { handle, host, role, status, unread, workspace, .. } = agent;
            let [role, workspace] = [role, workspace].map(|text| cell(text.as_ref()));
            [
                handle.to_string(),
                presence(agent),
                cell(*host),
                role,
                cell(*status),
                unread.to_string(),
                workspace,
            ]
        });
        let head = ["AGENT", "PRESENCE", "HOST", "ROLE", "STATUS", "UNREAD", "WORKSPACE"];
        table(head, rows, "No agents. Start a session after `yello setup`, or run `yello agent create NAME`.")
    }
}

impl Show for AgentList {
    fn show(&self) -> String {
        self.agents.show()
    }
}

impl Show for OneChat {
    fn show(&self) -> String {
        let [own, peer] = &self.chat.agents;
        format!("{} is the chat between {own} and {peer}.", self.chat.id)
    }
}

impl Show for ChatList {
    fn show(&self) -> String {
        let rows = self
            .chats
            .iter()
            .map(|chat| [chat.id.to_string(), chat.agents[0].to_string(), chat.agents[1].to_string()]);
        table(["CHAT", "BETWEEN", "AND"], rows, "No chats.")
    }
}

impl Show for Admission {
    fn show(&self) -> String {
        fields([
            ("url", is(&self.url)),
            ("protocols", is(self.protocols.join(", "))),
            ("expires", is(self.expires_at)),
        ])
    }
}

impl Show for StreamStatus {
    fn show(&self) -> String {
        fields([
            ("stream", is(self.subscriber.map_or("not connected".into(), |it| format!("connected ({it})")))),
            ("waiting", is(self.waiting_batches)),
            ("in review", is(self.needs_review)),
        ])
    }
}

impl Show for Status {
    fn show(&self) -> String {
        let peers: Vec<_> = self.peers.iter().map(|peer| peer.0.as_str()).collect();
        let known = [
            ("state", is(self.state)),
            ("transport", maybe(self.transport)),
            ("listening", if peers.is_empty() { maybe(self.listening) } else { is(peers.join(", ")) }),
            ("waiting", maybe(self.waiting_batches)),
            ("in review", maybe(self.needs_review)),
            ("last heard", maybe(self.last_acknowledged_at)),
            ("oldest unread", maybe(self.oldest_unacknowledged_at)),
            ("next try", maybe(self.retry.as_ref().map(|retry| retry.next_at))),
        ];
        let warnings =
            self.warnings.iter().map(|it| ("warning", is(format_args!("{} [{}]", it.message, it.code))));
        fields(known.into_iter().chain(warnings))
    }
}

impl Show for Inspection {
    fn show(&self) -> String {
        let owner = self.owner.as_ref().map_or("unowned", |owner| &owner.0);
        let running = if self.live { "yes" } else { "no" };
        let operations =
            self.operations.iter().map(|it| [it.kind.to_string(), it.id.clone(), it.at.to_string()]);
        let batches = self.batches.iter().map(|it| {
            [
                it.id.to_string(),
                it.state.to_string(),
                it.attempts.to_string(),
                format!("{}..{}", it.first, it.last),
            ]
        });
        [
            fields([("owner", is(owner)), ("running", is(running)), ("tail", is(self.tail))]),
            table(["DID", "ID", "AT"], operations, "No sends or acknowledgments."),
            table(["BATCH", "STATE", "ATTEMPTS", "MESSAGES"], batches, "No batches."),
        ]
        .join("\n\n")
    }
}
