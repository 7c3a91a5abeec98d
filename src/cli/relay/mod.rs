//! `yello relay`.

mod status;

use std::{
    env,
    io::{self, Read},
    path::{self, PathBuf},
    thread,
    time::Duration,
};

use clap::{Args, Subcommand};
use serde::Serialize;
pub(super) use status::diagnose;
use tokio::sync::oneshot;

use super::{Shell, Show, inherited_sessions, input};
use crate::{
    Error, Result,
    delivery::block_on,
    model::relay::{Dismissal, Endpoint, Invite, MachineName, Membership, Phase, Secret},
    ops::{
        Access, Caller, Engine,
        relay::{Enrol, GetMembership, HasJoined, Leave, Left, MakeInvite, NewInvite, Revoke},
    },
    os::{
        bell::Topic,
        process,
        program::Program,
        relay_lock::{self, RelayLock},
    },
    relay::{self, Server, seal::Keys},
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Found a relay on your NATS server, with this machine as its first
    Init {
        /// nats://host:4222 or tls://host:4222; several with commas between
        #[arg(long)]
        url: String,
        /// How many servers keep the mail [default: 3 in a cluster, else 1]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=5))]
        replicas: Option<u8>,
        #[command(flatten)]
        machine: Newcomer,
    },
    /// Make an invite that admits one machine; run it on the founder
    Invite {
        /// How long it works
        #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = input::seconds)]
        expires: Duration,
    },
    /// Join a relay; the founder must be online
    Join {
        /// What `yello relay invite` printed, or `-` to read that from stdin
        invite: String,
        /// The server's URL from here, if it is not the founder's
        #[arg(long)]
        url: Option<String>,
        /// How long to wait for the founder's answer
        #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = input::seconds)]
        timeout: Duration,
        #[command(flatten)]
        machine: Newcomer,
    },
    /// Show the connection, the other machines and the mail on its way
    Status,
    /// Shut another machine out
    Revoke {
        /// Its name
        machine: String,
    },
    /// Take this machine out of the relay and delete its keys; history stays
    Leave {
        /// Even if mail is on its way or the server cannot be reached
        #[arg(long)]
        force: bool,
    },
    /// Be this machine's relay, in the foreground, once no other process is
    Run {
        /// End at once if another process is
        #[arg(long, hide = true)]
        on_demand: bool,
    },
}

#[derive(Debug, Args)]
pub(super) struct Newcomer {
    /// What this machine is called: its agents are HANDLE@NAME elsewhere
    #[arg(long)]
    name: String,
    /// A NATS credentials file
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Trust this authority for TLS, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A client certificate for TLS
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
}

impl Command {
    pub(super) fn run(self, mut shell: Shell) -> Result<()> {
        match self {
            Self::Run { on_demand } => serve(shell, on_demand),
            Self::Status => status::print(&mut shell),
            // Which machines can reach the agents here is not an agent's to decide.
            _ if !inherited_sessions().is_empty() => Err(Error::UserOnly),
            Self::Init { url, replicas, machine } => {
                machine.enrol(&mut shell, url, replicas.map(usize::from), None)?;
                status::print(&mut shell)
            }
            Self::Invite { expires } => shell.report(MakeInvite(expires)),
            Self::Join { invite, url, timeout, machine } => {
                let invite = read_invite(invite)?;
                machine.enrol(
                    &mut shell,
                    url.unwrap_or(invite.url.clone()),
                    Some(invite.replicas),
                    Some(invite),
                )?;
                await_admission(&mut shell, timeout)?;
                status::print(&mut shell)
            }
            Self::Revoke { machine } => {
                shell.perform(Revoke(machine.try_into()?))?;
                status::print(&mut shell)
            }
            Self::Leave { force } => leave(&mut shell, force),
        }
    }
}

impl Newcomer {
    /// Tries the server first, so that a wrong URL or file changes nothing.
    fn enrol(
        self,
        shell: &mut Shell,
        url: String,
        replicas: Option<usize>,
        invite: Option<Invite>,
    ) -> Result<()> {
        let name = MachineName::try_from(self.name)?;
        let [credentials, ca, certificate, private_key] = [self.credentials, self.ca, self.cert, self.key]
            .map(|file| {
                let found = |file: PathBuf| {
                    file.metadata()
                        .and_then(|_| path::absolute(&file))
                        .map_err(Error::io(format!("read {}", file.display())))
                };
                file.map(found).transpose()
            });
        let endpoint =
            Endpoint { url, credentials: credentials?, ca: ca?, client: certificate?.zip(private_key?) };
        let seed = Secret::random();
        let key = Keys::derive(&seed).public();
        let mut enrol = Enrol { name, seed, key, endpoint, replicas: 1, invite };
        shell.engine.transact(&shell.caller, Access::Read, |cx| enrol.is_under_way(cx))?;
        enrol.replicas = block_on(async {
            let server = Server::connect(&enrol.endpoint, enrol.founder()).await?;
            let replicas = replicas.unwrap_or(if server.is_clustered() { 3 } else { 1 });
            server.stream(replicas).await.map(|_| replicas)
        })?;
        shell.perform(enrol)?;
        relay_lock::enable(shell.engine.home())
    }
}

