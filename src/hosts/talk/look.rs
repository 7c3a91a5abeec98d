//! Looking at conversations, which changes nothing in them.

use std::cmp::Reverse;

use serde::Serialize;

use super::{Asker, directory, is_same_directory};
use crate::{
    Result,
    model::{
        talk::{Approval, Conversation, NativeStatus, Prompt, Questionnaire, TalkHost, Transcript},
        text,
    },
    ops::talk::{Bound, GetBound},
};

/// Conversations, the latest first.
#[derive(Debug, Default, Serialize)]
pub struct Listing {
    pub conversations: Vec<Conversation>,
    /// Earlier ones are left out.
    pub truncated: bool,
    /// Why a host may have more.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unavailable: Vec<String>,
}

/// What a conversation waits on.
#[derive(Debug, Default, Serialize)]
pub struct Questions {
    pub questions: Vec<Questionnaire>,
    pub approvals: Vec<Approval>,
}

/// A bound conversation, as its host and as the store see it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    #[serde(flatten)]
    pub bound: Bound,
    pub native_status: NativeStatus,
    /// Why the host's side is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable: Option<String>,
    #[serde(flatten)]
    pub open: Questions,
    #[serde(flatten)]
    pub transcript: Transcript,
}

impl Asker<'_> {
    /// Lists the conversations of one host or of all, in `room` bytes of JSON.
    pub async fn list(self, host: Option<TalkHost>, cwd: Option<&str>, room: usize) -> Result<Listing> {
        let (cwd, mut all, mut listing) = (cwd.map(directory).transpose()?, Vec::new(), Listing::default());
        for each in TalkHost::ALL.into_iter().filter(|&each| host.is_none_or(|host| host == each)) {
            match self.conversations(each, cwd.as_deref()).await? {
                (found, Some(trouble)) if found.is_empty() && host.is_some() => return Err(trouble),
                (found, trouble) => {
                    all.extend(found);
                    listing.unavailable.extend(trouble.map(|trouble| format!("{each}: {trouble}")));
                }
            }
        }
        all.retain(|it| cwd.as_ref().is_none_or(|cwd| is_same_directory(&it.cwd, cwd)));
        all.sort_by_key(|it| Reverse(it.updated_at));
        let mut used = size(&listing);
        for mut conversation in all {
            conversation.title = conversation.title.map(|title| Transcript::start_of(&title, 80));
            used += size(&conversation) + 1;
            listing.truncated |= used > room;
            listing.conversations.extend(Some(conversation).filter(|_| !listing.truncated));
        }
        Ok(listing)
    }

    /// Shows the end of a bound conversation, in `room` bytes of JSON. Our side shows even if the host is away.
    pub async fn read(self, alias: String, room: usize) -> Result<Reading> {
        let bound = self.desk.perform(self.caller, GetBound(alias)).await?;
        let (native_status, (unavailable, open, transcript)) = (bound.presence.into(), Default::default());
        let mut reading = Reading { bound, native_status, unavailable, open, transcript };
        reading.unavailable = self.ask_host(&mut reading).await.err().map(|error| error.to_string());
        while size(&reading) > room && reading.transcript.shrink() {}
        Ok(reading)
    }

    /// Lists what a DSH conversation waits on.
    pub async fn questions(self, alias: String) -> Result<Questions> {
        Ok(self.dsh().prompts(&self.delegate(alias).await?).await?.into())
    }

    async fn ask_host(self, reading: &mut Reading) -> Result<()> {
        let Bound { host, conversation, cwd, .. } = &reading.bound;
        let Some(host) = TalkHost::ALL.into_iter().find(|&each| *host == each.into()) else { return Ok(()) };
        // Claude Code's status reaches the store through its hooks, and is nowhere else.
        if host != TalkHost::Claude {
            let cwd = cwd.as_deref().unwrap_or_default();
            reading.native_status = self.conversation(host, conversation, cwd).await?.status;
        }
        reading.transcript = self.transcript(host, conversation.clone()).await?;
        if host == TalkHost::Dsh && reading.native_status == NativeStatus::Running {
            reading.open = self.dsh().prompts(conversation).await?.into();
        }
        Ok(())
    }
}

impl From<Vec<Prompt>> for Questions {
    fn from(prompts: Vec<Prompt>) -> Self {
        let mut open = Self::default();
        for prompt in prompts {
            match prompt {
                Prompt::Questions(asked) => open.questions.push(asked),
                Prompt::Approval(approval) => open.approvals.push(approval),
            }
        }
        open
    }
}

fn size(value: &impl Serialize) -> usize {
    text::json_for_a_model(value).len()
}
