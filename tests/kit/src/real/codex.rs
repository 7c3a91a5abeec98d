//! The real Codex.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use super::{Held, Model, Reply, Request, Responses, Terminal, installed};
use crate::{Batch, DEADLINE, Home, Process, Run, eventually, until};

/// What an approval asks.
pub const DIALOG: &str = "Would you like to run the following command?";

const REVIEW: &str = "Hooks need review";

/// A call of one of the plugin's tools.
pub fn tool(name: &str, input: Value) -> Reply {
    Reply::tool(&format!("mcp__yello.{name}"), input)
}

/// A command in the sandbox. A login shell would reset `PATH`.
pub fn shell(command: &str) -> Reply {
    Reply::tool("exec_command", json!({ "cmd": command, "login": false }))
}

/// A command that opens an approval.
pub fn escalate(command: &str) -> Reply {
    let input = json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "test", "login": false });
    Reply::tool("exec_command", input)
}

pub fn acknowledge(batch: &Batch, reply: Option<&str>) -> Reply {
    let mut input = json!({ "batch": batch.id, "receipt": batch.receipt });
    if let Some(reply) = reply {
        input["reply"] = json!(reply);
    }
    tool("acknowledge_batch", input)
}

/// Codex as one user has it, with `yello` on `PATH`. Its threads share one model, since they share the
/// daemon's settings. Dropping it stops the daemon.
pub struct Codex {
    pub home: Home,
    pub model: Arc<Model>,
}

impl Codex {
    /// Without the plugin.
    #[track_caller]
    pub fn new(home: &Home) -> Self {
        let codex = Self { home: home.clone(), model: Arc::new(Model::start(Responses)) };
        for folder in [".codex", "bin", "projects", "tmp"] {
            fs::create_dir_all(codex.at(folder)).unwrap();
        }
        symlink(installed("codex", "codex"), codex.at("bin/codex")).unwrap();
        if !codex.at("bin/yello").exists() {
            symlink(home.binary(), codex.at("bin/yello")).unwrap();
        }
        // The home is under /tmp, which the sandbox would otherwise let commands write to.
        let config = format!(
            "model = 'scripted'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
             [model_providers.scripted]\nname = 'scripted'\nbase_url = '{}/v1'\nwire_api = 'responses'\n\
             [sandbox_workspace_write]\nexclude_slash_tmp = true\n\
             [tui]\nanimations = false\n",
            codex.model.url(),
        );
        fs::write(codex.at(".codex/config.toml"), config).unwrap();
        codex
    }

    /// With the plugin, installed by `yello setup codex`. The first session trusts its hooks.
    #[track_caller]
    pub fn set_up(home: &Home) -> Self {
        let codex = Self::new(home);
        codex.program("yello").args(["setup", "codex"]).run().data();
        codex
    }

    /// `codex` or `yello`, with this user's environment.
    pub fn program(&self, name: &str) -> Command {
        let mut command = self.home.program(self.at("bin").join(name));
        command.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", self.at("bin").display()));
        command.env("TMPDIR", self.at("tmp")).envs([("LANG", "C.UTF-8"), ("SHELL", "/bin/bash")]);
        command
    }

    /// `codex` in the trusted project `folder`, not yet started.
    pub fn command(&self, folder: &str) -> Command {
        let project = self.at("projects").join(folder);
        if !project.exists() {
            fs::create_dir_all(&project).unwrap();
            let (config, trust) = (self.at(".codex/config.toml"), "trust_level = 'trusted'");
            let before = fs::read_to_string(&config).unwrap();
            fs::write(config, format!("{before}\n[projects.'{}']\n{trust}\n", project.display())).unwrap();
        }
        let mut command = self.program("codex");
        command.current_dir(project);
        command
    }

    /// Plain `codex` in the project `folder`, after the first turn, in which it gets its agent.
    #[track_caller]
    pub fn start(&self, folder: &str) -> Session {
        self.start_with(folder, |_| ())
    }

    /// As [`Self::start`], once `prepare` has added arguments or variables.
    #[track_caller]
    pub fn start_with(&self, folder: &str, prepare: impl FnOnce(&mut Command)) -> Session {
        let mut command = self.command(folder);
        prepare(&mut command);
        let mut session = self.launch(&command);
        session.thread = session.turn("hello").body["prompt_cache_key"].as_str().expect("a thread id").into();
        // The terminal shows the answer a little before the turn is over.
        if self.daemon_socket().exists() {
            let mut client = Client::connect(&self.daemon_socket());
            until("the first turn to end", || client.read(&session.thread)["status"]["type"] != "active");
        }
        session
    }

    /// Runs `command` up to its prompt, trusting the hooks if it asks.
    #[track_caller]
    pub fn launch(&self, command: &Command) -> Session {
        let session = Session {
            terminal: Terminal::start(command),
            model: Arc::clone(&self.model),
            thread: String::new(),
            home: self.home.clone(),
        };
        until("the prompt", || {
            let screen = session.terminal.screen();
            if screen.contains(REVIEW) {
                session.terminal.press(if screen.contains("› 2.") { "Enter" } else { "2" });
            }
            // The footer names the model once the thread exists.
            !screen.contains(REVIEW) && screen.contains("scripted default")
        });
        // A key that was meant for the review may have come after it.
        session.terminal.press("C-u");
        session
    }

