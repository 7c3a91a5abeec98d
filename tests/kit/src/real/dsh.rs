//! The real DSH Web, and its user at the browser.

use std::fs;
use std::io::{self, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::{ChatCompletions, Model, Reply, pinned};
use crate::{DEADLINE, Feed, Home, Process, Run, Signal, beside, until};

/// The packaged DSH cannot add a workspace by its API, so an extension does.
const ADD_WORKSPACES: &str = "export const inject = ['workspaceRegistry'];
export async function apply(ctx, { add }) { for (const [path, name] of add) await ctx.workspaceRegistry.create(path, name); }";

/// Asks one question with these options.
pub fn ask(id: &str, question: &str, options: &[&str]) -> Reply {
    let options: Vec<_> = options.iter().map(|label| json!({ "label": label })).collect();
    Reply::tool(
        "ask_user_question",
        json!({ "questions": [{ "id": id, "question": question, "options": options }] }),
    )
}

/// A command that opens an approval.
pub fn escalate(command: &str) -> Reply {
    let input = json!({
        "command": command, "description": "A test", "sandbox_permissions": "danger-full-access", "justification": "A test",
    });
    Reply::tool("bash", input)
}

/// DSH as one user has it. All its conversations share one model.
pub struct Dsh {
    pub model: Model,
    /// What it printed last.
    pub login_url: String,
    home: Home,
    /// With its output, which must go on being read.
    server: Option<(Process, Feed<String>)>,
    address: String,
    cookie: String,
    /// How many, until its first start has added them.
    workspaces_to_add: Option<usize>,
}

impl Dsh {
    /// Running, after `yello setup dsh` on a profile that DSH has never used. Its one workspace is `app`.
    #[track_caller]
    pub fn set_up(home: &Home) -> Self {
        Self::with_workspaces(home, &[("app", "app")])
    }

    /// As [`Self::set_up`], with a workspace for each folder and name.
    #[track_caller]
    pub fn with_workspaces(home: &Home, workspaces: &[(&str, &str)]) -> Self {
        let mut dsh = Self::new(home, workspaces);
        home.ok(&["setup", "dsh"]);
        dsh.start();
        dsh
    }

    /// Neither set up nor running.
    pub fn new(home: &Home, workspaces: &[(&str, &str)]) -> Self {
        let dsh = Self {
            model: Model::start(ChatCompletions::Turns),
            login_url: String::new(),
            home: home.clone(),
            server: None,
            address: "127.0.0.1:0".into(),
            cookie: String::new(),
            workspaces_to_add: Some(workspaces.len()),
        };
        let add: Vec<_> =
            workspaces.iter().map(|(folder, name)| json!([dsh.project(folder), name])).collect();
        let extension = home.root().join("workspaces.mjs");
        let provider = json!({
            "api": "openai-completions", "baseURL": format!("{}/v1", dsh.model.url()),
            "apiKeyEnv": "SCRIPTED_KEY", "models": [{ "id": "scripted" }],
        });
        let layer = json!([
            { "id": "session-title-llm", "disabled": true },
            { "id": "llm-pi-ai", "config": { "providers": { "scripted": provider } } },
            { "id": "agent-default-model", "config": { "provider": "scripted", "model": "scripted" } },
            { "insert": [{ "id": "test", "name": format!("file://{}", extension.display()), "config": { "add": add } }] },
        ]);
        fs::write(extension, ADD_WORKSPACES).unwrap();
        fs::write(home.root().join("layer.yml"), layer.to_string()).unwrap();
        dsh
    }

    /// Starts it, on the port that it had before if it had one.
    #[track_caller]
    pub fn start(&mut self) {
        let mut command = self.program();
        command.arg("web");
        self.start_with(command);
    }

    /// As [`Self::start`], given a command for `dsh web`.
    #[track_caller]
    pub fn start_with(&mut self, mut command: Command) {
        let port = self.address.rsplit(':').next().unwrap();
        command.args(["--patch", "layer.yml", "--no-open", "--port", port]);
        let mut server =
            Process::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()));
        let output = server.stdout_lines("`dsh web`");
        let line = std::iter::repeat_with(|| output.next()).find(|line| line.starts_with("dsh web: http"));
        self.login_url = line.unwrap().split(' ').nth(2).unwrap().to_owned();
        self.server = Some((server, output));

        let (address, query) = self.login_url["http://".len()..].split_once('/').unwrap();
        self.address = address.to_owned();
        let response = self.http(&format!("GET /{query}"), "");
        let cookie = response.split([' ', ';']).find(|word| word.starts_with("dsh-auth"));
        self.cookie = cookie.expect("a cookie").to_owned();
        let saved = self.home.state().join("talk/login-url");
        until("the extension to save the login", || {
            fs::read_to_string(&saved).is_ok_and(|url| url == self.login_url)
        });
        if let Some(count) = self.workspaces_to_add.take() {
            until("the workspaces", || {
                self.home.ok(&["talk", "workspaces"])["workspaces"].as_array().unwrap().len() == count
            });
        }
    }

    #[track_caller]
    pub fn signal(&self, signal: Signal) {
        self.server.as_ref().expect("DSH is running").0.signal(signal);
    }

    /// Sends the signal and waits for the end.
    #[track_caller]
    pub fn end(&mut self, signal: Signal) {
        let (mut server, _output) = self.server.take().expect("DSH is running");
        server.signal(signal);
        server.exit();
    }

    /// The checks of `yello doctor` that are about DSH.
    #[track_caller]
    pub fn doctor(&self) -> Vec<Value> {
        let outcome = beside(&self.program(), self.home.binary()).arg("doctor").run();
        let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
        let checks = report["data"]["checks"].as_array().unwrap().iter();
        checks.filter(|check| check["name"].as_str().unwrap().starts_with("dsh")).cloned().collect()
    }

    /// A project's directory, which is made if need be.
    pub fn project(&self, folder: &str) -> String {
        let project = self.home.root().join("projects").join(folder);
        fs::create_dir_all(&project).unwrap();
        project.to_str().unwrap().to_owned()
    }

    /// The user starts a conversation.
    #[track_caller]
    pub fn open(&self, folder: &str) -> String {
        self.call("create", json!({ "cwd": self.project(folder) }))["sessionId"].as_str().unwrap().to_owned()
    }

    /// The user writes.
    #[track_caller]
    pub fn say(&self, conversation: &str, text: &str) {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        self.prompt(conversation, &format!("browser-{}", SERIAL.fetch_add(1, Ordering::Relaxed)), text);
    }

    /// Queues a prompt under any request id.
    #[track_caller]
    pub fn prompt(&self, conversation: &str, id: &str, text: &str) {
        let content = json!([{ "type": "text", "text": text }]);
        self.call(
            "prompt",
            json!({ "sessionId": conversation, "requestId": id, "mode": "queue", "content": content }),
        );
    }

    /// The user enters a slash command.
    #[track_caller]
    pub fn command(&self, conversation: &str, line: &str) {
        self.invoke(
            "commands/execute",
            json!({ "agentId": conversation, "line": line, "submittedAttachments": [] }),
        );
    }

    /// The user presses Stop.
    #[track_caller]
    pub fn press_stop(&self, conversation: &str) {
        self.call("cancel", json!({ "sessionId": conversation }));
    }

    /// The events of one type in a conversation's log.
    #[track_caller]
    pub fn events(&self, conversation: &str, kind: &str) -> Vec<Value> {
        let through = self.call("projections", json!({ "sessionId": conversation }))["asOfSeq"].take();
        let address = json!({ "kind": "session", "sessionId": conversation });
        let page =
            self.call("page", json!({ "address": address, "throughSeq": through, "maxMessages": 1000 }));
        let events = page["records"].as_array().unwrap().iter().map(|record| &record["event"]);
        events.filter(|event| event["type"] == kind).cloned().collect()
    }

    /// Waits until `count` turns have ended, and gives the kind of each ending.
    #[track_caller]
    pub fn await_turns(&self, conversation: &str, count: usize) -> Vec<String> {
        until("DSH's turn to end", || self.events(conversation, "turn/end").len() >= count);
        let ends = self.events(conversation, "turn/end");
        ends.iter().map(|end| end["data"]["reason"]["kind"].as_str().unwrap().to_owned()).collect()
    }

    /// How many prompts of the conversation hold `text`.
    #[track_caller]
    pub fn times_prompted(&self, conversation: &str, text: &str) -> usize {
        let prompts = self.events(conversation, "user/message");
        prompts.iter().filter(|prompt| prompt["data"]["content"].to_string().contains(text)).count()
    }

    /// `dsh`, with this user's environment.
    pub fn program(&self) -> Command {
        let mut command = self.home.program(pinned("dsh/bin/dsh"));
        command.env("PATH", format!("{}:/usr/bin:/bin", pinned("dsh/bin").display()));
        command.env("DSH_HOME", self.home.root().join(".dsh")).env("SCRIPTED_KEY", "unused");
        command
    }

    #[track_caller]
    fn call(&self, method: &str, request: Value) -> Value {
        self.invoke(&format!("session/{method}"), json!({ "request": request }))
    }

    #[track_caller]
    fn invoke(&self, method: &str, args: Value) -> Value {
        let payload = json!({ "args": args });
        let body = json!({ "type": "client-request", "rpcId": "1", "method": method, "payload": payload });
        let response = self.http(&format!("POST /api/{method}"), &body.to_string());
        let mut answer: Value =
            serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).expect(&response);
        assert_eq!(answer["result"]["ok"], true, "{method}: {answer}");
        answer["result"]["value"].take()
    }

    /// HTTP/1.0, whose response is all that comes before the end.
    fn http(&self, line: &str, body: &str) -> String {
        let Self { address, cookie, .. } = self;
        let mut socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        let head = format!(
            "{line} HTTP/1.0\r\nHost: {address}\r\nCookie: {cookie}\r\nContent-Type: application/json"
        );
        socket
            .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
        io::read_to_string(socket).unwrap()
    }
}
