//! `config.toml`.

use crate::support::*;

#[test]
fn a_mistake_is_reported_with_file_line_and_key() {
    for (line, key) in [
        ("retry_secs = [1, 2, 3]", "retry_secs"),
        ("retry_seconds = 30", "retry_seconds"),
        ("retry_seconds = [1, 2]", "retry_seconds"),
        ("retry_seconds = [1, 2, 3, 4]", "retry_seconds"),
        ("retry_seconds = [1, -2, 3]", "retry_seconds"),
        ("retry_seconds = [1, nan, inf]", "retry_seconds"),
        ("ticket_seconds = \"600\"", "ticket_seconds"),
        ("ticket_seconds = 1e300", "ticket_seconds"),
        ("auto_stream = 0", "auto_stream"),
        ("auto_stream = no", "auto_stream"),
        ("[delivery]", "delivery"),
        ("mirror", "mirror"),
        ("mirror: true", "mirror"),
    ] {
        let home = bare_home().with_config(format!("# settings\nask_for_monitor = true\n{line}\n"));
        let outcome = home.run(&["delivery", "status"]);
        assert_eq!(outcome.code(), "invalid_config", "{line}");
        let message = outcome.message().replace(home.root().to_str().unwrap(), "");
        assert_mentions(&message, &["config.toml", &format!("key `{key}`")]);
        assert!(message.contains("line 3") || message.contains("toml:3"), "{message}");
    }
}

#[test]
fn a_file_saved_on_windows_takes_effect() {
    let home = bare_home().with_config("\u{feff}# settings\r\nask_for_monitor = false\r\n");
    assert_eq!(Session::named(&home, "bob").host.prompt("hello"), Value::Null);
}

#[test]
fn by_default_a_ticket_lasts_ten_minutes() {
    let bob = Session::named(&bare_home(), "bob");
    let before = jiff::Timestamp::now().as_second();
    let issued = time(&bob.host.ok(&["delivery", "ticket"])["expiresAt"]).as_second() - 600;
    assert!((before..=jiff::Timestamp::now().as_second()).contains(&issued));
}

#[test]
fn a_file_in_another_encoding_is_reported_with_its_line() {
    let home = bare_home().with_config(b"mirror = false\n# caf\xe9\n");
    assert_mentions(&home.run(&["delivery", "status"]).message(), &["line 2", "not UTF-8"]);
}

#[test]
fn a_running_session_works_through_a_bad_edit_and_its_user_is_told() {
    let home = bare_home().with_config(format!("{EAGER}talk = true"));
    let mut bob = Session::named(&home, "bob");
    bob.host.prompt("work");
    home.send("bob", "needle");
    assert_eq!(bob.mcp.next_batch().attempt, 1);

    let _home = home.with_config("loop_limit = 'many'");
    assert_mentions(text(&bob.host.stop()["systemMessage"]), &["invalid_config", "loop_limit"]);
    assert_eq!(bob.mcp.next_batch().attempt, 2, "the turn's end lets the retry go");
    let found = bob.mcp.call("read_messages", json!({"search": "needle"})).data();
    assert_eq!(column(&found["messages"], "id"), ["m1"]);
    bob.mcp.call("talk_outbox", json!({})).data();
}

#[test]
fn a_tilde_in_yello_home_means_the_home_directory() {
    let home = bare_home();
    home.command(&["agent", "create", "bob"]).env("YELLO_HOME", "~/state").run().data();
    home.send("bob", "found");
}
