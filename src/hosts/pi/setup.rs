//! Installs the package with pi's own commands, so that no other setting is touched.

use std::path::{Path, PathBuf};

use crate::{
    Error, Result,
    hosts::setup::{self, Check, Embedded, Integration, embed},
    os::Home,
};

/// pi, for `yello setup` and `yello doctor`.
pub const INTEGRATION: Integration = Integration { name: "pi", install, remove, diagnose };

const EXTENSION: &str = "integrations/pi/yello.js";
const FILES: &[Embedded] = embed!["package.json", "integrations/pi/yello.js", "plugin/skills/yello/SKILL.md"];

/// A copy of Yello's package that pi loads.
struct Installed {
    /// What `pi remove` takes.
    source: String,
    root: PathBuf,
}

fn install(home: &Home) -> Result<String> {
    let root = setup::directory(home, "pi");
    setup::unpack(&root, FILES)?;
    // Two copies would take the session from each other.
    unregister()?;
    setup::run("pi", &["install".as_ref(), root.as_os_str()])?;
    Ok("start a new pi session, or run /reload in one".into())
}

fn remove(home: &Home) -> Result<()> {
    unregister()?;
    setup::discard(&setup::directory(home, "pi"))
}

fn unregister() -> Result<()> {
    installed()?.iter().try_for_each(|package| setup::run("pi", &["remove", &package.source]).map(drop))
}

fn diagnose(_: &Home) -> Vec<Check> {
    let problem = installed().map(|packages| match packages.as_slice() {
        [] => Some("is not installed"),
        [one] if setup::is_current(&one.root, FILES) => None,
        [_] => Some("is from another yello"),
        _ => Some("is installed more than once"),
    });
    let advise = |problem| Err(Error::SetupFailed(format!("the extension {problem}; run `yello setup pi`")));
    vec![Check::new("pi extension", problem.and_then(|problem| problem.map_or(Ok(()), advise)))]
}

/// The user's own packages that hold the extension, however they were installed.
fn installed() -> Result<Vec<Installed>> {
    let mut packages = parse(&setup::run("pi", &["list"])?);
    packages.retain(|package| package.root.join(EXTENSION).exists());
    Ok(packages)
}

/// `pi list` gives each source on a line, and under it, further indented, where it is.
fn parse(list: &str) -> Vec<Installed> {
    let lines: Vec<_> = list.lines().take_while(|line| !line.contains("Project packages:")).collect();
    let package = |[source, root]: &[&str; 2]| {
        // pi dims this line when FORCE_COLOR is set.
        let root = root.trim_start_matches("\x1b[2m").trim_end_matches("\x1b[22m").strip_prefix("    ")?;
        let source = source.trim_start().trim_end_matches(" (filtered)");
        // A local source is listed relative to pi's settings, but removed relative to the working directory.
        let source = if source.split('/').next()?.contains(':') { source } else { root };
        Some(Installed { source: source.to_owned(), root: Path::new(root).to_owned() })
    };
    lines.array_windows().filter_map(package).collect()
}
