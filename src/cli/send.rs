//! `yello send`.

use std::{env, ffi::OsString, path::PathBuf, time::Duration};

use clap::{Args, ValueEnum, error::ErrorKind};
use serde::Serialize;

use super::{Shell, Show, input, show};
use crate::{
    Error, Result,
    delivery::forward::Remote,
    model::{Attachments, Draft, Kind, MessageState, Presence, Priority, relay::Transit, text},
    ops::{
        Engine,
        agents::OwnId,
        chats::Entry,
        receipt::GetReceipt,
        send::{SendMessage, Sent, SentList},
        wait::{ConsumeReply, FindReply},
    },
    os::{self, bell::Topic},
};

#[derive(Debug, Default, Args)]
pub(super) struct Send {
    /// A handle, a chat id, `role:NAME` or `all`
    to: String,
    /// The message
    #[arg(required_unless_present = "file", conflicts_with = "file", allow_hyphen_values = true)]
    text: Option<OsString>,
    /// Read the message from this file, or from stdin if `-`
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Makes the send safe to repeat: the same id and content give the first result again
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    /// What the message is for
    #[arg(long = "type", value_name = "TYPE", default_value_t, ignore_case = true, value_parser = input::word::<Kind>())]
    kind: Kind,
    /// `low` wakes nobody; `critical` does not wait for earlier batches to be acknowledged
    #[arg(long, default_value_t, ignore_case = true, value_parser = input::word::<Priority>())]
    priority: Priority,
    /// The message that this answers
    #[arg(long, value_name = "MSG")]
    reply_to: Option<String>,
    /// Pass an existing file by its absolute path; up to 30
    #[arg(long, value_name = "PATH")]
    attach: Vec<String>,
    /// Block until every recipient has acknowledged, or has replied
    #[arg(long, value_name = "WHAT")]
    wait: Option<Awaited>,
    /// How long to block
    #[arg(long, value_name = "SECONDS", default_value = "300", requires = "wait", value_parser = input::seconds)]
    timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Awaited {
    Ack,
    Reply,
}

/// What was sent, and what came back.
#[derive(Serialize)]
struct Exchange {
    sent: Vec<Sent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<Entry>,
    /// After a broadcast, one from each recipient.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replies: Vec<Entry>,
}

impl Send {
    /// `yello send TO TEXT`.
    pub(super) fn plain(to: &str, text: OsString) -> Self {
        Self { to: to.into(), text: Some(text), ..Self::default() }
    }

    /// A message may start with a hyphen, but one word that looks like an option is a mistyped one.
    pub(super) fn check_text(&self) -> Result<(), clap::Error> {
        let text = self.text.as_ref().and_then(|text| text.to_str()).unwrap_or_default();
        let is_option = text.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic));
        if is_option && !text.contains(char::is_whitespace) && !env::args_os().any(|word| word == "--") {
            let advice = format!("there is no option {text}; to send that as the message, put -- before it");
            return Err(clap::Error::raw(ErrorKind::UnknownArgument, advice));
        }
        Ok(())
    }

    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let draft = Draft {
            text: input::body(self.text, self.file)?.ok_or(Error::EmptyMessage)?,
            kind: self.kind,
            priority: self.priority,
            reply_to: self.reply_to.map(|id| id.parse()).transpose()?,
            files: Attachments(self.attach),
            awaited_until: (self.wait == Some(Awaited::Reply)).then(|| os::now() + self.timeout),
        };
        let send = SendMessage { to: self.to, draft, request_id: self.request_id };
        if self.wait.is_none() && Remote::configured().is_some() {
            return shell.forward(send);
        }
        Remote::rules_out("--wait")?;

        let mut sent = shell.perform(send)?.sent;
        if sent.iter().any(|sent| sent.presence == Presence::Offline) {
            super::summon_forwarder(&mut shell.engine)?;
        }
        let Some(awaited) = self.wait else { return shell.print(&SentList { sent }) };

        let replies = wait(shell, &mut sent, awaited, self.timeout)?;
        let others = if sent.len() > 1 { replies.clone() } else { Vec::new() };
        shell.print(&Exchange { sent, reply: replies.first().cloned(), replies: others })?;
        replies.iter().try_for_each(|reply| shell.perform(ConsumeReply(reply.message.id)))
    }
}

/// Blocks until each of `sent` has what is awaited, keeping their states current.
fn wait(shell: &mut Shell, sent: &mut [Sent], awaited: Awaited, timeout: Duration) -> Result<Vec<Entry>> {
    let topic = Topic::Agent(shell.perform(OwnId)?);
    let mut lacking = Vec::new();
    let look = |engine: &mut Engine| {
        let mut replies = Vec::new();
        lacking.clear();
        for sent in sent.iter_mut() {
            let reply = if awaited == Awaited::Reply {
                engine.perform(&shell.caller, FindReply(sent.id))?
            } else {
                None
            };
            let report = match engine.perform(&shell.caller, GetReceipt(sent.id)) {
                // It has been pruned, as only acknowledged mail is.
                Err(Error::UnknownMessage(_)) => {
                    (sent.state, sent.reason) = (MessageState::Acknowledged, None);
                    continue;
                }
                report => report?,
            };
            (sent.state, sent.presence) = (report.state, report.presence);
            match (awaited, reply) {
                (Awaited::Ack, _) if report.is_delivered() => sent.reason = None,
                (_, Some(reply)) => {
                    sent.reason = None;
                    replies.push(reply);
                }
                _ if matches!(report.state, MessageState::Cancelled | MessageState::Refused) => {
                    return Err(Error::Other {
                        code: report.state.to_string(),
                        message: format!("{} was {}", sent.id, report.state),
                    });
                }
                _ if report.transit == Some(Transit::Stranded) => {
                    return Err(Error::other("machine_gone", report.reason.unwrap_or_default()));
                }
                _ => {
                    let reason = report.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
                    lacking.push(format!("{} to {} is {}{reason}", sent.id, sent.to, sent.state));
                }
            }
        }
        Ok(lacking.is_empty().then_some(replies))
    };
    shell.engine.wait_for(topic, timeout, look)?.ok_or_else(|| {
        let what = if awaited == Awaited::Ack { "acknowledgment" } else { "reply" };
        Error::Timeout(format!("no {what} in {timeout:?}: {}; do not send it again", lacking.join("; ")))
    })
}

impl Show for Exchange {
    fn show(&self) -> String {
        match &self.reply {
            _ if !self.replies.is_empty() => self.replies.show(),
            Some(Entry { message, .. }) => {
                let files = message.files.0.iter().map(|path| format!("@ {path}"));
                show::lines(text::lines(&message.text).map(str::to_owned).chain(files))
            }
            None => {
                show::lines(self.sent.iter().map(|sent| format!("{} {} by {}", sent.id, sent.state, sent.to)))
            }
        }
    }
}
