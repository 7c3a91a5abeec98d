//! Knowing another process, and waiting for its end. Yello never signals one.

use std::{io, thread};

use rustix::event::{PollFd, PollFlags};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};

use crate::{Error, Result, model::ProcessId};

/// The running process that has this pid.
pub fn identify(pid: i32) -> Option<ProcessId> {
    start_time(pid).map(|started| ProcessId { pid, started })
}

/// The process that started this one.
pub fn parent() -> Result<ProcessId> {
    rustix::process::getppid()
        .and_then(|pid| identify(pid.as_raw_pid()))
        .ok_or_else(|| Error::io("identify the host process")(io::ErrorKind::NotFound))
}

/// This process.
pub fn own() -> Result<ProcessId> {
    identify(rustix::process::getpid().as_raw_pid())
        .ok_or_else(|| Error::io("identify this process")(io::ErrorKind::NotFound))
}

/// Whether it still runs.
pub fn is_running(process: ProcessId) -> bool {
    identify(process.pid) == Some(process)
}

/// Whether a process of this user has this pid.
pub fn is_ours(pid: i32) -> bool {
    rustix::process::Pid::from_raw(pid).is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

/// Resolves when `process` ends, with no polling.
pub async fn ended(process: ProcessId) {
    let (sender, receiver) = oneshot::channel();
    thread::spawn(move || {
        let waited = waitpid_any::WaitHandle::open(process.pid).and_then(|mut handle| {
            // Checked after the handle is open, so the handle is not that of a later process.
            if is_running(process) { handle.wait() } else { Ok(()) }
        });
        match waited {
            Err(error) if is_running(process) => tracing::warn!(%error, "cannot wait for the host process"),
            _ => _ = sender.send(()),
        }
    });
    if receiver.await.is_err() {
        std::future::pending::<()>().await;
    }
}

/// Calls `then` if stdout loses its reader, as a pipe to `head` does, without waiting for the next write.
pub fn when_unread(then: impl FnOnce() + Send + 'static) {
    thread::spawn(|| {
        let stdout = io::stdout();
        // The loss is reported whatever is asked for.
        let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
        let polled = rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, None));
        if polled.is_ok() && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
            then();
        }
    });
}

/// Takes over the signals that ask this process to stop, and resolves at the first.
pub fn stop_requested() -> Result<impl Future<Output = ()>> {
    let listen = |kind| signal(kind).map_err(Error::io("listen for signals"));
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let mut hangup = listen(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(target_os = "linux")]
fn start_time(pid: i32) -> Option<i64> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The command's name comes first and may hold anything; the state is the field after it.
    let mut fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split_ascii_whitespace();
    fields.next().filter(|&state| state != "Z")?;
    fields.nth(18)?.parse().ok()
}

#[cfg(not(target_os = "linux"))]
fn start_time(pid: i32) -> Option<i64> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

    let pid = Pid::from_u32(pid.try_into().ok()?);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
    system.process(pid)?.start_time().try_into().ok()
}
