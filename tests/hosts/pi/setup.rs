//! `yello setup pi`, `pi install` and `yello doctor`.

use std::fs;

use super::*;

/// What `doctor` says is wrong with the extension.
fn diagnosis(pi: &Pi) -> Option<String> {
    let report: Value = serde_json::from_str(&pi.program("yello").arg("doctor").run().stdout).unwrap();
    let check = report["data"]["checks"].as_array().unwrap().iter().find(|it| it["name"] == "pi extension");
    check.unwrap()["fix"].as_str().map(str::to_owned)
}

#[test]
#[ignore = "needs the real host"]
fn setup_is_repeatable_diagnosed_and_undone() {
    let pi = Pi::new(&home().with_state("état: with spaces"));
    let setup = |more: &[&str]| pi.program("yello").args(["setup", "pi"]).args(more).run().data();
    assert!(diagnosis(&pi).unwrap().contains("not installed; run `yello setup pi`"));
    setup(&[]);
    fs::write(pi.home.state().join("hosts/pi/integrations/pi/yello.js"), "").unwrap();
    assert!(diagnosis(&pi).unwrap().contains("from another yello"));
    setup(&[]);
    assert_eq!(diagnosis(&pi), None);
    assert_eq!(pi.settings()["packages"].as_array().unwrap().len(), 1);

    setup(&["--remove"]);
    setup(&["--remove"]);
    assert_eq!(pi.settings()["packages"], json!([]));
    assert_eq!(pi.settings()["defaultModel"], "scripted");
}

#[test]
#[ignore = "needs the real host"]
fn the_repository_is_a_pi_package_that_setup_replaces() {
    let pi = Pi::new(&home());
    assert!(pi.program("pi").arg("install").arg(repository()).run().status.success());
    assert_eq!(diagnosis(&pi), None);
    let mut session = pi.start("parser");
    pi.home.send(&session.agent(), "hello");
    assert!(pi.model.await_input("| hello").input.contains("skills/yello/SKILL.md"));

    pi.program("yello").args(["setup", "pi"]).run().data();
    assert_eq!(pi.settings()["packages"].as_array().unwrap().len(), 1);
}
