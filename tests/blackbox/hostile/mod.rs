//! A hostile environment: memory stays bounded, status tells the truth, and delivery resumes unaided.

mod clock;
mod disk;
mod peers;
mod processes;

use std::io::Write;

use crate::support::*;

/// Runs the calling test again as root of new user, mount and pid namespaces. True in that inner run.
fn in_namespaces() -> bool {
    if std::process::id() == 1 {
        return true;
    }
    let (home, thread) = (bare_home(), std::thread::current());
    let mut unshare = home.program("unshare");
    unshare
        .args(["--map-root-user", "--pid", "--mount-proc", "--kill-child"])
        .arg(std::env::current_exe().unwrap());
    unshare.args(["--include-ignored", "--exact", thread.name().unwrap()]).env("TMPDIR", home.root());
    // No deadline here: the inner run's own say what it was waiting for.
    let inner = unshare.output().unwrap();
    let report = String::from_utf8([inner.stdout, inner.stderr].concat()).unwrap();
    assert!(report.contains(" 1 passed"), "{report}");
    false
}

#[track_caller]
fn shell(home: &Home, script: &str) {
    let outcome = home.program("sh").args(["-ec", script]).arg(home.binary()).run();
    assert!(outcome.status.success(), "{script}: {outcome:?}");
}

/// Wakes every coordinator now, as its slow check would within 30 seconds.
fn ring(home: &Home) {
    for bell in tree(home.state()).iter().filter(|path| path.extension().is_some_and(|it| it == "bell")) {
        std::fs::File::options().read(true).write(true).open(bell).unwrap().write_all(b"!").unwrap();
    }
}

/// Stops the channel process, at a moment when it does not hold the store's lock.
fn freeze(home: &Home, bob: &mut Session) {
    let lock = store(home);
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    bob.channel.signal(Signal::STOP);
    let stat = format!("/proc/{}/stat", bob.channel.pid());
    until("the channel to stop", || std::fs::read_to_string(&stat).unwrap().contains(") T "));
}

/// Waits until status says that the coordinator is retrying, and gives the code.
#[track_caller]
fn await_retrying(bob: &Session) -> String {
    let status = eventually("retrying", || Some(bob.status()).filter(|status| status["state"] == "retrying"));
    time(&status["retry"]["nextAt"]);
    text(&status["retry"]["code"]).to_owned()
}

/// Checks that new mail is presented and acknowledged, and that status is healthy again.
#[track_caller]
fn assert_delivers(home: &Home, bob: &mut Session) {
    home.send("bob", "all is well");
    let batch = bob.mcp.next_batch();
    assert_eq!((batch.texts(), batch.attempt), (vec!["all is well"], 1));
    bob.mcp.acknowledge(&batch).data();
    until("a healthy status", || bob.status()["state"] == "ready");
    assert_eq!(bob.status()["retry"], Value::Null);
}
