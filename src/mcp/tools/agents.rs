//! The tools that name and find agents.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Arguments, Call, Effect, Entry, fit, one_of, string};
use crate::{
    Result,
    model::WorkStatus,
    ops::{
        agents::{self, Profile, UpdateAgent},
        register::Register,
    },
};

pub(super) const TOOLS: &[Entry] =
    &[Entry::of::<ListAgents>(), Entry::of::<RegisterAgent>(), Entry::of::<UpdateStatus>()];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListAgents {
    all: Option<bool>,
}

impl Arguments for ListAgents {
    const NAME: &str = "list_agents";
    const DESCRIPTION: &str = "List the agents you can message, with presence, declared status and unread mail. all adds past sessions.";
    const EFFECT: Effect = Effect::Reads;

    fn properties() -> Value {
        json!({ "all": { "type": "boolean" } })
    }

    async fn run(self, call: Call<'_>) -> Result<String> {
        let list = call.perform(agents::ListAgents { all: self.all.unwrap_or_default() }).await?;
        Ok(fit::agents(list.agents, &call.toolbox.layout))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RegisterAgent {
    name: String,
    role: Option<String>,
    workspace: Option<String>,
}

impl Arguments for RegisterAgent {
    const NAME: &str = "register_agent";
    const DESCRIPTION: &str = "Give this session's agent a lasting name, or take up the offline agent of that name \
                               and its mail. role is one word; workspace is an absolute directory.";
    const EFFECT: Effect = Effect::Sets;
    const REQUIRED: &[&str] = &["name"];

    fn properties() -> Value {
        json!({ "name": string(), "role": string(), "workspace": string() })
    }

    async fn run(self, call: Call<'_>) -> Result<String> {
        let Self { name, role, workspace } = self;
        call.answer(Register { name, profile: Profile { role, workspace, ..Profile::default() } }).await
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UpdateStatus {
    status: WorkStatus,
    summary: Option<String>,
}

impl Arguments for UpdateStatus {
    const NAME: &str = "update_status";
    const DESCRIPTION: &str =
        "Tell the team what you are doing. It wakes nobody: if blocked, also send a question.";
    const EFFECT: Effect = Effect::Sets;
    const REQUIRED: &[&str] = &["status"];

    fn properties() -> Value {
        json!({ "status": one_of::<WorkStatus>(), "summary": { "type": "string", "maxLength": 1000 } })
    }

    async fn run(self, call: Call<'_>) -> Result<String> {
        call.answer(UpdateAgent(Profile {
            status: Some(self.status),
            summary: Some(self.summary.unwrap_or_default()),
            ..Profile::default()
        }))
        .await
    }
}
