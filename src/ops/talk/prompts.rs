//! The questions and approvals that a delegate waits on. Each one that has been returned keeps its
//! request id for as long as it is open.

use super::returns::Return;
use crate::{
    Error, Result,
    model::{
        Agent, AgentId, AgentKind, Kind, Message, Outcome,
        talk::{Approval, Prompt},
    },
    ops::{Access, Context, Operation},
};

const PREFIX: &str = "prompt:";

/// Brings the return route up to date with all that a delegate now waits on.
#[derive(Debug)]
pub struct Prompts {
    pub agent: AgentId,
    pub open: Vec<Prompt>,
}

impl Operation for Prompts {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let mut binding = cx.binding_of(self.agent)?;
        // Each route is told of what is open, whatever became of the copy that an earlier one carried.
        let since = binding.route.map(|route| route.since).unwrap_or_default();
        let stem = |prompt: &Prompt| format!("{PREFIX}{}:", prompt.id());
        let key = |prompt: &Prompt| format!("{}{}", stem(prompt), since.0);
        for (asked, message) in cx.tx.unsent_requests(self.agent, PREFIX)? {
            if self.open.iter().all(|prompt| key(prompt) != asked) {
                cx.conclude(&cx.find_message(message)?, Some(Outcome::Cancelled))?;
            }
        }
        for (asked, _) in cx.tx.requests_under(self.agent, PREFIX)? {
            if !self.open.iter().any(|prompt| asked.starts_with(&stem(prompt))) {
                cx.tx.remove_request(self.agent, &asked)?;
            }
        }
        for prompt in &self.open {
            let (kind, text) = match prompt {
                Prompt::Questions(asked) => {
                    let head = format!("DSH asks, and waits for talk_answer with question={}", asked.id);
                    (Kind::Question, format!("{head}\n{}", asked.lines().join("\n")))
                }
                Prompt::Approval(Approval { subject, reason, .. }) => {
                    let reason = reason.as_deref().unwrap_or_default();
                    (
                        Kind::Alert,
                        format!(
                            "DSH waits for an approval that only the user can give, in DSH ({subject}). {reason}"
                        ),
                    )
                }
            };
            cx.send_back(&mut binding, Return::new(key(prompt), cx.now, kind, text.trim_end()))?;
        }
        cx.tx.save_binding(&binding)
    }
}

impl Context<'_> {
    /// Fails if a reply to `parent` would follow a delegate's open question. It would be a new task, queued
    /// behind the turn that waits for the answer.
    pub(in crate::ops) fn refuse_answer_by_mail(&self, to: &Agent, parent: &Message) -> Result<()> {
        if to.kind != AgentKind::Delegate {
            return Ok(());
        }
        for (_, id) in self.tx.requests_under(to.id, PREFIX)? {
            let is_before =
                |it: &Message| it.kind == Kind::Question && it.lane == parent.lane && it.id <= parent.id;
            if let Some(Message { from, .. }) = self.tx.message(id)?.filter(is_before) {
                let message = format!(
                    "{from} waits for talk_answer with alias={from}, and a reply would only queue a new task"
                );
                return Err(Error::other("question_open", message));
            }
        }
        Ok(())
    }
}
