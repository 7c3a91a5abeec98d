//! Reused pids and replaced binaries.

use super::*;

#[test]
#[ignore = "needs user namespaces"]
fn a_reused_pid_inherits_nothing() {
    if !in_namespaces() {
        return;
    }
    let home = home();
    let mut bob = Session::named(&home, "bob");
    bob.host.prompt("a turn that never ends");
    let pid = bob.host.pid();
    drop(bob);
    // This test is the namespace's init, so orphans are its to reap; until then they hold the pid.
    while rustix::process::wait(rustix::process::WaitOptions::empty()).is_ok() {}
    std::fs::write("/proc/sys/kernel/ns_last_pid", (pid - 1).to_string()).unwrap();
    let mut host = Host::new(&home, "stranger", &[]);
    assert_eq!(host.pid(), pid);

    let (_channel, mut mcp) = host.channel();
    assert_has(&home.ok(&["send", "bob", "private"]), json!({"sent": [{"presence": "offline"}]}));
    host.session_start("startup");
    assert_eq!(mcp.poll(), []);
    assert_eq!(presence(&home, "bob"), "offline");
    bob = Session::named(&home, "bob");
    assert_eq!(bob.mcp.next_batch().attempt, 1);
}

#[test]
fn what_a_killed_session_leaves_is_cleared_by_a_later_one() {
    let home = home();
    let left = || tree(&home.state().join("run")).into_iter().filter(|path| !path.is_dir()).count();
    let seats = || store(&home).query_row("SELECT count(*) FROM seat", [], |row| row.get::<_, u32>(0));
    drop(Session::named(&home, "killed"));
    assert_ne!(left(), 0);

    let mut bob = Session::named(&home, "bob");
    assert_delivers(&home, &mut bob);
    until("only bob's seat, bell and note", || (seats(), left()) == (Ok(1), 2));
}

#[test]
fn a_binary_replaced_under_a_session_goes_on_delivering() {
    let original = home();
    let install = || shell(&original, r#"cp "$0" yello.new; mv yello.new yello"#);
    install();
    let home = original.clone().with_binary(original.root().join("yello"));
    let mut bob = Session::named(&home, "bob");
    install();
    assert_delivers(&home, &mut bob);
    bob.attach();
}

#[test]
fn a_store_upgraded_under_a_session_stops_it_with_advice() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    home.send("bob", "kept");
    let batch = bob.mcp.next_batch();
    let version: u32 = store(&home).pragma_query_value(None, "user_version", |row| row.get(0)).unwrap();
    store(&home).pragma_update(None, "user_version", version + 1).unwrap();
    ring(&home);
    bob.mcp.acknowledge(&batch).assert_error("store_too_new");
    let status = || bob.host.command(&["delivery", "status"]).run();
    until("needs_action", || status().stdout.contains("needs_action"));
    assert_has(&status().data(), json!({"retry": null, "warnings": [{"code": "store_too_new"}]}));

    // To a restarted session the new format is its own.
    store(&home).pragma_update(None, "user_version", version).unwrap();
    bob.restart_channel();
    assert_eq!(bob.mcp.next_batch().texts(), ["kept"]);
}
