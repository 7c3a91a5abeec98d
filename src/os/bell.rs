//! Doorbells: how one process wakes another, and knows that it is alive.
//!
//! A bell is a named pipe that its owner holds open. Opening it for writing fails unless the owner
//! lives, whoever has its pid now, and a byte written wakes the owner. Unlike a socket, a pipe has
//! no limit on the length of its path, and works in sandboxes that forbid sockets.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Read},
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec},
    fs::{Mode, OFlags},
    io::Errno,
};
use tokio::net::unix::pipe;

use super::{Home, create_private_dir};
use crate::{
    Error, Result,
    model::{AgentId, BellId},
};

/// The longest that anyone sleeps unrung, in case a writer died between its commit and its ring.
pub const SLOW_CHECK: Duration = Duration::from_secs(30);

/// What a watcher waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Mail for this agent, or an acknowledgment of mail from it.
    Agent(AgentId),
    /// A seat gained a coordinator or changed its agent.
    Seats,
    /// Any change.
    Everything,
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(agent) => write!(f, "agent{}", agent.0),
            Self::Seats => f.write_str("seats"),
            Self::Everything => f.write_str("all"),
        }
    }
}

/// The listening end of a doorbell. Hang it before looking at the store, and no change is missed.
#[derive(Debug)]
pub struct Bell {
    pipe: File,
    path: PathBuf,
}

impl Bell {
    /// A coordinator's bell, which is rung by name.
    pub fn for_coordinator(home: &Home, id: &BellId) -> Result<Self> {
        Self::hang(&home.run(), &file_name(id)).map_err(Error::unwritable)
    }

    /// A bell that is rung after each change to `topic`.
    pub fn for_topic(home: &Home, topic: Topic) -> Result<Self> {
        Self::hang(&home.watchers(), &format!("{topic}.{}", new_id())).map_err(Error::unwritable)
    }

    fn hang(directory: &Path, name: &str) -> io::Result<Self> {
        create_private_dir(directory)?;
        // It gets its name only once it is open, since others remove bells that nobody holds.
        let (unnamed, path) = (directory.join(format!(".{name}.new")), directory.join(name));
        nix::unistd::mkfifo(&unnamed, nix::sys::stat::Mode::from_bits_truncate(0o600))?;
        // Being a writer as well keeps the pipe from reporting its end each time a ringer leaves.
        let pipe = open(&unnamed, OFlags::RDWR)?.into();
        fs::rename(unnamed, &path)?;
        Ok(Self { pipe, path })
    }

    /// Blocks until it is rung, `timeout` has passed, or the slow check is due.
    pub fn wait(&self, timeout: Duration) {
        self.wait_or_death(&Coordinators::default(), timeout);
    }

    /// As [`Self::wait`], and also wakes when one of `coordinators` dies, which rings no bell.
    pub fn wait_or_death(&self, coordinators: &Coordinators, timeout: Duration) {
        let timeout = Timespec::try_from(timeout.min(SLOW_CHECK)).ok();
        // A pipe that loses its reader reports an error to its writers, whatever they asked for.
        let deaths = coordinators.0.iter().map(|pipe| PollFd::new(pipe, PollFlags::empty()));
        let mut pipes: Vec<_> = deaths.chain([PollFd::new(&self.pipe, PollFlags::IN)]).collect();
        // An interrupted wait is only an early one: callers look at the store after each.
        let _ = rustix::event::poll(&mut pipes, timeout.as_ref());
        self.silence();
    }

    /// Forgets the rings so far.
    pub fn silence(&self) {
        let mut rings = [0; 512];
        while (&self.pipe).read(&mut rings).is_ok_and(|count| count == rings.len()) {}
    }

    /// The same bell, for a task to wait on.
    pub fn into_async(self) -> Result<AsyncBell> {
        let pipe = self.pipe.try_clone().and_then(pipe::Receiver::from_file);
        Ok(AsyncBell { pipe: pipe.map_err(Error::io("wait on a doorbell"))?, bell: self })
    }
}

impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The ringing ends of coordinators' bells, held open to learn of their deaths.
#[derive(Debug, Default)]
pub struct Coordinators(Vec<OwnedFd>);

impl Coordinators {
    /// Well within the 256 open files that a shell on macOS allows. The slow check finds the rest.
    const MAX: usize = 200;

    /// Those that run now.
    pub fn alive(home: &Home) -> Self {
        let paths = fs::read_dir(home.run()).into_iter().flatten().flatten().map(|entry| entry.path());
        let bells = paths.filter(|path| path.extension().is_some_and(|extension| extension == "bell"));
        Self(bells.filter_map(|path| open(&path, OFlags::WRONLY).ok()).take(Self::MAX).collect())
    }
}

/// A [`Bell`] inside the async runtime.
#[derive(Debug)]
pub struct AsyncBell {
    pipe: pipe::Receiver,
    bell: Bell,
}

impl AsyncBell {
    /// Resolves when it is rung, `timeout` has passed, or the slow check is due. Cancel-safe.
    pub async fn wait(&self, timeout: Duration) {
        let _ = tokio::time::timeout(timeout.min(SLOW_CHECK), self.pipe.readable()).await;
        while self.pipe.try_read(&mut [0; 512]).is_ok() {}
    }

    /// Whether others can still find it.
    pub fn is_hung(&self) -> bool {
        self.bell.path.exists()
    }
}

/// A name that no other bell has had.
pub fn new_id() -> BellId {
    BellId(uuid::Uuid::new_v4().simple().to_string())
}

/// Whether the coordinator that hung this bell is alive.
pub fn is_held(home: &Home, id: &BellId) -> bool {
    open(&home.run().join(file_name(id)), OFlags::WRONLY).is_ok()
}

/// Wakes a coordinator, if it is alive.
pub fn ring(home: &Home, id: &BellId) {
    ring_at(&home.run().join(file_name(id)));
}

/// Wakes those who watch any of `topics`, or everything.
pub fn ring_watchers(home: &Home, topics: &[Topic]) {
    for entry in fs::read_dir(home.watchers()).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let watched = name.to_str().and_then(|name| name.split_once('.')).map_or("", |(topic, _)| topic);
        if topics.iter().chain([&Topic::Everything]).any(|topic| topic.to_string() == watched) {
            ring_at(&entry.path());
        }
    }
}

/// Removes what dead coordinators left behind: all files that are named after an unheld bell.
pub fn sweep(home: &Home) {
    for path in fs::read_dir(home.run()).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if !hidden
            && matches!(open(&path.with_extension("bell"), OFlags::WRONLY), Err(Errno::NXIO | Errno::NOENT))
        {
            let _ = fs::remove_file(path);
        }
    }
}

fn ring_at(path: &Path) {
    match open(path, OFlags::WRONLY) {
        // A full pipe refuses the byte, but then a wake is pending anyway.
        Ok(pipe) => _ = rustix::io::write(pipe, b"!"),
        Err(Errno::NXIO) => _ = fs::remove_file(path),
        Err(_) => {}
    }
}

fn file_name(id: &BellId) -> String {
    format!("{id}.bell")
}

fn open(path: &Path, access: OFlags) -> Result<OwnedFd, Errno> {
    rustix::fs::open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
}
