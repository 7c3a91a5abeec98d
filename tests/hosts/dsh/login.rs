//! The saved login, and getting it back.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use yello_testkit::real::dsh::Dsh;
use yello_testkit::{Run, Signal};

use super::text;
use crate::home;

#[test]
#[ignore = "needs the real DSH"]
fn the_cookie_is_private_and_renewed_when_it_must_be() {
    let home = home();
    let mut dsh = Dsh::set_up(&home);
    let (url_file, cookie_file) =
        (home.state().join("talk/login-url"), home.state().join("talk/cookie.json"));
    for file in [&url_file, &cookie_file] {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    let saved = || serde_json::from_slice::<Value>(&fs::read(&cookie_file).unwrap()).unwrap();
    let is_kept = |field: &str, value: Value| {
        let mut cookie = saved();
        cookie[field] = value;
        fs::write(&cookie_file, cookie.to_string()).unwrap();
        home.ok(&["talk", "workspaces"]);
        saved() == cookie
    };
    let in_hours =
        |hours| json!((jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours)).to_string());
    assert!(is_kept("expires_at", in_hours(13)));
    assert!(!is_kept("expires_at", in_hours(11)));
    assert!(!is_kept("cookie", json!("dsh-auth-stale=1")));

    let old_url = dsh.login_url.clone();
    dsh.end(Signal::TERM);
    assert_eq!(home.err(&["talk", "workspaces"]), "dsh_unreachable");
    assert!(home.run(&["talk", "workspaces"]).message().contains("it has exited"), "the port was tried");
    assert_eq!(dsh.doctor(), [json!({ "name": "dsh extension", "ok": true, "fix": null })]);
    dsh.start();
    home.ok(&["talk", "workspaces"]);
    assert_eq!(text(&saved()["url"]), dsh.login_url);

    fs::write(&url_file, &old_url).unwrap();
    fs::remove_file(&cookie_file).unwrap();
    let refusal = home.command(&["talk", "login"]).run_with(&old_url);
    assert_eq!(refusal.code(), "dsh_login_required");
    assert!(!refusal.stderr.contains(old_url.split_once("token=").unwrap().1));
    assert!(text(&dsh.doctor()[1]["fix"]).contains("yello talk login"));
    let login = home.command(&["talk", "login"]).run_with(format!("dsh web: {}\r\n", dsh.login_url));
    assert!(text(&login.data()["address"]).starts_with("127.0.0.1:") && !login.stdout.contains("token"));
    assert_eq!(dsh.doctor()[1], json!({ "name": "dsh login", "ok": true, "fix": null }));
}
