//! Runs operations: transaction, then doorbells, then the sync.

use std::{
    fs,
    time::{Duration, Instant, SystemTime},
};

use super::{Access, Caller, Context, Operation, PATIENCE};
use crate::{
    Error, Result,
    config::Config,
    model::{Handle, Timestamp},
    os::{
        self, Home,
        bell::{Bell, Topic},
        relay_lock,
    },
    store::Store,
};

/// A process's access to the store. It connects at first use, and again after a failure of the file.
pub struct Engine {
    home: Home,
    /// With the time at which its file had last been changed.
    config: Option<(Config, Option<SystemTime>)>,
    store: Option<Store>,
    patience: Duration,
    clock: Box<dyn Fn() -> Timestamp + Send>,
    acted_as: Option<Handle>,
    /// When it may next start the relay, if it ever may.
    starts_relay: Option<Instant>,
}

impl Engine {
    /// An engine on the wall clock.
    pub fn new(home: Home) -> Self {
        let (patience, clock) = (Duration::MAX, Box::new(os::now));
        Self { home, config: None, store: None, patience, clock, acted_as: None, starts_relay: None }
    }

    /// Waits no longer than this for a locked store.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Starts the relay after any operation, if the machine is in one and none runs. For the `yello`
    /// program alone, since it is this executable that is started.
    pub fn starting_the_relay(self) -> Self {
        Self { starts_relay: Some(Instant::now()), ..self }
    }

    /// Takes the time from `clock`.
    pub fn with_clock(self, clock: impl Fn() -> Timestamp + Send + 'static) -> Self {
        Self { clock: Box::new(clock), ..self }
    }

    /// Goes on without the settings if they cannot be read, and gives the reason.
    pub fn forgo_bad_config(&mut self) -> Option<Error> {
        let error = self.config().err()?;
        // The file may forbid it.
        self.config = Some((Config { start_relay: false, ..Config::default() }, self.config_changed_at()));
        Some(error)
    }

    /// Another engine on the same store, with the same last good settings.
    pub fn twin(&self) -> Self {
        Self { config: self.config.clone(), ..Self::new(self.home.clone()) }
    }

    /// Where its store is.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The agent that was last acted as.
    pub fn acted_as(&self) -> Option<&Handle> {
        self.acted_as.as_ref()
    }

    /// The settings as they are now. A running process keeps the last good ones through a bad edit.
    pub fn config(&mut self) -> Result<Config> {
        let (path, changed) = (self.home.config(), self.config_changed_at());
        let config = match self.config.take() {
            Some((config, known)) if known == changed => config,
            Some((config, _)) => Config::load(&path).unwrap_or(config),
            None => Config::load(&path)?,
        };
        Ok(self.config.insert((config, changed)).0.clone())
    }

    fn config_changed_at(&self) -> Option<SystemTime> {
        fs::metadata(self.home.config()).and_then(|file| file.modified()).ok()
    }

    /// Runs one operation for `caller`.
    pub fn perform<O: Operation>(&mut self, caller: &Caller, operation: O) -> Result<O::Output> {
        self.execute(caller, O::ACCESS, O::PATIENCE, |cx| operation.run(cx))
    }

    /// As [`Self::perform`], but gives the operation back, not begun, if it would have to sleep for a lock.
    pub fn perform_unless_locked<O: Operation>(
        &mut self,
        caller: &Caller,
        operation: O,
    ) -> Result<Result<O::Output>, O> {
        let mut waiting = Some(operation);
        let result = self
            .execute(caller, O::ACCESS, Duration::ZERO, |cx| waiting.take().ok_or(Error::StoreBusy)?.run(cx));
        match (result, waiting) {
            (Err(Error::StoreBusy), Some(operation)) => Err(operation),
            (result, _) => Ok(result),
        }
    }

    /// Runs `work` as one operation.
    pub fn transact<T>(
        &mut self,
        caller: &Caller,
        access: Access,
        work: impl FnOnce(&Context<'_>) -> Result<T>,
    ) -> Result<T> {
        self.execute(caller, access, PATIENCE, work)
    }

    fn execute<T>(
        &mut self,
        caller: &Caller,
        access: Access,
        patience: Duration,
        work: impl FnOnce(&Context<'_>) -> Result<T>,
    ) -> Result<T> {
        let (config, patience) = (self.config()?, patience.min(self.patience));
        let mut store = match self.store.take().filter(Store::is_in_place) {
            Some(store) => store,
            None => Store::open(&self.home, patience)?,
        };
        store.patience = patience;
        let done = if access.writes() { store.write() } else { store.read() }.and_then(|tx| {
            // Read under the lock, so that times follow the order of commits.
            let cx = Context::new(tx, (self.clock)(), &config, &self.home, caller, access);
            let output = work(&cx)?;
            self.acted_as = cx.finish()?.or(self.acted_as.take());
            Ok(output)
        });
        let done = done.and_then(|output| match access {
            Access::Confirm | Access::Commit => store.sync().map(|()| output),
            Access::Read | Access::Bookkeep => Ok(output),
        });
        if !done.as_ref().is_err_and(|error| error.is_from_the_store() && !matches!(error, Error::StoreBusy))
        {
            self.store = Some(store);
        }
        if config.start_relay {
            self.start_relay();
        }
        done
    }

    fn start_relay(&mut self) {
        let Some(next) = self.starts_relay.as_mut().filter(|next| **next <= Instant::now()) else { return };
        if relay_lock::is_vacant(&self.home) {
            // It needs a moment to take the lock.
            *next = Instant::now() + Duration::from_secs(1);
            if let Err(error) = relay_lock::spawn(&self.home) {
                tracing::warn!(%error, "cannot start the relay");
            }
        }
    }

    /// Makes durable all that its operations have seen.
    pub fn sync(&mut self) -> Result<()> {
        self.transact(&Caller::TERMINAL, Access::Confirm, |_| Ok(()))
    }

    /// See [`Store::empty_log`]. It follows an operation, which has opened the store.
    pub(super) fn empty_log(&self) -> Result<()> {
        self.store.as_ref().map_or(Ok(()), Store::empty_log)
    }

    /// Calls `look` at once and after each change to `topic`, until it finds something or time is up.
    pub fn wait_for<T>(
        &mut self,
        topic: Topic,
        timeout: Duration,
        mut look: impl FnMut(&mut Self) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (bell, start) = (Bell::for_topic(&self.home, topic)?, Instant::now());
        loop {
            let (found, left) = (look(self)?, timeout.saturating_sub(start.elapsed()));
            if found.is_some() || left.is_zero() {
                return Ok(found);
            }
            bell.wait(left);
        }
    }
}
