//! From the end of a turn in the real DSH to its result's arrival in the delegating session.
//!
//! The turn's end is the time in DSH's own log, in whole milliseconds, so a sample may be one too long.

use std::time::{Duration, SystemTime};

use serde_json::json;
use yello_testkit::real::Reply;
use yello_testkit::real::dsh::Dsh;

use crate::fixtures::{Session, text};
use crate::harness::Bench;

pub fn run(bench: &Bench) {
    let home = bench.home();
    let dsh = Dsh::set_up(&home);
    let mut lead = Session::start(&home, "lead");
    let created = lead.mcp.call("talk_create", json!({"alias": "task", "workspace": "app"})).data();
    let conversation = created["conversation"].as_str().unwrap();

    let samples = bench.samples(50).resting(Duration::from_millis(100)).of(|n| {
        let result = text::body(n);
        dsh.model.then(Reply::text(&result));
        lead.mcp.call("talk_send", json!({"to": "task", "text": "A task."})).data();
        let batch = lead.expect(&result);
        let arrived = SystemTime::now() - batch.at.elapsed();
        lead.acknowledge(&batch.value);
        let ended = dsh.events(conversation, "turn/end").pop().unwrap()["time"].as_u64().unwrap();
        arrived.duration_since(SystemTime::UNIX_EPOCH + Duration::from_millis(ended)).unwrap()
    });
    let (measure, limit) = ("The turn's end to the result in the session", Duration::from_millis(50));
    bench.report.time("Delegation to a real DSH", measure, &samples, Some(limit));
}
