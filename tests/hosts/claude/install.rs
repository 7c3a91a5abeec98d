//! Getting the plugin into the host, and out again.

use std::fs;

use serde_json::{Value, json};
use yello_testkit::Run;
use yello_testkit::real::claude::{Claude, bash};
use yello_testkit::real::repository;

use super::assert_delivers;
use crate::home;

fn plugins(claude: &Claude) -> Vec<String> {
    let list: Vec<Value> = serde_json::from_str(&claude.cli(&["plugin", "list", "--json"])).unwrap();
    let ids = list.iter().map(|plugin| plugin["id"].as_str().unwrap().to_owned());
    ids.filter(|id| !id.ends_with("@builtin")).collect()
}

fn setup(claude: &Claude, flags: &[&str]) {
    claude.program("yello").args(["setup", "claude"]).args(flags).run().data();
}

#[test]
#[ignore = "needs the real host"]
fn the_manifests_pass_strict_validation() {
    let claude = Claude::new(&home());
    for manifest in ["plugin", ".claude-plugin/marketplace.json"] {
        claude.cli(&["plugin", "validate", "--strict", repository().join(manifest).to_str().unwrap()]);
    }
}

#[test]
#[ignore = "needs the real host"]
fn setup_can_be_repeated_and_undone_and_keeps_other_settings() {
    let claude = Claude::new(&home());
    let own = json!({
        "permissions": { "defaultMode": "default", "deny": ["WebFetch"] },
        "env": { "GREETING": "héllo" },
        "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "true" }] }] },
    });
    claude.write_settings(&own);
    let doctor = || claude.program("yello").arg("doctor").run();
    assert!(!doctor().status.success());

    setup(&claude, &[]);
    let installed = claude.settings();
    setup(&claude, &[]);
    assert_eq!(claude.settings(), installed);
    assert_eq!(plugins(&claude), ["yello@yello"]);
    assert!(own.as_object().unwrap().iter().all(|(key, value)| installed[key] == *value), "{installed}");
    doctor().data();
    assert_delivers(&claude.home, &claude.start("app"));

    setup(&claude, &["--remove"]);
    setup(&claude, &["--remove"]);
    assert!(plugins(&claude).is_empty());
    assert!(!claude.cli(&["plugin", "marketplace", "list"]).contains("yello"));
    let mut left = claude.settings();
    // The host's own commands leave their tables behind, empty.
    left.as_object_mut().unwrap().retain(|_, value| *value != json!({}));
    assert_eq!(left, own);
}

#[test]
#[ignore = "needs the real host"]
fn the_repository_is_a_marketplace() {
    let claude = Claude::new(&home());

    claude.install_from(repository());

    claude.program("yello").arg("doctor").run().data();
    assert_delivers(&claude.home, &claude.start("app"));
}

#[test]
#[ignore = "needs the real host"]
fn setup_takes_over_from_an_install_from_the_repository() {
    let claude = Claude::new(&home());
    claude.install_from(repository());

    setup(&claude, &[]);

    assert_eq!(plugins(&claude), ["yello@yello"]);
    assert_delivers(&claude.home, &claude.start("app"));
}

#[test]
#[ignore = "needs the real host"]
fn a_missing_program_gives_the_user_one_line() {
    let claude = Claude::set_up(&home());
    fs::remove_file(claude.home.root().join("bin/yello")).unwrap();
    let session = claude.start("app");

    // One turn that passes every hook.
    let last = session.model.then(bash("echo yello")).hold();
    session.say("hello");
    last.request();
    session.end_turn(last);

    let screen = session.terminal.screen();
    assert_eq!(screen.matches("Yello is off: the yello program is not on PATH").count(), 1, "{screen}");
    assert!(["error", "not found", "yello:"].iter().all(|noise| !screen.contains(noise)), "{screen}");
}
