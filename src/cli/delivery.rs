//! `yello delivery`.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, Subcommand};

use super::{Shell, inherited_sessions, input, run::Run};
use crate::{
    Error, Result,
    delivery::forward::Remote,
    hosts::watch,
    model::{Handle, Listening, Path},
    ops::{
        Caller,
        acknowledge::{Acknowledge, refused_reply},
        agents::OwnId,
        control::{Action, Allow, Listen, Steer},
        fetch::{BatchKey, Poll, Polled, Read},
        ownership::{Inspect, Recover, Review},
        status::{GetStatus, GetStreamStatus, Status},
        ticket::IssueTicket,
    },
    os::{
        bell::Topic,
        health::{self, Note},
    },
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Show whether mail is getting through
    Status {
        /// Only this chat
        #[arg(long)]
        chat: Option<String>,
    },
    /// Fetch what is unacknowledged, in review too; this acknowledges nothing
    Poll {
        /// If there is none, wait this long for some
        #[arg(long, value_name = "SECONDS", value_parser = input::seconds)]
        wait: Option<Duration>,
    },
    /// Print a whole batch
    Read(Key),
    /// Acknowledge a batch, and reply in the same step
    Ack {
        #[command(flatten)]
        key: Key,
        /// The reply
        #[arg(long, value_name = "TEXT", conflicts_with = "reply_file", allow_hyphen_values = true)]
        reply: Option<OsString>,
        /// Read the reply from this file, or from stdin if `-`
        #[arg(long, value_name = "PATH")]
        reply_file: Option<PathBuf>,
    },
    /// Receive as a script: print one line of JSON for each presentation
    Watch,
    /// Deliver one chat to one Claude Code session or Codex thread, until stopped
    Run(Run),
    /// Get a one-time ticket to this session's stream
    Ticket,
    /// Show whether a socket holds this session's stream
    StreamStatus,
    /// Hold mail without using attempts
    Pause(Scope),
    /// End a pause, and let through what the loop guard holds
    Resume(Scope),
    /// Give batches in review three new attempts
    Retry(Scope),
    /// Choose whose mail is presented; the rest is held
    #[command(group = ArgGroup::new("whom").required(true))]
    Listen {
        /// Everyone, now and in future
        #[arg(long, group = "whom")]
        all: bool,
        /// Only these agents
        #[arg(long, group = "whom", value_name = "HANDLE", num_args = 1..)]
        peer: Vec<String>,
        /// Nobody
        #[arg(long, group = "whom")]
        not_now: bool,
    },
    /// Let a sender reach a session that bypasses permissions; refused inside any session
    Allow {
        /// A handle, or `all`
        sender: String,
        /// The recipient
        #[arg(long, value_name = "HANDLE")]
        to: String,
    },
    /// Show a chat's owner and what its agent has done there
    Inspect {
        /// Its id, such as c7
        #[arg(long)]
        chat: String,
    },
    /// Take a chat from its owner, and give its batches three new attempts
    Recover {
        /// Its id, such as c7
        #[arg(long)]
        chat: String,
        #[command(flatten)]
        review: Reviewed,
    },
}

#[derive(Debug, Args)]
pub(super) struct Key {
    /// The batch's id, such as b12
    #[arg(long)]
    batch: String,
    /// The receipt that came with it
    #[arg(long)]
    receipt: String,
    /// Fail unless the batch is in this chat
    #[arg(long)]
    chat: Option<String>,
}

impl Key {
    fn parse(self) -> Result<BatchKey> {
        BatchKey::parse(&self.batch, &self.receipt, self.chat.as_deref())
    }
}

#[derive(Debug, Args)]
pub(super) struct Scope {
    /// For every agent
    #[arg(long)]
    all: bool,
}

#[derive(Debug, Args)]
pub(super) struct Reviewed {
    /// The owner that `inspect` shows now, or `unowned`
    #[arg(long, value_name = "OWNER")]
    review_owner: Option<String>,
    /// The tail that `inspect` shows now
    #[arg(long, value_name = "N")]
    review_tail: Option<u32>,
}

