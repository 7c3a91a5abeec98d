//! A stand-in for one Claude Code process.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};
use waitpid_any::WaitHandle;

use crate::{DEADLINE, Feed, Home, Mcp, Process, Run, Ticket};

/// Yello joins a session's processes on the host's pid, so the host is a real process: a shell that starts
/// children on request. It can be killed apart from them; dropping it kills them all.
pub struct Host {
    home: Home,
    shell: Process,
    replies: Feed<String>,
    environment: Vec<(String, String)>,
    /// The current conversation, which a test may change as `/clear` does.
    pub session: String,
    /// The folder that hooks report, under `HOME`.
    pub folder: String,
}

impl Host {
    /// A host that has run nothing yet. All that it runs inherits `environment`.
    pub fn new(home: &Home, session: &str, environment: &[(&str, &str)]) -> Self {
        let mut command = home.program("/bin/sh");
        command.arg("-s").arg(home.binary()).envs(environment.iter().copied()).process_group(0);
        let mut shell = Process::piped(&mut command);
        Self {
            home: home.clone(),
            replies: shell.stdout_lines("the host's shell"),
            shell,
            environment: environment.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
            session: session.to_owned(),
            folder: "project".to_owned(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.shell.id()
    }

    /// SIGKILL for the host alone. Its children keep their stdin.
    pub fn crash(&mut self) {
        self.shell.signal(Signal::KILL);
        self.replies.rest();
    }

    /// Collects a crashed host, as its own parent would.
    pub fn reap(&mut self) {
        self.shell.exit();
    }

    /// `yello ARGS` as the Bash tool or a hook would run it.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.home.command(args);
        command.envs(self.environment.iter().cloned());
        command.env("CLAUDE_PID", self.pid().to_string()).env("CLAUDE_CODE_SESSION_ID", &self.session);
        command
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Value {
        self.command(args).run().data()
    }

    #[track_caller]
    pub fn err(&self, args: &[&str]) -> String {
        self.command(args).run().code()
    }

    #[track_caller]
    pub fn handle(&self) -> String {
        self.ok(&["agent", "whoami"])["agent"]["handle"].as_str().expect("a handle").to_owned()
    }

    #[track_caller]
    pub fn ticket(&self) -> Ticket {
        Ticket::from_data(&self.ok(&["delivery", "ticket", "--no-pretty"]))
    }

    /// A hook's stdin: the fields that every event has, and `fields`.
    pub fn hook_input(&self, event: &str, fields: Value) -> String {
        let mut input = json!({
            "session_id": self.session,
            "transcript_path": self.home.root().join("transcript.jsonl"),
            "cwd": self.home.root().join(&self.folder),
            "hook_event_name": event,
        });
        input.as_object_mut().unwrap().extend(fields.as_object().expect("an object").clone());
        input.to_string()
    }

    /// Runs `yello hooks SUBCOMMAND`, which must exit 0. Gives what it printed, or null.
    #[track_caller]
    pub fn hook(&self, subcommand: &str, event: &str, fields: Value) -> Value {
        let outcome = self.command(&["hooks", subcommand]).run_with(self.hook_input(event, fields));
        assert!(outcome.status.success(), "a hook failed: {outcome:#?}");
        if outcome.stdout.is_empty() {
            return Value::Null;
        }
        serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("expected JSON: {outcome:#?}"))
    }

    #[track_caller]
    pub fn session_start(&self, source: &str) -> Value {
        self.hook("session-start", "SessionStart", json!({"source": source}))
    }

    /// Begins a turn.
    #[track_caller]
    pub fn prompt(&self, text: &str) -> Value {
        self.hook("prompt-check", "UserPromptSubmit", json!({"prompt": text, "permission_mode": "default"}))
    }

    /// Ends a turn.
    #[track_caller]
    pub fn stop(&self) -> Value {
        self.hook("stop", "Stop", json!({"stop_hook_active": false, "background_tasks": []}))
    }

    /// Reports, as the mod does, that the user stopped the turn.
    #[track_caller]
    pub fn interrupt(&mut self) {
        let (mut child, _stdin, _stdout) = self.spawn("hooks interrupt");
        child.await_exit();
    }

    /// Starts `yello ARGS` as a child of the host, and gives its stdin and stdout. `args` is shell text.
    #[track_caller]
    pub fn spawn(&mut self, args: &str) -> (HostChild, File, File) {
        static PIPES: AtomicU32 = AtomicU32::new(0);
        let pipe = format!("pipe{}", PIPES.fetch_add(1, Ordering::Relaxed));
        let session = &self.session;
        let script = format!(
            "mkfifo {pipe}.in {pipe}.out; \
             CLAUDE_CODE_SESSION_ID='{session}' \"$1\" {args} <{pipe}.in >{pipe}.out & echo $!\n"
        );
        self.shell.stdin.as_ref().unwrap().write_all(script.as_bytes()).unwrap();
        // The child cannot exit before its pipes are opened, so the pid is still its own.
        let pid = self.replies.next().parse().expect("a pid");
        let child = HostChild { pid: Pid::from_raw(pid).unwrap(), exit: WaitHandle::open(pid).unwrap() };
        let stdin = File::options().write(true).open(self.home.root().join(format!("{pipe}.in"))).unwrap();
        (child, stdin, File::open(self.home.root().join(format!("{pipe}.out"))).unwrap())
    }

    /// Starts `hooks channel`, with no handshake yet.
    #[track_caller]
    pub fn spawn_channel(&mut self) -> (HostChild, Mcp) {
        let (child, stdin, stdout) = self.spawn("hooks channel");
        (child, Mcp::over(stdin, stdout))
    }

    /// Starts `hooks channel`, and completes the handshake.
    #[track_caller]
    pub fn channel(&mut self) -> (HostChild, Mcp) {
        let (child, mut mcp) = self.spawn_channel();
        mcp.initialize();
        mcp.request("tools/list", json!({}));
        (child, mcp)
    }

    /// Starts the mod's child, which prints JSON lines.
    #[track_caller]
    pub fn mod_child(&mut self) -> (HostChild, Feed<String>) {
        let (child, _, stdout) = self.spawn("hooks stream");
        (child, Feed::lines("the mod's child", stdout))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // The group's id stays taken while any member lives.
        let _ = kill_process_group(Pid::from_child(&self.shell), Signal::KILL);
    }
}

/// A child of a [`Host`]. It is killed on drop.
pub struct HostChild {
    pid: Pid,
    exit: WaitHandle,
}

impl HostChild {
    pub fn pid(&self) -> u32 {
        self.pid.as_raw_pid().cast_unsigned()
    }

    pub fn is_running(&mut self) -> bool {
        self.exit.wait_timeout(std::time::Duration::ZERO).unwrap().is_none()
    }

    /// Does nothing once the child has exited, when the pid may be another's.
    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            let _ = kill_process(self.pid, signal);
        }
    }

    #[track_caller]
    pub fn await_exit(&mut self) {
        assert!(self.exit.wait_timeout(DEADLINE).unwrap().is_some(), "timed out waiting for a child to exit");
    }

    /// SIGKILL, and waits until the child is gone.
    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.await_exit();
    }
}

impl Drop for HostChild {
    fn drop(&mut self) {
        self.kill();
    }
}
