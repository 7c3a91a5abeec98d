//! From a send to the model request, in a real, idle pi.
//!
//! A second pi, whose bare extension starts a turn with each line of a pipe, shows the time that the host
//! itself takes.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use yello_testkit::Run;
use yello_testkit::real::pi::Pi;
use yello_testkit::real::repository;

use crate::fixtures::text;
use crate::harness::{Bench, Table, met, millis, timed};

const TABLE: Table<6> = Table {
    title: "CLI send to the model request, in a real, idle pi",
    columns: ["p50 / p99 in ms", "yello", "A bare extension", "yello's share", "Target", "Met"],
};

pub fn run(bench: &Bench) {
    let (set_up, plain) = (Pi::set_up(&bench.home().with_agents(&["alice"])), Pi::new(&bench.home()));
    let (mut yello, mut bare) = (with_yello(&set_up), with_bare_extension(&plain));
    // A host goes on working for a while after a turn.
    let [ours, host] =
        bench.samples(60).resting(Duration::from_millis(100)).interleaved([&mut yello, &mut bare]);

    let share = ours.p50().saturating_sub(host.p50());
    let verdict = met(share < Duration::from_millis(5));
    bench.report.row(TABLE, [&"200 bytes", &ours, &host, &millis(share), &"under 5 ms", &verdict]);
}

fn with_yello(pi: &Pi) -> impl FnMut(usize) -> Duration {
    let mut session = pi.start("project");
    session.turn("hello");
    let agent = session.agent();
    move |n| {
        let body = text::body(n);
        let send = timed::spawn(&mut pi.home.command(&["--as", "alice", "send", &agent, &body]), "");
        let since = send.since;
        send.succeed();
        let request = pi.model.await_input(&body);
        session.await_settled();
        // From outside, so that both conversations grow by the same number of messages.
        let batch = request.batch();
        session.yello(&["delivery", "ack", "--batch", &batch.id, "--receipt", &batch.receipt]);
        request.at - since
    }
}

fn with_bare_extension(pi: &Pi) -> impl FnMut(usize) -> Duration {
    let path = pi.home.root().join("prompts");
    assert!(pi.home.program("mkfifo").arg(&path).run().status.success());
    // Opened for reading too, so that neither end waits for the other.
    let mut prompts = File::options().read(true).write(true).open(path).unwrap();
    let mut session = pi.start_with("project", |command| {
        command.arg("--extension").arg(repository().join("benches/bare-extension.js"));
    });
    session.turn("hello");
    move |n| {
        let body = text::body(n);
        let (line, since) = (format!("{body}\n"), Instant::now());
        prompts.write_all(line.as_bytes()).unwrap();
        let request = pi.model.await_input(&body);
        session.await_settled();
        request.at - since
    }
}