impl From<Reviewed> for Review {
    fn from(reviewed: Reviewed) -> Self {
        Self { owner: reviewed.review_owner, tail: reviewed.review_tail }
    }
}

impl Command {
    pub(super) fn run(self, mut shell: Shell) -> Result<()> {
        match self {
            Self::Status { chat } => {
                status(&mut shell, GetStatus { chat: chat.map(|id| id.parse()).transpose()? })
            }
            Self::Poll { wait: None } => shell.forward(Poll),
            Self::Poll { wait: Some(wait) } => poll_within(&mut shell, wait),
            Self::Read(key) => shell.forward(Read(key.parse()?)),
            Self::Ack { key, reply, reply_file } => {
                let reply = input::body(reply, reply_file).map_err(refused_reply)?;
                shell.forward(Acknowledge { key: key.parse()?, reply })?;
                super::summon_forwarder(&mut shell.engine)
            }
            Self::Watch => shell.serve(async |engine, caller| watch::run(engine, &caller).await),
            Self::Run(run) => shell.serve(|engine, caller| run.serve(engine, caller)),
            Self::Ticket => shell.report(IssueTicket(Path::Monitor)),
            Self::StreamStatus => shell.report(GetStreamStatus),
            Self::Pause(Scope { all }) => shell.report(Steer { action: Action::Pause, all }),
            Self::Resume(Scope { all }) => {
                shell.report(Steer { action: Action::Resume, all })?;
                super::summon_forwarder(&mut shell.engine)
            }
            Self::Retry(Scope { all }) => shell.report(Steer { action: Action::Retry, all }),
            Self::Listen { all: true, .. } => {
                shell.report(Listen { listening: Listening::All, peers: vec![] })
            }
            Self::Listen { not_now: true, .. } => {
                shell.report(Listen { listening: Listening::None, peers: vec![] })
            }
            Self::Listen { peer: peers, .. } => shell.report(Listen { listening: Listening::Peers, peers }),
            Self::Allow { .. } if !inherited_sessions().is_empty() => Err(Error::UserOnly),
            Self::Allow { sender, to } => shell.report(Allow { sender, recipient: to }),
            Self::Inspect { chat } => shell.report(Inspect(chat.parse()?)),
            Self::Recover { chat, review } => {
                shell.report(Recover { chat: chat.parse()?, review: review.into() })
            }
        }
    }
}

/// When the store cannot be read, the coordinator's own note still says how it is faring.
fn status(shell: &mut Shell, request: GetStatus) -> Result<()> {
    if Remote::configured().is_some() {
        return shell.forward(request);
    }
    let is_own = |caller: &Caller, note: &Note| match caller {
        Caller::Shell { agent: Some(name), .. } => {
            note.agent.as_ref().is_some_and(|it| it.0.eq_ignore_ascii_case(Handle::bare(name)))
        }
        Caller::Shell { session: session @ Some(_), .. } => note.session == *session,
        Caller::Shell { inherited, .. } => {
            note.session.as_ref().is_some_and(|session| inherited.sessions.contains(session))
        }
        Caller::Seat(seat) => note.seat == *seat,
    };
    let status = shell.perform(request).or_else(|error| {
        let fault = health::find_fault(shell.engine.home(), |note| is_own(&shell.caller, note));
        fault
            .filter(|_| !matches!(error, Error::UnknownChat(_) | Error::OwnedElsewhere { .. }))
            .map(Status::of_fault)
            .ok_or(error)
    })?;
    shell.print(&status)
}

fn poll_within(shell: &mut Shell, wait: Duration) -> Result<()> {
    Remote::rules_out("--wait")?;
    let topic = Topic::Agent(shell.perform(OwnId)?);
    let mut polled = Polled::default();
    shell.engine.wait_for(topic, wait, |engine| {
        polled = engine.perform(&shell.caller, Poll)?;
        Ok((!polled.batches.is_empty()).then_some(()))
    })?;
    shell.print(&polled)
}
