//! Timed processes and tool calls: one way for yello and the peers alike.
//!
//! The standard library starts a program with `posix_spawn` when it is named by its path and has no
//! `pre_exec`, so the size of the harness adds nothing to a sample.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use serde_json::{Value, json};
use yello_testkit::{DEADLINE, Mcp, Outcome, Process, ToolResult};

/// A command that has been started.
pub struct Running {
    /// Just before the spawn.
    pub since: Instant,
    process: Process,
}

/// Starts a command. `stdin` is in place beforehand, so it must fit a pipe.
#[track_caller]
pub fn spawn(command: &mut Command, stdin: &str) -> Running {
    assert!(stdin.len() <= 16_384, "too much for a pipe");
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(stdin.as_bytes()).unwrap();
    drop(writer);
    command.stdin(reader).stdout(Stdio::piped()).stderr(Stdio::piped());
    Running { since: Instant::now(), process: Process::spawn(command) }
}

impl Running {
    /// Waits for the exit, and gives the time since the spawn.
    #[track_caller]
    pub fn finish(mut self) -> (Duration, Outcome) {
        let (stdout, stderr) = (self.process.stdout.take().unwrap(), self.process.stderr.take().unwrap());
        await_output(&stdout);
        let (stdout, stderr) = (io::read_to_string(stdout).unwrap(), io::read_to_string(stderr).unwrap());
        let status = self.process.wait().unwrap();
        (self.since.elapsed(), Outcome { status, stdout, stderr })
    }

    /// As [`Self::finish`], for a command that must succeed. Gives its stdout.
    #[track_caller]
    pub fn succeed(self) -> (Duration, String) {
        let (time, outcome) = self.finish();
        assert!(outcome.status.success(), "expected success: {outcome:#?}");
        (time, outcome.stdout)
    }
}

/// Blocks until a pipe can be read or has closed. Gives a read a deadline with no second thread.
#[track_caller]
pub fn await_output(pipe: &impl AsFd) {
    let ready = poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&DEADLINE.try_into().unwrap()));
    assert!(ready.unwrap() > 0, "timed out waiting for a process to print");
}

/// The whole process of a yello command that must succeed, and its `data`.
#[track_caller]
pub fn command(command: &mut Command) -> (Duration, Value) {
    let (time, outcome) = spawn(command, "").finish();
    (time, outcome.data())
}

/// A tool call that has been written.
pub struct Call {
    /// Just before the write.
    pub since: Instant,
}

/// A `tools/call` request. One is in flight at a time, so all share an id.
pub fn request(tool: &str, arguments: Value) -> String {
    let params = json!({"name": tool, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": "timed", "method": "tools/call", "params": params}).to_string()
}

pub fn call(mcp: &mut Mcp, tool: &str, arguments: Value) -> Call {
    let line = request(tool, arguments);
    let since = Instant::now();
    mcp.write_line(line);
    Call { since }
}

impl Call {
    /// The time to the answer, which must be a success, and its text.
    #[track_caller]
    pub fn succeed(self, mcp: &Mcp) -> (Duration, String) {
        let response = mcp.responses.next_timed();
        (response.at - self.since, ToolResult::from_response(&response.value).text().to_owned())
    }
}

/// The whole of a tool call that must succeed, and its text.
#[track_caller]
pub fn tool(mcp: &mut Mcp, tool: &str, arguments: Value) -> (Duration, String) {
    call(mcp, tool, arguments).succeed(mcp)
}

/// An MCP server that the harness started and has asked for its tools.
pub struct Server {
    pub mcp: Mcp,
    pub process: Process,
    /// From just before the spawn to the answer to `tools/list`.
    pub start_up: Duration,
    pub instructions: String,
    pub tools: Vec<Value>,
}

impl Server {
    #[track_caller]
    pub fn start(mut command: Command) -> Self {
        let ((stdin, requests), (responses, stdout)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let mut mcp = Mcp::over(requests, responses);
        command.stdin(stdin).stdout(stdout);
        let (since, process) = (Instant::now(), Process::spawn(&mut command));
        // It holds the server's ends of the pipes.
        drop(command);
        let greeting = mcp.initialize();
        mcp.start("tools/list", json!({}));
        let list = mcp.responses.next_timed();
        let tools = list.value["result"]["tools"].as_array().expect("a list of tools").clone();
        let instructions = greeting["instructions"].as_str().unwrap_or_default().to_owned();
        Self { mcp, process, start_up: list.at - since, instructions, tools }
    }

    /// Closes its stdin and waits for it, as a host does. Gives its start-up time.
    #[track_caller]
    pub fn stop(mut self) -> Duration {
        self.mcp.hang_up();
        self.process.exit();
        self.start_up
    }
}
