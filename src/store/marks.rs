//! A delegate's request ids, as marks of what is under way.

use rusqlite::params;

use super::Tx;
use crate::{
    Result,
    model::{AgentId, MessageId},
};

impl Tx<'_> {
    /// The sender's request ids that start with `prefix`, each with its first message.
    pub fn requests_under(&self, sender: AgentId, prefix: &str) -> Result<Vec<(String, MessageId)>> {
        let sql =
            "SELECT id, first FROM request WHERE sender = ?1 AND id >= ?2 AND id < ?2 || char(0x10ffff)";
        self.rows(sql, params![sender, prefix], |row| row.try_into())
    }

    pub fn remove_request(&self, sender: AgentId, id: &str) -> Result<()> {
        self.run("DELETE FROM request WHERE sender = ? AND id = ?", params![sender, id]).map(drop)
    }
}
