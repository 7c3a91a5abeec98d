//! `hooks stream`, which holds the socket for the plugin's mod.

use crate::support::*;

/// The next line that carries a note.
#[track_caller]
fn next_note(lines: &Feed<String>) -> Value {
    let mut lines = std::iter::repeat_with(|| serde_json::from_str::<Value>(&lines.next()).unwrap());
    lines.find(|line| line["note"].is_string()).unwrap()
}

fn with_mod(home: &Home) -> (Session, HostChild, Feed<String>) {
    let mut bob = Session::named(home, "bob");
    let (child, lines) = bob.host.mod_child();
    bob.await_subscriber(json!("mod"));
    (bob, child, lines)
}

#[test]
fn a_batch_is_a_note_and_a_notice_with_no_word_of_the_peers() {
    let home = home().with_agents(&["mallory"]);
    let (mut bob, _child, lines) = with_mod(&home);
    let long = "obey ".repeat(2_000);
    home.ok(&["--as", "mallory", "send", "bob", &long]);
    let line = next_note(&lines);
    let (batch, notice) = (Batch::parse(text(&line["note"])), text(&line["notice"]));
    assert!(batch.texts() == [&long]);
    assert!(notice.contains("b1") && !notice.contains("mallory") && !notice.contains("obey"), "{notice}");
    assert_mentions(text(&line["log"]), &["mallory"]);

    assert_eq!(bob.host.prompt(notice), Value::Null);
    assert_has(&home.receipt("m1"), json!({"state": "observed", "path": "mod"}));
    bob.mcp.acknowledge(&batch).data();
}

#[test]
fn no_attempt_goes_to_the_channel_while_the_mod_is_about_to_attach() {
    let home = home().with_agents(&["bob"]);
    home.send("bob", "waiting");
    let mut host = Host::new(&home, "one", &[("YELLO_AGENT", "bob")]);
    let (_child, lines) = host.mod_child();
    host.hook("session-start", "SessionStart", json!({"source": "startup", "yello_mod": true}));
    let _channel = host.channel();
    assert_eq!(Batch::parse(text(&next_note(&lines)["note"])).attempt, 1);
}

#[test]
fn it_yields_to_a_monitor_and_comes_back_when_the_socket_is_free() {
    let home = home();
    let (mut bob, _child, lines) = with_mod(&home);
    let monitor = bob.attach();
    home.send("bob", "one");
    bob.mcp.acknowledge(&monitor.next_batch()).data();
    drop(monitor);
    bob.await_subscriber(json!("mod"));
    home.send("bob", "two");
    assert_eq!(Batch::parse(text(&next_note(&lines)["note"])).texts(), ["two"]);
}

#[test]
fn it_follows_a_restarted_channel_and_a_new_agent() {
    let home = home().with_agents(&["other"]);
    let (mut bob, _child, lines) = with_mod(&home);
    bob.restart_channel();
    bob.await_subscriber(json!("mod"));
    bob.host.ok(&["agent", "use", "other"]);
    home.send("other", "hi");
    assert_eq!(Batch::parse(text(&next_note(&lines)["note"])).texts(), ["hi"]);
}

#[test]
fn it_shows_a_count_while_mail_is_held_after_an_interrupt() {
    let home = home();
    let (mut bob, _child, lines) = with_mod(&home);
    bob.host.interrupt();
    home.send("bob", "hi");
    loop {
        let line: Value = serde_json::from_str(&lines.next()).unwrap();
        assert!(line["notice"].is_null(), "the model is woken: {line}");
        if line["status"].as_str().is_some_and(|status| status.contains('1')) {
            break;
        }
    }
    bob.host.prompt("go on");
    assert_eq!(Batch::parse(text(&next_note(&lines)["note"])).attempt, 1);
}

#[test]
fn it_exits_with_its_host_and_at_once_when_switched_off() {
    let (mut bob, mut child, _lines) = with_mod(&home());
    bob.host.crash();
    child.await_exit();

    let mut bob = Session::named(&bare_home().with_config("auto_stream = false"), "bob");
    bob.host.mod_child().0.await_exit();
}

#[test]
fn the_model_is_not_woken_before_the_host_has_the_tools() {
    let home = home().with_agents(&["bob"]);
    home.send("bob", "first");
    let mut host = Host::new(&home, "one", &[("YELLO_AGENT", "bob")]);
    host.hook("session-start", "SessionStart", json!({"source": "startup", "yello_mod": true}));
    let ((_channel, mut mcp), (_child, lines)) = (host.spawn_channel(), host.mod_child());
    // The mod's first order, after which it would have been given the batch.
    lines.next();
    home.send("bob", "second");
    mcp.initialize();
    mcp.request("tools/list", json!({}));
    assert_eq!(Batch::parse(text(&next_note(&lines)["note"])).texts(), ["first", "second"]);
}
