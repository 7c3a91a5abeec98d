//! From a send to the moment that the recipient's host can read it, one message at a time.

use std::cell::RefCell;

use serde_json::json;
use yello_testkit::Host;

use crate::fixtures::peers::{Hcom, Puenteo};
use crate::fixtures::{Session, text};
use crate::harness::Bench;
use crate::harness::timed::{self, Server};

pub fn run(bench: &Bench) {
    by_tool(bench);
    by_command(bench);
}

fn by_tool(bench: &Bench) {
    let home = bench.home();
    let (alice, mut bob) = (RefCell::new(Session::start(&home, "alice")), Session::start(&home, "bob"));
    let mut without_mod = Host::new(&home, "without-mod", &[("YELLO_AGENT", "carol")]);
    without_mod.session_start("startup");
    let (_channel, mut carol) = without_mod.channel();

    let puenteo = Puenteo::new();
    let (address, _) = puenteo.start_session();
    let watcher = puenteo.watch(&address);
    let send = |sender: &mut Server, body: &str| {
        let (tool, arguments) = Puenteo::send(&address, body);
        let call = timed::call(&mut sender.mcp, tool, arguments);
        let since = call.since;
        call.succeed(&sender.mcp);
        watcher.expect(body).at - since
    };
    let plan = bench.samples(1_000);
    // Each sender has sent once before it is timed.
    let quota = Puenteo::SENDS - 1;
    let mut senders: Vec<_> =
        (0..=(plan.warm_up + plan.count) / quota).map(|_| Server::start(puenteo.server())).collect();
    for sender in &mut senders {
        send(sender, "warming up");
    }

    let [stream, channel, theirs] = plan.interleaved([
        &mut |n| alice.borrow_mut().send_by_tool(&mut bob, &text::body(n)).0,
        &mut |n| {
            let (mcp, body) = (&mut alice.borrow_mut().mcp, text::body(n));
            let call = timed::call(mcp, "send_message", json!({"to": "carol", "text": body}));
            let since = call.since;
            call.succeed(mcp);
            let batch = carol.next_timed();
            assert_eq!(batch.value.texts(), [&body]);
            carol.acknowledge(&batch.value).data();
            batch.at - since
        },
        &mut |n| send(&mut senders[n / quota], &text::body(n)),
    ]);
    for (path, ours) in [("by the mod", stream), ("by channel notification", channel)] {
        let is_met = ours.p50() * 4 <= theirs.p50() && ours.p99() < theirs.p99();
        let measure = format!("MCP send to presentation, {path}");
        bench.report.versus_by(&measure, &ours, ("puenteo", &theirs), "4x faster, and a lower p99", is_met);
    }
}

fn by_command(bench: &Bench) {
    let home = bench.home();
    let (alice, mut bob) = (Session::start(&home, "alice"), Session::start(&home, "bob"));
    let hcom = Hcom::new();
    hcom.add("bobo");

    let [ours, theirs] = bench
        .samples(300)
        .interleaved([&mut |n| alice.send_by_command(&mut bob, &text::body(n)).0, &mut |n| {
            hcom.deliver("bobo", &text::body(n))
        }]);
    bench.report.versus("CLI send to presentation, by the mod", &ours, ("hcom", &theirs), 2.5);
}
