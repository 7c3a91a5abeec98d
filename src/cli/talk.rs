//! `yello talk`.

use std::io::{self, BufRead, Read};

use clap::{ArgAction, Subcommand};
use serde::Serialize;

use super::{
    Shell, Show, input, send,
    show::{cell, fields, is, lines, maybe, table},
};
use crate::{
    Error, Result,
    delivery::{Desk, block_on},
    hosts::{
        dsh,
        talk::{Answered, Asker, Listing, Questions, Reading, Traffic, Workspaces},
    },
    model::{
        SessionKey,
        talk::{Answer, TalkHost, TalkState},
        text,
    },
    ops::{
        Engine,
        talk::{Bound, Control, Follow, Passage, Recipient},
    },
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// List the conversations of DSH, Codex and Claude Code
    List {
        /// Only this host's
        #[arg(long, ignore_case = true, value_parser = input::word::<TalkHost>())]
        host: Option<TalkHost>,
        /// Only those in exactly this directory
        #[arg(long, value_name = "DIR", value_parser = absolute)]
        cwd: Option<String>,
    },
    /// List DSH's workspaces
    Workspaces,
    /// Give an existing conversation an alias
    Bind {
        /// The handle that it is to have
        alias: String,
        /// The host that has it
        #[arg(long, ignore_case = true, value_parser = input::word::<TalkHost>())]
        host: TalkHost,
        /// Its exact id, from `talk list`
        #[arg(long, value_name = "ID")]
        conversation: String,
        /// Its directory
        #[arg(long, value_name = "DIR", value_parser = absolute)]
        cwd: String,
    },
    /// Create a DSH conversation, and send it nothing yet
    Create {
        /// The handle that it is to have
        alias: String,
        /// A workspace's exact name
        #[arg(long, value_name = "NAME")]
        workspace: Option<String>,
        /// An existing directory; with --workspace, that workspace's
        #[arg(long, value_name = "DIR", value_parser = absolute)]
        cwd: Option<String>,
        /// Who gets its questions and results, if not you
        #[arg(long, value_name = "HANDLE")]
        reply_to: Option<String>,
        /// Whether anyone gets them
        #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
        auto_return: bool,
    },
    /// Send a task; the same as `yello send`
    Send(send::Send),
    /// Show a bound conversation's recent messages, status and questions
    Read {
        /// Its alias
        alias: String,
    },
    /// Turn the return of a DSH conversation's new events on or off
    Follow {
        /// Its alias
        alias: String,
        /// Who gets them, if not you
        #[arg(long, value_name = "HANDLE")]
        reply_to: Option<String>,
        /// Whether anyone gets them
        #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
        enabled: bool,
    },
    /// List a DSH conversation's open questions and approvals
    Questions {
        /// Its alias
        alias: String,
    },
    /// Answer an open question; approvals are refused
    Answer {
        /// The conversation's alias
        alias: String,
        /// The id from `talk questions`
        #[arg(long, value_name = "ID")]
        question: String,
        /// Such as [{"id":"db","selected":["SQLite"]},{"id":"name","custom":"orders"}]
        #[arg(long, value_name = "JSON")]
        answers: String,
    },
    /// Pause, resume or complete a bound conversation
    DeliveryControl {
        /// Its alias
        alias: String,
        /// `paused` also cancels DSH's turn and the unsent tasks
        #[arg(ignore_case = true, value_parser = input::word::<TalkState>())]
        state: TalkState,
    },
    /// Show recent receipts, route errors, and whether DSH's events are connected
    Outbox,
    /// Log in to DSH with the URL that it printed, read from stdin
    Login,
    /// Carry tasks and results while no session is open to do so
    Forward {
        /// Exit once no task is waiting or running, or if another process forwards
        #[arg(long)]
        until_idle: bool,
    },
}

#[derive(Serialize)]
struct LoggedIn {
    address: String,
}

impl Command {
    pub(super) fn run(self, mut shell: Shell) -> Result<()> {
        match self {
            Self::Forward { until_idle } => return shell.serve(|engine, _| dsh::forward(engine, until_idle)),
            Self::List { host, cwd } => {
                return shell.ask(async |asker| asker.list(host, cwd.as_deref(), usize::MAX).await);
            }
            Self::Workspaces => return shell.ask(async |asker| asker.workspaces().await),
            Self::Bind { alias, host, conversation, cwd } => {
                shell.ask(async |asker| asker.bind(&alias, host, SessionKey(conversation), &cwd).await)
            }
            Self::Create { alias, workspace, cwd, reply_to, auto_return } => {
                let returns = Recipient::new(auto_return, reply_to)?;
                shell.ask(async |asker| {
                    asker.create(&alias, workspace.as_deref(), cwd.as_deref(), returns).await
                })
            }
            Self::Send(send) => send.run(&mut shell),
            Self::Read { alias } => shell.ask(async |asker| asker.read(alias, usize::MAX).await),
            Self::Follow { alias, reply_to, enabled } => shell
                .report(Follow { alias, returns: Recipient::new(enabled, reply_to.filter(|_| enabled))? }),
            Self::Questions { alias } => shell.ask(async |asker| asker.questions(alias).await),
            Self::Answer { alias, question, answers } => {
                let invalid =
                    |error| Error::InvalidArgument(format!("--answers: {error}; see --help for the form"));
                let answers: Vec<Answer> = serde_json::from_str(&answers).map_err(invalid)?;
                shell.ask(async |asker| asker.answer(alias, &question, &answers).await)
            }
            Self::DeliveryControl { alias, state } => shell.report(Control { alias, state }),
            Self::Outbox => shell.ask(async |asker| asker.outbox().await),
            Self::Login => {
                let mut line = String::new();
                io::stdin()
                    .lock()
                    .take(4096)
                    .read_line(&mut line)
                    .map_err(Error::io("read the URL from stdin"))?;
                shell.print(&LoggedIn { address: block_on(dsh::log_in(shell.engine.home(), &line))? })
            }
        }?;
        dsh::summon(shell.engine.home());
        Ok(())
    }
}

