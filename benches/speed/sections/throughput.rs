//! Durable sends a second over MCP. Each sender waits for one confirmation before it sends again.
//!
//! puenteo limits a sender, so both are measured in bursts, by senders started for that burst.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use yello_testkit::{Process, ToolResult};

use crate::fixtures::peers::Puenteo;
use crate::fixtures::{Session, text};
use crate::harness::{Bench, Table, met, ratio, timed};

const TABLE: Table<6> = Table {
    title: "Durable sends a second",
    columns: ["Median burst", "yello", "puenteo", "Faster by", "Target", "Met"],
};

pub fn run(bench: &Bench) {
    // The timed sends of each sender, after one that is not.
    let sends = if bench.quick { 5 } else { Puenteo::SENDS - 1 };
    for (senders, is_listening) in [(1, false), (8, false), (8, true)] {
        let (home, puenteo) = (bench.home().with_agents(&["bob"]), Puenteo::new());
        let (address, _) = puenteo.start_session();
        let _recipients = is_listening.then(|| (Session::start(&home, "bob"), puenteo.watch(&address)));
        let expected = |round: usize| (round + 1) * senders * (sends + 1);

        let [ours, theirs] = bench.samples(5).interleaved([
            &mut |round| {
                let servers =
                    (0..senders).map(|index| home.command(&["mcp", "--as", &format!("sender-{index}")]));
                let time = burst(sends, servers, |body| ("send_message", json!({"to": "bob", "text": body})));
                let list = home.ok(&["agent", "list"]);
                let bob = list["agents"].as_array().unwrap().iter().find(|agent| agent["handle"] == "bob");
                assert_eq!(bob.unwrap()["unread"], expected(round));
                time
            },
            &mut |round| {
                let time = burst(sends, (0..senders).map(|_| puenteo.server()), |body| {
                    Puenteo::send(&address, body)
                });
                assert_eq!(puenteo.stored() as usize, expected(round));
                time
            },
        ]);

        let (ours, theirs) = (ours.p50(), theirs.p50());
        let rate = |time: Duration| ((senders * sends) as f64 / time.as_secs_f64()).round();
        let measure =
            format!("{senders} sending, recipient {}", if is_listening { "live" } else { "offline" });
        let (target, verdict) = if senders == 8 { ("4x faster", met(ours * 4 <= theirs)) } else { ("", "") };
        bench
            .report
            .row(TABLE, [&measure, &rate(ours), &rate(theirs), &ratio(theirs, ours), &target, &verdict]);
    }
}

/// The time from the first send to the last confirmation.
fn burst(
    sends: usize,
    servers: impl Iterator<Item = Command>,
    call: impl Fn(&str) -> (&'static str, Value),
) -> Duration {
    let request = |n| {
        let (tool, arguments) = call(&text::body(n));
        timed::request(tool, arguments) + "\n"
    };
    let requests: Vec<_> = (0..sends).map(request).collect();
    let mut senders: Vec<_> = servers.map(|server| Sender::start(server, &request(sends))).collect();
    let line = Barrier::new(senders.len());
    let runs: Vec<_> = thread::scope(|scope| {
        let threads = senders.iter_mut().map(|sender| {
            scope.spawn(|| {
                line.wait();
                let start = Instant::now();
                let answers: Vec<_> = requests.iter().map(|request| sender.exchange(request)).collect();
                (start, Instant::now(), answers)
            })
        });
        threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    for answer in runs.iter().flat_map(|(.., answers)| answers) {
        ToolResult::from_response(&serde_json::from_str(answer).unwrap()).text();
    }
    runs.iter().map(|run| run.1).max().unwrap() - runs.iter().map(|run| run.0).min().unwrap()
}

/// A client with no second thread and no parsing, which would take CPU from the servers.
struct Sender {
    process: Process,
    answers: BufReader<ChildStdout>,
}

impl Sender {
    fn start(mut server: Command, warm_up: &str) -> Self {
        let mut process = Process::piped(&mut server);
        let mut sender = Self { answers: BufReader::new(process.stdout.take().unwrap()), process };
        let client = json!({"name": "benchmark", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let initialize = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        sender.exchange(&format!("{initialize}\n"));
        sender.exchange(&format!(
            "{}\n{warm_up}",
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
        ));
        sender
    }

    fn exchange(&mut self, request: &str) -> String {
        self.process.stdin.as_ref().unwrap().write_all(request.as_bytes()).unwrap();
        timed::await_output(self.answers.get_ref());
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        answer
    }
}

impl Drop for Sender {
    /// Lets the server leave in order, so that its agent is free for the next burst.
    fn drop(&mut self) {
        self.process.stdin = None;
        if !thread::panicking() {
            self.process.exit();
        }
    }
}
