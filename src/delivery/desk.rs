//! The store's own thread, so that a lock or a sync never stalls a socket.

use std::{sync::mpsc, thread};

use tokio::sync::oneshot;

use crate::{
    Result,
    ops::{Caller, Engine, Operation},
    os::Home,
};

type Job = Box<dyn FnOnce(&mut Engine) + Send>;

/// A handle on an [`Engine`] that runs jobs in order. The thread ends with the last handle.
#[derive(Clone, Debug)]
pub struct Desk {
    jobs: mpsc::Sender<Job>,
    home: Home,
}

impl Desk {
    /// Moves `engine` to a new thread.
    pub fn new(mut engine: Engine) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let home = engine.home().clone();
        thread::spawn(move || queue.into_iter().for_each(|job| job(&mut engine)));
        Self { jobs, home }
    }

    /// Where its store is.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Runs one operation. Dropping the future does not undo it.
    pub async fn perform<O>(&self, caller: &Caller, operation: O) -> Result<O::Output>
    where
        O: Operation<Output: Send> + Send + 'static,
    {
        let caller = caller.clone();
        self.call(move |engine| engine.perform(&caller, operation)).await
    }

    /// Runs `job` with the engine.
    pub async fn call<T: Send + 'static>(&self, job: impl FnOnce(&mut Engine) -> T + Send + 'static) -> T {
        let (answer, answered) = oneshot::channel();
        let _ = self.jobs.send(Box::new(move |engine| _ = answer.send(job(engine))));
        answered.await.expect("the store's thread outlives its handles unless a job panicked")
    }
}
