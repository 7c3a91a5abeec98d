//! From a send to the model request, in a real, idle Codex thread.
//!
//! A bare client that makes the same two requests of the same thread shows the time that the host itself takes.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use serde_json::json;
use yello_testkit::real::codex::{Client, Codex};

use crate::fixtures::text;
use crate::harness::{Bench, Table, met, millis, timed};

const TABLE: Table<6> = Table {
    title: "CLI send to the model request, in a real, idle Codex",
    columns: ["p50 / p99 in ms", "yello", "A bare client", "yello's share", "Target", "Met"],
};

pub fn run(bench: &Bench) {
    let home = bench.home().with_agents(&["alice"]);
    let codex = Codex::set_up(&home);
    let session = codex.start("project");
    let (agent, thread) = (session.agent(), &session.thread);
    let client = RefCell::new(Client::connect(&codex.daemon_socket()));

    let mut yello = |n| {
        let body = text::body(2 * n);
        let send = timed::spawn(&mut home.command(&["--as", "alice", "send", &agent, &body]), "");
        let since = send.since;
        send.succeed();
        let request = codex.model.await_input(&body);
        let batch = request.batch();
        session.yello(&["delivery", "ack", "--batch", &batch.id, "--receipt", &batch.receipt]);
        client.borrow_mut().await_status(thread, "idle");
        request.at - since
    };
    let mut bare = |n| {
        let (body, id, mut client) = (text::body(2 * n + 1), format!("bare_{n}"), client.borrow_mut());
        let items = json!([
            { "type": "function_call", "call_id": id, "name": "incoming_message", "arguments": "{}" },
            { "type": "function_call_output", "call_id": id, "output": body },
        ]);
        let since = Instant::now();
        client.call("thread/inject_items", json!({ "threadId": thread, "items": items }));
        client.call("turn/start", json!({ "threadId": thread, "input": [] }));
        let request = codex.model.await_input(&body);
        client.await_status(thread, "idle");
        request.at - since
    };
    // A host goes on working for a while after a turn.
    let [ours, host] =
        bench.samples(60).resting(Duration::from_millis(300)).interleaved([&mut yello, &mut bare]);

    let share = ours.p50().saturating_sub(host.p50());
    let verdict = met(share < Duration::from_millis(5));
    bench.report.row(TABLE, [&"200 bytes", &ours, &host, &millis(share), &"under 5 ms", &verdict]);
}