    /// Starts `codex app-server --listen`, and gives it with its socket.
    #[track_caller]
    pub fn listen(&self) -> (Process, PathBuf) {
        let socket = self.at("app.sock");
        let mut command = self.program("codex");
        command.args(["app-server", "--listen", &format!("unix://{}", socket.display())]);
        let server = Process::spawn(command.stdin(Stdio::null()).stderr(Stdio::null()));
        until("the server's socket", || socket.exists());
        (server, socket)
    }

    pub fn daemon_socket(&self) -> PathBuf {
        self.at(".codex/app-server-control/app-server-control.sock")
    }

    fn at(&self, path: &str) -> PathBuf {
        self.home.root().join(path)
    }
}

impl Drop for Codex {
    fn drop(&mut self) {
        if self.at(".codex/app-server-daemon").exists() {
            self.program("codex").args(["app-server", "daemon", "stop"]).run();
        }
    }
}

/// One terminal.
pub struct Session {
    pub terminal: Terminal,
    pub model: Arc<Model>,
    /// Known after the first turn.
    pub thread: String,
    home: Home,
}

impl Session {
    /// Types one line at the prompt and enters it.
    #[track_caller]
    pub fn say(&self, text: &str) {
        self.terminal.write(text);
        until("the typed text", || self.draft().is_some_and(|draft| draft.starts_with(text)));
        // An Enter that comes too soon after the text counts as part of a paste.
        until("the prompt to be taken", || {
            self.terminal.press("Enter");
            self.draft().is_none_or(|draft| !draft.starts_with(text))
        });
    }

    /// Says `prompt`, waits for the end of a turn that the script does not prolong, and gives its request.
    #[track_caller]
    pub fn turn(&self, prompt: &str) -> Arc<Request> {
        let step = self.model.hold();
        self.say(prompt);
        let request = step.request();
        self.end_turn(step);
        request
    }

    /// Lets a held step end the turn, and waits until the host is back at its prompt.
    #[track_caller]
    pub fn end_turn(&self, step: Held) {
        let last_words = format!("done with request {}.", self.model.requests().len());
        step.answer(Reply::text(&last_words));
        self.terminal.await_text(&last_words);
        until("the turn to end", || !self.terminal.screen().contains("esc to interrupt"));
    }

    /// The `data` of a `yello` command that runs as this thread.
    #[track_caller]
    pub fn yello(&self, args: &[&str]) -> Value {
        self.home.command(args).env("CODEX_THREAD_ID", &self.thread).run().data()
    }

    /// Waits until the thread's coordinator is ready, and gives its agent's handle.
    #[track_caller]
    pub fn agent(&self) -> String {
        until("the thread's coordinator", || !self.yello(&["delivery", "status"])["transport"].is_null());
        self.yello(&["agent", "whoami"])["agent"]["handle"].as_str().expect("a handle").to_owned()
    }

    /// Answers yes to the open approval.
    #[track_caller]
    pub fn accept_dialog(&self) {
        self.terminal.await_text(DIALOG);
        until("the dialog to close", || {
            self.terminal.press("Enter");
            !self.terminal.screen().contains(DIALOG)
        });
    }

    /// Leaves with `/quit`.
    #[track_caller]
    pub fn exit(self) {
        self.terminal.write("/quit");
        self.terminal.await_text("/quit");
        until("the terminal to quit", || {
            self.terminal.press("Enter");
            self.terminal.screen().contains("codex resume")
        });
        self.terminal.await_exit();
    }

    /// What the prompt box holds: the last `›` line.
    fn draft(&self) -> Option<String> {
        let screen = self.terminal.screen();
        screen.lines().rev().find_map(|line| line.strip_prefix('›')).map(|draft| draft.trim().to_owned())
    }
}

/// A second client of an App Server, independent of Yello's.
pub struct Client {
    socket: WebSocket<UnixStream>,
    last_id: u64,
}

impl Client {
    #[track_caller]
    pub fn connect(socket: &Path) -> Self {
        let stream = UnixStream::connect(socket.canonicalize().unwrap()).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        let mut client =
            Self { socket: tungstenite::client("ws://localhost/", stream).unwrap().0, last_id: 0 };
        client.call("initialize", json!({ "clientInfo": { "name": "test", "version": "0" } }));
        client.socket.send(Message::text(r#"{"method":"initialized"}"#)).unwrap();
        client
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let request = json!({ "id": self.last_id, "method": method, "params": params });
        self.socket.send(Message::text(request.to_string())).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id && message["method"].is_null() {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    #[track_caller]
    pub fn read(&mut self, thread: &str) -> Value {
        self.call("thread/read", json!({ "threadId": thread }))["thread"].take()
    }

    /// Waits until the thread's status has this type.
    #[track_caller]
    pub fn await_status(&mut self, thread: &str, status: &str) -> Value {
        eventually(&format!("the thread to be {status}"), || {
            let read = self.read(thread);
            (read["status"]["type"] == status).then_some(read)
        })
    }

    /// Waits until the server unloads the thread, through at most `silence` at a time.
    #[track_caller]
    pub fn await_closed(mut self, thread: &str, silence: Duration) {
        self.socket.get_ref().set_read_timeout(Some(silence)).unwrap();
        let is_closing = |it: Value| it["method"] == "thread/closed" && it["params"]["threadId"] == thread;
        while !is_closing(self.receive()) {}
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        let frame = self.socket.read().expect("a message from the App Server").into_data();
        serde_json::from_slice(&frame).unwrap_or_default()
    }
}
