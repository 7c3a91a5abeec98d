//! Every command, tool and hook of the core, on a small store and a large one.
//!
//! What only reads comes first, since what sends makes the small store grow.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use yello_testkit::real::claude::TOOL_PREFIX;
use yello_testkit::{Batch, Watch};

use crate::fixtures::{Store, Stores, agent, own_session, text};
use crate::harness::timed::{self, Server};
use crate::harness::{Bench, Samples};

pub fn run(bench: &Bench) {
    let stores = &mut Stores::open(bench);
    commands(stores);
    tools(stores);
    hooks(stores);
    entry_points(stores);
    fetching(stores);
    exchanges(stores);
    // Last, because they leave agents and unacknowledged mail behind.
    stores
        .time("`agent create`", |store, n| store.alice.command(&["agent", "create", &format!("new-{n}")]).0);
    stores.time("`send all`", |store, n| {
        let (time, _) = store.alice.command(&["send", "all", &text::body(n)]);
        // Every session now presents, which must not slow the other store's sample.
        thread::sleep(Duration::from_millis(100));
        time
    });
}

/// The commands that can be repeated as they are.
fn commands(stores: &mut Stores) {
    for line in [
        "receipt m1",
        "agent whoami",
        "agent list",
        "agent list --all",
        "chats create agent-1",
        "chats list",
        "chats read CHAT",
        "delivery status",
        "delivery status --chat CHAT",
        "delivery stream-status",
        "delivery ticket",
        "delivery inspect --chat CHAT",
        "delivery listen --all",
        "delivery retry",
        "delivery retry --all",
    ] {
        stores.time(&format!("`{line}`"), |store, _| {
            store.alice.command(&line.replace("CHAT", &store.chat).split(' ').collect::<Vec<_>>()).0
        });
    }
    for line in ["chats list", "delivery allow agent-0 --to agent-1"] {
        let args: Vec<_> = line.split(' ').collect();
        stores.time(&format!("`{line}`, at a terminal"), |store, _| {
            timed::command(&mut store.home.command(&args)).0
        });
    }
    stores.time("`doctor`", |store, _| {
        // It may rightly find fault with a home that has no host set up.
        let (time, outcome) = timed::spawn(&mut store.home.command(&["doctor"]), "").finish();
        assert!(
            [&outcome.stdout, &outcome.stderr].iter().any(|it| it.contains("\"checks\"")),
            "{outcome:#?}"
        );
        time
    });
    stores.time("`agent update`", |store, n| {
        store.alice.command(&["agent", "update", "--summary", &text::body(n)]).0
    });
    let samples = stores
        .sample(20, |store, _| ["pause", "resume"].map(|verb| store.alice.command(&["delivery", verb]).0));
    report(stores, ["`delivery pause`", "`delivery resume`"], &samples, false);
    stores.time("`delivery recover`", |store, _| {
        let (_, seen) = store.alice.command(&["delivery", "inspect", "--chat", &store.chat]);
        let (owner, tail) = (seen["owner"].as_str().unwrap(), seen["tail"].to_string());
        let args =
            ["delivery", "recover", "--chat", &store.chat, "--review-owner", owner, "--review-tail", &tail];
        store.alice.command(&args).0
    });
}

fn tools(stores: &mut Stores) {
    for (tool, arguments) in [
        ("list_agents", json!({})),
        ("stream_ticket", json!({})),
        ("register_agent", json!({"name": agent(0)})),
    ] {
        stores.time(&format!("Tool `{tool}`"), |store, _| store.alice.tool(tool, arguments.clone()).0);
    }
    stores.time("Tool `update_status`", |store, n| {
        store.alice.tool("update_status", json!({"status": "working", "summary": text::body(n)})).0
    });
}

fn hooks(stores: &mut Stores) {
    stores.time_hot("`hooks session-start`", |store, _| {
        store.alice.hook("session-start", "SessionStart", json!({"source": "resume"})).0
    });
    let samples = stores.sample(100, |store, _| store.alice.turn().into());
    report(stores, ["`hooks prompt-check`", "`hooks stop`"], &samples, true);
    stores.time_hot("`hooks approve`, reading the store", |store, _| {
        let call =
            json!({"tool_name": format!("{TOOL_PREFIX}register_agent"), "tool_input": {"name": "new"}});
        let (time, output) = store.alice.hook("approve", "PreToolUse", call);
        assert!(output.contains("\"allow\""), "{output}");
        time
    });
}

