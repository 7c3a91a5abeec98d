//! `yello doctor`.

use std::{env, process::ExitCode};

use serde::Serialize;

use super::{Shell, Show, show};
use crate::{
    Error, Result,
    hosts::{INTEGRATIONS, setup::Check},
    ops::{Access, Caller, Engine},
    os::{
        bell::{Bell, Topic},
        health,
    },
};

#[derive(Serialize)]
struct Diagnosis {
    home: String,
    checks: Vec<Check>,
}

pub(super) fn run(shell: &mut Shell) -> Result<ExitCode> {
    let home = shell.engine.home().clone();
    let mut checks =
        vec![Check::new("binary", on_path()), Check::new("config", shell.engine.config().map(drop))];
    if checks[1].ok {
        checks.push(Check::new("store", store(&mut shell.engine)));
    }
    let fault = health::find_fault(&home, |_| true);
    checks.push(Check::new(
        "sessions",
        fault.map_or(Ok(()), |fault| Err(format!("one is failing: {}", fault.message))),
    ));
    checks
        .extend(INTEGRATIONS.iter().filter(|host| host.is_present()).flat_map(|host| (host.diagnose)(&home)));
    checks.extend(super::relay::diagnose(&mut shell.engine));

    let healthy = checks.iter().all(|check| check.ok);
    shell.print(&Diagnosis { home: home.state().display().to_string(), checks })?;
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Hosts and models run `yello` by name.
pub(super) fn on_path() -> Result<(), String> {
    which::which("yello").map(drop).map_err(|_| {
        let own = env::current_exe().unwrap_or_default();
        format!(
            "yello is not on PATH, where hosts look for it; add {} to PATH",
            own.parent().unwrap_or(&own).display()
        )
    })
}

fn store(engine: &mut Engine) -> Result<()> {
    engine.transact(&Caller::TERMINAL, Access::Commit, |_| Ok(()))?;
    Bell::for_topic(engine.home(), Topic::Seats)?;
    let damage = engine.transact(&Caller::TERMINAL, Access::Read, |cx| cx.tx.damage())?;
    damage.map_or(Ok(()), |damage| Err(Error::StoreUnreadable(damage)))
}

impl Show for Diagnosis {
    fn show(&self) -> String {
        let line = |check: &Check| match &check.fix {
            Some(fix) => format!("FAIL  {}: {fix}", check.name),
            None => format!("ok    {}", check.name),
        };
        show::lines(self.checks.iter().map(line).chain([format!("State is in {}", self.home)]))
    }
}
