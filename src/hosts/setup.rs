//! What installing into any host, and checking on it, have in common.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde::Serialize;

use crate::{
    Error, Result,
    os::{Home, file::replace_file},
};

/// How Yello is installed into one host.
#[derive(Debug)]
pub struct Integration {
    /// Its name on the command line, which is also that of its program.
    pub name: &'static str,
    /// Safe to repeat. Returns what the user should do next.
    pub install: fn(&Home) -> Result<String>,
    /// Undoes `install`, and succeeds if there is nothing to undo.
    pub remove: fn(&Home) -> Result<()>,
    /// For `yello doctor`. Called only if the host is present.
    pub diagnose: fn(&Home) -> Vec<Check>,
}

impl Integration {
    /// Whether the host's program is on `PATH`.
    pub fn is_present(&self) -> bool {
        which::which(self.name).is_ok()
    }
}

/// One finding of `yello doctor`.
#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    /// What is wrong and what to do, unless all is well.
    pub fix: Option<String>,
}

impl Check {
    /// A check that passed, or that failed with this advice.
    pub fn new(name: impl Into<String>, outcome: Result<(), impl ToString>) -> Self {
        Self { name: name.into(), ok: outcome.is_ok(), fix: outcome.err().map(|fix| fix.to_string()) }
    }
}

/// A file that is built into the binary: its path in the repository, and its text.
pub type Embedded = (&'static str, &'static str);

/// Builds files of the repository into the binary, so that set-up needs no checkout.
macro_rules! embed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $path)))),*]
    };
}
pub(super) use embed;

/// Where the files for `host` are kept.
pub fn directory(home: &Home, host: &str) -> PathBuf {
    home.state().join("hosts").join(host)
}

/// Writes `files` under `root`. Each appears whole, since a running host may be reading them.
pub fn unpack(root: &Path, files: &[Embedded]) -> Result<()> {
    files.iter().try_for_each(|(path, text)| replace_file(&root.join(path), text))
}

/// Whether the files under `root` are those of this binary.
pub fn is_current(root: &Path, files: &[Embedded]) -> bool {
    files.iter().all(|(path, text)| fs::read_to_string(root.join(path)).is_ok_and(|found| found == *text))
}

/// Removes what [`unpack`] wrote.
pub fn discard(root: &Path) -> Result<()> {
    if root.exists() {
        fs::remove_dir_all(root).map_err(Error::io(format!("remove {}", root.display())))
    } else {
        Ok(())
    }
}

/// Runs one of a host's own commands, and returns what it printed.
pub fn run(program: &str, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output
        .map_err(|error| Error::SetupFailed(format!("cannot run {program} ({error}); is it on PATH?")))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if output.status.success() {
        return Ok(stdout.into_owned());
    }
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.as_ref().to_string_lossy()).collect();
    Err(Error::SetupFailed(format!(
        "`{program} {}` failed: {} {}",
        arguments.join(" "),
        stderr.trim(),
        stdout.trim()
    )))
}
