//! The hook protocol that hosts share: JSON on stdin, and JSON or nothing on stdout.

use std::{
    io::{self, Read},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

use super::json;
use crate::{Error, Result, model::text};

/// How long a hook waits for a locked store. The user's prompt waits for the hook.
pub const PATIENCE: Duration = Duration::from_secs(1);

/// Reads the host's input. It holds the prompt, which may be long.
pub fn input<T: DeserializeOwned>() -> Result<T> {
    let mut input = String::new();
    io::stdin().take(64 << 20).read_to_string(&mut input).map_err(Error::io("read the hook's input"))?;
    // Only the position is reported, since the parser's own message may quote the prompt.
    json::parse(text::without_bom(&input).as_bytes()).map_err(|error| Error::Other {
        code: "invalid_hook_input".into(),
        message: format!(
            "the hook's input is not the JSON object that the host should send (line {}, column {})",
            error.line(),
            error.column()
        ),
    })
}

/// A hook's answer. It holds counts and fixed words, never a peer's text.
#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    /// For the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<Specific>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Specific {
    Context {
        hook_event_name: &'static str,
        additional_context: String,
    },
    Decision {
        hook_event_name: &'static str,
        permission_decision: &'static str,
        permission_decision_reason: &'static str,
    },
}

impl Answer {
    /// Adds `text`, if there is any, to the model's context.
    pub fn context(event: &'static str, text: Option<String>) -> Self {
        let specific =
            text.map(|additional_context| Specific::Context { hook_event_name: event, additional_context });
        Self { system_message: None, hook_specific_output: specific }
    }

    /// Lets a tool call run with no dialog.
    pub fn allow() -> Self {
        Self::decision("allow", "Yello's own messaging")
    }

    /// Refuses a tool call, and tells the model why.
    pub fn deny(reason: &'static str) -> Self {
        Self::decision("deny", reason)
    }

    /// Also tells the user something, if there is anything.
    pub fn and_tell_user(self, message: Option<impl ToString>) -> Self {
        let line = message.map(|message| format!("Yello: {}", text::inert(&message.to_string())));
        let lines = self.system_message.into_iter().chain(line);
        Self { system_message: lines.reduce(|told, next| format!("{told}\n{next}")), ..self }
    }

    fn decision(permission_decision: &'static str, permission_decision_reason: &'static str) -> Self {
        let specific = Specific::Decision {
            hook_event_name: "PreToolUse",
            permission_decision,
            permission_decision_reason,
        };
        Self { system_message: None, hook_specific_output: Some(specific) }
    }
}
