//! What every section measures and reports with.

mod report;
mod samples;
pub mod timed;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use clap::builder::PossibleValuesParser;
use clap::{Parser, value_parser};
use yello_testkit::Home;

pub use report::{Report, Table, met, millis, ratio};
pub use samples::{Plan, Samples};

use crate::sections;

/// Agents here answer each other far faster than the loop guard allows.
pub const CONFIG: &str = "loop_limit = 0\n";

/// Measures yello and its peers, and prints Markdown tables.
#[derive(Parser)]
#[command(name = "benches/run", bin_name = "benches/run")]
pub struct Bench {
    /// The sections to run; all, if none is named
    #[arg(value_parser = PossibleValuesParser::new(sections::ALL.iter().map(|(name, _)| name)))]
    sections: Vec<String>,
    /// Only show that the sections work: three samples each, and a small "large" store
    #[arg(long)]
    pub quick: bool,
    /// Messages in the large store
    #[arg(long, default_value_t = 1_000_000, default_value_if("quick", "true", "5000"))]
    pub store: u32,
    /// Live sessions on the large store
    #[arg(long, default_value_t = 100, default_value_if("quick", "true", "4"))]
    #[arg(value_parser = value_parser!(u32).range(2..=200))]
    pub sessions: u32,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
    #[arg(skip)]
    pub report: Report,
}

impl Bench {
    pub fn wants(&self, section: &str) -> bool {
        self.sections.is_empty() || self.sections.iter().any(|name| name == section)
    }

    /// The program under test: `YELLO_BIN`, or else the one built with this harness.
    pub fn binary(&self) -> PathBuf {
        let path = env::var_os("YELLO_BIN").unwrap_or_else(|| env!("CARGO_BIN_EXE_yello").into());
        fs::canonicalize(&path).unwrap_or_else(|error| panic!("cannot use {}: {error}", path.display()))
    }

    /// An empty home with the loop guard off.
    pub fn home(&self) -> Home {
        Home::new(self.binary()).with_config(CONFIG)
    }

    /// A plan for `count` samples of each subject, or three in a quick run.
    pub fn samples(&self, count: usize) -> Plan {
        let count = if self.quick { count.min(3) } else { count };
        Plan { count, warm_up: count.div_ceil(20), rest: Duration::from_millis(2) }
    }

    /// What the figures depend on.
    pub fn conditions(&self) -> String {
        let proc =
            |file| fs::read_to_string(Path::new("/proc").join(file)).expect("the benchmark needs Linux");
        let (cpus, load) = (proc("cpuinfo"), proc("loadavg"));
        let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        format!(
            "`{}` on {} cores ({}), Linux {}, load {} at the start, homes in `{}`.{}",
            self.binary().display(),
            thread::available_parallelism().unwrap(),
            model.map_or(env::consts::ARCH, |(_, model)| model.trim()),
            proc("sys/kernel/osrelease").trim(),
            load.split(' ').next().unwrap(),
            env::temp_dir().display(),
            if self.quick { " **A quick run: the figures mean nothing.**" } else { "" },
        )
    }
}
