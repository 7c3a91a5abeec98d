//! Questions and approvals. DSH sends both down one stream and takes answers to both by one method,
//! with the owner's rights, so it is only here that an approval is kept from being answered.

use std::time::Duration;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    Client,
    http::patiently,
    log::Meaning,
    mux::{Frame, Item, Mux},
};
use crate::{
    Error, Result,
    model::{
        SessionKey,
        talk::{Answer, Approval, Prompt, Questionnaire},
    },
};

/// A request that DSH has put to all its clients.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asked {
    event: String,
    event_id: String,
    /// The conversation.
    pub agent_id: SessionKey,
    #[serde(default)]
    request: Value,
}

impl Asked {
    /// Only plain questions are questions. Whatever else DSH may come to ask is left to the user.
    pub fn into_prompt(self) -> Prompt {
        let Self { event, event_id: id, request, .. } = self;
        let asked = &request["questions"];
        let intent = asked.as_array().into_iter().flatten().find(|question| !question["intent"].is_null());
        let text = |value: &Value| value.as_str().map(str::to_owned);
        Prompt::Approval(match (event.as_str(), intent, Vec::deserialize(asked)) {
            ("user-questions/request", None, Ok(questions)) => {
                return Prompt::Questions(Questionnaire { id, questions });
            }
            (_, Some(question), _) => {
                let subject = text(&question["intent"]["kind"]).unwrap_or(event);
                Approval { id, subject, reason: text(&question["question"]) }
            }
            _ => Approval {
                id,
                subject: text(&request["toolName"]).unwrap_or(event),
                reason: text(&request["reason"]),
            },
        })
    }
}

impl Client {
    /// What the conversation waits on.
    pub async fn prompts(&self, conversation: &SessionKey) -> Result<Vec<Prompt>> {
        open_prompts(&mut self.connect().await?, conversation).await
    }

    /// Answers open questions. Returns whether DSH's log then showed its model getting these answers.
    pub async fn answer(&self, conversation: &SessionKey, id: &str, answers: &[Answer]) -> Result<bool> {
        const CONFIRM_WITHIN: Duration = Duration::from_secs(10);
        let mut mux = self.connect().await?;
        match open_prompts(&mut mux, conversation).await?.iter().find(|prompt| prompt.id() == id) {
            Some(Prompt::Questions(asked)) => asked.check(answers)?,
            Some(Prompt::Approval(_)) => {
                let message = "that is an approval, which only the user may give; ask them to decide in DSH";
                return Err(Error::other("approval_refused", message));
            }
            None => return Err(not_open()),
        }
        let value = json!({ "answers": answers });
        let outcome = json!({ "kind": "result", "value": value });
        let args = json!({ "clientId": mux.client_id, "eventId": id, "outcome": outcome });
        self.call::<IgnoredAny>("$events/result", args).await?;

        // DSH says yes to an answer that came too late as well.
        let confirmed = async {
            while let Ok(frame) = mux.next().await {
                let Frame::Item { value: item, .. } = frame else { continue };
                match item {
                    Item::Cancel { event_id } if event_id == id => return Err(not_open()),
                    Item::Event { event } => match event.meaning() {
                        Meaning::ToolResult(text) if text.parse::<Value>().is_ok_and(|it| it == value) => {
                            return Ok(true);
                        }
                        Meaning::TurnEnded(..) => break,
                        _ => {}
                    },
                    _ => {}
                }
            }
            Ok(false)
        };
        tokio::time::timeout(CONFIRM_WITHIN, confirmed).await.unwrap_or(Ok(false))
    }
}

async fn open_prompts(mux: &mut Mux, conversation: &SessionKey) -> Result<Vec<Prompt>> {
    mux.follow(conversation);
    let mut open = Vec::new();
    patiently(async {
        loop {
            match mux.next().await? {
                Frame::Item { value: Item::Waterfall(asked), .. } if asked.agent_id == *conversation => {
                    open.push(asked.into_prompt());
                }
                Frame::Item { value: Item::Cancel { event_id }, .. } => open.retain(|it| it.id() != event_id),
                Frame::Item { value: Item::Snapshot { .. }, .. } => return Ok(open),
                Frame::Error { error, .. } => return Err(error.into()),
                _ => {}
            }
        }
    })
    .await
}

fn not_open() -> Error {
    Error::other(
        "unknown_question",
        "that question is not open: it may have been settled in DSH; see talk_questions",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prompt(event: &str, request: Value) -> Prompt {
        let asked = json!({ "event": event, "eventId": "E", "agentId": "S", "request": request });
        Asked::deserialize(asked).unwrap().into_prompt()
    }

    #[test]
    fn all_but_plain_questions_are_the_users() {
        let plain = json!({ "id": "q", "question": "Which?" });
        let plan = json!({ "id": "p", "question": "Approve?", "intent": { "kind": "plan-review" } });
        assert!(matches!(
            prompt("user-questions/request", json!({ "questions": [plain] })),
            Prompt::Questions(_)
        ));
        for (event, request) in [
            ("user-questions/request", json!({ "questions": [plain, plan] })),
            ("user-questions/request", json!({ "questions": 7 })),
            ("approval/request", json!({ "toolName": "bash", "questions": [plain] })),
            ("something/new", Value::Null),
        ] {
            assert!(matches!(prompt(event, request), Prompt::Approval(_)), "{event}");
        }
    }
}
