//! The log: one file for all processes, of bounded size, and never stdout.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use super::{Home, private_file};

/// Past this size the log replaces `yello.log.1`, so the two stay near twice it.
const ROTATE_AT: u64 = 1 << 20;

/// Sends Yello's own events to the log. Libraries' are left out, since they quote whole messages.
pub fn init(home: &Home) {
    let path = home.log();
    let layer = fmt::layer().log_internal_errors(false).with_writer(move || open(&path));
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    let _ = tracing_subscriber::registry().with(layer).with(own).try_init();
}

/// Opens the log for one event, so that every process follows a rotation by any other.
fn open(path: &Path) -> Box<dyn Write> {
    if fs::metadata(path).is_ok_and(|log| log.len() > ROTATE_AT) {
        let _ = fs::rename(path, path.with_extension("log.1"));
    }
    match private_file().append(true).open(path) {
        Ok(file) => Box::new(file),
        Err(_) => Box::new(io::sink()),
    }
}
