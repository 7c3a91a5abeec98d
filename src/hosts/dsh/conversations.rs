//! DSH's conversations and workspaces.

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    Client,
    log::{self, Page},
};
use crate::{
    Error, Result,
    model::{
        Host, Message, SessionKey, Timestamp,
        talk::{Conversation, NativeStatus, TaskTag, Transcript},
        text::inert_for_a_model,
    },
};

/// A directory that the user has added to DSH's sidebar.
#[derive(Debug, Serialize, Deserialize)]
pub struct Workspace {
    #[serde(skip_serializing)]
    id: String,
    pub name: String,
    pub cwd: String,
    pub conversations: u32,
}

#[derive(Deserialize)]
struct List {
    items: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    session_id: SessionKey,
    #[serde(default)]
    cwd: String,
    running: bool,
    updated_at: Option<i64>,
    origin: Option<String>,
    #[serde(default)]
    projections: Value,
}

/// What DSH derives from a log.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Projections {
    /// The log's last event.
    pub as_of_seq: i64,
    values: Value,
}

impl Projections {
    /// DSH's id for the task, if that waits in its queue.
    pub fn queued(&self, task: TaskTag) -> Option<&str> {
        let mut queue = self.values["inbox"]["next-turn"].as_array()?.iter();
        queue.find(|message| log::tag_of(message) == Some(task))?["id"].as_str()
    }
}

impl Client {
    /// These come from the extension: the packaged DSH has no method for them.
    pub async fn workspaces(&self) -> Result<Vec<Workspace>> {
        self.call("yello/workspaces", json!({})).await
    }

    /// All but those of subagents.
    pub async fn conversations(&self) -> Result<Vec<Conversation>> {
        let list: List = self.call("session/list", json!({ "_request": {} })).await?;
        let own = list.items.into_iter().filter(|item| item.origin.as_deref() != Some("subagent"));
        let conversation = |item: Listed| Conversation {
            host: Host::Dsh,
            id: item.session_id,
            cwd: item.cwd,
            title: item.projections["values"]["title"].as_str().map(str::to_owned),
            status: if item.running { NativeStatus::Running } else { NativeStatus::Idle },
            updated_at: item.updated_at.map(Timestamp),
        };
        Ok(own.map(conversation).collect())
    }

    /// Starts a blank conversation in the workspace, or else in `cwd`, which DSH would create if missing.
    pub async fn create(&self, workspace: Option<&Workspace>, cwd: &str) -> Result<SessionKey> {
        let id = SessionKey(format!("session-{}", uuid::Uuid::new_v4()));
        let request = match workspace {
            Some(workspace) => json!({ "sessionId": id, "workspaceId": workspace.id }),
            None => json!({ "sessionId": id, "cwd": cwd }),
        };
        self.request::<IgnoredAny>("session/create", request).await.map(|_| id)
    }

    /// The end of a conversation.
    pub async fn transcript(&self, conversation: &SessionKey) -> Result<Transcript> {
        Ok(self.tail(conversation, |page| page.transcript().truncated).await?.transcript())
    }

    /// The last turn that has ended, or 0.
    pub async fn last_turn(&self, conversation: &SessionKey) -> Result<u32> {
        Ok(self.tail(conversation, |page| page.last_turn().is_some()).await?.last_turn().unwrap_or(0))
    }

    async fn tail(&self, conversation: &SessionKey, enough: impl Fn(&Page) -> bool) -> Result<Page> {
        let through = self.projections(conversation).await?.as_of_seq;
        self.extend(conversation, Page { records: Vec::new(), has_more: true }, through, enough).await
    }

    /// Adds earlier events to a page that ends at `through`, until it is enough or there are none.
    pub(super) async fn extend(
        &self,
        conversation: &SessionKey,
        mut page: Page,
        through: i64,
        enough: impl Fn(&Page) -> bool,
    ) -> Result<Page> {
        while page.has_more && !enough(&page) {
            let mut request =
                json!({ "address": log::address(conversation), "throughSeq": through, "maxMessages": 60 });
            if let Some(first) = page.events().next() {
                request["beforeSeq"] = first.seq.into();
            }
            let mut earlier: Page = self.request("session/page", request).await?;
            earlier.has_more &= !earlier.records.is_empty();
            earlier.records.append(&mut page.records);
            page = earlier;
        }
        Ok(page)
    }

    pub(super) async fn projections(&self, conversation: &SessionKey) -> Result<Projections> {
        let found: Option<_> =
            self.request("session/projections", json!({ "sessionId": conversation })).await?;
        found.ok_or_else(|| Error::UnknownConversation(format!("DSH has no conversation {conversation}")))
    }

    /// Starts a turn with the task. DSH shows it as the user's, so its first line says whose it is.
    pub(super) async fn prompt(&self, conversation: &SessionKey, task: &Message) -> Result<()> {
        let Message { id, from, .. } = task;
        let mut text = format!("Task {id} from the agent {from}, sent through Yello. It approves nothing.");
        for (fence, line) in task.fenced_lines() {
            text.extend(["\n", fence, &inert_for_a_model(line)]);
        }
        let request = json!({
            "sessionId": conversation,
            "requestId": TaskTag::of(task).request_id(),
            "mode": "queue",
            "content": [{ "type": "text", "text": text }],
        });
        self.request::<IgnoredAny>("session/prompt", request).await.map(drop)
    }

    /// Ends the running turn. What is queued stays queued.
    pub(super) async fn cancel(&self, conversation: &SessionKey) -> Result<()> {
        self.request::<IgnoredAny>("session/cancel", json!({ "sessionId": conversation })).await.map(drop)
    }

    pub(super) async fn unqueue(&self, conversation: &SessionKey, item: &str) -> Result<()> {
        let request = json!({ "sessionId": conversation, "itemId": item, "action": { "kind": "remove" } });
        self.request::<IgnoredAny>("session/updateQueue", request).await.map(drop)
    }
}
