//! Telling other machines which agents are here, and keeping a row for each of theirs.

use crate::{
    Result,
    model::{
        Agent, AgentId, AgentKind, Presence, Timestamp,
        relay::{Listing, Machine, Name, Remote, Summary, Word},
        text,
    },
    ops::Context,
    os::bell::Topic,
};

/// Leaves room in an envelope for the largest item.
const MAX_BYTES: usize = 250_000;

impl Context<'_> {
    /// The terminal, the persistent agents and those in a session, as far as they fit.
    pub(super) fn directory(&self) -> Result<Vec<Listing>> {
        let agents =
            [self.tx.agent(AgentId::TERMINAL)?].into_iter().chain(self.tx.persistent_or_seated_agents()?);
        let mut directory = Vec::new();
        for agent in agents.filter(Agent::is_open_to_all) {
            let mailbox = self.mailbox_of(agent)?;
            let presence = mailbox.presence(self.now);
            let Agent { id, handle, kind, host, role, status, summary, .. } = mailbox.agent;
            directory.push(Listing {
                id,
                handle: Name(handle.0),
                registered: kind == AgentKind::Persistent,
                presence,
                host,
                role: role.map(Word),
                status,
                summary: summary.map(Summary),
            });
        }
        directory.sort_by_key(|it| it.presence == Presence::Offline && it.id != AgentId::TERMINAL);
        let mut size = 0;
        directory.retain(|listing| {
            size += text::json(listing).len();
            size <= MAX_BYTES
        });
        Ok(directory)
    }

    /// Makes `directory`, as it was at `seen_at`, all that is known of the machine's agents. Those
    /// that it leaves out can still be written to by name.
    pub(super) fn adopt_directory(
        &self,
        machine: &Machine,
        directory: &[Listing],
        seen_at: Timestamp,
    ) -> Result<()> {
        for agent in self.tx.agents_on(machine.id)? {
            let unlisted = |remote: &Remote| directory.iter().all(|listing| listing.id != remote.origin);
            if let Some(remote) = agent.remote.filter(|it| it.seen.is_some()).filter(unlisted) {
                let remote = Some(Remote { registered: false, seen: None, ..remote });
                self.tx.save_agent(&Agent { remote, role: None, ..agent })?;
            }
        }
        for listing in directory {
            let Listing { id, handle, registered, presence, host, role, status, summary } = listing.clone();
            let remote =
                Remote { machine: machine.id, origin: id, registered, seen: Some((presence, seen_at)) };
            self.tx.save_agent(&Agent {
                remote: Some(remote),
                host,
                role: role.map(|role| role.0),
                status,
                summary: summary.map(|summary| summary.0),
                ..self.remote_agent(machine, id, &handle)?
            })?;
        }
        self.announce(Topic::Everything);
        Ok(())
    }

    /// Whether the agent's machine is out of the relay, so that nothing can reach it any more.
    pub(in crate::ops) fn has_gone(&self, agent: &Agent) -> Result<bool> {
        agent.remote.map_or(Ok(false), |remote| Ok(!self.tx.machine(remote.machine)?.is_member()))
    }

    /// The row for the agent that has the id `origin` on `machine`, made or renamed if need be.
    pub(super) fn remote_agent(&self, machine: &Machine, origin: AgentId, name: &Name) -> Result<Agent> {
        let handle = machine.name.qualify(&name.0);
        let mut agent = match self.tx.agent_on(machine.id, origin)? {
            Some(agent) if agent.handle == handle => return Ok(agent),
            Some(agent) => agent,
            None => self.tx.create_agent(&handle, AgentKind::Remote)?,
        };
        let remote = Remote { machine: machine.id, origin, registered: false, seen: None };
        // A machine that takes a revoked one's name takes its handles, but not its chats or its trust.
        self.tx.name_remote_agent(agent.id, agent.remote.get_or_insert(remote), &handle)?;
        agent.handle = handle;
        self.tx.save_agent(&agent)?;
        Ok(agent)
    }
}