/// What takes its parent for the host, or changes a session's agent.
fn entry_points(stores: &mut Stores) {
    let samples = stores.sample(50, |store, _| {
        let command = own_session(&store.home);
        let channel = Server::start(command(&["hooks", "channel"]));
        let [mode, end, interrupt] = [&["mode", "default"][..], &["turn-end"], &["interrupt"]].map(|args| {
            let (time, output) = timed::spawn(command(&["hooks"]).args(args), "").succeed();
            assert_eq!(output, "");
            time
        });
        [channel.stop(), mode, end, interrupt]
    });
    let measures =
        ["`hooks channel`, to `tools/list`", "`hooks mode`", "`hooks turn-end`", "`hooks interrupt`"];
    report(stores, measures, &samples, true);

    stores.time("`mcp`, to `tools/list`", |store, _| {
        Server::start(store.home.command(&["mcp", "--as", "client"])).stop()
    });
    let samples = stores.sample(20, |store, _| {
        let command = own_session(&store.home);
        [&["use", "client"][..], &["unuse"]].map(|args| timed::command(command(&["agent"]).args(args)).0)
    });
    report(stores, ["`agent use`", "`agent unuse`"], &samples, false);
}

/// The ways to fetch one waiting message.
fn fetching(stores: &mut Stores) {
    let samples = stores.sample(20, |store, n| {
        let (batch, body) = (present(store, n), text::body(n));
        let key = json!({"batch": batch.id, "receipt": batch.receipt});
        let as_text = |(time, data): (Duration, Value)| (time, data.to_string());
        let fetched = [
            as_text(store.bob.command(&["delivery", "poll"])),
            as_text(store.bob.command(&[
                "delivery",
                "read",
                "--batch",
                &batch.id,
                "--receipt",
                &batch.receipt,
            ])),
            store.bob.tool("poll", json!({})),
            store.bob.tool("read_batch", key),
        ];
        assert!(fetched.iter().all(|(_, text)| text.contains(&body)), "{fetched:#?}");
        store.bob.acknowledge(&batch);
        fetched.map(|(time, _)| time)
    });
    report(
        stores,
        ["`delivery poll`", "`delivery read`", "Tool `poll`", "Tool `read_batch`"],
        &samples,
        false,
    );

    stores.time("`delivery watch`, to its first line", |store, n| {
        store.alice.command(&["send", "client", &text::body(n)]);
        let mut command = store.home.command(&["--as", "client", "delivery", "watch"]);
        let (since, watch) = (Instant::now(), Watch::spawn(&mut command));
        let batch = watch.next_timed();
        assert_eq!(batch.value["messages"][0]["text"], text::body(n));
        let [id, receipt] = ["id", "receipt"].map(|key| batch.value[key].as_str().unwrap());
        store.home.ok(&["--as", "client", "delivery", "ack", "--batch", id, "--receipt", receipt]);
        batch.at - since
    });
    stores.time("`cancel`", |store, n| {
        let (_, data) = store.alice.command(&["send", &store.offline, &text::body(n)]);
        store.alice.command(&["cancel", data["sent"][0]["id"].as_str().unwrap()]).0
    });
}

fn exchanges(stores: &mut Stores) {
    let samples = stores.sample(100, |store, n| {
        let body = text::body(n);
        let call =
            timed::call(&mut store.alice.mcp, "send_message", json!({"to": store.bob.agent, "text": body}));
        let (since, (confirmed, _)) = (call.since, call.succeed(&store.alice.mcp));
        let batch = store.bob.expect(&body);
        [confirmed, batch.at - since, store.bob.acknowledge(&batch.value)]
    });
    let measures =
        ["Tool `send_message`", "Tool `send_message`, to presentation", "Tool `acknowledge_batch`"];
    report(stores, measures, &samples, true);

    let samples = stores.sample(100, |store, n| {
        let (body, id) = (text::body(n), format!("timed-{n}"));
        let mut command = store.alice.host.command(&["send", &store.bob.agent, &body, "--request-id", &id]);
        let send = timed::spawn(&mut command, "");
        let (since, (exited, _)) = (send.since, send.succeed());
        let batch = store.bob.expect(&body);
        let Batch { id, receipt, .. } = &batch.value;
        [
            exited,
            batch.at - since,
            store.bob.command(&["delivery", "ack", "--batch", id, "--receipt", receipt]).0,
        ]
    });
    report(
        stores,
        ["`send`, with a request id", "`send`, to presentation", "`delivery ack`"],
        &samples,
        true,
    );

    stores.time_hot("Tool `acknowledge_batch`, with a reply", |store, n| {
        let Batch { id, receipt, .. } = present(store, n);
        let (time, _) =
            store.bob.tool("acknowledge_batch", json!({"batch": id, "receipt": receipt, "reply": "done"}));
        let reply = store.alice.expect("done").value;
        store.alice.acknowledge(&reply);
        time
    });
}

/// Has a message presented to Bob.
fn present(store: &mut Store, n: usize) -> Batch {
    store.alice.mcp.send(&store.bob.agent, &text::body(n));
    store.bob.expect(&text::body(n)).value
}

/// Reports samples that each hold the times of several steps.
fn report<const N: usize>(
    stores: &Stores,
    measures: [&str; N],
    samples: &[Samples<[Duration; N]>; 2],
    is_hot: bool,
) {
    for (step, measure) in measures.iter().enumerate() {
        stores.report(measure, &samples.each_ref().map(|samples| samples.map(|times| times[step])), is_hot);
    }
}
