//! `yello agent`.

use clap::{Args, Subcommand};

use super::{Shell, input};
use crate::{
    Result,
    model::WorkStatus,
    ops::{
        agents::{CreateAgent, ListAgents, Profile, UpdateAgent, WhoAmI},
        register::{UnuseAgent, UseAgent},
    },
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Make a persistent agent; its mail waits until a session or a script takes it up
    Create {
        /// 1 to 64 ASCII letters, digits, `_` or `-`
        name: String,
        #[command(flatten)]
        details: Details,
    },
    /// Make an existing agent this session's
    Use {
        /// Its handle
        name: String,
    },
    /// Leave this session with no agent
    Unuse,
    /// Show the agent that you act as
    Whoami,
    /// Rename or describe the agent that you act as
    Update {
        /// A new handle, which also makes it persistent; the old one still reaches it
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        details: Details,
    },
    /// List agents
    List {
        /// Also temporary ones that are offline and have no mail
        #[arg(long)]
        all: bool,
    },
}

#[derive(Debug, Args)]
pub(super) struct Details {
    /// One word, reached as `role:NAME`; empty removes it
    #[arg(long)]
    role: Option<String>,
    /// The absolute path of the directory that it works in
    #[arg(long, value_name = "DIR")]
    workspace: Option<String>,
    /// What it says of its work
    #[arg(long, ignore_case = true, value_parser = input::word::<WorkStatus>())]
    status: Option<WorkStatus>,
    /// Up to 1,000 characters; empty removes it
    #[arg(long)]
    summary: Option<String>,
}

impl Details {
    fn profile(self, name: Option<String>) -> Profile {
        let Self { role, workspace, status, summary } = self;
        Profile { name, role, workspace, status, summary }
    }
}

impl Command {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        match self {
            Self::Create { name, details } => {
                shell.report(CreateAgent { name, profile: details.profile(None) })
            }
            Self::Use { name } => shell.report(UseAgent(name)),
            Self::Unuse => shell.report(UnuseAgent),
            Self::Whoami => shell.report(WhoAmI),
            Self::Update { name, details } => shell.report(UpdateAgent(details.profile(name))),
            Self::List { all } => shell.report(ListAgents { all }),
        }
    }
}
