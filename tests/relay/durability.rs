//! A kill cannot stand for power loss, so a trace of system calls shows that the relay syncs before it
//! tells the server anything.

use std::fs;

use crate::support::*;

/// Runs the machine's relay under `strace` until it has made a call that holds `call`, and gives the
/// calls before that one.
fn trace_until(machine: &Machine, call: &str) -> Vec<String> {
    let options = "-D -f -z -y -s 8192 -e trace=write,writev,sendto,pwrite64,fsync,fdatasync -o trace";
    let mut strace = machine.program("strace");
    let _relay = Process::spawn(strace.args(options.split(' ')).arg(machine.binary()).args(["relay", "run"]));
    let trace = eventually(call, || {
        fs::read_to_string(machine.root().join("trace")).ok().filter(|it| it.contains(call))
    });
    trace.lines().take_while(|line| !line.contains(call)).map(str::to_owned).collect()
}

#[track_caller]
fn assert_synced_after(calls: &[String], is_the_write: impl Fn(&str) -> bool) {
    let mut log = calls.iter().filter(|call| call.contains("yello.db-wal>"));
    log.find(|call| call.contains("pwrite64(") && is_the_write(call)).expect("a write to the log");
    assert!(log.any(|call| call.contains("sync(")), "no sync followed the write");
}

#[test]
#[ignore = "needs nats-server and strace"]
fn the_relay_syncs_before_it_publishes_and_before_it_acknowledges() {
    let server = Nats::start();
    let (mut laptop, mut buildbox) = pair(&server);
    buildbox.kill();
    laptop.kill();
    // A new stream has no other envelope, whose acknowledgment could be taken for this one's.
    let delete = format!("STREAM.DELETE.{}", text(&stream(&server)["config"]["name"]));
    until("the stream to go", || {
        server.client().api(&delete, &json!({})).is_some_and(|it| it["success"] == true)
    });
    laptop.send("reviewer@buildbox", "a marker");

    // The frame's number is the last thing written before it leaves.
    let calls = trace_until(&laptop, "PUB yello.");
    let last_write = calls.iter().rposition(|call| call.contains("pwrite64(")).unwrap();
    assert_synced_after(&calls[last_write..], |_| true);

    assert_synced_after(&trace_until(&buildbox, "PUB $JS.ACK."), |write| write.contains("a marker"));
}
