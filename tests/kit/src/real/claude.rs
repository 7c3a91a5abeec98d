//! The real Claude Code.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Anthropic, Held, Model, Reply, Request, Terminal, installed};
use crate::{Batch, Home, Run, beside, eventually, until};

const API_KEY: &str = "key-for-the-scripted-model";

/// What the host puts before the name of each of the plugin's tools.
pub const TOOL_PREFIX: &str = "mcp__plugin_yello_yello__";

/// What every permission dialog asks.
pub const DIALOG: &str = "Do you want";

/// A call of one of the plugin's tools.
pub fn tool(name: &str, input: Value) -> Reply {
    Reply::tool(&format!("{TOOL_PREFIX}{name}"), input)
}

pub fn bash(command: &str) -> Reply {
    Reply::tool("Bash", json!({ "command": command }))
}

pub fn acknowledge(batch: &Batch, reply: Option<&str>) -> Reply {
    let mut input = json!({ "batch": batch.id, "receipt": batch.receipt });
    if let Some(reply) = reply {
        input["reply"] = json!(reply);
    }
    tool("acknowledge_batch", input)
}

/// Claude Code as one user has it: past its first-run questions, with `yello` on `PATH`.
///
/// It is in manual permission mode, where anything unapproved opens a dialog; the scripted model cannot play
/// auto mode's classifier.
pub struct Claude {
    pub home: Home,
}

impl Claude {
    /// Without the plugin.
    #[track_caller]
    pub fn new(home: &Home) -> Self {
        let claude = Self { home: home.clone() };
        for folder in [".claude", "bin", "projects", "tmp"] {
            fs::create_dir_all(claude.at(folder)).unwrap();
        }
        symlink(installed("claude", "claude"), claude.at("bin/claude")).unwrap();
        if !claude.at("bin/yello").exists() {
            symlink(home.binary(), claude.at("bin/yello")).unwrap();
        }
        let state = json!({
            "hasCompletedOnboarding": true,
            "hasSeenAutoDefaultNudge": true,
            "hasResetAutoModeOptInForDefaultOffer": true,
            "customApiKeyResponses": { "approved": [API_KEY[API_KEY.len() - 20..]], "rejected": [] },
            "projects": { claude.at("projects").to_str().unwrap(): { "hasTrustDialogAccepted": true } },
        });
        fs::write(claude.at(".claude.json"), state.to_string()).unwrap();
        claude.write_settings(&json!({ "permissions": { "defaultMode": "default" } }));
        claude
    }

    /// With the plugin, installed by `yello setup claude`.
    #[track_caller]
    pub fn set_up(home: &Home) -> Self {
        let claude = Self::new(home);
        claude.program("yello").args(["setup", "claude"]).run().data();
        claude
    }

    /// Installs the plugin from a marketplace folder, with the host's own commands.
    #[track_caller]
    pub fn install_from(&self, marketplace: &Path) {
        self.cli(&["plugin", "marketplace", "add", marketplace.to_str().unwrap()]);
        self.cli(&["plugin", "install", "yello@yello"]);
    }

    /// The output of a `claude` command that needs no model and must succeed.
    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> String {
        let outcome = self.program("claude").args(args).run();
        assert!(outcome.status.success(), "claude {args:?}: {outcome:#?}");
        outcome.stdout
    }

    pub fn settings(&self) -> Value {
        serde_json::from_slice(&fs::read(self.at(".claude/settings.json")).unwrap()).unwrap()
    }

    pub fn write_settings(&self, settings: &Value) {
        fs::write(self.at(".claude/settings.json"), settings.to_string()).unwrap();
    }

    /// `claude` or `yello`, with this user's environment.
    pub fn program(&self, name: &str) -> Command {
        let mut command = self.home.program(self.at("bin").join(name));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.at("bin").display()));
        command.env("TMPDIR", self.at("tmp")).envs([
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/bash"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"),
        ]);
        command
    }

    /// `claude` in the project `folder`, talking to `model`, not yet started.
    pub fn command(&self, folder: &str, model: &Model) -> Command {
        let project = self.at("projects").join(folder);
        fs::create_dir_all(&project).unwrap();
        let mut command = self.program("claude");
        command.current_dir(project).env("ANTHROPIC_BASE_URL", model.url()).env("ANTHROPIC_API_KEY", API_KEY);
        command
    }

    /// Plain `claude` in the project `folder`, with a model of its own.
    #[track_caller]
    pub fn start(&self, folder: &str) -> Session {
        self.start_with(folder, |_, _| ())
    }

    /// As [`Self::start`], once `prepare` has added arguments, variables or first steps.
    #[track_caller]
    pub fn start_with(&self, folder: &str, prepare: impl FnOnce(&mut Command, &Model)) -> Session {
        let model = Model::start(Anthropic);
        let mut command = self.command(folder, &model);
        prepare(&mut command, &model);
        let session = Session { terminal: Terminal::start(&command), model, home: self.home.clone() };
        eventually("the prompt", || session.draft());
        session
    }

    /// A session that `flag` lets bypass permissions, which the host offers to ordinary users only.
    #[track_caller]
    pub fn start_unguarded(&self, folder: &str, flag: &str) -> Session {
        let mut settings = self.settings();
        settings["skipDangerousModePermissionPrompt"] = json!(true);
        self.write_settings(&settings);
        let session = self.start_with(folder, |command, _| {
            let mut as_user = beside(command, "unshare");
            as_user.arg("--map-user=1000").arg(command.get_program()).arg(flag);
            *command = as_user;
        });
        session.await_subscriber("mod");
        session
    }

    fn at(&self, path: &str) -> PathBuf {
        self.home.root().join(path)
    }
}

