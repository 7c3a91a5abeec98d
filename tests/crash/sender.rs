//! Senders: three in four use the tool, the rest the command.

use std::sync::atomic::Ordering::Relaxed;

use rand::{Rng, rngs::StdRng};
use serde_json::{Value, json};
use yello_testkit::Process;

use crate::{RECIPIENTS, Slot, Victim, World, recipient};

pub struct Sent {
    pub to: usize,
    /// Unique, and also the request id.
    pub text: String,
    /// The message's id, if the send was confirmed.
    pub id: Option<String>,
}

pub fn handle(index: usize) -> String {
    format!("sender{index}")
}

pub fn run(world: &World, slot: &Slot, index: usize, rng: StdRng) -> Vec<Sent> {
    let handle = handle(index);
    // Replies are only counted, never presented.
    world.home.ok(&["--as", &handle, "delivery", "listen", "--not-now"]);
    if index.is_multiple_of(4) {
        return send_all(world, &handle, rng, |to, text| {
            let mut command = world.home.command(&["--as", &handle, "send", to, text, "--request-id", text]);
            let mut process = Process::piped(&mut command);
            let output = process.stdout_lines("`send`");
            slot.put(Victim::Command(process));
            let Some(line) = output.rest().pop() else {
                slot.assert_killed();
                return None;
            };
            Some(serde_json::from_str::<Value>(&line).unwrap()["data"].take())
        });
    }
    let mut host = world.host(&handle);
    let mut mcp = slot.channel(&mut host);
    send_all(world, &handle, rng, |to, text| {
        let result = mcp.try_call("send_message", json!({"to": to, "text": text, "request_id": text}));
        if result.is_none() {
            slot.assert_killed();
            mcp = slot.channel(&mut host);
        }
        result.map(|result| result.data())
    })
}

/// `send` gives `None` if it was killed. Then it is either repeated or given up, as by a real caller.
fn send_all(
    world: &World,
    from: &str,
    mut rng: StdRng,
    mut send: impl FnMut(&str, &str) -> Option<Value>,
) -> Vec<Sent> {
    let mut log = Vec::new();
    while world.storming.load(Relaxed) {
        let (to, text) = (rng.random_range(0..RECIPIENTS), format!("{from}-{}", log.len()));
        let tries = rng.random_range(1..=3);
        let data = (0..tries).find_map(|_| send(&recipient::handle(to), &text));
        let id = data.map(|data| data["sent"][0]["id"].as_str().unwrap().to_owned());
        world.confirmed.fetch_add(usize::from(id.is_some()), Relaxed);
        log.push(Sent { to, text, id });
    }
    log
}
