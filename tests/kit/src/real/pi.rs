//! The real pi, in its RPC mode unless a test needs the terminal.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{ChatCompletions, Held, Model, Reply, Request, installed};
use crate::{Batch, Feed, Home, Process, Run, eventually};

pub fn bash(command: &str) -> Reply {
    Reply::tool("bash", json!({ "command": command }))
}

pub fn acknowledge(batch: &Batch, reply: Option<&str>) -> Reply {
    let mut input = json!({ "batch": batch.id, "receipt": batch.receipt });
    if let Some(reply) = reply {
        input["reply"] = json!(reply);
    }
    Reply::tool("acknowledge_batch", input)
}

/// pi as one user has it, with `yello` on `PATH`. All of its sessions talk to the one model.
pub struct Pi {
    pub home: Home,
    pub model: Model,
}

impl Pi {
    /// Without the extension.
    #[track_caller]
    pub fn new(home: &Home) -> Self {
        let pi = Self { home: home.clone(), model: Model::start(ChatCompletions::Everything) };
        for folder in [".pi/agent", "pi-bin", "tmp"] {
            fs::create_dir_all(pi.at(folder)).unwrap();
        }
        for program in ["pi", "node"] {
            symlink(installed("pi", program), pi.at("pi-bin").join(program)).unwrap();
        }
        symlink(home.binary(), pi.at("pi-bin/yello")).unwrap();
        let provider = json!({
            "baseUrl": format!("{}/v1", pi.model.url()), "api": "openai-completions", "apiKey": "unused",
            "models": [{ "id": "scripted" }],
        });
        pi.write("models.json", &json!({ "providers": { "mock": provider } }).to_string());
        let settings = json!({
            "defaultProvider": "mock", "defaultModel": "scripted", "compaction": { "keepRecentTokens": 1 },
        });
        pi.write("settings.json", &settings.to_string());
        pi
    }

    /// With the extension, installed by `yello setup pi`.
    #[track_caller]
    pub fn set_up(home: &Home) -> Self {
        let pi = Self::new(home);
        pi.program("yello").args(["setup", "pi"]).run().data();
        pi
    }

    /// Writes a file in pi's configuration directory. Those under `extensions/` are loaded.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.at(".pi/agent").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn settings(&self) -> Value {
        serde_json::from_slice(&fs::read(self.at(".pi/agent/settings.json")).unwrap()).unwrap()
    }

    /// `pi` or `yello`, with this user's environment.
    pub fn program(&self, name: &str) -> Command {
        let mut command = self.home.program(self.at("pi-bin").join(name));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.at("pi-bin").display()));
        command.env("TMPDIR", self.at("tmp")).envs([("LANG", "C.UTF-8"), ("PI_OFFLINE", "1")]);
        command
    }

    /// `pi` in the project `folder`, not yet started.
    pub fn command(&self, folder: &str) -> Command {
        let project = self.at("projects").join(folder);
        fs::create_dir_all(&project).unwrap();
        let mut command = self.program("pi");
        command.current_dir(project);
        command
    }

    /// A session in the project `folder`.
    #[track_caller]
    pub fn start(&self, folder: &str) -> Session<'_> {
        self.start_with(folder, |_| ())
    }

    /// As [`Self::start`], once `prepare` has added arguments or variables.
    #[track_caller]
    pub fn start_with(&self, folder: &str, prepare: impl FnOnce(&mut Command)) -> Session<'_> {
        let mut command = self.command(folder);
        prepare(command.args(["--mode", "rpc"]));
        let mut process = Process::piped(&mut command);
        let mut session =
            Session { output: process.stdout_lines("pi"), process, unread: Vec::new(), pi: self };
        session.state();
        session
    }

    /// Waits for the live agent of the project `folder`, and gives its handle.
    #[track_caller]
    pub fn agent_in(&self, folder: &str) -> String {
        eventually("the session's agent", || {
            let list = self.home.ok(&["agent", "list"]);
            let agent = list["agents"].as_array()?.iter().find(|agent| {
                let workspace = Path::new(agent["workspace"].as_str().unwrap_or_default());
                workspace.ends_with(folder) && agent["presence"] != "offline"
            })?;
            Some(agent["handle"].as_str()?.to_owned())
        })
    }

    fn at(&self, path: &str) -> PathBuf {
        self.home.root().join(path)
    }
}

/// One pi process.
pub struct Session<'a> {
    pub process: Process,
    pi: &'a Pi,
    output: Feed<String>,
    /// What has been passed over while waiting for something else.
    unread: Vec<Value>,
}

impl Session<'_> {
    /// Writes one line of the RPC protocol.
    pub fn write(&mut self, line: &Value) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// The `data` of an RPC command that must succeed.
    #[track_caller]
    pub fn rpc(&mut self, command: Value) -> Value {
        self.write(&command);
        let mut response = self.take(|line| line["type"] == "response" && line["command"] == command["type"]);
        assert_eq!(response["success"], true, "{response}");
        response["data"].take()
    }

    /// Removes and gives the first line of output, past or future, that is `wanted`.
    #[track_caller]
    pub fn take(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.unread.iter().position(&wanted) {
                return self.unread.remove(at);
            }
            let line: Value = serde_json::from_str(&self.output.next()).unwrap();
            assert_ne!(line["type"], "extension_error", "{line}");
            self.unread.push(line);
        }
    }

    /// Waits for a line for the user that holds `text`, and gives it.
    #[track_caller]
    pub fn await_notice(&mut self, text: &str) -> Value {
        self.take(|line| line["method"] == "notify" && line["message"].as_str().unwrap().contains(text))
    }

    /// Waits for the end of a turn that no earlier call has waited for.
    #[track_caller]
    pub fn await_settled(&mut self) {
        self.take(|line| line["type"] == "agent_settled");
    }

    /// Enters a prompt or a slash command.
    #[track_caller]
    pub fn say(&mut self, text: &str) {
        self.rpc(json!({ "type": "prompt", "message": text }));
    }

    /// Says `prompt`, and keeps its turn waiting for the model.
    #[track_caller]
    pub fn begin_turn(&mut self, prompt: &str) -> (Held, Arc<Request>) {
        let step = self.pi.model.hold();
        self.say(prompt);
        let request = step.request();
        (step, request)
    }

    /// Says `prompt`, waits for the end of its turn, and gives its first request.
    #[track_caller]
    pub fn turn(&mut self, prompt: &str) -> Arc<Request> {
        let (step, request) = self.begin_turn(prompt);
        step.answer(Reply::ok());
        self.await_settled();
        request
    }

    /// Has the model call a tool in a turn of its own, and gives the result.
    #[track_caller]
    pub fn call(&mut self, tool: Reply) -> String {
        self.pi.model.then(tool);
        self.turn("use the tool").input.clone()
    }

    #[track_caller]
    pub fn state(&mut self) -> Value {
        self.rpc(json!({ "type": "get_state" }))
    }

    /// The `data` of a `yello` command that acts for the present session.
    #[track_caller]
    pub fn yello(&mut self, args: &[&str]) -> Value {
        let session = self.state()["sessionId"].take();
        self.pi.home.command(args).args(["--session", session.as_str().unwrap()]).run().data()
    }

    /// The handle of the present session's agent.
    #[track_caller]
    pub fn agent(&mut self) -> String {
        self.yello(&["agent", "whoami"])["agent"]["handle"].as_str().unwrap().to_owned()
    }

    /// Closes stdin, and waits for a clean exit.
    #[track_caller]
    pub fn exit(mut self) {
        drop(self.process.stdin.take());
        assert!(self.process.exit().success());
    }
}
