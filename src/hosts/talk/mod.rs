//! The `talk` requests that need a host as well as the store. The tools and the commands both run
//! these; the others are plain operations in [`crate::ops::talk`].

mod look;
mod native;

use std::path::Path;

pub use look::{Listing, Questions, Reading};
use serde::Serialize;

use super::dsh::{self, Workspace};
use crate::{
    Error, Result,
    delivery::Desk,
    model::{
        Handle, Host, SessionKey,
        talk::{Answer, TalkHost},
    },
    ops::{
        Caller,
        talk::{Bind, Bound, CheckAlias, GetBound, Outbox, Receipts, Recipient},
    },
    os::workspace,
};

/// Who asks, and of which store.
#[derive(Clone, Copy, Debug)]
pub struct Asker<'a> {
    pub desk: &'a Desk,
    pub caller: &'a Caller,
}

/// DSH's workspaces.
#[derive(Debug, Serialize)]
pub struct Workspaces {
    pub workspaces: Vec<Workspace>,
}

/// An answer that DSH has taken.
#[derive(Debug, Serialize)]
pub struct Answered {
    pub answered: bool,
    /// DSH's log shows that its model got it.
    pub confirmed: bool,
}

/// The receipts, with the reason if DSH cannot be used.
#[derive(Debug, Serialize)]
pub struct Traffic {
    #[serde(flatten)]
    pub receipts: Receipts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable: Option<String>,
}

impl Asker<'_> {
    /// Lists DSH's workspaces.
    pub async fn workspaces(self) -> Result<Workspaces> {
        Ok(Workspaces { workspaces: self.dsh().workspaces().await? })
    }

    /// Gives an alias to the conversation that has exactly this id and directory.
    pub async fn bind(
        self,
        alias: &str,
        host: TalkHost,
        conversation: SessionKey,
        cwd: &str,
    ) -> Result<Bound> {
        let (alias, cwd) = (Handle::parse(alias)?, directory(cwd)?);
        let found = self.conversation(host, &conversation, &cwd).await?;
        if !is_same_directory(&found.cwd, &cwd) {
            let message =
                format!("{conversation} is in {}, not in {cwd}; check the id with talk_list", found.cwd);
            return Err(Error::other("cwd_mismatch", message));
        }
        let last_turn = if host == TalkHost::Dsh { self.dsh().last_turn(&conversation).await? } else { 0 };
        let (host, workspace) = (host.into(), workspace::at(Path::new(&cwd)));
        let bind = Bind { alias, host, conversation, workspace, last_turn, returns: Recipient::Nobody };
        self.desk.perform(self.caller, bind).await
    }

    /// Makes a DSH conversation, and sends it nothing.
    pub async fn create(
        self,
        alias: &str,
        name: Option<&str>,
        cwd: Option<&str>,
        returns: Recipient,
    ) -> Result<Bound> {
        let (alias, cwd) = (Handle::parse(alias)?, cwd.map(directory).transpose()?);
        if name.is_none() && cwd.is_none() {
            return Err(Error::InvalidArgument("give a workspace (see talk_workspaces) or a cwd".into()));
        }
        self.desk.perform(self.caller, CheckAlias { alias: alias.clone(), returns: returns.clone() }).await?;
        let known = match self.dsh().workspaces().await {
            // A directory is enough, and needs no extension.
            Err(Error::DshExtensionMissing) if name.is_none() => Vec::new(),
            known => known?,
        };
        let chosen = choose(&known, name, cwd.as_deref())?;
        let cwd = directory(chosen.map(|it| it.cwd.as_str()).or(cwd.as_deref()).unwrap_or_default())?;
        let (conversation, workspace) =
            (self.dsh().create(chosen, &cwd).await?, workspace::at(Path::new(&cwd)));
        let bind = Bind { alias, host: Host::Dsh, conversation, workspace, last_turn: 0, returns };
        self.desk.perform(self.caller, bind).await
    }

    /// Answers open questions, and never an approval.
    pub async fn answer(self, alias: String, question: &str, answers: &[Answer]) -> Result<Answered> {
        let conversation = self.delegate(alias).await?;
        Ok(Answered { answered: true, confirmed: self.dsh().answer(&conversation, question, answers).await? })
    }

    /// Reports on recent tasks and returns.
    pub async fn outbox(self) -> Result<Traffic> {
        let receipts = self.desk.perform(self.caller, Outbox).await?;
        let trouble = if receipts.connected { None } else { self.dsh().check().await.err() };
        Ok(Traffic { receipts, unavailable: trouble.map(|error| error.to_string()) })
    }

    fn dsh(self) -> dsh::Client {
        dsh::Client::new(self.desk.home())
    }

    async fn delegate(self, alias: String) -> Result<SessionKey> {
        match self.desk.perform(self.caller, GetBound(alias)).await? {
            Bound { host: Host::Dsh, conversation, .. } => Ok(conversation),
            Bound { alias, .. } => Err(Error::other(
                "unsupported_host",
                format!("only DSH's questions come through Yello; {alias} asks its own user"),
            )),
        }
    }
}

/// The workspace that is meant. A directory that is none of them needs none.
fn choose<'a>(
    known: &'a [Workspace],
    name: Option<&str>,
    cwd: Option<&str>,
) -> Result<Option<&'a Workspace>> {
    let is_there = |workspace: &&Workspace| cwd.is_none_or(|cwd| is_same_directory(&workspace.cwd, cwd));
    let Some(name) = name else { return Ok(known.iter().find(is_there)) };
    let named: Vec<_> = known.iter().filter(|workspace| workspace.name == name).collect();
    let places: Vec<_> = named.iter().map(|workspace| &workspace.cwd).collect();
    let (code, message) = match named.iter().copied().filter(is_there).collect::<Vec<_>>()[..] {
        [only] => return Ok(Some(only)),
        [] if named.is_empty() => {
            let names: Vec<_> = known.iter().map(|workspace| &workspace.name).collect();
            ("unknown_workspace", format!("no workspace is called exactly {name:?}; DSH has {names:?}"))
        }
        [] => ("cwd_mismatch", format!("the workspace {name:?} is not in that cwd but in {places:?}")),
        _ => (
            "workspace_ambiguous",
            format!("several workspaces are called {name:?}; add a cwd from {places:?}"),
        ),
    };
    Err(Error::other(code, message))
}

fn directory(path: &str) -> Result<String> {
    match Path::new(path) {
        it if it.is_absolute() && it.is_dir() => Ok(workspace::at(it).directory),
        _ => {
            Err(Error::InvalidArgument(format!("{path:?} is not the absolute path of an existing directory")))
        }
    }
}

/// `canonical` has come from [`directory`].
fn is_same_directory(path: &str, canonical: &str) -> bool {
    Path::new(path).canonicalize().is_ok_and(|path| path == Path::new(canonical))
}
