//! A kill cannot stand for power loss, so a trace of system calls shows that a sync precedes each confirmation.

use crate::support::*;

/// `-D` leaves the parent as it was; `-z` logs a call when it has returned with success.
const STRACE: &str = "strace -D -f -z -y -s 8192 -e trace=write,writev,pwrite64,fsync,fdatasync -o trace.$$";

/// Asserts that the log was synced before the write of `confirmation`, and after its last write of `marker`.
#[track_caller]
fn assert_synced(home: &Home, pid: u32, marker: Option<&str>, confirmation: &str) {
    let confirms = |call: &str| call.contains(" write") && call.contains(&confirmation.replace('"', "\\\""));
    let trace = eventually("the confirmation to be traced", || {
        let trace = std::fs::read_to_string(home.root().join(format!("trace.{pid}"))).ok()?;
        trace.lines().any(confirms).then_some(trace)
    });
    let calls: Vec<_> = trace.lines().take_while(|call| !confirms(call)).collect();
    let last = |name: &str, holding: &str| {
        calls.iter().rposition(|call| [name, "yello.db-wal>", holding].iter().all(|part| call.contains(part)))
    };
    let written = marker.map(|marker| last(" pwrite64(", marker).expect("a write to the log"));
    assert!(last("sync(", "") > written, "{confirmation} was not preceded by a sync");
}

#[test]
#[ignore = "needs strace"]
fn a_command_syncs_before_it_confirms() {
    let home = home().with_agents(&["bob"]);
    // The last process to close the store syncs it anyway, which would hide a missing sync.
    let _bystander = Session::named(&home, "bystander");
    let traced = wrapped(&home, STRACE);
    let check = |line: &str, writes: bool| {
        let mut run = Watch::spawn(traced.command(&[]).args(line.split(' ')));
        assert!(run.process.exit().success());
        assert_synced(&home, run.process.id(), writes.then_some(""), r#"{"ok":true"#);
    };
    // A repeat writes nothing, but the first try may have died before its sync.
    for writes in [true, false] {
        check("send bob hi --request-id r", writes);
    }
    let receipt = poll(&home, "bob")[0]["receipt"].take();
    for writes in [true, false] {
        check(&format!("--as bob delivery ack --batch b1 --receipt {}", text(&receipt)), writes);
    }
}

#[test]
#[ignore = "needs strace"]
fn a_tool_syncs_before_it_confirms() {
    let home = home();
    let traced = wrapped(&home, STRACE);
    let mut bob = Session::named(&traced, "bob");
    for round in 0..4 {
        let marker = format!("marker-{round}.");
        home.send("bob", "hi");
        let batch = bob.mcp.next_batch();
        let (name, arguments) = match round % 2 {
            0 => ("acknowledge_batch", json!({"batch": batch.id, "receipt": batch.receipt, "reply": marker})),
            _ => {
                bob.mcp.acknowledge(&batch).data();
                ("send_message", json!({"to": "terminal", "text": marker}))
            }
        };
        let response = bob.mcp.request("tools/call", json!({"name": name, "arguments": arguments}));
        ToolResult::from_response(&response).data();
        assert_synced(
            &home,
            bob.channel.pid(),
            Some(&marker),
            &format!(r#""id":{},"result""#, response["id"]),
        );
    }
}
