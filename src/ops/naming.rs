//! A temporary agent follows the name that its host gives the session.

use super::{Access, Context, Operation};
use crate::{Error, Result, model::AgentKind};

/// Renames the caller's agent after this label, unless someone has given it a name.
#[derive(Debug)]
pub struct Relabel(pub String);

impl Operation for Relabel {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let mut agent = match cx.actor() {
            Err(Error::SessionUnassigned(_)) => return Ok(()),
            actor => actor?.mailbox.agent,
        };
        let makes_a_handle = self.0.contains(|c: char| c.is_ascii_alphanumeric());
        if agent.kind == AgentKind::Temporary && makes_a_handle && !agent.handle.is_made_from(&self.0) {
            cx.rename(&mut agent, cx.unused_handle(&self.0)?)?;
            cx.tx.save_agent(&agent)?;
            cx.ring_agent(agent.id)?;
        }
        Ok(())
    }
}
