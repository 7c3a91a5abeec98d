//! Each host's conversations, behind one face.

use super::Asker;
use crate::{
    Error, Result,
    hosts::{claude, codex},
    model::{
        SessionKey,
        talk::{Conversation, NativeStatus, TalkHost, Transcript},
    },
    ops::talk::OpenSessions,
};

impl Asker<'_> {
    /// A host's conversations, and why there may be more. `near` only helps a host to search.
    ///
    /// Wherever the plugin runs, a desktop app included, a session is known even if its host lists none.
    pub(super) async fn conversations(
        self,
        host: TalkHost,
        near: Option<&str>,
    ) -> Result<(Vec<Conversation>, Option<Error>)> {
        let saved = match host {
            TalkHost::Dsh => self.dsh().conversations().await,
            TalkHost::Codex => codex::history::conversations(near).await,
            TalkHost::Claude => Ok(off_thread(claude::history::conversations).await),
        };
        let (mut all, trouble) = saved.map_or_else(|error| (Vec::new(), Some(error)), |saved| (saved, None));
        if host != TalkHost::Dsh {
            for open in self.desk.perform(self.caller, OpenSessions(host.into())).await? {
                match all.iter_mut().find(|saved| saved.id == open.id) {
                    Some(saved) if saved.status == NativeStatus::Offline => saved.status = open.status,
                    Some(_) => {}
                    None => all.push(open),
                }
            }
        }
        Ok((all, trouble))
    }

    pub(super) async fn conversation(
        self,
        host: TalkHost,
        id: &SessionKey,
        near: &str,
    ) -> Result<Conversation> {
        let (all, trouble) = self.conversations(host, Some(near)).await?;
        all.into_iter().find(|conversation| conversation.id == *id).ok_or_else(|| {
            let message = format!("{host} has no conversation with the id {id} in {near}; see talk_list");
            trouble.unwrap_or(Error::UnknownConversation(message))
        })
    }

    pub(super) async fn transcript(self, host: TalkHost, id: SessionKey) -> Result<Transcript> {
        match host {
            TalkHost::Dsh => self.dsh().transcript(&id).await,
            TalkHost::Codex => codex::history::transcript(&id).await,
            TalkHost::Claude => off_thread(move || claude::history::transcript(&id)).await,
        }
    }
}

/// Reading many files must not hold up the delivery that shares this thread.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("reading a transcript does not panic")
}
