//! Waiting, always with a deadline.

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

/// Long enough for a loaded machine. Only a failing test ever waits this long.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Probes until there is a value. For state that announces no change; prefer a [`Feed`].
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "timed out waiting for {what}");
        thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(200)));
    }
}

/// [`eventually`], for a condition.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// A value and the moment it arrived.
#[derive(Debug)]
pub struct Timed<T> {
    pub at: Instant,
    pub value: T,
}

impl<T> Timed<T> {
    pub fn now(value: T) -> Self {
        Self { at: Instant::now(), value }
    }

    pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Timed<U> {
        Timed { at: self.at, value: f(self.value) }
    }
}

/// Events that another thread collects as they arrive.
pub struct Feed<T> {
    name: String,
    events: Receiver<Timed<T>>,
}

impl<T> Feed<T> {
    /// A feed that ends when the sender is dropped.
    pub fn new(name: &str) -> (Sender<Timed<T>>, Self) {
        let (sender, events) = mpsc::channel();
        (sender, Self { name: name.to_owned(), events })
    }

    /// The next event, or `None` once the feed has ended.
    #[track_caller]
    pub fn next_or_end(&self) -> Option<Timed<T>> {
        match self.events.recv_timeout(DEADLINE) {
            Ok(event) => Some(event),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("timed out waiting for {}", self.name),
        }
    }

    #[track_caller]
    pub fn next_timed(&self) -> Timed<T> {
        let Some(event) = self.next_or_end() else { panic!("{} ended", self.name) };
        event
    }

    #[track_caller]
    pub fn next(&self) -> T {
        self.next_timed().value
    }

    /// The next event, if one comes in time.
    pub fn within(&self, time: Duration) -> Option<Timed<T>> {
        self.events.recv_timeout(time).ok()
    }

    /// As [`Self::within`], but `None` once the feed has ended.
    pub fn within_or_end(&self, time: Duration) -> Option<Option<Timed<T>>> {
        match self.events.recv_timeout(time) {
            Err(RecvTimeoutError::Disconnected) => None,
            event => Some(event.ok()),
        }
    }

    /// What has arrived so far.
    pub fn drain(&self) -> Vec<T> {
        self.events.try_iter().map(|event| event.value).collect()
    }

    /// Everything up to the feed's end.
    #[track_caller]
    pub fn rest(&self) -> Vec<T> {
        std::iter::from_fn(|| self.next_or_end()).map(|event| event.value).collect()
    }
}

impl Feed<String> {
    /// The lines of `source`, without their endings.
    pub fn lines(name: &str, source: impl Read + Send + 'static) -> Self {
        let (sender, feed) = Self::new(name);
        thread::spawn(move || whole_lines(source).try_for_each(|line| sender.send(Timed::now(line))));
        feed
    }
}

/// Leaves out a last line that its writer died in the middle of.
pub(crate) fn whole_lines(source: impl Read) -> impl Iterator<Item = String> {
    let mut source = BufReader::new(source);
    std::iter::from_fn(move || {
        let mut line = String::new();
        source.read_line(&mut line).ok()?;
        (line.pop()? == '\n').then_some(line)
    })
}
