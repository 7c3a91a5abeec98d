//! The public contract, checked on the real binary. `docs/testing.md` has the map.

mod support;

mod agents;
mod budgets;
mod cli;
mod codex;
mod config;
mod delivery;
mod docs;
mod dsh;
#[cfg(target_os = "linux")]
mod durability;
mod field_reports;
mod files;
mod formats;
mod history;
mod holds;
mod hooks;
#[cfg(target_os = "linux")]
mod hostile;
mod identity;
mod manual;
mod mcp;
mod mod_child;
mod ownership;
mod pi;
mod send;
mod stream;
mod talk;
mod team_guards;
mod team_mail;
mod team_wait;