/// One interactive session.
pub struct Session {
    pub terminal: Terminal,
    pub model: Model,
    home: Home,
}

impl Session {
    /// Types one line at the prompt and enters it.
    #[track_caller]
    pub fn say(&self, text: &str) {
        self.terminal.write(text);
        // An Enter that arrives together with the text counts as part of a paste.
        until("the typed text", || self.draft().is_some_and(|draft| draft.starts_with(text)));
        self.terminal.press("Enter");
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
        let last_words = format!("done with request {}", self.model.requests().len());
        step.answer(Reply::text(&last_words));
        self.terminal.await_text(&last_words);
        self.await_prompt();
    }

    /// Waits until the turn that is known to be running has ended.
    #[track_caller]
    pub fn await_prompt(&self) {
        until("the turn to end", || !self.terminal.screen().contains("esc to interrupt"));
    }

    /// Answers yes to the open permission dialog.
    #[track_caller]
    pub fn accept_dialog(&self) {
        self.close_dialog("Enter");
    }

    /// Presses Escape at the open permission dialog.
    #[track_caller]
    pub fn dismiss_dialog(&self) {
        self.close_dialog("Escape");
    }

    /// A dialog ignores keys for a moment after it opens, and a key too many would reach the prompt.
    #[track_caller]
    fn close_dialog(&self, key: &str) {
        let mut pressed: Option<Instant> = None;
        until("the dialog to close", || {
            let open = self.terminal.screen().contains(DIALOG);
            if open && pressed.is_none_or(|at| at.elapsed() > Duration::from_secs(2)) {
                self.terminal.press(key);
                pressed = Some(Instant::now());
            }
            !open
        });
    }

    /// The id of the conversation that is open now.
    #[track_caller]
    pub fn id(&self) -> String {
        let record = self.home.root().join(format!(".claude/sessions/{}.json", self.terminal.pid()));
        eventually("the host's record of its session", || {
            let record: Value = serde_json::from_slice(&fs::read(&record).ok()?).ok()?;
            Some(record["sessionId"].as_str()?.to_owned())
        })
    }

    /// The `data` of a `yello` command run as this session, once it has an agent.
    #[track_caller]
    pub fn yello(&self, args: &[&str]) -> Value {
        let command = || self.home.command(&["--session", &self.id()]);
        until("the session's agent", || command().args(["agent", "whoami"]).run().status.success());
        command().args(args).run().data()
    }

    /// The handle of this session's agent.
    #[track_caller]
    pub fn agent(&self) -> String {
        self.yello(&["agent", "whoami"])["agent"]["handle"].as_str().expect("a handle").to_owned()
    }

    /// Waits until Yello takes this session to be `idle` or `busy`.
    #[track_caller]
    pub fn await_presence(&self, presence: &str) {
        until(presence, || self.yello(&["agent", "whoami"])["agent"]["presence"] == presence);
    }

    /// Waits until the `mod` or a `monitor` holds the stream.
    #[track_caller]
    pub fn await_subscriber(&self, subscriber: &str) {
        until(subscriber, || self.yello(&["delivery", "stream-status"])["subscriber"] == subscriber);
    }

    /// Leaves with `/exit`.
    #[track_caller]
    pub fn exit(self) {
        self.say("/exit");
        self.terminal.await_exit();
    }

    /// What the prompt box holds, while there is one: the `❯` line under a rule.
    pub fn draft(&self) -> Option<String> {
        let screen = self.terminal.screen();
        let lines: Vec<_> = screen.lines().collect();
        let draft = lines
            .array_windows()
            .rev()
            .find_map(|[above, line]| line.strip_prefix('❯').filter(|_| above.starts_with('─')));
        draft.map(|draft| draft.trim().to_owned())
    }
}
