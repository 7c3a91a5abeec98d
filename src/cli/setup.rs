//! `yello setup`.

use clap::{Args, builder::PossibleValuesParser};
use serde::Serialize;

use super::{Shell, Show, doctor, show};
use crate::{Error, Result, hosts::INTEGRATIONS};

#[derive(Debug, Args)]
pub(super) struct Setup {
    /// Each one that is found, if none is named
    #[arg(value_name = "HOST", ignore_case = true, value_parser = PossibleValuesParser::new(names()))]
    hosts: Vec<String>,
    /// Undo the set-up; messages and settings are kept
    #[arg(long)]
    remove: bool,
}

#[derive(Serialize)]
struct Done {
    hosts: Vec<Step>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Step {
    host: &'static str,
    installed: bool,
    /// What the user should do now.
    next: Option<String>,
}

fn names() -> impl Iterator<Item = &'static str> {
    INTEGRATIONS.iter().map(|host| host.name)
}

impl Setup {
    pub(super) fn run(self, shell: &Shell) -> Result<()> {
        let home = shell.engine.home();
        let is_named = |name: &str| self.hosts.iter().any(|host| host.eq_ignore_ascii_case(name));
        let chosen = INTEGRATIONS
            .iter()
            .filter(|it| if self.hosts.is_empty() { it.is_present() } else { is_named(it.name) });

        // One host's failure does not keep the others from being set up.
        let (mut hosts, mut failures) = (Vec::new(), Vec::new());
        for host in chosen {
            match if self.remove {
                (host.remove)(home).map(|()| None)
            } else {
                (host.install)(home).map(Some)
            } {
                Ok(next) => hosts.push(Step { host: host.name, installed: !self.remove, next }),
                Err(error) => failures.push(format!("{}: {error}", host.name)),
            }
        }
        if !failures.is_empty() {
            failures.extend(hosts.iter().map(Show::show));
            return Err(Error::SetupFailed(failures.join("\n")));
        }
        if hosts.is_empty() {
            let names = names().collect::<Vec<_>>().join(", ");
            return Err(Error::SetupFailed(format!("no host is on PATH ({names}); install one first")));
        }
        let warnings = doctor::on_path().err().filter(|_| !self.remove);
        shell.print(&Done { hosts, warnings: warnings.into_iter().collect() })
    }
}

impl Show for Step {
    fn show(&self) -> String {
        match &self.next {
            Some(next) => format!("{}: installed; {next}", self.host),
            None => format!("{}: removed", self.host),
        }
    }
}

impl Show for Done {
    fn show(&self) -> String {
        show::lines(
            [self.hosts.show()].into_iter().chain(self.warnings.iter().map(|it| format!("warning: {it}"))),
        )
    }
}
