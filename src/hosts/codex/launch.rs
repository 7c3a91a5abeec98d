//! What the way in which Codex's processes were started tells, and no hook or request does.

use std::path::{Path, PathBuf};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{presenter::Server, socket};
use crate::{
    model::ProcessId,
    os::{process, variable},
};

const AGENT: &str = "YELLO_AGENT";

/// One running `codex`.
#[derive(Debug)]
pub(super) struct Launch {
    pub process: ProcessId,
    arguments: Vec<String>,
    directory: PathBuf,
    agent: Option<String>,
}

/// The process that has a thread, and the terminals that may be showing it.
#[derive(Debug)]
pub(super) struct Surroundings {
    /// None if the hook was run through some other program.
    host: Option<Launch>,
    /// Those in the thread's directory, if it is in a server. Codex does not say which is the thread's.
    pub terminals: Vec<Launch>,
}

impl Surroundings {
    pub fn of(host: ProcessId, directory: &Path) -> Self {
        let host = launches(ProcessesToUpdate::Some(&[Pid::from_u32(host.pid.cast_unsigned())])).pop();
        let mut terminals = Vec::new();
        if host.as_ref().is_some_and(|host| host.address().is_some()) {
            terminals = launches(ProcessesToUpdate::All);
            terminals.retain(|it| it.works_in(directory) && !it.has("app-server") && !it.is_one_shot());
        }
        Self { host, terminals }
    }

    /// A server that cannot have the thread is not asked, since asking may give it Yello's name.
    pub fn server(&self) -> Server {
        let listening = |host: &Launch| match host.address() {
            None => Server::Private,
            Some("") => Server::Daemon,
            Some(path) => Server::At(host.directory.join(path)),
        };
        socket::configured().map_or_else(|| self.host.as_ref().map_or(Server::Daemon, listening), Server::At)
    }

    /// Whether the thread ends with its one turn.
    pub fn is_one_shot(&self) -> bool {
        self.host.as_ref().is_some_and(Launch::is_one_shot)
    }

    /// The name that the user asked for. The daemon's hooks have the variables of whichever terminal started
    /// it, so there the thread's own terminal is asked, and no name is better than another terminal's.
    pub fn agent(&self) -> Option<String> {
        let is_shared = self.host.as_ref().and_then(Launch::address) == Some("");
        match self.terminals.split_first() {
            None if is_shared => None,
            Some((first, rest)) if is_shared => {
                first.agent.clone().filter(|_| rest.iter().all(|other| other.agent == first.agent))
            }
            Some((only, [])) => only.agent.clone().or_else(|| variable(AGENT)),
            _ => variable(AGENT),
        }
    }
}

impl Launch {
    fn of(running: &Process) -> Option<Self> {
        let agent =
            running.environ().iter().find_map(|it| it.to_str()?.strip_prefix(AGENT)?.strip_prefix('='));
        Some(Self {
            process: process::identify(running.pid().as_u32().cast_signed())?,
            arguments: running.cmd().iter().map(|it| it.to_string_lossy().into()).collect(),
            directory: running.cwd()?.to_owned(),
            agent: agent.filter(|name| !name.is_empty()).map(str::to_owned),
        })
    }

    /// Whether its threads are in `directory`. `-C` moves them, and not the process.
    fn works_in(&self, directory: &Path) -> bool {
        let mut options = self.arguments.iter().take_while(|&argument| argument != "--");
        let mut chosen = "";
        while let Some(option) = options.next() {
            chosen = match option.strip_prefix("-C").or_else(|| option.strip_prefix("--cd")) {
                Some("") => options.next().map_or(chosen, String::as_str),
                Some(joined) => joined.strip_prefix('=').unwrap_or(joined),
                None => chosen,
            };
        }
        self.directory.join(chosen).canonicalize().is_ok_and(|own| own == directory)
    }

    fn has(&self, word: &str) -> bool {
        self.arguments.iter().any(|argument| argument == word)
    }

    fn is_one_shot(&self) -> bool {
        // A profile, a model or a folder may be called the same as a subcommand.
        const TAKE_A_NAME: [&str; 7] = ["-p", "--profile", "-m", "--model", "-C", "--cd", "--add-dir"];
        self.arguments.array_windows().any(|[before, word]| {
            ["exec", "e", "review", "queue"].contains(&word.as_str())
                && !TAKE_A_NAME.contains(&before.as_str())
        })
    }

    /// The PATH of `app-server --listen unix://PATH`. The daemon's is empty.
    fn address(&self) -> Option<&str> {
        let mut arguments = self.arguments.iter().skip_while(|&argument| argument != "app-server");
        arguments.find_map(|argument| argument.trim_start_matches("--listen=").strip_prefix("unix://"))
    }
}

/// Nothing but its name is read of any other program.
fn launches(among: ProcessesToUpdate<'_>) -> Vec<Launch> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let names = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(among, false, names);
    let pids: Vec<_> = system.processes_by_exact_name("codex".as_ref()).map(Process::pid).collect();
    let details =
        names.with_cmd(UpdateKind::Always).with_cwd(UpdateKind::Always).with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, details);
    pids.iter().filter_map(|&pid| Launch::of(system.process(pid)?)).collect()
}
