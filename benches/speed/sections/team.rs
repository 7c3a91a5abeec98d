//! The board, a thread and search on the large store, and a broadcast to its live sessions.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::fixtures::{Session, Store, Stores, text};
use crate::harness::{Bench, Samples, Table, met, ratio, timed};

const TABLE: Table<6> = Table {
    title: "A team on the large store",
    columns: ["Measure", "p50 / p99, ms", "Against", "Its time", "Ratio", "Met"],
};

pub fn run(bench: &Bench) {
    let mut store = Stores::open(bench).large;
    history(bench, &store);
    broadcast(bench, &mut store);
}

fn history(bench: &Bench, store: &Store) {
    let command = |args: &[&str]| timed::command(&mut store.home.command(args));
    // With no deadline, since it grows with the store.
    let start = Instant::now();
    assert!(store.home.command(&["search", "anything"]).output().unwrap().status.success());
    let first: Samples = [start.elapsed()].into_iter().collect();
    bench.report.row(TABLE, [&"The first `search`, which builds the index", &first, &"", &"", &"", &""]);

    let time = |measure: &str, list: &str, args: &[&str]| {
        let [ours, empty] = bench.samples(50).interleaved([
            &mut |n| {
                // So that each search has something to index first.
                store.home.send(&store.offline, &text::body(n));
                let (time, data) = command(args);
                assert_ne!(data[list][0], Value::Null, "{measure} found nothing");
                time
            },
            &mut |_| timed::spawn(&mut store.home.command(&["--version"]), "").succeed().0,
        ]);
        report(bench, measure, &ours, ("`yello --version`", &empty), 10);
    };
    time("`board`", "recent", &["board"]);
    time("`thread` of 21 messages", "messages", &["thread", &thread(store, 20)]);
    let (common, next, rare) = (text::word(0), text::word(1), text::word(3_000));
    time("`search`, the commonest word", "messages", &["search", &common]);
    time("`search`, the two commonest words", "messages", &["search", &common, &next]);
    time("`search`, a rare word", "messages", &["search", &rare]);
    time("`search`, a rare word and the commonest", "messages", &["search", &rare, &common]);
    store.home.send(&store.offline, "一切正常");
    time("`search`, two Chinese characters", "messages", &["search", "一切"]);
}

/// Starts a thread, and gives its first message.
fn thread(store: &Store, replies: usize) -> String {
    let root = store.home.send(&store.offline, "a thread");
    for n in 0..replies {
        store.home.ok(&["send", &store.offline, &text::body(n), "--reply-to", &root]);
    }
    root
}

fn broadcast(bench: &Bench, store: &mut Store) {
    let mut director = Session::start(&store.home, "director");
    let mut crew: Vec<_> = [&mut store.alice, &mut store.bob].into_iter().chain(&mut store.others).collect();
    for member in &crew {
        member.command(&["agent", "update", "--role", "crew"]);
    }
    let samples = bench.samples(30).resting(Duration::from_millis(50)).of(|n| {
        let body = text::body(n);
        let (one, _) = director.send_by_tool(crew[0], &body);
        let call = timed::call(&mut director.mcp, "send_message", json!({"to": "role:crew", "text": body}));
        let since = call.since;
        call.succeed(&director.mcp);
        let batches: Vec<_> = crew.iter().map(|member| member.expect(&body)).collect();
        crew.iter_mut().zip(&batches).for_each(|(member, batch)| _ = member.acknowledge(&batch.value));
        (batches.iter().map(|batch| batch.at - since).max().unwrap(), one)
    });
    let measure = format!("A broadcast, until the last of {} sessions has it", crew.len());
    report(bench, &measure, &samples.map(|it| it.0), ("One send", &samples.map(|it| it.1)), 50);
}

fn report(bench: &Bench, measure: &str, ours: &Samples, (name, base): (&str, &Samples), factor: u32) {
    let (against, is_met) = (format!("{name}, within {factor}x"), met(ours.p50() <= base.p50() * factor));
    bench.report.row(TABLE, [&measure, ours, &against, base, &ratio(ours.p50(), base.p50()), &is_met]);
}
