//! The store, for tasks: waiting for its lock never stalls a socket.

use std::sync::Arc;

use tokio::{
    sync::{Mutex, OwnedMutexGuard},
    task,
};

use crate::{
    Result,
    ops::{Caller, Engine, Operation},
    os::Home,
};

/// A shared [`Engine`], which runs jobs in the order in which they come.
#[derive(Clone)]
pub struct Desk {
    engine: Arc<Mutex<Engine>>,
    home: Home,
    /// `talk`, as it was at the start: a host asks for its tools only once.
    talks: bool,
}

impl Desk {
    /// Shares `engine`.
    pub fn new(mut engine: Engine) -> Self {
        let talks = engine.config().is_ok_and(|config| config.talk);
        Self { home: engine.home().clone(), talks, engine: Arc::new(Mutex::new(engine)) }
    }

    /// Where its store is.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Whether this process offers the `talk_*` tools.
    pub fn talks(&self) -> bool {
        self.talks
    }

    /// Runs one operation. Dropping the future does not undo one that has begun.
    ///
    /// It runs on this thread unless the store is locked: waking another takes longer than most do.
    pub async fn perform<O>(&self, caller: &Caller, operation: O) -> Result<O::Output>
    where
        O: Operation<Output: Send> + Send + 'static,
    {
        let mut engine = Arc::clone(&self.engine).lock_owned().await;
        match engine.perform_unless_locked(caller, operation) {
            Ok(result) => result,
            Err(operation) => {
                let caller = caller.clone();
                aside(engine, move |engine| engine.perform(&caller, operation)).await
            }
        }
    }

    /// Runs `job`, which may take long, on another thread.
    pub async fn call<T: Send + 'static>(&self, job: impl FnOnce(&mut Engine) -> T + Send + 'static) -> T {
        aside(Arc::clone(&self.engine).lock_owned().await, job).await
    }
}

async fn aside<T: Send + 'static>(
    mut engine: OwnedMutexGuard<Engine>,
    job: impl FnOnce(&mut Engine) -> T + Send + 'static,
) -> T {
    task::spawn_blocking(move || job(&mut engine))
        .await
        .expect("a job is never cancelled, and does not panic")
}

impl std::fmt::Debug for Desk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Desk").field(&self.home).finish()
    }
}
