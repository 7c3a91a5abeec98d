//! Installs the plugin with the host's own commands, so that no other setting is touched.

use serde::Deserialize;

use crate::{
    Error, Result,
    hosts::setup::{self, Check, Embedded, Integration, embed},
    model::{Host, Path, Seat},
    ops::{Access, Caller, Engine},
    os::Home,
};

/// Claude Code, for `yello setup` and `yello doctor`.
pub const INTEGRATION: Integration = Integration { name: "claude", install, remove, diagnose };

const PLUGIN: &str = "yello@yello";
const FILES: &[Embedded] = embed![
    ".claude-plugin/marketplace.json",
    "plugin/.claude-plugin/plugin.json",
    "plugin/hooks/hooks.json",
    "plugin/hooks/mod.js",
    "plugin/skills/yello/SKILL.md",
];

#[derive(Deserialize)]
struct Installed {
    id: String,
    version: String,
    enabled: bool,
}

#[derive(Deserialize)]
struct Marketplace {
    name: String,
}

fn install(home: &Home) -> Result<String> {
    let root = setup::directory(home, "claude");
    setup::unpack(&root, FILES)?;
    unregister()?;
    setup::run("claude", &["plugin".as_ref(), "marketplace".as_ref(), "add".as_ref(), root.as_os_str()])?;
    setup::run("claude", &["plugin", "install", PLUGIN])?;
    Ok("start a new claude session".into())
}

fn remove(home: &Home) -> Result<()> {
    unregister()?;
    setup::discard(&setup::directory(home, "claude"))
}

fn unregister() -> Result<()> {
    if installed()?.is_some() {
        setup::run("claude", &["plugin", "uninstall", PLUGIN])?;
    }
    if list::<Marketplace>(&["plugin", "marketplace", "list", "--json"])?.iter().any(|it| it.name == "yello")
    {
        setup::run("claude", &["plugin", "marketplace", "remove", "yello"])?;
    }
    Ok(())
}

fn diagnose(home: &Home) -> Vec<Check> {
    let root = setup::directory(home, "claude");
    let is_stale = |plugin: &Installed| {
        plugin.version != env!("CARGO_PKG_VERSION") || (root.exists() && !setup::is_current(&root, FILES))
    };
    let plugin = match installed() {
        Err(error) => Err(error.to_string()),
        Ok(None) => Err("the plugin is not installed; run `yello setup claude`".into()),
        Ok(Some(plugin)) if !plugin.enabled => {
            Err(format!("the plugin is disabled; run `claude plugin enable {PLUGIN}`"))
        }
        Ok(Some(plugin)) if is_stale(&plugin) => {
            Err("the plugin is from another yello; run `yello setup claude`".into())
        }
        Ok(Some(_)) => Ok(()),
    };
    vec![Check::new("claude plugin", plugin), Check::new("claude mod", mod_loads(home))]
}

/// Only a session shows whether the mod loads: the host, a policy or the vendor can each turn it off silently.
fn mod_loads(home: &Home) -> Result<(), String> {
    let lacking = Engine::new(home.clone()).transact(&Caller::TERMINAL, Access::Read, |cx| {
        let lacks_it = |seat: &&Seat| {
            let has_it = seat.state.path == Some(Path::Mod) || seat.state.mod_expected_since.is_some();
            seat.host == Host::Claude && seat.chat.is_none() && !has_it && cx.is_live(seat)
        };
        Ok(if cx.config.auto_stream { cx.tx.seats()?.iter().filter(lacks_it).count() } else { 0 })
    });
    // A store that cannot be read has a check of its own.
    match lacking.unwrap_or_default() {
        0 => Ok(()),
        count => Err(format!(
            "the mod did not load in {count} running sessions, so mail does not wake them by itself; use Claude Code \
             2.1.287 or newer without disableAllHooks, --bare or --safe-mode, and restart them. \
             If mods must stay off, set auto_stream = false and Monitor is used"
        )),
    }
}

fn installed() -> Result<Option<Installed>> {
    Ok(list::<Installed>(&["plugin", "list", "--json"])?.into_iter().find(|plugin| plugin.id == PLUGIN))
}

fn list<T: serde::de::DeserializeOwned>(arguments: &[&str]) -> Result<Vec<T>> {
    serde_json::from_str(&setup::run("claude", arguments)?).map_err(|error| {
        Error::SetupFailed(format!("`claude {}` printed no list: {error}", arguments.join(" ")))
    })
}
