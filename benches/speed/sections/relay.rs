//! Mail between machines: homes on this one, each with its relay, and a real NATS server on loopback.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use yello_testkit::nats::{Machine, Nats, NatsClient};

use crate::fixtures::{Session, text};
use crate::harness::{Bench, CONFIG, Table, met, ratio};

const LATENCY: Table<7> = Table {
    title: "Between machines",
    columns: [
        "Send to presentation, p50 / p99 in ms",
        "Remote",
        "Local",
        "Bare JetStream",
        "Remote over their sum",
        "Target",
        "Met",
    ],
};

const LOAD: Table<5> = Table {
    title: "Messages a second between machines",
    columns: ["Measure", "Offered", "Presented", "Target", "Met"],
};

/// Somewhat over the target, so that the rate shows what the machines hold and not what they were given.
const OFFERED: u32 = 1_200;

pub fn run(bench: &Bench) {
    latency(bench);
    load(bench);
}

/// Machines `m0`, `m1` and so on, each with the agent `bob`.
fn machines(bench: &Bench, server: &Nats, count: usize) -> Vec<Machine> {
    let machine = || Machine::new(bench.home().with_agents(&["bob"]), CONFIG);
    let mut machines = vec![machine().found("m0", &["--url", &server.url()])];
    for index in 1..count {
        machines.push(machine().join(&machines[0], &format!("m{index}"), &[]));
    }
    machines
}

fn latency(bench: &Bench) {
    let server = Nats::start();
    let (machines, home) = (machines(bench, &server, 2), bench.home());
    let (near, mut far) = (Session::start(&machines[0], "alice"), Session::start(&machines[1], "bob"));
    far.agent = "bob@m1".into();
    // The local send is in a home with no relay.
    let mut pairs = [(near, far), (Session::start(&home, "alice"), Session::start(&home, "bob"))];
    let mut bare = Bare::on(&server);

    type Way = fn(&mut (Session, Session), &str) -> Duration;
    let by_tool: Way = |(from, to), body| from.send_by_tool(to, body).0;
    let by_command: Way = |(from, to), body| from.send_by_command(to, body).0;
    for (measure, send) in [("MCP tool", by_tool), ("Command", by_command)] {
        let [abroad, at_home] = &mut pairs;
        let [remote, local, bare] = bench.samples(300).interleaved([
            &mut |n| send(abroad, &text::body(n)),
            &mut |n| send(at_home, &text::body(n)),
            &mut |n| bare.publish_and_consume(&text::body(n)),
        ]);
        let sum = local.p50() + bare.p50();
        let (times, verdict) = (ratio(remote.p50(), sum), met(remote.p50() <= 3 * sum));
        bench.report.row(LATENCY, [&measure, &remote, &local, &bare, &times, &"within 3x", &verdict]);
    }
}

/// A stream and a durable pull consumer as the relay makes them, with no store and no encryption.
struct Bare {
    publisher: NatsClient,
    consumer: NatsClient,
}

impl Bare {
    fn on(server: &Nats) -> Self {
        let (publisher, mut consumer) = (server.client(), server.client());
        let durable =
            json!({"stream_name": "bare", "config": {"durable_name": "all", "ack_policy": "explicit"}});
        for (call, request) in [
            ("STREAM.CREATE.bare", json!({"name": "bare", "retention": "workqueue"})),
            ("CONSUMER.DURABLE.CREATE.bare.all", durable),
        ] {
            let answer = consumer.api(call, &request).expect("an answer");
            assert!(answer["error"].is_null(), "{answer}");
        }
        consumer.request("$JS.API.CONSUMER.MSG.NEXT.bare.all", br#"{"batch":100000}"#);
        Self { publisher, consumer }
    }

    fn publish_and_consume(&mut self, body: &str) -> Duration {
        let since = Instant::now();
        self.publisher.request("bare", body.as_bytes());
        let message = self.consumer.receive().expect("the message");
        let time = since.elapsed();
        assert_eq!(message.payload, body.as_bytes());
        self.consumer.publish(&message.reply, b"+ACK");
        self.publisher.receive().expect("the server's receipt");
        time
    }
}

/// Each machine sends to the next, where a session is presented with every message and acknowledges it.
fn load(bench: &Bench) {
    let (count, each) = if bench.quick { (3, 20) } else { (20, 600) };
    let server = Nats::start();
    let machines = machines(bench, &server, count);
    let next = |index: usize| format!("bob@m{}", (index + 1) % count);
    let mut sessions: Vec<_> =
        machines.iter().map(|it| ["alice", "bob"].map(|agent| Session::start(it, agent))).collect();
    machines.iter().enumerate().for_each(|(index, machine)| _ = machine.await_agent(&next(index)));

    let (start, gap) = (Instant::now(), Duration::from_secs(1) / OFFERED);
    let end = thread::scope(|scope| {
        let recipients = sessions.iter_mut().enumerate().map(|(index, [alice, bob])| {
            scope.spawn(move || {
                for n in 0..each {
                    thread::sleep((gap * (n * count + index) as u32).saturating_sub(start.elapsed()));
                    alice.mcp.send(&next(index), &text::body(n));
                }
            });
            scope.spawn(move || receive(bob, each))
        });
        recipients.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).max().unwrap()
    });
    let rate = ((count * each) as f64 / (end - start).as_secs_f64()).round();
    let measure = format!("{count} machines in a ring, {} messages", count * each);
    bench.report.row(LOAD, [&measure, &OFFERED, &rate, &"1000", &met(rate >= 1000.0)]);
}

/// Acknowledges `count` messages, which must come once each and in order. Gives when the last came.
fn receive(session: &mut Session, count: usize) -> Instant {
    let mut seen = 0;
    loop {
        let batch = session.next_batch();
        for text in batch.value.texts() {
            assert_eq!(text, text::body(seen));
            seen += 1;
        }
        session.acknowledge(&batch.value);
        if seen == count {
            return batch.at;
        }
    }
}
