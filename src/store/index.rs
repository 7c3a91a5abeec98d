//! The search index: a file beside the store that holds words and ids, and can always be rebuilt.
//!
//! Searching brings it up to date, so sending pays nothing for it. Its lock is taken before the
//! store is read, so it never holds anything newer than what its holder sees there.

use std::{fs, time::Duration};

use rusqlite::{Connection, OpenFlags, params};

use super::{Inbox, Tx};
use crate::{
    Error, Result,
    model::{
        AgentId, Kind, MessageId, Timestamp,
        terms::{self, Terms},
    },
    os::{Home, create_private_dir, private_file},
};

/// Raise it with any change to the schema or to [`terms::spaced`].
const FORMAT: u32 = 2;

/// `tags` lets the index itself narrow a common word to one inbox. The hash holds a whole step, which
/// saves merging its parts. `newest` is the last message added.
const SCHEMA: &str = "
    CREATE VIRTUAL TABLE words USING fts5 (text, tags, content = '', columnsize = 0,
        tokenize = \"porter unicode61 remove_diacritics 2 categories 'L* M* N* Co So'\");
    INSERT INTO words (words, rank) VALUES ('hashsize', 16 << 20);
    CREATE TABLE newest (id INTEGER NOT NULL, sent_at INTEGER NOT NULL);";

/// One connection to the index.
#[derive(Debug)]
pub struct Index(Connection);

/// The index, locked. Dropping it rolls back.
#[derive(Debug)]
pub struct IndexTx<'a>(Tx<'a>);

impl Index {
    /// Long enough for another process to index a very large store.
    const PATIENCE: Duration = Duration::from_secs(120);

    /// Runs `work` on the index. One that is damaged, or of another format, is replaced first.
    pub fn with<T>(home: &Home, mut work: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        match Self::open(home).and_then(|index| work(&index)) {
            Err(Error::StoreUnreadable(_)) => {
                fs::remove_file(home.search_index()).map_err(Error::unwritable)?;
                work(&Self::open(home)?)
            }
            done => done,
        }
    }

    fn open(home: &Home) -> Result<Self> {
        let path = home.search_index();
        // Only if it is missing: closing a descriptor would release this process's locks on the file.
        if !path.exists() {
            let created = create_private_dir(home.state()).and_then(|()| private_file().open(&path));
            created.map_err(Error::unwritable)?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(Self::PATIENCE)?;
        connection.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(Self(connection))
    }

    /// Waits for the lock.
    pub fn lock(&self) -> Result<IndexTx<'_>> {
        let tx = Tx::begin(&self.0, "BEGIN IMMEDIATE")?;
        match tx.format()? {
            FORMAT => {}
            0 => self.0.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {FORMAT};"))?,
            other => return Err(Error::StoreUnreadable(format!("the search index has format {other}"))),
        }
        Ok(IndexTx(tx))
    }

    /// Forgets every word, and leaves none in the file's free pages.
    pub fn erase(&self) -> Result<()> {
        let tx = self.lock()?;
        tx.clear()?;
        tx.commit()?;
        Ok(self.0.execute_batch("PRAGMA temp_store = MEMORY; VACUUM")?)
    }
}

impl IndexTx<'_> {
    /// Small enough that an interrupted first search keeps most of its work.
    const STEP_BYTES: usize = 4 << 20;

    /// Adds some of the messages that it lacks, and says whether it now has all.
    pub fn catch_up(&self, store: &Tx<'_>) -> Result<bool> {
        let mut select = store.0.prepare_cached(
            "SELECT m.id, m.sent_at, lane.recipient, lane.sender, m.kind, m.text
             FROM message m CROSS JOIN lane ON lane.id = m.lane WHERE m.id > ? ORDER BY m.id",
        )?;
        let mut rows = select.query([self.resume_after(store)?])?;
        let (mut newest, mut bytes) = (None::<(MessageId, Timestamp)>, 0);
        while bytes < Self::STEP_BYTES
            && let Some(row) = rows.next()?
        {
            let (id, sent_at, recipient, sender, kind, text): (_, _, _, _, _, String) = row.try_into()?;
            let values = params![id, terms::spaced(&text), tags(recipient, Some(sender), Some(kind))];
            self.0.run("INSERT INTO words (rowid, text, tags) VALUES (?, ?, ?)", values)?;
            (newest, bytes) = (Some((id, sent_at)), bytes + text.len());
        }
        if let Some(newest) = newest {
            self.0.run("REPLACE INTO newest (rowid, id, sent_at) VALUES (1, ?, ?)", newest)?;
        }
        Ok(bytes < Self::STEP_BYTES)
    }

    /// Starts over if the store is not the one that was indexed, as after restoring a backup.
    fn resume_after(&self, store: &Tx<'_>) -> Result<MessageId> {
        let newest = self.0.row("SELECT id, sent_at FROM newest", [], |row| row.try_into())?;
        let Some((id, sent_at)) = newest else { return Ok(MessageId::default()) };
        if store.value::<Timestamp>("SELECT sent_at FROM message WHERE id = ?", [id])? == Some(sent_at) {
            return Ok(id);
        }
        self.clear().map(|()| MessageId::default())
    }

    /// Offers `wants_more` each match before `before`, newest first, until it declines.
    /// Whether a message is unread, or is still in the store, is not known here.
    pub fn each_match(
        &self,
        terms: &Terms,
        inbox: Option<Inbox>,
        before: MessageId,
        mut wants_more: impl FnMut(MessageId) -> Result<bool>,
    ) -> Result<()> {
        // Inside double quotes FTS5 gives no character a meaning.
        let phrases: Vec<_> = terms.phrases().map(|it| format!("\"{}\"", it.replace('"', " "))).collect();
        let mut query = format!("text: ({})", phrases.join(" "));
        query.extend(inbox.map(|it| format!(" AND tags: ({})", tags(it.recipient, it.sender, it.kind))));
        let sql = "SELECT rowid FROM words WHERE words MATCH ? AND rowid < ? ORDER BY rowid DESC";
        for id in self.0.0.prepare_cached(sql)?.query_map(params![query, before], |row| row.get(0))? {
            if !wants_more(id?)? {
                break;
            }
        }
        Ok(())
    }

    /// Keeps what was added, and releases the lock.
    pub fn commit(self) -> Result<()> {
        self.0.commit()
    }

    fn clear(&self) -> Result<()> {
        Ok(self.0.0.execute_batch("INSERT INTO words (words) VALUES ('delete-all'); DELETE FROM newest")?)
    }
}

/// Words that text is unlikely to hold, since a search for one would have to step over every tag.
fn tags(recipient: AgentId, sender: Option<AgentId>, kind: Option<Kind>) -> String {
    let mut tags = format!("0to{}", recipient.0);
    tags.extend(sender.map(|sender| format!(" 0from{}", sender.0)));
    tags.extend(kind.map(|kind| format!(" 0{kind}")));
    tags
}
