//! `yello_set_context`, with which the model names its session and says what that is for.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Error, Result,
    model::{Agent, text},
    ops::{
        Access, Context, Operation,
        agents::{OneAgent, Profile, UpdateAgent},
        naming::Relabel,
    },
};

/// The tool that only pi has.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetContext {
    name: Option<String>,
    summary: Option<String>,
}

impl SetContext {
    /// The tool's name.
    pub const NAME: &str = "yello_set_context";
    const MAX_NAME: usize = 80;

    /// The tool, shaped as in MCP.
    pub fn describe() -> Value {
        let text = |limit: usize| json!({ "type": "string", "maxLength": limit });
        json!({
            "name": Self::NAME,
            "description": "Tell other agents what this session is for. name applies only if it has none yet.",
            "inputSchema": {
                "type": "object",
                "properties": { "name": text(Self::MAX_NAME), "summary": text(Agent::MAX_SUMMARY) },
            },
        })
    }

    /// Checks the model's arguments. A session that `is_named` keeps its name, which may be the user's choice.
    pub fn parse(arguments: Value, is_named: bool) -> Result<Self> {
        let invalid = |why: String| Error::InvalidArgument(format!("{}: {why}", Self::NAME));
        let Self { name, summary } =
            serde_json::from_value(arguments).map_err(|error| invalid(error.to_string()))?;
        let name = name.map(|name| name.trim().to_owned()).filter(|name| !is_named && !name.is_empty());
        let is_unfit =
            |name: &String| name.chars().count() > Self::MAX_NAME || name.contains(text::is_active);
        if name.as_ref().is_some_and(is_unfit) {
            return Err(invalid(format!("a name is one line of at most {} characters", Self::MAX_NAME)));
        }
        Ok(Self { name, summary })
    }

    /// The name that the session is to get.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

impl Operation for SetContext {
    type Output = OneAgent;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<OneAgent> {
        self.name.map(|name| Relabel(name).run(cx)).transpose()?;
        UpdateAgent(Profile { summary: self.summary, ..Profile::default() }).run(cx)
    }
}
