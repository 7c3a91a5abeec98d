//! Hosts and sockets that stop taking part.

use std::io::Read;

use super::*;

/// The heap and stacks of a process, in kB.
fn memory(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
fn a_host_that_stops_reading_costs_no_memory_and_gets_everything_later() {
    let home = eager_home();
    let mut alice = Session::named(&home, "alice");
    let mut host = Host::new(&home, "one", &[("YELLO_AGENT", "bob")]);
    host.session_start("startup");
    let (channel, mut stdin, stdout) = host.spawn("hooks channel");
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "", "version": ""}});
    writeln!(stdin, "{}", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}))
        .unwrap();
    writeln!(stdin, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#).unwrap();
    until("ready", || host.ok(&["delivery", "status"])["state"] == "ready");

    let sent: Vec<_> = (0..200).map(|_| alice.mcp.send("bob", &"x".repeat(40_000))).collect();
    assert!(memory(channel.pid()) < 6_000, "{} kB", memory(channel.pid()));
    assert_has(&home.receipt(&sent[199]), json!({"state": "stored", "attempts": 0}));

    let mcp = Mcp::over(stdin, stdout);
    let mut presented = std::iter::repeat_with(|| mcp.next_batch()).filter(|batch| batch.attempt == 1);
    let mut next = 0;
    while next < sent.len() {
        let batch = presented.next().unwrap();
        assert_eq!(batch.messages[0].id, sent[next]);
        let read = host.ok(&["delivery", "read", "--batch", &batch.id, "--receipt", &batch.receipt]);
        next += read["batch"]["messages"].as_array().unwrap().len();
    }
}

#[test]
fn a_socket_that_never_reads_is_not_delivery_and_can_be_replaced() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let _deaf = bob.host.ticket().upgrade();
    bob.await_subscriber(json!("monitor"));
    home.await_state(&home.send("bob", "hello?"), "presented");
    let batch = bob.attach().next_batch();
    assert_eq!(batch.attempt, 2);
    bob.mcp.acknowledge(&batch).data();
}

#[test]
fn five_hundred_idle_connections_keep_nobody_out_and_are_dropped() {
    let home = home();
    let bob = Session::named(&home, "bob");
    let ticket = bob.host.ticket();
    let mut idle: Vec<_> = (0..500).map(|_| ticket.dial()).collect();
    for unfinished in idle.iter_mut().step_by(2) {
        // The server may have dropped it already.
        let _ = unfinished.write_all(ticket.handshake().trim_end().as_bytes());
    }
    let stream = ticket.attach();
    assert!(memory(bob.channel.pid()) < 10_000, "{} kB", memory(bob.channel.pid()));
    for mut connection in idle {
        let ended = connection.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
        assert_ne!(ended, Err(std::io::ErrorKind::WouldBlock), "an idle connection is kept");
    }
    home.send("bob", "hi");
    assert_eq!(stream.next_batch().texts(), ["hi"]);
}

#[test]
fn a_watcher_whose_reader_has_gone_exits_and_loses_nothing() {
    let home = eager_home().with_agents(&["bob"]);
    let mut watch = Process::piped(
        home.command(&["--as", "bob", "delivery", "watch"]).stderr(std::process::Stdio::null()),
    );
    drop(watch.stdout.take());
    home.send("bob", "hi");
    watch.exit();
    assert_has(&home.watch("bob").next_batch(), json!({"messages": [{"text": "hi"}]}));
}
