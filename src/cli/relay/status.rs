//! How the relay is faring, for `yello relay status` and the doctor.

use std::time::Duration;

use serde::Serialize;

use crate::{
    Error, Result,
    cli::{Shell, Show, show},
    hosts::setup::Check,
    ops::{
        Caller, Engine,
        relay::{Overview, Standing, Survey},
    },
    os::{
        bell::Topic,
        relay_lock::{self, Vitals},
    },
};

/// How long a relay that has just been started gets to connect, before it is reported on.
const START_UP: Duration = Duration::from_secs(3);

#[derive(Serialize)]
struct Status {
    #[serde(flatten)]
    overview: Overview,
    running: bool,
    #[serde(flatten)]
    vitals: Vitals,
}

/// None if the machine is in no relay. Like any command this starts the relay, so it lets it connect.
fn status(engine: &mut Engine) -> Result<Option<Status>> {
    let Some(overview) = engine.perform(&Caller::TERMINAL, Survey)? else { return Ok(None) };
    if overview.reason.is_none() && engine.config()?.start_relay {
        relay_lock::enable(engine.home())?;
        engine.wait_for(Topic::Everything, START_UP, |engine| {
            engine.perform(&Caller::TERMINAL, Survey)?;
            Ok(relay_lock::vitals(engine.home()).filter(|it| it.connected || it.fault.is_some()))
        })?;
    }
    let vitals = relay_lock::vitals(engine.home());
    Ok(Some(Status { overview, running: vitals.is_some(), vitals: vitals.unwrap_or_default() }))
}

pub(super) fn print(shell: &mut Shell) -> Result<()> {
    let status = status(&mut shell.engine)?.ok_or(Error::RelayNotJoined)?;
    shell.print(&status)
}

/// The doctor's check, for a machine that is in a relay.
pub(in crate::cli) fn diagnose(engine: &mut Engine) -> Option<Check> {
    let status = status(engine).ok()??;
    Some(Check::new("relay", status.trouble().map_or(Ok(()), Err)))
}

impl Status {
    /// What keeps mail from moving, and what to do.
    fn trouble(&self) -> Option<&str> {
        let Self { overview, running, vitals } = self;
        match (overview.reason, &vitals.fault) {
            (Some(reason), _) => Some(reason),
            _ if !running => Some("the relay is not running; start `yello relay run`"),
            (_, Some(fault)) => Some(fault),
            _ if !vitals.connected => Some("the relay has not reached the server yet; check the network"),
            _ if overview.state == Standing::Joining => {
                Some("the founder has yet to admit this machine; bring it online")
            }
            _ => None,
        }
    }
}

impl Show for Status {
    fn show(&self) -> String {
        let Overview { name, url, founder, machines, rejected, last_rejection, .. } = &self.overview;
        let own = show::fields([
            ("machine", show::is(format_args!("{name}{}", if *founder { " (founder)" } else { "" }))),
            ("server", show::is(url)),
            ("relay", show::is(self.trouble().unwrap_or("connected"))),
            ("pid", show::maybe(self.vitals.pid)),
            ("set aside", last_rejection.as_ref().map(|last| format!("{rejected}, the last being {last}"))),
        ]);
        let rows = machines.iter().map(|it| {
            let heard = show::cell(it.last_heard_at.map(|at| at.format("%Y-%m-%d %H:%M:%SZ")));
            [
                it.name.to_string(),
                it.state.to_string(),
                heard,
                it.waiting.to_string(),
                it.unconfirmed.to_string(),
            ]
        });
        let head = ["MACHINE", "STATE", "LAST HEARD", "TO LEAVE", "UNCONFIRMED"];
        format!("{own}\n\n{}", show::table(head, rows, "No other machines. `yello relay invite` adds one."))
    }
}
