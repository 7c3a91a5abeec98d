//! Installs the plugin with the host's own commands, and asks the host whether its hooks may run.

use std::{process::Stdio, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
    time::timeout,
};

use super::app_server::introduction;
use crate::{
    Error, Result,
    delivery::block_on,
    hosts::setup::{self, Check, Embedded, Integration, embed},
    os::Home,
};

/// Codex, for `yello setup` and `yello doctor`.
pub const INTEGRATION: Integration = Integration { name: "codex", install, remove, diagnose };

const PLUGIN: &str = "yello@yello";
const OLDEST: [u32; 3] = [0, 153, 4];
const TRUST: &str = "start codex and trust Yello's hooks when it asks, or in /hooks";

/// A change to any file of a plugin makes Codex skip its hooks until the user trusts them again. So these
/// hold no version, no path and no logic, and the files of other hosts are left out.
const FILES: &[Embedded] = embed![
    ".claude-plugin/marketplace.json",
    "plugin/.codex-plugin/plugin.json",
    "plugin/codex/hooks.json",
    "plugin/codex/mcp.json",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Plugin {
    plugin_id: String,
    enabled: bool,
}

#[derive(Deserialize)]
struct Marketplace {
    name: String,
    root: std::path::PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hook {
    plugin_id: Option<String>,
    enabled: bool,
    trust_status: String,
}

fn install(home: &Home) -> Result<String> {
    check_version()?;
    let root = setup::directory(home, "codex");
    setup::unpack(&root, FILES)?;
    if marketplace()?.is_some_and(|known| Some(known.root) != root.canonicalize().ok()) {
        setup::run("codex", &["plugin", "marketplace", "remove", "yello"])?;
    }
    setup::run("codex", &["plugin".as_ref(), "marketplace".as_ref(), "add".as_ref(), root.as_os_str()])?;
    setup::run("codex", &["plugin", "add", PLUGIN])?;
    Ok(TRUST.into())
}

fn remove(home: &Home) -> Result<()> {
    if marketplace()?.is_some() {
        setup::run("codex", &["plugin", "remove", PLUGIN])?;
        setup::run("codex", &["plugin", "marketplace", "remove", "yello"])?;
    }
    setup::discard(&setup::directory(home, "codex"))
}

fn diagnose(home: &Home) -> Vec<Check> {
    let checks: [(_, &dyn Fn() -> Result<()>); 3] = [
        ("codex version", &check_version),
        ("codex plugin", &|| check_plugin(home)),
        ("codex hooks", &check_hooks),
    ];
    // Each makes sense only if the one before has passed.
    let mut passed = true;
    let run = |(name, check): (&str, &dyn Fn() -> Result<()>)| {
        let check = passed.then(|| Check::new(name, check()))?;
        passed = check.ok;
        Some(check)
    };
    checks.into_iter().map_while(run).collect()
}

fn check_version() -> Result<()> {
    let printed = setup::run("codex", &["--version"])?;
    let version = printed.split_whitespace().last().unwrap_or_default();
    let numbers: Vec<u32> = version.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
    // A build from source is 0.0.0.
    if numbers.iter().any(|&number| number > 0) && numbers[..] < OLDEST[..] {
        let [major, minor, patch] = OLDEST;
        return failed(&format!(
            "Codex {version} is too old; upgrade it to {major}.{minor}.{patch} or newer"
        ));
    }
    Ok(())
}

fn check_plugin(home: &Home) -> Result<()> {
    let root = setup::directory(home, "codex");
    let plugins: Vec<Plugin> = list(&["plugin", "list", "--json"], "installed")?;
    match plugins.iter().find(|plugin| plugin.plugin_id == PLUGIN) {
        None => failed("the plugin is not installed; run `yello setup codex`"),
        Some(plugin) if !plugin.enabled => failed("the plugin is disabled; enable it in Codex's /plugins"),
        Some(_) if root.exists() && !setup::is_current(&root, FILES) => {
            failed("the plugin is from another yello; run `yello setup codex`")
        }
        Some(_) => Ok(()),
    }
}

fn check_hooks() -> Result<()> {
    let mut hooks = block_on(hooks())?;
    hooks.retain(|hook| hook.plugin_id.as_deref() == Some(PLUGIN));
    if hooks.is_empty() {
        failed("Codex loads none of the plugin's hooks; run `codex features enable hooks`")
    } else if hooks.iter().any(|hook| matches!(hook.trust_status.as_str(), "untrusted" | "modified")) {
        failed(&format!("the hooks are not trusted, so threads get no agent; {TRUST}"))
    } else if hooks.iter().any(|hook| !hook.enabled) {
        failed("some of the hooks are switched off; enable them in Codex's /hooks")
    } else {
        Ok(())
    }
}

/// Asks a server of its own, on stdio, so that the shared daemon is neither started nor named.
async fn hooks() -> Result<Vec<Hook>> {
    let ask = async {
        let mut command = Command::new("codex");
        command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.kill_on_drop(true).spawn().ok()?;
        let requests = [
            json!({ "id": 1, "method": "initialize", "params": introduction() }),
            json!({ "method": "initialized" }),
            json!({ "id": 2, "method": "hooks/list", "params": {} }),
        ];
        let requests = requests.map(|request| format!("{request}\n")).concat();
        server.stdin.as_mut()?.write_all(requests.as_bytes()).await.ok()?;
        let mut lines = BufReader::new(server.stdout.take()?).lines();
        loop {
            let answer: Value = serde_json::from_str(&lines.next_line().await.ok()??).ok()?;
            if answer["id"] == 2 {
                return Vec::deserialize(&answer["result"]["data"][0]["hooks"]).ok();
            }
        }
    };
    let hooks = timeout(Duration::from_secs(30), ask).await.ok().flatten();
    hooks.map_or_else(
        || failed("`codex app-server` did not list its hooks; look at them in Codex's /hooks"),
        Ok,
    )
}

fn marketplace() -> Result<Option<Marketplace>> {
    let known: Vec<Marketplace> = list(&["plugin", "marketplace", "list", "--json"], "marketplaces")?;
    Ok(known.into_iter().find(|marketplace| marketplace.name == "yello"))
}

fn list<T: DeserializeOwned>(arguments: &[&str], field: &str) -> Result<Vec<T>> {
    serde_json::from_str::<Value>(&setup::run("codex", arguments)?)
        .and_then(|printed| Vec::deserialize(&printed[field]))
        .or_else(|error| failed(&format!("`codex {}` printed no list: {error}", arguments.join(" "))))
}

fn failed<T>(why: &str) -> Result<T> {
    Err(Error::SetupFailed(why.into()))
}
