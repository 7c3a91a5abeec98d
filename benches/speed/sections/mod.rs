//! What is measured.

mod backlog;
mod claude;
mod codex;
mod context;
mod dsh;
mod floor;
mod hook;
mod idle;
mod latency;
mod pi;
mod relay;
mod scale;
mod sizes;
mod start;
mod team;
mod throughput;

use crate::harness::Bench;

/// A name for the command line, and what adds its rows to the report.
type Section = (&'static str, fn(&Bench));

/// In the order in which they run.
pub const ALL: &[Section] = &[
    ("floor", floor::run),
    ("latency", latency::run),
    ("hook", hook::run),
    ("start", start::run),
    ("claude", claude::run),
    ("codex", codex::run),
    ("pi", pi::run),
    ("dsh", dsh::run),
    ("throughput", throughput::run),
    ("idle", idle::run),
    ("scale", scale::run),
    ("team", team::run),
    ("backlog", backlog::run),
    ("relay", relay::run),
    ("sizes", sizes::run),
    ("context", context::run),
];
