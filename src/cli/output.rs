//! Text for people, or one line of JSON for programs. Neither lets a control sequence through.

use std::{
    env,
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use clap::error::ErrorKind;
use serde::Serialize;
use serde_json::json;

use super::Show;
use crate::{
    Error, Result,
    model::{Handle, text},
};

/// How one command prints.
#[derive(Clone, Debug)]
pub(super) struct Output {
    command: String,
    pub pretty: bool,
}

#[derive(Serialize)]
struct Success<'a, T> {
    ok: bool,
    command: &'a str,
    data: &'a T,
    meta: Meta<'a>,
}

#[derive(Serialize)]
struct Meta<'a> {
    agent: Option<&'a Handle>,
}

impl Output {
    pub(super) fn new(command: String, pretty: bool, no_pretty: bool) -> Self {
        Self { command, pretty: pretty || (!no_pretty && io::stdout().is_terminal()) }
    }

    pub(super) fn data(&self, data: &(impl Serialize + Show), agent: Option<&Handle>) -> Result<()> {
        let line = match self.pretty {
            true => for_a_terminal(&data.show()),
            false => text::json(&Success { ok: true, command: &self.command, data, meta: Meta { agent } }),
        };
        // Unlike other errors this one undoes nothing, and a script must not send again.
        write_line(&line).map_err(Error::io("print the result of a command that has taken effect"))
    }

    pub(super) fn failure(&self, error: &Error) -> ExitCode {
        match error {
            // Whoever read the output has all that it wanted, as with `| head`.
            Error::Io { source, .. } if source.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            _ if self.pretty => complain(&for_a_terminal(&format!("error: {error} [{}]", error.code()))),
            _ => complain(&text::json(
                &json!({ "ok": false, "command": self.command, "error": error.to_json() }),
            )),
        }
        ExitCode::FAILURE
    }
}

/// Prints help, or what is wrong with the arguments.
pub(super) fn usage(error: &clap::Error, command: impl FnOnce() -> String) -> ExitCode {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let given = |flag: &str| env::args_os().any(|argument| argument == flag);
    let message = error.to_string().trim_start_matches("error: ").trim_end().to_owned();
    Output::new(command(), given("--pretty"), given("--no-pretty")).failure(&Error::other("usage", message));
    ExitCode::from(2)
}

/// Writes a line to stdout, in one piece.
pub(super) fn print(line: &str) -> Result<()> {
    write_line(line).map_err(Error::io("write to stdout"))
}

fn write_line(line: &str) -> io::Result<()> {
    io::stdout().write_all(format!("{line}\n").as_bytes())
}

fn complain(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

fn for_a_terminal(shown: &str) -> String {
    shown.split('\n').map(text::inert).collect::<Vec<_>>().join("\n")
}
