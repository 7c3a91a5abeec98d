//! Yello in the real hosts, each driven against a scripted model.
//!
//! They need the pinned hosts and a loopback-only network, so they are ignored by default: use `tests/run`.

mod across;
mod board;
mod claude;
mod codex;
mod dsh;
mod manual;
mod newcomer;
mod pages;
mod pi;

use yello_testkit::Home;

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_yello"))
}
