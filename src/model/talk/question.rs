//! What a delegate asks, and which answers fit.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Something that a delegate's turn waits on.
#[derive(Clone, Debug, PartialEq)]
pub enum Prompt {
    Questions(Questionnaire),
    /// The user's to decide. Yello has no way to answer one.
    Approval(Approval),
}

impl Prompt {
    /// The host's id for it.
    pub fn id(&self) -> &str {
        match self {
            Self::Questions(Questionnaire { id, .. }) | Self::Approval(Approval { id, .. }) => id,
        }
    }
}

/// A request for permission, or for a plan's approval.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "decidedBy", rename = "user")]
pub struct Approval {
    pub id: String,
    /// The tool, or `plan-review`.
    pub subject: String,
    pub reason: Option<String>,
}

/// Questions that are asked and answered together.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Questionnaire {
    pub id: String,
    pub questions: Vec<Question>,
}

/// One question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub id: String,
    pub question: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default)]
    pub options: Vec<Choice>,
    #[serde(default)]
    pub multi_select: bool,
}

/// One option of a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// The answer to one question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub id: String,
    /// Labels of options.
    #[serde(default)]
    pub selected: Vec<String>,
    /// Free text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom: Option<String>,
}

impl Questionnaire {
    /// The host checks nothing, and any answer uses the questions up.
    pub fn check(&self, answers: &[Answer]) -> Result<()> {
        let ids: Vec<_> = self.questions.iter().map(|question| &question.id).collect();
        if let Some(stray) = answers.iter().find(|answer| !ids.contains(&&answer.id)) {
            return Err(invalid(format!("no question has the id {:?}; answer each of {ids:?}", stray.id)));
        }
        self.questions.iter().try_for_each(|question| {
            match answers.iter().filter(|answer| answer.id == question.id).collect::<Vec<_>>()[..] {
                [answer] => question.check(answer),
                _ => Err(invalid(format!("give exactly one answer with the id {:?}", question.id))),
            }
        })
    }

    /// A line for each question and each option.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Question { id, question, detail, options, multi_select } in &self.questions {
            lines.push(format!("[{id}] {question}{}", if *multi_select { " (one or more)" } else { "" }));
            lines.extend(detail.clone());
            lines.extend(options.iter().map(|Choice { label, description }| match description {
                Some(description) => format!("- {label:?}: {description}"),
                None => format!("- {label:?}"),
            }));
        }
        lines
    }
}

impl Question {
    fn check(&self, Answer { id, selected, custom }: &Answer) -> Result<()> {
        let labels: Vec<_> = self.options.iter().map(|option| &option.label).collect();
        let why = if let Some(stray) = selected.iter().find(|label| !labels.contains(label)) {
            format!("{stray:?} is no option; select from {labels:?}, or put free text in custom")
        } else if selected.len() > 1 && !self.multi_select {
            "select only one option".into()
        } else if selected.iter().enumerate().any(|(at, label)| selected[..at].contains(label)) {
            "select each option once".into()
        } else if selected.is_empty() && custom.as_deref().is_none_or(|text| text.trim().is_empty()) {
            "select an option, or put free text in custom".into()
        } else {
            return Ok(());
        };
        Err(invalid(format!("{id}: {why}")))
    }
}

fn invalid(message: String) -> Error {
    Error::other("invalid_answer", message)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn check(answers: Value) -> Result<()> {
        let options = json!([{ "label": "A" }, { "label": "B" }]);
        let questions = json!([
            { "id": "one", "question": "?", "options": options },
            { "id": "many", "question": "?", "options": options, "multiSelect": true },
        ]);
        Questionnaire { id: "e".into(), questions: from_value(questions).unwrap() }
            .check(&from_value::<Vec<_>>(answers).unwrap())
    }

    #[test]
    fn options_and_free_text_are_answers() {
        check(json!([{ "id": "many", "selected": ["A", "B"] }, { "id": "one", "selected": ["B"] }])).unwrap();
        check(json!([{ "id": "one", "custom": "C" }, { "id": "many", "selected": ["A"], "custom": "C" }]))
            .unwrap();
    }

    #[test]
    fn an_answer_that_does_not_fit_says_why() {
        let (one, many) =
            (json!({ "id": "one", "selected": ["A"] }), json!({ "id": "many", "selected": ["A"] }));
        for (answers, why) in [
            (json!([one]), "exactly one answer"),
            (json!([one, one, many]), "exactly one answer"),
            (json!([one, many, { "id": "other", "custom": "C" }]), "no question has"),
            (json!([many, { "id": "one", "selected": ["a"] }]), "is no option"),
            (json!([many, { "id": "one", "selected": ["A", "B"] }]), "only one"),
            (json!([one, { "id": "many", "selected": ["A", "A"] }]), "once"),
            (json!([many, { "id": "one", "custom": " " }]), "select an option"),
        ] {
            let error = check(answers).unwrap_err().to_string();
            assert!(error.contains(why), "{error}");
        }
    }
}
