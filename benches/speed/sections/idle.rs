//! What six attached sessions cost while nothing happens: memory and wake-ups.
//!
//! All of yello's processes are counted. Of hcom's, only the wrapper is: a stub host loads no mod.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{array, fs, thread};

use crate::fixtures::peers::{Hcom, Puenteo};
use crate::fixtures::{Session, text};
use crate::harness::timed::Server;
use crate::harness::{Bench, Table, met};

const TABLE: Table<7> = Table {
    title: "An idle session, one of six",
    columns: [
        "Measure",
        "yello",
        "hcom `pty`",
        "puenteo `mcp` and `watch`",
        "Best peer over yello",
        "Target",
        "Met",
    ],
};
const SESSIONS: usize = 6;

pub fn run(bench: &Bench) {
    let home = bench.home();
    let mut sessions: [_; SESSIONS] =
        array::from_fn(|index| Session::start(&home, &format!("agent-{index}")));
    // A session that has worked holds more than a new one.
    for n in 0..if bench.quick { SESSIONS } else { 50 * SESSIONS } {
        let [from, to] = sessions.get_disjoint_mut([n % SESSIONS, (n + 1) % SESSIONS]).unwrap();
        from.send_by_tool(to, &text::body(n));
    }
    let (hcom, puenteo) = (Hcom::new(), Puenteo::new());
    let launched: [_; SESSIONS] = array::from_fn(|_| hcom.launch_stub());
    for session in &launched {
        session.hook("SessionStart");
    }
    let pairs: [_; SESSIONS] =
        array::from_fn(|_| (Server::start(puenteo.server()), puenteo.watch(&puenteo.start_session().0)));
    let processes: [Vec<u32>; 3] = [
        sessions.iter().flat_map(Session::pids).collect(),
        launched.iter().map(|session| session.wrapper_pid()).collect(),
        pairs.iter().flat_map(|(server, watcher)| [server.process.id(), watcher.process.id()]).collect(),
    ];

    thread::sleep(Duration::from_secs(1));
    let (before, start) = (processes.each_ref().map(|pids| sleeps(pids)), Instant::now());
    // As long as a coordinator's slowest timer.
    thread::sleep(Duration::from_secs(if bench.quick { 2 } else { 30 }));
    let wake_ups = array::from_fn(|index| {
        let since = |(thread, count): (PathBuf, u64)| count - before[index].get(&thread).unwrap_or(&0);
        sleeps(&processes[index]).into_iter().map(since).sum::<u64>() as f64 / start.elapsed().as_secs_f64()
    });
    let megabytes = processes.map(|pids| {
        let kibibytes = pids.iter().map(|pid| field(format!("/proc/{pid}/smaps_rollup").as_ref(), "Pss:"));
        kibibytes.sum::<u64>() as f64 * 1024.0 / 1e6
    });

    for (measure, totals, limit) in
        [("Memory (PSS), MB", megabytes, 3.0), ("Wake-ups a second", wake_ups, 0.2)]
    {
        let [ours, hcom, puenteo] = totals.map(|total| total / SESSIONS as f64);
        let [a, b, c] = [ours, hcom, puenteo].map(|figure| format!("{figure:.2}"));
        let ratio = if ours > 0.0 { format!("{:.1}x", hcom.min(puenteo) / ours) } else { String::new() };
        bench
            .report
            .row(TABLE, [&measure, &a, &b, &c, &ratio, &format!("under {limit}"), &met(ours < limit)]);
    }
}

/// How often each thread has gone to sleep, which it does once for each wake-up.
fn sleeps(pids: &[u32]) -> HashMap<PathBuf, u64> {
    let threads = pids.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")).unwrap());
    let files = threads.map(|thread| thread.unwrap().path().join("status"));
    files.map(|file| (file.clone(), field(&file, "voluntary_ctxt_switches:"))).collect()
}

fn field(file: &Path, name: &str) -> u64 {
    let text = fs::read_to_string(file).unwrap();
    let value =
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    value.unwrap_or_else(|| panic!("no {name} in {}", file.display()))
}