fn read_invite(given: String) -> Result<Invite> {
    let pasted = match given.as_str() {
        "-" => io::read_to_string(io::stdin().take(16 * 1024)).map_err(Error::io("read the invite"))?,
        _ => given,
    };
    // Piped, `yello relay invite` prints JSON.
    let piped = serde_json::from_str::<serde_json::Value>(&pasted).unwrap_or_default();
    Invite::decode(piped["data"]["invite"].as_str().unwrap_or(&pasted)).ok_or_else(|| {
        Error::other(
            "invalid_invite",
            "that is not an invite; copy the whole word that `yello relay invite` printed",
        )
    })
}

fn await_admission(shell: &mut Shell, timeout: Duration) -> Result<()> {
    let admitted = |engine: &mut Engine| Ok(engine.perform(&Caller::TERMINAL, HasJoined)?.then_some(()));
    let (home, is_started) = (shell.engine.home().clone(), shell.engine.config()?.start_relay);
    // Only a relay can ask. Where none may be started and none runs, this process is one while it waits.
    let lock = if is_started || timeout.is_zero() { None } else { RelayLock::take(&home, false)? };
    let answer = thread::scope(|scope| {
        let (_waiting, over) = oneshot::channel::<()>();
        if let Some(lock) = lock {
            scope.spawn(|| block_on(relay::run(Engine::new(home), lock, None, over)));
        }
        shell.engine.wait_for(Topic::Everything, timeout, admitted)
    });
    match answer {
        Ok(Some(())) => Ok(()),
        Ok(None) => Err(Error::Timeout(format!(
            "the founder has not answered; {}this machine joins when it does, which `yello relay status` there \
             hastens, and `yello relay leave` here gives up",
            if is_started { "" } else { "while `yello relay run` runs here, " }
        ))),
        Err(error) if error.is_from_the_store() => Err(error),
        Err(refusal) => {
            relay_lock::disable(shell.engine.home());
            shell.perform(Leave { force: true })?;
            Err(refusal)
        }
    }
}

fn serve(mut shell: Shell, on_demand: bool) -> Result<()> {
    let home = shell.engine.home().clone();
    // A relay that was started as its home was being deleted must not make it again.
    if on_demand && !home.relay_lock().exists() {
        return Ok(());
    }
    if on_demand {
        // It would keep the caller's directory in use for as long as it runs.
        env::set_current_dir("/").map_err(Error::io("leave the working directory"))?;
    }
    shell.engine = Engine::new(home.clone());
    if if_any(shell.perform(GetMembership))?.is_none() {
        relay_lock::disable(&home);
        // Asked again, since a machine that has joined meanwhile must not be left without a relay.
        shell.perform(GetMembership)?;
    }
    let Some(lock) = RelayLock::take(&home, !on_demand)? else { return Ok(()) };
    // A service is its manager's to restart.
    let program = Program::own().ok().filter(|_| on_demand);
    let ended = shell.serve(|engine, _| async {
        relay::run(engine, lock, program.clone(), process::stop_requested()?).await
    });
    match ended {
        // Mail must keep arriving though no command is run.
        Err(_) if program.is_some_and(|it| it.is_replaced()) => {
            relay_lock::spawn(&home).map_err(Error::io("start the upgraded relay"))
        }
        ended => ended,
    }
}

/// None if there is none, or it has been ended.
fn if_any(found: Result<Membership>) -> Result<Option<Membership>> {
    match found {
        Err(Error::RelayNotJoined | Error::RelayDismissed(_)) => Ok(None),
        found => found.map(Some),
    }
}

fn leave(shell: &mut Shell, force: bool) -> Result<()> {
    let found = shell.perform(GetMembership);
    // Others know of any other dismissal, having made it.
    let is_unknown = matches!(found, Err(Error::RelayDismissed(Dismissal::Restored)));
    let membership = if_any(found)?.filter(|it| it.phase == Phase::Member);
    let announced = block_on(async {
        let Some(own) = membership else { return shell.perform(Leave { force: true }).map(|_| !is_unknown) };
        let reach = async {
            let server = Server::connect(&own.endpoint, own.founder).await?;
            Ok::<_, Error>((server.stream(own.replicas).await?, server))
        };
        let reached = match reach.await {
            Err(error) if !force => {
                return Err(Error::other(
                    error.code(),
                    format!("{error}; or leave unannounced with --force"),
                ));
            }
            reached => reached.ok(),
        };
        let Left(posts) = shell.perform(Leave { force })?;
        let Some((stream, server)) = reached else { return Ok(false) };
        Ok(server.publish(&stream, Keys::derive(&own.seed).seal_all(&posts)).await.is_ok())
    })?;
    relay_lock::disable(shell.engine.home());
    shell.print(&Departure { left: true, announced })
}

#[derive(Serialize)]
struct Departure {
    left: bool,
    /// The other machines will hear of it.
    announced: bool,
}

impl Show for NewInvite {
    fn show(&self) -> String {
        let until = self.expires_at.format("%Y-%m-%d %H:%MZ");
        format!(
            "This admits one machine until {until}. Keep it secret, and run there:\n\nyello relay join {} --name NAME",
            self.invite
        )
    }
}

impl Show for Departure {
    fn show(&self) -> String {
        let unheard = " The others were not told: run `yello relay revoke` on one of them.";
        format!("This machine has left the relay.{}", if self.announced { "" } else { unheard })
    }
}
