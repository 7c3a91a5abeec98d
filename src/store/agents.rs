//! Agents, their names, and which agent each session had.

use rusqlite::{Row, params};

use super::{Tx, sql::Columns};
use crate::{
    Result,
    model::{Agent, AgentId, AgentKind, Chain, Handle, SessionKey, Workspace},
};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT id, handle, kind, owner, host, directory, repository, role, status, summary, paused,
                    listening, trusts_all, chain, chain_at, last_acknowledged_at, remote FROM agent ",
            $rest
        )
    };
}

fn agent(row: &Row<'_>) -> rusqlite::Result<Agent> {
    let mut column = Columns::of(row);
    Ok(Agent {
        id: column.take()?,
        handle: column.take()?,
        kind: column.take()?,
        owner: column.take()?,
        host: column.take()?,
        workspace: Option::zip(column.take()?, column.take()?)
            .map(|(directory, repository)| Workspace { directory, repository }),
        role: column.take()?,
        status: column.take()?,
        summary: column.take()?,
        paused: column.take()?,
        listening: column.take()?,
        trusts_all: column.take()?,
        chain: Chain { length: column.take()?, handed_at: column.take()? },
        last_acknowledged_at: column.take()?,
        remote: column.take()?,
    })
}

impl Tx<'_> {
    pub fn agent(&self, id: AgentId) -> Result<Agent> {
        self.existing(select!("WHERE id = ?"), [id], agent)
    }

    /// The agent that has or once had this handle, in any letter case.
    pub fn agent_named(&self, handle: &str) -> Result<Option<Agent>> {
        self.value("SELECT agent FROM name WHERE handle = ?", [handle])?.map(|id| self.agent(id)).transpose()
    }

    /// All but the built-in ones, by handle.
    pub fn agents(&self) -> Result<Vec<Agent>> {
        self.rows(select!("WHERE kind <> 'builtin' ORDER BY handle COLLATE NOCASE"), [], agent)
    }

    /// As [`Self::agents`], less those that ended sessions have left behind with no role and no mail.
    pub fn current_agents(&self) -> Result<Vec<Agent>> {
        let sql = select!(
            "WHERE kind <> 'builtin' AND (kind <> 'temporary' OR remote IS NOT NULL OR role IS NOT NULL OR id IN (
                 SELECT agent FROM seat UNION ALL SELECT recipient FROM lane INDEXED BY lane_waiting WHERE waiting
                 UNION ALL SELECT recipient FROM batch INDEXED BY batch_unacknowledged WHERE acknowledged_at IS NULL))
             ORDER BY handle COLLATE NOCASE"
        );
        self.rows(sql, [], agent)
    }

    /// The persistent ones, and the others that have a seat, by handle. None is built in.
    pub fn persistent_or_seated_agents(&self) -> Result<Vec<Agent>> {
        let sql = select!(
            "WHERE kind = 'persistent' OR (kind <> 'builtin' AND id IN (SELECT agent FROM seat))
             ORDER BY handle COLLATE NOCASE"
        );
        self.rows(sql, [], agent)
    }

    pub fn handles(&self) -> Result<Vec<Handle>> {
        self.values("SELECT handle FROM name WHERE handle NOT LIKE '#%'", [])
    }

    pub fn create_agent(&self, handle: &Handle, kind: AgentKind) -> Result<Agent> {
        let id =
            AgentId(self.insert("INSERT INTO agent (handle, kind) VALUES (?, ?)", params![handle, kind])?);
        self.add_name(handle, id)?;
        self.agent(id)
    }

    /// Makes `handle` reach the agent from now on.
    pub fn add_name(&self, handle: &Handle, agent: AgentId) -> Result<()> {
        self.run("INSERT OR IGNORE INTO name VALUES (?, ?)", params![handle, agent]).map(drop)
    }

    pub fn save_agent(&self, agent: &Agent) -> Result<()> {
        let Agent { id, handle, kind, owner, host, workspace, role, status, summary, .. } = agent;
        let (directory, repository) = workspace.as_ref().map(|at| (&at.directory, &at.repository)).unzip();
        self.run(
            "UPDATE agent SET handle = ?2, kind = ?3, owner = ?4, host = ?5, directory = ?6, repository = ?7,
                    role = ?8, status = ?9, summary = ?10, paused = ?11, listening = ?12, trusts_all = ?13,
                    chain = ?14, chain_at = ?15, last_acknowledged_at = ?16, remote = ?17 WHERE id = ?1",
            params![
                id,
                handle,
                kind,
                owner,
                host,
                directory,
                repository,
                role,
                status,
                summary,
                agent.paused,
                agent.listening,
                agent.trusts_all,
                agent.chain.length,
                agent.chain.handed_at,
                agent.last_acknowledged_at,
                agent.remote,
            ],
        )
        .map(drop)
    }

    /// The agent that this session had last.
    pub fn agent_of_session(&self, session: &SessionKey) -> Result<Option<Agent>> {
        self.value("SELECT agent FROM session WHERE key = ?", [session])?.map(|id| self.agent(id)).transpose()
    }

    pub fn remember_session(&self, session: &SessionKey, agent: AgentId) -> Result<()> {
        self.run("INSERT OR REPLACE INTO session VALUES (?, ?)", params![session, agent]).map(drop)
    }

    pub fn forget_session(&self, session: &SessionKey) -> Result<()> {
        self.run("DELETE FROM session WHERE key = ?", [session]).map(drop)
    }
}
