//! The command line. Each file parses one group of commands, calls one operation and prints.

mod agent;
mod board;
mod chats;
mod delivery;
mod demo;
mod doctor;
mod history;
mod hooks;
mod input;
mod output;
mod reference;
mod relay;
mod run;
mod send;
mod setup;
mod show;
mod talk;

use std::{env, ffi::OsString, process::ExitCode};

use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind};
use serde::Serialize;

use self::{output::Output, show::Show};
use crate::{
    Result,
    delivery::forward::{Forwarded, Remote},
    hosts::{CHOSEN_SESSION, SESSION_VARIABLES, dsh},
    mcp,
    model::SessionKey,
    ops::{
        Caller, Engine, Inherited, Operation,
        receipt::{Cancel, GetReceipt},
    },
    os::{self, Home},
};

/// Acknowledged messages between live coding-agent sessions.
///
/// Stored mail is acknowledged by the recipient's model, or visibly is not.
#[derive(Debug, Parser)]
#[command(name = "yello", version, after_help = "Try `yello demo`, then `yello setup`.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Act as this agent, which no other live session may hold
    #[arg(long = "as", global = true, value_name = "HANDLE")]
    agent: Option<String>,
    /// Act as this session's agent
    #[arg(long, global = true, value_name = "KEY")]
    session: Option<String>,
    /// Print text and tables, as on a terminal
    #[arg(long, global = true, overrides_with = "no_pretty")]
    pretty: bool,
    /// Print one line of JSON, as when stdout is not a terminal
    #[arg(long, global = true)]
    no_pretty: bool,
}

// Deferred, so that a command pays only for parsing its own arguments.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Store a message for an agent, a role or everyone
    Send(send::Send),
    /// Show what became of a message
    Receipt {
        /// Its id, such as m41
        message: String,
    },
    /// Withdraw a message of your own that is not yet in a batch
    Cancel {
        /// Its id, such as m41
        message: String,
    },
    /// Make, choose and list agents
    #[command(subcommand)]
    Agent(agent::Command),
    /// List and read conversations
    #[command(subcommand)]
    Chats(chats::Command),
    /// Show the team, and the latest messages with their receipts
    Board(board::Board),
    /// Print the thread that a message is in, oldest first
    Thread(history::Thread),
    /// Find messages by their words, newest first
    Search(history::Search),
    /// Follow the messages of all chats as they are sent
    Tail(history::Tail),
    /// Write one chat, or all, to stdout as Markdown or JSON Lines
    Export(history::Export),
    /// Remove old acknowledged messages
    Prune(history::Prune),
    /// Fetch and acknowledge mail, and see or steer its delivery
    #[command(subcommand)]
    Delivery(delivery::Command),
    /// Reach agents on other machines, through your own NATS server
    #[command(subcommand)]
    Relay(relay::Command),
    /// Delegate to DSH, and look into other conversations
    #[command(subcommand)]
    Talk(talk::Command),
    /// Install Yello into coding agents, or remove it
    Setup(setup::Setup),
    /// Check the installation, and say how to fix what is wrong
    Doctor,
    /// Show a message being missed, presented again and acknowledged, in a throwaway home
    Demo,
    /// Serve the tools to any MCP client on stdio; it receives with `poll`
    Mcp,
    /// Print a script that completes yello's commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page; read it with `yello manual | man -l -`
    Manual,
    /// Entry points that hosts run
    #[command(subcommand)]
    Hooks(hooks::Command),
}

/// What every command works with.
struct Shell {
    engine: Engine,
    caller: Caller,
    output: Output,
}

impl Shell {
    fn perform<O: Operation>(&mut self, operation: O) -> Result<O::Output> {
        self.engine.perform(&self.caller, operation)
    }

    /// Performs the operation and prints its answer.
    fn report<O: Operation<Output: Serialize + Show>>(&mut self, operation: O) -> Result<()> {
        let data = self.perform(operation)?;
        self.print(&data)
    }

    /// As [`Self::report`], through a manual coordinator if the environment names one.
    fn forward<O: Forwarded<Output: Serialize + Show>>(&mut self, operation: O) -> Result<()> {
        let Some(remote) = Remote::configured() else { return self.report(operation) };
        let (data, agent) = remote.perform(&self.caller, operation)?;
        self.output.data(&data, agent.as_ref())
    }

    fn print(&self, data: &(impl Serialize + Show)) -> Result<()> {
        self.output.data(data, self.engine.acted_as())
    }

    /// Hands the engine to a process that runs for long, and so keeps a log.
    fn serve<F: Future<Output = Result<()>>>(self, run: impl FnOnce(Engine, Caller) -> F) -> Result<()> {
        os::log::init(self.engine.home());
        crate::delivery::block_on(run(self.engine, self.caller))
    }
}

/// The whole command line, as clap sees it.
pub fn definition() -> clap::Command {
    Cli::command()
}

