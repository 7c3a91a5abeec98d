//! Who forwards: whichever process holds a file lock, which the system frees when that process ends.

use std::{convert::Infallible, fs::File, io, thread};

use tokio::sync::oneshot;

use super::forwarder::{self, Until};
use crate::{
    Error, Result,
    delivery::Desk,
    ops::{Caller, Engine, talk::Duties},
    os::{Home, create_private_dir, private_file, process, program},
};

/// For a process that lives as long as a session: forwards when its turn comes, if `talk` is on.
pub async fn stand_by(desk: Desk) -> Infallible {
    if desk.talks()
        && let Err(error) = take_over(&desk).await
    {
        tracing::warn!(code = error.code(), %error, "forwarding stopped");
    }
    std::future::pending().await
}

/// Forwards until asked to stop or, with `until_idle`, until nothing is left to do.
pub async fn forward(engine: Engine, until_idle: bool) -> Result<()> {
    let (desk, stop) = (Desk::new(engine), process::stop_requested()?);
    tokio::select! {
        done = async { if until_idle { run_errand(&desk).await } else { take_over(&desk).await } } => done,
        () = stop => Ok(()),
    }
}

/// For a command, which cannot stay: starts a forwarder for as long as it is needed, unless one runs.
///
/// A failure is not the command's. What it stored waits, and `talk outbox` shows that nobody forwards.
pub fn summon(home: &Home) {
    if lock_file(home).is_ok_and(|file| file.try_lock().is_ok())
        && Engine::new(home.clone()).perform(&Caller::TERMINAL, Duties).is_ok_and(|duties| !duties.is_empty())
    {
        let _ = program::spawn(home, &["talk", "forward", "--until-idle"]);
    }
}

async fn take_over(desk: &Desk) -> Result<()> {
    let (file, (sender, locked)) = (lock_file(desk.home())?, oneshot::channel());
    thread::spawn(move || sender.send(file.lock().map(|()| file)));
    let _lock = locked
        .await
        .map_err(io::Error::other)
        .flatten()
        .map_err(Error::io("wait for the forwarder's lock"))?;
    forwarder::run(desk, Until::Stopped).await
}

async fn run_errand(desk: &Desk) -> Result<()> {
    let lock = lock_file(desk.home())?;
    while lock.try_lock().is_ok() {
        forwarder::run(desk, Until::Idle).await?;
        lock.unlock().map_err(Error::io("free the forwarder's lock"))?;
        // A command that found the lock held just now has started nobody.
        if !forwarder::is_needed(desk).await? {
            break;
        }
    }
    Ok(())
}

fn lock_file(home: &Home) -> Result<File> {
    let open = |()| private_file().open(home.talk().join("forwarder.lock"));
    create_private_dir(&home.talk()).and_then(open).map_err(Error::unwritable)
}
