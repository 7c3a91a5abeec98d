//! Claude Code.

mod context;
mod delivery;
mod guards;
mod headless;
mod install;
mod monitor;
mod team;

use yello_testkit::real::claude::{Claude, Session, acknowledge};
use yello_testkit::{Batch, Home};

use crate::home;

/// A new user with the plugin, and one session of plain `claude` whose mod is attached.
fn live_session() -> (Claude, Session) {
    let claude = Claude::set_up(&home());
    let session = claude.start("app");
    session.await_subscriber("mod");
    (claude, session)
}

/// Runs `cause`, which gives a message's id. The next request must hold a batch: the model acknowledges it
/// with `reply`, and ends its turn.
#[track_caller]
fn receive(home: &Home, session: &Session, reply: Option<&str>, cause: impl FnOnce() -> String) -> Batch {
    let (woken, told) = (session.model.hold(), session.model.hold());
    let message = cause();
    let batch = woken.request().batch();
    woken.answer(acknowledge(&batch, reply));
    // Nobody answers a dialog here, so a result shows that none opened.
    let result = told.request();
    assert!(result.input.contains(r#""acknowledged":true"#), "{}", result.input);
    session.end_turn(told);
    let receipt = home.receipt(&message);
    assert_eq!((&receipt["state"], &receipt["attempts"]), (&"acknowledged".into(), &1.into()), "{receipt}");
    batch
}

/// Sends a line from the shell, and sees it through to its acknowledgment.
#[track_caller]
fn assert_delivers(home: &Home, session: &Session) {
    let batch = receive(home, session, None, || home.send(&session.agent(), "are you there?"));
    assert_eq!(batch.texts(), ["are you there?"]);
}