/// Runs the command that this process was given.
pub fn main() -> ExitCode {
    let (Cli { command, global }, name) = match parse() {
        Ok(parsed) => parsed,
        Err(error) => return output::usage(&error, attempted_command),
    };
    let output = Output::new(name, global.pretty, global.no_pretty);
    match run(command, global, output.clone()) {
        Ok(code) => code,
        Err(error) => output.failure(&error),
    }
}

fn parse() -> Result<(Cli, String), clap::Error> {
    if let Some((command, name)) = shortcut(&env::args_os().skip(1).collect::<Vec<_>>()) {
        return Ok((Cli { command, global: Global::default() }, name.into()));
    }
    let matches = definition().try_get_matches()?;
    let cli = Cli::from_arg_matches(&matches)?;
    // clap would not see this conflict with the subcommand between the two.
    if cli.global.agent.is_some() && cli.global.session.is_some() {
        return Err(clap::Error::raw(ErrorKind::ArgumentConflict, "give --as or --session, not both"));
    }
    if matches!(cli.command, Command::Mcp) && cli.global.session.is_some() {
        let advice = "`yello mcp` is a session of its own; name its agent with --as";
        return Err(clap::Error::raw(ErrorKind::ArgumentConflict, advice));
    }
    if let Command::Send(send) | Command::Talk(talk::Command::Send(send)) = &cli.command {
        send.check_text()?;
    }
    Ok((cli, command_name(&matches)))
}

/// The two commonest lines, which have no option. Building the parser would be a tenth of their time.
fn shortcut(words: &[OsString]) -> Option<(Command, &'static str)> {
    match words {
        _ if words.iter().any(|word| word.as_encoded_bytes().starts_with(b"-")) => None,
        [group, hook] if group == "hooks" && hook == "prompt-check" => {
            Some((Command::Hooks(hooks::Command::PromptCheck(Default::default())), "hooks prompt-check"))
        }
        [verb, to, text] if verb == "send" => {
            Some((Command::Send(send::Send::plain(to.to_str()?, text.clone())), "send"))
        }
        _ => None,
    }
}

fn run(command: Command, global: Global, output: Output) -> Result<ExitCode> {
    let name = global.agent.clone();
    let mut shell =
        Shell { engine: Engine::new(Home::locate()?).starting_the_relay(), caller: global.caller(), output };
    match command {
        Command::Send(send) => send.run(&mut shell)?,
        Command::Receipt { message } => shell.report(GetReceipt(message.parse()?))?,
        Command::Cancel { message } => shell.report(Cancel(message.parse()?))?,
        Command::Agent(command) => command.run(&mut shell)?,
        Command::Chats(command) => command.run(&mut shell)?,
        Command::Board(board) => board.run(shell)?,
        Command::Thread(thread) => thread.run(&mut shell)?,
        Command::Search(search) => search.run(&mut shell)?,
        Command::Tail(tail) => tail.run(&mut shell)?,
        Command::Export(export) => export.run(&mut shell)?,
        Command::Prune(prune) => prune.run(&mut shell)?,
        Command::Delivery(command) => command.run(shell)?,
        Command::Relay(command) => command.run(shell)?,
        Command::Talk(command) => command.run(shell)?,
        Command::Setup(setup) => setup.run(&shell)?,
        Command::Doctor => return doctor::run(&mut shell),
        Command::Mcp => shell.serve(|engine, _| mcp::plain::run(engine, name))?,
        Command::Completions { shell } => reference::completions(shell)?,
        Command::Manual => reference::manual()?,
        Command::Hooks(command) => command.run(shell)?,
        Command::Demo => crate::delivery::block_on(demo::run())?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Global {
    fn caller(self) -> Caller {
        let inherited = Inherited {
            sessions: inherited_sessions(),
            first_is_chosen: os::variable(CHOSEN_SESSION).is_some(),
            pid: os::variable("CLAUDE_PID").and_then(|pid| pid.parse().ok()),
        };
        Caller::Shell { agent: self.agent, session: self.session.map(SessionKey), inherited }
    }
}

/// After something that may have given DSH a task: with no session open, nobody else would forward it.
fn summon_forwarder(engine: &mut Engine) -> Result<()> {
    if engine.config()?.talk {
        dsh::summon(engine.home());
    }
    Ok(())
}

/// The distinct sessions that the environment names.
fn inherited_sessions() -> Vec<SessionKey> {
    let mut sessions = Vec::new();
    for session in SESSION_VARIABLES.iter().filter_map(|name| os::variable(name).map(SessionKey)) {
        if !sessions.contains(&session) {
            sessions.push(session);
        }
    }
    sessions
}

/// As much of a command's name as arguments that do not parse show.
fn attempted_command() -> String {
    let matches = definition().ignore_errors(true).disable_help_flag(true).try_get_matches();
    matches.map(|matches| command_name(&matches)).unwrap_or_default()
}

/// Such as `delivery ticket`.
fn command_name(matches: &ArgMatches) -> String {
    let path = std::iter::successors(matches.subcommand(), |(_, matches)| matches.subcommand());
    path.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}
