//! Draining a backlog: from `delivery resume` until the last batch is acknowledged.

use std::time::Duration;

use yello::model::Draft;
use yello::ops::send::SendMessage;
use yello::ops::{Access, Caller, Engine, Operation};

use crate::fixtures::{Session, text};
use crate::harness::{Bench, Table, met, ratio, timed};

pub fn run(bench: &Bench) {
    let short = if bench.quick { 100 } else { 1_000 };
    let [few, many] =
        bench.samples(5).interleaved([&mut |_| drain(bench, short), &mut |_| drain(bench, 10 * short)]);

    let sizes = [short, 10 * short].map(|size| format!("{size} messages"));
    let columns = ["Measure, p50 / p99 in ms", &sizes[0], &sizes[1], "Ratio", "Target", "Met"];
    let (ratio, verdict) = (ratio(many.p50(), few.p50()), met(many.p50() <= few.p50() * 15));
    let table = Table { title: "A backlog", columns };
    bench
        .report
        .row(table, [&"Presented and acknowledged", &few, &many, &ratio, &"linear: within 15x", &verdict]);
}

fn drain(bench: &Bench, size: usize) -> Duration {
    let home = bench.home().with_agents(&["alice"]);
    let mut bob = Session::start(&home, "bob");
    bob.command(&["delivery", "pause"]);
    let bodies: Vec<_> = (0..size).map(text::body).collect();
    let stored = Engine::new(yello::os::Home::at(home.state())).transact(
        &Caller::agent("alice"),
        Access::Commit,
        |cx| {
            bodies.iter().try_for_each(|body| {
                let draft = Draft::new(body.clone().try_into()?);
                SendMessage { to: "bob".into(), draft, request_id: None }.run(cx).map(drop)
            })
        },
    );
    stored.unwrap();

    let resume = timed::spawn(&mut bob.host.command(&["delivery", "resume"]), "");
    let mut received = Vec::new();
    while received.len() < size {
        let batch = bob.next_batch().value;
        bob.acknowledge(&batch);
        received.extend(batch.messages.into_iter().map(|message| message.text));
    }
    let time = resume.since.elapsed();
    resume.succeed();
    assert!(received == bodies, "the backlog did not arrive once and in order");
    time
}
