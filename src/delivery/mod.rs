//! Getting stored mail in front of a model: one loop, and a presenter for each kind of host.

mod backoff;
mod coordinator;
mod desk;
pub mod forward;
pub mod stream;

pub use backoff::Backoff;
pub use coordinator::{Coordinator, Seating};
pub use desk::Desk;

use crate::{
    Error, Result,
    model::AgentId,
    ops::{
        pass::{Presentation, Route, Summary},
        turn::TurnEvent,
    },
};

/// One host's way of putting a batch before its model. It holds no delivery rule.
#[expect(async_fn_in_trait, reason = "coordinators run on one thread, so no future need be Send")]
pub trait Presenter {
    /// Called before each pass. Deals with what woke [`Self::changed`], and gives what has happened in the
    /// session since the last call, for a host that tells this to the presenter and not to a hook.
    async fn catch_up(&mut self) -> Result<Vec<TurnEvent>> {
        Ok(Vec::new())
    }

    /// How a batch could travel just now.
    fn route(&mut self) -> Route;

    /// Writes a batch to the host. Success claims nothing: only an acknowledgment is delivery.
    async fn present(&mut self, presentation: &Presentation) -> Result<()>;

    /// Resolves when the route may have changed. Must be cancel-safe.
    async fn changed(&mut self) {
        std::future::pending().await
    }

    /// Mail is due and the route is not open. A failure is shown in status and tried again.
    async fn open(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called after each pass, before any presentation.
    async fn brief(&mut self, _summary: &Summary) {}

    /// What the user must mend in the host. Status shows it even while no mail is due.
    fn trouble(&self) -> Option<Error> {
        None
    }

    /// The code and the advice for a route that works, but poorly. Status shows it as a warning.
    fn caveat(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// The seat now has this agent. What was set up for another must end.
    fn serve(&mut self, _agent: Option<AgentId>) {}
}

/// Runs `work` on a runtime of one thread, and leaves without waiting for blocked reads of stdin.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(Error::io("start the async runtime"))?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
