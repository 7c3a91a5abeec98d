//! A throwaway home, and the commands run in it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Feed, Process, Run, Timed, eventually};

/// A `HOME` with a `YELLO_HOME` inside, removed when the last clone is dropped.
#[derive(Clone)]
pub struct Home {
    binary: PathBuf,
    root: Arc<TempDir>,
    state: PathBuf,
}

impl Home {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let root = tempfile::Builder::new().prefix("yello-").tempdir().unwrap();
        Self { binary: binary.into(), state: root.path().join("state"), root: Arc::new(root) }
    }

    /// The same home with another `YELLO_HOME`, absolute or under [`Self::root`].
    pub fn with_state(self, path: impl AsRef<Path>) -> Self {
        Self { state: self.root().join(path), ..self }
    }

    /// The same home, used by another executable.
    pub fn with_binary(self, binary: impl Into<PathBuf>) -> Self {
        Self { binary: binary.into(), ..self }
    }

    /// Writes `config.toml`.
    pub fn with_config(self, toml: impl AsRef<[u8]>) -> Self {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.state).unwrap();
        fs::write(self.state.join("config.toml"), toml).unwrap();
        self
    }

    pub fn binary(&self) -> &Path {
        &self.binary
    }

    /// `HOME`, which is also the working directory.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// `YELLO_HOME`.
    pub fn state(&self) -> &Path {
        &self.state
    }

    /// Any program, with nothing in its environment but `HOME`, `YELLO_HOME` and a plain `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.root());
        command.env("HOME", self.root()).env("YELLO_HOME", &self.state).env("PATH", "/usr/bin:/bin");
        command
    }

    /// `yello ARGS`, not yet started.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args);
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.command(args).run()
    }

    /// The `data` of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Value {
        self.run(args).data()
    }

    /// The error code of a command that must fail.
    #[track_caller]
    pub fn err(&self, args: &[&str]) -> String {
        self.run(args).code()
    }

    /// Creates persistent agents.
    #[track_caller]
    pub fn with_agents(self, handles: &[&str]) -> Self {
        for handle in handles {
            self.ok(&["agent", "create", handle]);
        }
        self
    }

    /// Sends from `terminal`, and gives the message's id.
    #[track_caller]
    pub fn send(&self, to: &str, text: &str) -> String {
        self.ok(&["send", to, text])["sent"][0]["id"].as_str().expect("a message id").to_owned()
    }

    #[track_caller]
    pub fn receipt(&self, message: &str) -> Value {
        self.ok(&["receipt", message])
    }

    /// Waits until a message is in `state`, and gives its receipt.
    #[track_caller]
    pub fn await_state(&self, message: &str, state: &str) -> Value {
        eventually(&format!("{message} to be {state}"), || {
            Some(self.receipt(message)).filter(|receipt| receipt["state"] == state)
        })
    }

    /// Runs `delivery ack` for a batch as `poll` gives it.
    #[track_caller]
    pub fn ack(&self, agent: &str, batch: &Value, options: &[&str]) -> Outcome {
        let [id, receipt] = ["id", "receipt"].map(|field| batch[field].as_str().expect("a batch"));
        self.command(&["--as", agent, "delivery", "ack", "--batch", id, "--receipt", receipt])
            .args(options)
            .run()
    }

    /// Starts `delivery watch` for an agent.
    pub fn watch(&self, agent: &str) -> Watch {
        Watch::spawn(&mut self.command(&["--as", agent, "delivery", "watch"]))
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// The whole envelope of a success.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.status.success(), "expected success: {self:#?}");
        self.envelope(&self.stdout, true)
    }

    #[track_caller]
    pub fn data(&self) -> Value {
        self.json()["data"].take()
    }

    #[track_caller]
    pub fn code(&self) -> String {
        self.error("code")
    }

    #[track_caller]
    pub fn message(&self) -> String {
        self.error("message")
    }

    #[track_caller]
    fn error(&self, field: &str) -> String {
        assert!(self.status.code() == Some(1) && self.stdout.is_empty(), "expected an error: {self:#?}");
        self.envelope(&self.stderr, false)["error"][field].as_str().expect("a code and a message").to_owned()
    }

    #[track_caller]
    fn envelope(&self, output: &str, ok: bool) -> Value {
        let json: Value = serde_json::from_str(output).unwrap_or_default();
        assert!(output.lines().count() == 1 && json["ok"] == ok, "expected one line of JSON: {self:#?}");
        json
    }
}

/// A running `delivery watch`.
pub struct Watch {
    pub process: Process,
    pub lines: Feed<String>,
}

impl Watch {
    pub fn spawn(command: &mut Command) -> Self {
        let mut process = Process::piped(command);
        Self { lines: process.stdout_lines("`delivery watch`"), process }
    }

    #[track_caller]
    pub fn next_timed(&self) -> Timed<Value> {
        self.lines.next_timed().map(|line| serde_json::from_str(&line).expect("a line of JSON"))
    }

    /// The next presentation, shaped as a batch in `poll`.
    #[track_caller]
    pub fn next_batch(&self) -> Value {
        self.next_timed().value
    }
}
