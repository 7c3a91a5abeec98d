//! What a new user meets, with a `yello` that `tests/install-yello` installed and whose source is gone.

use std::{fs, path::PathBuf, process::Command};

use serde_json::{Value, json};
use yello_testkit::{
    Home, Run, eventually,
    real::{
        claude::{self, Claude},
        pi::{self, Pi},
        repository,
    },
};

pub fn installed(way: &str) -> PathBuf {
    let binary = repository().join("target/installed").join(way).join("bin/yello");
    assert!(binary.exists(), "{} is missing; run tests/install-yello", binary.display());
    binary
}

/// `yello ARGS` with both hosts on `PATH`.
fn yello(home: &Home, args: &[&str]) -> Command {
    let mut command = home.command(args);
    command
        .env("PATH", format!("{0}/bin:{0}/pi-bin:/usr/bin:/bin", home.root().display()))
        .env("PI_OFFLINE", "1");
    command
}

/// What `doctor` says to do about one check, if it fails.
fn fix(mut doctor: Command, name: &str) -> Option<String> {
    let report: Value = serde_json::from_str(&doctor.run().stdout).unwrap();
    let check = report["data"]["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
    check.unwrap_or_else(|| panic!("no check {name} in {report}"))["fix"].as_str().map(String::from)
}

#[test]
#[ignore = "needs the real hosts"]
fn installs_talks_upgrades_under_running_sessions_and_removes() {
    for (first, upgrade) in [("git", "package"), ("package", "git")] {
        let home = crate::home().with_config("retry_seconds = [3600, 3600, 3600]");
        let binary = home.root().join("yello");
        // As `cargo install` does it: a new file takes the old one's name. A child writes it, since a
        // descriptor of ours could leak into a fork and make the file busy.
        let installer = home.clone();
        let install = |way| {
            assert!(installer.program("install").arg(installed(way)).arg(&binary).run().status.success())
        };
        install(first);
        let home = home.with_binary(&binary);
        let (claude, pi) = (Claude::new(&home), Pi::new(&home));
        let hosts = yello(&home, &["setup"]).run().data()["hosts"].take();
        assert_eq!([&hosts[0]["host"], &hosts[1]["host"]], ["claude", "pi"]);
        yello(&home, &["doctor"]).run().data();

        let (asker, mut answerer) = (claude.start("app"), pi.start("lib"));
        let to = answerer.agent();
        let exchange = |question: &str, ids: [&str; 2]| {
            let asked = pi.model.hold();
            asker.model.then(claude::tool("send_message", json!({ "to": to, "text": question })));
            asker.turn("ask");
            let (answered, told) = (asker.model.hold(), asker.model.hold());
            let batch = asked.request().batch();
            assert_eq!(batch.texts(), [question]);
            let settled = pi.model.hold();
            asked.answer(pi::acknowledge(&batch, Some("yes")));
            settled.request();
            drop(settled);
            let batch = answered.request().batch();
            answered.answer(claude::acknowledge(&batch, None));
            told.request();
            asker.end_turn(told);
            ids.iter().for_each(|id| drop(home.await_state(id, "acknowledged")));
        };
        exchange("ready?", ["m1", "m2"]);
        install(upgrade);
        yello(&home, &["setup"]).run().data();
        exchange("still there?", ["m3", "m4"]);

        yello(&home, &["setup", "--remove"]).run().data();
        assert!(
            !claude.settings().to_string().contains("yello@")
                && !pi.settings().to_string().contains("hosts/pi")
        );
        assert_eq!(home.receipt("m4")["state"], "acknowledged", "removal keeps the messages");
    }
}

#[test]
#[ignore = "needs the real host"]
fn doctor_names_the_fix_for_each_thing_broken() {
    let home = crate::home();
    let claude = Claude::new(&home);
    let advice = |check| fix(yello(&home, &["doctor"]), check).unwrap_or_default();
    assert!(advice("claude plugin").contains("not installed; run `yello setup claude`"));

    yello(&home, &["setup"]).run().data();
    assert_eq!(advice("claude plugin"), "");
    fs::write(home.state().join("hosts/claude/plugin/hooks/mod.js"), "export function register() {}")
        .unwrap();
    assert!(advice("claude plugin").contains("another yello; run `yello setup claude`"));

    yello(&home, &["setup"]).run().data();
    let mut settings = claude.settings();
    settings["disableAllHooks"] = true.into();
    claude.write_settings(&settings);
    let _session = claude.start("app");
    let off = eventually("the session to show", || fix(yello(&home, &["doctor"]), "claude mod"));
    assert!(off.contains("disableAllHooks"), "{off}");

    fs::remove_file(home.root().join("bin/yello")).unwrap();
    assert!(advice("binary").contains(&format!("add {} to PATH", home.binary().parent().unwrap().display())));

    let unwritable = home.clone().with_state(".claude.json/state");
    assert!(fix(yello(&unwritable, &["doctor"]), "store").unwrap().contains("permissions of YELLO_HOME"));
}
