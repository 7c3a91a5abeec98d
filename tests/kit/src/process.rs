//! Children that die on drop.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use waitpid_any::WaitHandle;

use crate::{DEADLINE, Feed, Outcome};

/// A child that is killed and reaped on drop.
pub struct Process(Child);

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")))
    }

    /// Starts `command` with stdin and stdout piped.
    #[track_caller]
    pub fn piped(command: &mut Command) -> Self {
        Self::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))
    }

    pub fn stdout_lines(&mut self, name: &str) -> Feed<String> {
        Feed::lines(name, self.stdout.take().expect("stdout is piped"))
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self), signal).expect("the child has not been reaped");
    }

    /// Waits for the child to end by itself.
    #[track_caller]
    pub fn exit(&mut self) -> ExitStatus {
        // Opening fails only for a child that is already gone.
        if let (Ok(None), Ok(mut handle)) = (self.try_wait(), WaitHandle::open(self.id().cast_signed())) {
            assert!(
                handle.wait_timeout(DEADLINE).unwrap().is_some(),
                "timed out waiting for a child to exit"
            );
        }
        self.wait().unwrap()
    }

    /// SIGKILL, and waits until the child is gone.
    pub fn end(&mut self) {
        let _ = self.kill();
        let _ = self.wait();
    }
}

impl Deref for Process {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.0
    }
}

impl DerefMut for Process {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// Another program, in the directory and with only the variables that were set on `command`.
#[track_caller]
pub fn beside(command: &Command, program: impl AsRef<OsStr>) -> Command {
    let mut other = Command::new(program);
    other.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    other.current_dir(command.get_current_dir().expect("a working directory"));
    other
}

/// Runs a command to its end, within the deadline.
pub trait Run {
    fn run_with(&mut self, stdin: impl AsRef<[u8]>) -> Outcome;

    #[track_caller]
    fn run(&mut self) -> Outcome {
        self.run_with("")
    }
}

impl Run for Command {
    #[track_caller]
    fn run_with(&mut self, input: impl AsRef<[u8]>) -> Outcome {
        let mut child = Process::piped(self.stderr(Stdio::piped()));
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        // The child may rightly stop reading early.
        thread::spawn(move || stdin.write_all(&input));
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let (stdout, stderr) = (thread::spawn(|| text(stdout)), thread::spawn(|| text(stderr)));
        let status = child.exit();
        Outcome { status, stdout: stdout.join().unwrap(), stderr: stderr.join().unwrap() }
    }
}

fn text(source: impl Read) -> String {
    io::read_to_string(source).expect("output is UTF-8")
}
