//! A store that is full, read-only, locked or unreadable.

use std::time::{Duration, Instant};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::*;

fn home_on_a_small_disk(config: &str) -> Home {
    let home = bare_home();
    shell(&home, "mkdir state; mount -t tmpfs -o size=8m,mode=700 small state");
    home.with_config(config)
}

fn fill_disk(home: &Home, leaving: &str) {
    shell(home, "rm -f state/ballast");
    // A log that has been longer has room of its own.
    store(home).execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    shell(home, &format!("cat /dev/zero >state/ballast || truncate --size=-{leaving} state/ballast"));
}

#[test]
#[ignore = "needs user namespaces"]
fn on_a_full_disk_nothing_is_confirmed_that_is_not_kept() {
    if !in_namespaces() {
        return;
    }
    let home = home_on_a_small_disk(PATIENT).with_agents(&["carol"]);
    let mut bob = Session::named(&home, "bob");
    home.send("bob", "before");
    let batch = bob.mcp.next_batch();

    fill_disk(&home, "500k");
    let large = "x".repeat(100_000);
    let mut sends = std::iter::repeat_with(|| home.run(&["send", "carol", &large])).enumerate();
    let (confirmed, refused) = sends.find(|(_, send)| !send.status.success()).unwrap();
    assert_eq!(refused.code(), "disk_full");
    let reply = json!({"batch": batch.id, "receipt": batch.receipt, "reply": large});
    bob.mcp.call("acknowledge_batch", reply.clone()).assert_error("disk_full");
    assert_eq!(home.receipt("m1")["state"], "presented");

    fill_disk(&home, "0");
    assert_mentions(text(&bob.host.prompt("hello")["systemMessage"]), &["full"]);
    bob.restart_channel();
    assert!(!bob.host.command(&["delivery", "status"]).run().stdout.contains("ready"));

    shell(&home, "rm state/ballast");
    assert_eq!(bob.mcp.next_batch().attempt, 2);
    bob.mcp.call("acknowledge_batch", reply).data();
    assert_eq!(inbox(&home, "carol").len(), confirmed);
    assert_delivers(&home, &mut bob);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_retry_that_cannot_be_counted_waits_and_status_says_why() {
    if !in_namespaces() {
        return;
    }
    let home = home_on_a_small_disk("retry_seconds = [0.001, 3600, 3600]");
    let mut bob = Session::named(&home, "bob");
    bob.host.prompt("a turn, which keeps the retry back");
    home.send("bob", "before");
    bob.mcp.next_batch();
    freeze(&home, &mut bob);
    bob.host.stop();
    fill_disk(&home, "0");
    bob.channel.signal(Signal::CONT);
    assert_eq!(await_retrying(&bob), "disk_full");
    assert!(bob.mcp.notifications.drain().is_empty());

    shell(&home, "rm state/ballast");
    assert_eq!(bob.mcp.next_batch().attempt, 2);
    assert_delivers(&home, &mut bob);
}

#[test]
#[ignore = "needs user namespaces"]
fn in_a_sandbox_the_cli_names_the_tool_and_the_tool_works() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let sandbox = r#"unshare -rmn sh -c 'mount --bind -o ro state state && exec "$0" "$@"'"#;
    let refused = wrapped(&home, sandbox).run(&["send", "bob", "hi"]);
    assert_eq!(refused.code(), "store_unwritable");
    assert_mentions(&refused.message(), &["sandbox", "send_message"]);
    bob.mcp.send("terminal", "by the tool");
    assert_eq!(inbox(&home, "terminal"), ["by the tool"]);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_session_that_starts_on_read_only_state_recovers_when_it_is_writable() {
    if !in_namespaces() {
        return;
    }
    let home = home().with_agents(&["bob"]);
    home.send("bob", "waiting");
    shell(&home, "mount --bind -o ro state state");
    let mut host = Host::new(&home, "one", &[("YELLO_AGENT", "bob")]);
    assert!(host.session_start("startup")["systemMessage"].is_string());
    let (_channel, mut mcp) = host.channel();
    mcp.call("send_message", json!({"to": "terminal", "text": "hi"})).assert_error("store_unwritable");

    shell(&home, "umount --lazy state");
    host.prompt("hello");
    assert_eq!(mcp.next_batch().texts(), ["waiting"]);
}

#[test]
#[ignore = "takes a minute"]
fn a_store_locked_for_a_minute_is_waited_out() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let (lock, start) = (store(&home), Instant::now());
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    ring(&home);
    assert_eq!(await_retrying(&bob), "store_busy");
    assert_mentions(text(&bob.host.prompt("hello")["systemMessage"]), &["locked"]);
    bob.mcp.call("send_message", json!({"to": "terminal", "text": "refused"})).assert_error("store_busy");
    while start.elapsed() < Duration::from_secs(60) {
        assert_eq!(home.err(&["send", "bob", "refused"]), "store_busy");
    }
    drop(lock);
    assert_delivers(&home, &mut bob);
    assert_eq!(poll(&home, "terminal"), json!([]));
}

#[test]
fn a_store_that_becomes_unreadable_is_retried_until_it_is_back() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let (store, aside) = (home.state().join("yello.db"), home.root().join("aside"));
    let swap = || renameat_with(CWD, &store, CWD, &aside, RenameFlags::EXCHANGE).unwrap();
    std::fs::create_dir(&aside).unwrap();
    swap();
    ring(&home);
    assert!(await_retrying(&bob).starts_with("store_un"));
    swap();
    assert_delivers(&home, &mut bob);
}
