//! `mirror`: a copy of each agent's messages in its workspace.

use std::collections::{BTreeMap, BTreeSet};

use super::Context;
use crate::{
    Result,
    model::{MessageId, markdown},
    os::mirror,
};

/// The Markdown that each workspace is to get.
#[derive(Debug, Default)]
pub(super) struct Copies(BTreeMap<String, String>);

impl Copies {
    /// Of the messages that this transaction stored, for the workspaces at both ends.
    pub(super) fn of(posted: &[MessageId], cx: &Context<'_>) -> Result<Self> {
        let mut entries = Vec::new();
        for &id in posted {
            let message = cx.find_message(id)?;
            let lane = cx.tx.lane(message.lane)?;
            entries.push((cx.entry(message, lane.recipient)?, [lane.sender, lane.recipient]));
        }
        // Agents share workspaces, so what is withheld from one recipient goes into no file.
        let withheld = entries.iter().any(|(entry, _)| entry.withheld);
        let mut copies = Self::default();
        for (mut entry, ends) in entries {
            if withheld {
                entry.withhold();
            }
            let mut directories = BTreeSet::new();
            for end in ends {
                let agent = cx.tx.agent(end)?;
                let is_local = agent.is_assignable();
                directories.extend(agent.workspace.filter(|_| is_local).map(|at| at.directory));
            }
            for directory in directories {
                copies.0.entry(directory).or_default().push_str(&markdown::section(&entry.message, None));
            }
        }
        Ok(copies)
    }

    /// The messages are stored by now, so a failure is only logged.
    pub(super) fn write(self) {
        for (directory, markdown) in self.0 {
            if let Err(error) = mirror::append(directory.as_ref(), &markdown) {
                tracing::warn!(%error, directory, "cannot write the mirror");
            }
        }
    }
}
