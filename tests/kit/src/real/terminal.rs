//! A program in a terminal of its own, held by a private tmux server.

use std::process::Command;
use std::thread;

use tempfile::TempDir;
use waitpid_any::WaitHandle;

use crate::{DEADLINE, Run, eventually, until};

/// Closed on drop, like a terminal window.
pub struct Terminal {
    server: TempDir,
    pid: i32,
}

impl Terminal {
    /// Runs `command` in its directory, with only the variables that were set on it.
    #[track_caller]
    pub fn start(command: &Command) -> Self {
        let server = TempDir::new().unwrap();
        let mut tmux = tmux(&server);
        tmux.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        tmux.current_dir(command.get_current_dir().expect("a working directory"));
        // The last screen of a program that failed is worth keeping.
        tmux.args(["set", "-g", "remain-on-exit", "on", ";"]);
        tmux.args(["new-session", "-d", "-x", "200", "-y", "60", "-P", "-F", "#{pane_pid}"]);
        // Through `env`, because tmux hands a lone word to a shell.
        let started = tmux.arg("env").arg(command.get_program()).args(command.get_args()).run();
        let pid = started.stdout.trim().parse().unwrap_or_else(|_| panic!("tmux failed: {started:#?}"));
        Self { server, pid }
    }

    /// The program's process id.
    pub fn pid(&self) -> i32 {
        self.pid
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    /// Waits until the screen shows `text`, and gives that screen.
    #[track_caller]
    pub fn await_text(&self, text: &str) -> String {
        eventually(&format!("{text:?} on the screen"), || Some(self.screen()).filter(|s| s.contains(text)))
    }

    /// Types `text`, without Enter.
    pub fn write(&self, text: &str) {
        self.tmux(&["send-keys", "-l", "--", text]);
    }

    /// Presses a key by its tmux name, such as `Enter`, `Escape` or `C-u`.
    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    /// Waits for the program to end by itself.
    #[track_caller]
    pub fn await_exit(&self) {
        until("the program to exit", || self.tmux(&["display", "-p", "#{pane_dead}"]).trim() == "1");
    }

    fn tmux(&self, args: &[&str]) -> String {
        tmux(&self.server).args(args).run().stdout
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- screen\n{}", self.screen().trim_end());
        }
        let program = WaitHandle::open(self.pid);
        self.tmux(&["kill-server"]);
        // The program may write to its home until it is gone, and the home is removed next.
        if let Ok(mut program) = program {
            let _ = program.wait_timeout(DEADLINE);
        }
    }
}

fn tmux(server: &TempDir) -> Command {
    let mut tmux = Command::new("tmux");
    tmux.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
    tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(server.path().join("tmux"));
    tmux
}
