//! `yello setup codex` and `yello doctor`.

use std::fs;

use serde_json::Value;
use yello_testkit::Run;
use yello_testkit::real::codex::Codex;

/// The fix for the first check that fails.
#[track_caller]
fn complaint(codex: &Codex) -> Option<String> {
    let outcome = codex.program("yello").arg("doctor").run();
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let checks = report["data"]["checks"].as_array().unwrap();
    let fix = checks.iter().find_map(|check| check["fix"].as_str().map(str::to_owned));
    assert_eq!(outcome.status.success(), fix.is_none());
    fix
}

#[test]
#[ignore = "needs the real host"]
fn doctor_follows_the_plugin_from_missing_over_untrusted_to_removed() {
    let codex = Codex::new(&crate::home());
    let setup = |more: &[&str]| codex.program("yello").args(["setup", "codex"]).args(more).run().data();
    assert!(complaint(&codex).unwrap().contains("yello setup codex"));

    assert!(setup(&[])["hosts"][0]["next"].as_str().unwrap().contains("/hooks"));
    assert!(complaint(&codex).unwrap().contains("not trusted"));
    assert!(!codex.daemon_socket().exists(), "the daemon was started");

    drop(codex.launch(codex.command("api").arg("--no-daemon")));
    assert_eq!(complaint(&codex), None);

    // An upgrade, after which set-up is run again.
    let program = codex.home.root().join("bin/yello");
    fs::remove_file(&program).unwrap();
    assert!(codex.home.program("cp").arg(codex.home.binary()).arg(program).run().status.success());
    setup(&[]);
    assert_eq!(complaint(&codex), None);

    setup(&["--remove"]);
    setup(&["--remove"]);
    assert!(complaint(&codex).unwrap().contains("not installed"));
    assert!(!codex.home.state().join("hosts/codex").exists());
}

#[test]
#[ignore = "needs the real host"]
fn the_repository_installs_as_a_marketplace_and_set_up_replaces_it() {
    let codex = Codex::new(&crate::home());
    let repository = yello_testkit::real::repository().to_str().unwrap();
    for args in [&["plugin", "marketplace", "add", repository][..], &["plugin", "add", "yello@yello"]] {
        assert!(codex.program("codex").args(args).run().status.success());
    }
    assert!(codex.start_with("api", |it| _ = it.arg("--no-daemon")).agent().starts_with("api-"));
    codex.program("yello").args(["setup", "codex"]).run().data();
}