impl Shell {
    /// Runs a request that needs a host, and prints its answer.
    fn ask<T: Serialize + Show>(&self, request: impl AsyncFnOnce(Asker<'_>) -> Result<T>) -> Result<()> {
        let desk = Desk::new(Engine::new(self.engine.home().clone()));
        block_on(async {
            let data = request(Asker { desk: &desk, caller: &self.caller }).await?;
            self.output.data(&data, desk.call(|engine| engine.acted_as().cloned()).await.as_ref())
        })
    }
}

fn absolute(path: &str) -> io::Result<String> {
    std::path::absolute(path).map(|path| path.to_string_lossy().into())
}

impl Show for LoggedIn {
    fn show(&self) -> String {
        format!("Logged in to DSH at {}", self.address)
    }
}

impl Show for Answered {
    fn show(&self) -> String {
        if self.confirmed { "Answered" } else { "Answered, but DSH's log does not show it yet" }.into()
    }
}

impl Show for Listing {
    fn show(&self) -> String {
        let rows = self.conversations.iter().map(|it| {
            [
                it.host.to_string(),
                it.id.to_string(),
                it.status.to_string(),
                it.cwd.clone(),
                cell(it.title.as_ref()),
            ]
        });
        let table = table(["HOST", "ID", "STATUS", "DIRECTORY", "TITLE"], rows, "No conversations.");
        lines([table].into_iter().chain(self.unavailable.iter().cloned()))
    }
}

impl Show for Workspaces {
    fn show(&self) -> String {
        let rows =
            self.workspaces.iter().map(|it| [it.name.clone(), it.cwd.clone(), it.conversations.to_string()]);
        table(["NAME", "DIRECTORY", "CONVERSATIONS"], rows, "DSH has no workspaces.")
    }
}

impl Show for Bound {
    fn show(&self) -> String {
        let passage = |it: &Passage| format!("{} is {}", it.id, it.state);
        fields([
            ("alias", is(&self.alias)),
            ("conversation", is(format_args!("{} in {}", self.conversation, self.host))),
            ("directory", self.cwd.clone()),
            ("delivery", is(self.state)),
            ("task", self.task.as_ref().map(passage)),
            ("returns to", maybe(self.route.as_ref().map(|route| &route.reply_to))),
            ("last return", self.route.as_ref().and_then(|route| route.last_receipt.as_ref()).map(passage)),
            ("error", self.error.clone()),
        ])
    }
}

impl Show for Questions {
    fn show(&self) -> String {
        let questions =
            self.questions.iter().map(|it| fenced(format!("question {}", it.id), &lines(it.lines())));
        let approvals = self.approvals.iter().map(|it| {
            let head = format!("approval for {}, yours to decide in DSH", text::inert(&it.subject));
            fenced(head, it.reason.as_deref().unwrap_or_default())
        });
        Some(lines(questions.chain(approvals)))
            .filter(|all| !all.is_empty())
            .unwrap_or("No open questions.".into())
    }
}

impl Show for Reading {
    fn show(&self) -> String {
        let status = fields([("status", is(self.native_status)), ("unavailable", self.unavailable.clone())]);
        let earlier = self.transcript.truncated.then(|| "(earlier messages are left out)".to_owned());
        let messages = self.transcript.messages.iter().map(|it| fenced(it.role.to_string(), &it.text));
        let tools = self.transcript.tools.iter().map(|call| fields([("tool", is(call))]));
        let head = [self.bound.show(), status].into_iter().chain(earlier);
        lines(head.chain(messages).chain(tools).chain([self.open.show()]))
    }
}

impl Show for Traffic {
    fn show(&self) -> String {
        let Self { receipts, unavailable } = self;
        let rows = receipts.receipts.iter().map(|it| {
            [
                it.id.to_string(),
                it.from.to_string(),
                it.to.to_string(),
                it.state.to_string(),
                it.sent_at.to_string(),
            ]
        });
        let events = if receipts.connected { "connected" } else { "not connected" };
        let errors =
            receipts.errors.iter().map(|it| ("error", is(format_args!("{}: {}", it.alias, it.message))));
        let state =
            fields([("events", is(events)), ("unavailable", unavailable.clone())].into_iter().chain(errors));
        lines([state, table(["MESSAGE", "FROM", "TO", "STATE", "SENT"], rows, "No messages.")])
    }
}

fn fenced(head: String, words: &str) -> String {
    lines([head].into_iter().chain(text::lines(words).map(|line| format!("| {line}"))))
}
