//! The benchmark. `benches/run` installs what it needs and runs it.
//!
//! | Module | Job |
//! | --- | --- |
//! | [`sections`] | What is measured: one module each, and one line in [`sections::ALL`] |
//! | [`fixtures`] | What it is measured on: sessions, filled stores, the peers |
//! | [`harness`] | Options, sampling, timed processes, tables |
//!
//! A sample ends at the moment that a blocked read returned, never at a poll, and is checked afterwards.

mod fixtures;
mod harness;
mod sections;

use std::panic;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use crate::harness::Bench;

fn main() -> ExitCode {
    let bench = Bench::parse();
    println!("{}", bench.conditions());
    let mut failed = Vec::new();
    for &(name, run) in sections::ALL.iter().filter(|(name, _)| bench.wants(name)) {
        let start = Instant::now();
        // One broken section must not cost the figures of the others.
        if panic::catch_unwind(|| run(&bench)).is_err() {
            failed.push(name);
        }
        eprintln!("{name}: {:.1?}", start.elapsed());
    }
    print!("{}", bench.report);
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    println!("\n**Sections that failed:** {}", failed.join(", "));
    ExitCode::FAILURE
}
