//! Real hosts, driven against a scripted model on loopback.
//!
//! [`Model`] and [`Terminal`] know no host. A host adds a [`Wire`] for its model API and a driver.

mod anthropic;
mod chat_completions;
pub mod claude;
pub mod codex;
pub mod dsh;
mod model;
pub mod pi;
mod responses;
mod terminal;

use std::fs;
use std::path::{Path, PathBuf};

pub use anthropic::Anthropic;
pub use chat_completions::ChatCompletions;
pub use model::{Held, Model, Reply, Request, Response, Wire};
pub use responses::Responses;
pub use terminal::Terminal;

/// The root of this repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// A program of a host that `tests/install-hosts` has pinned from npm.
#[track_caller]
pub fn installed(host: &str, program: &str) -> PathBuf {
    pinned(&format!("{host}/node_modules/.bin/{program}"))
}

/// Refuses outside a loopback-only network, where a real host would call its vendor.
#[track_caller]
pub(crate) fn assert_isolated() {
    let routes = fs::read_to_string("/proc/net/route").expect("real hosts are tested on Linux");
    assert!(
        routes.lines().skip(1).all(|route| route.starts_with("lo\t")),
        "real hosts must have no network; run this under tests/isolated"
    );
}

/// Any path that `tests/install-hosts` has made.
#[track_caller]
fn pinned(path: &str) -> PathBuf {
    assert_isolated();
    let path = repository().join("target/hosts").join(path);
    assert!(path.exists(), "{} is missing; run tests/install-hosts", path.display());
    path
}
