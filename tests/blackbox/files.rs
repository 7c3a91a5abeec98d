//! What is kept on disk, and where.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// Takes a message through the channel, the stream and an acknowledgment. Gives the secrets it used.
fn exchange(home: &Home) -> (Session, Vec<String>) {
    let mut bob = Session::named(home, "bob");
    let message = home.send("bob", "the-private-question");
    bob.mcp.next_batch();
    let ticket = bob.host.ticket();
    let batch = ticket.attach().next_batch();
    ticket.exchange(&ticket.handshake());
    for receipt in ["the-wrong-receipt", &batch.receipt] {
        let arguments = json!({"batch": batch.id, "receipt": receipt, "reply": "the-private-answer"});
        bob.mcp.call("acknowledge_batch", arguments);
    }
    assert_eq!(home.receipt(&message)["state"], "acknowledged");
    (bob, vec![ticket.secret().to_owned(), batch.receipt])
}

#[test]
fn everything_is_private() {
    let home = bare_home();
    let _live = exchange(&home);
    for path in tree(home.state()) {
        let mode = path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{}", path.display());
    }
}

#[test]
fn any_path_will_do_for_a_home() {
    for state in [format!("{0}/{0}", "long".repeat(25)), "Mes données/état ?#%41 'x'".to_owned()] {
        let home = bare_home().with_state(state);
        exchange(&home);
        assert!(home.state().join("yello.db").is_file());
    }
}

#[test]
fn without_yello_home_the_xdg_directories_are_used() {
    let home = bare_home();
    let run = |args: &[&str]| {
        let mut command = home.command(args);
        for kind in ["CONFIG", "DATA", "STATE"] {
            command.env(format!("XDG_{kind}_HOME"), home.root().join("xdg").join(kind));
        }
        command.env_remove("YELLO_HOME").run()
    };
    run(&["agent", "create", "bob"]).data();
    assert!(tree(&home.root().join("xdg")).iter().any(|path| path.ends_with("yello/yello.db")));
    assert_eq!(home.root().read_dir().unwrap().count(), 1);
    fs::create_dir_all(home.root().join("xdg/CONFIG/yello")).unwrap();
    fs::write(home.root().join("xdg/CONFIG/yello/config.toml"), "nonsense = 1").unwrap();
    assert_eq!(run(&["delivery", "status"]).code(), "invalid_config");
}

#[test]
fn logs_hold_no_ticket_receipt_or_text() {
    let home = home();
    let (mut bob, mut secrets) = exchange(&home);
    secrets.extend(["the-private", "the-wrong-receipt"].map(String::from));
    bob.host.prompt("the-private-prompt");
    bob.host.command(&["hooks", "prompt-check"]).run_with(r#"{"prompt": "the-private-prompt"#);
    bob.host.command(&["hooks", "prompt-check"]).run_with(r#""the-private-prompt""#);
    bob.mcp.write_line(r#"{"text": "the-private-line"#);
    bob.mcp.request("tools/call", json!({"name": "send_message", "arguments": "the-private-argument"}));
    bob.mcp.hang_up();
    bob.channel.await_exit();

    let mut logs = tree(home.state());
    logs.retain(|path| path.is_file() && path.file_name().unwrap().to_string_lossy().contains("log"));
    let log: String = logs.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    assert!(!log.is_empty(), "nothing was logged");
    for secret in secrets {
        assert!(!log.contains(&secret), "{secret} is in the log:\n{log}");
    }
}

#[test]
fn a_large_log_is_started_afresh() {
    let home = home();
    let log = home.state().join("yello.log");
    fs::write(&log, "old\n".repeat(500_000)).unwrap();
    exchange(&home);
    assert!(log.metadata().unwrap().len() < 100_000);
}

#[test]
fn a_store_from_a_newer_release_is_refused_and_left_whole() {
    let home = home().with_agents(&["bob"]);
    home.send("bob", "kept");
    let version: u32 = store(&home).pragma_query_value(None, "user_version", |row| row.get(0)).unwrap();
    store(&home).pragma_update(None, "user_version", version + 1).unwrap();
    assert_eq!(home.err(&["send", "bob", "refused"]), "store_too_new");
    assert_eq!(home.err(&["agent", "list"]), "store_too_new");
    store(&home).pragma_update(None, "user_version", version).unwrap();
    assert_eq!(inbox(&home, "bob"), ["kept"]);
}

#[test]
fn a_file_that_is_no_store_is_reported_and_left_whole() {
    let home = home();
    let (path, content) = (home.state().join("yello.db"), "not a database\n".repeat(500));
    fs::write(&path, &content).unwrap();
    assert_eq!(home.err(&["agent", "create", "bob"]), "store_unreadable");
    assert_mentions(&home.run(&["doctor"]).stdout, &[home.state().to_str().unwrap()]);
    assert_eq!(fs::read_to_string(path).unwrap(), content);
}

#[test]
fn twenty_processes_can_create_the_store_at_once() {
    for _ in 0..5 {
        let home = &bare_home();
        std::thread::scope(|scope| {
            for n in 0..20 {
                scope.spawn(move || home.ok(&["agent", "create", &format!("agent-{n}")]));
            }
        });
        let handles = column(&home.ok(&["agent", "list"])["agents"], "handle");
        assert_eq!(handles.iter().filter(|handle| handle.starts_with("agent-")).count(), 20);
    }
}
