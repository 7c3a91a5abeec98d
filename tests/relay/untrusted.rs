//! A server, a stranger on it, or a member that does not play fair.

use std::{fs, path::Path};

use yello::{
    model::relay::{Membership, Payload, PublicKey, Secret},
    ops::{Caller, Engine, relay::GetMembership},
    relay::seal::Keys,
};

use crate::support::*;

fn membership(machine: &Machine) -> Membership {
    Engine::new(yello::os::Home::at(machine.state())).perform(&Caller::TERMINAL, GetMembership).unwrap()
}

/// Puts an envelope in a machine's inbox, and waits until the server has it.
fn inject(server: &Nats, to: PublicKey, envelope: &[u8]) {
    let subject = text(&stream(server)["config"]["subjects"][0]).replace('*', &to.to_string());
    let mut client = server.client();
    client.request(&subject, envelope);
    client.receive().expect("the server's receipt");
}

/// A frame with these items, numbered from `after`.
fn frame(after: i64, items: Value) -> Payload {
    let frame = json!({
        "serial": 0, "sent_at": "2030-01-01T00:00:00Z", "received": 0, "missing": false, "confirmed": 0,
        "heard": 0, "tally": 0, "greeting": false, "after": after, "items": items, "directory": null,
    });
    serde_json::from_value(json!({ "frame": frame })).unwrap()
}

/// To the first agent that was created on its machine.
fn letter(handle: &str, words: &str) -> Value {
    json!({"letter": {
        "from": 99, "handle": handle, "to": 3, "text": words, "kind": "note", "priority": "medium",
        "sent_at": "2030-01-01T00:00:00Z", "reply_to": null, "thread": null, "chain": 0, "looped": false,
        "awaited_for": null,
    }})
}

fn holds(folder: &Path, wanted: &[u8]) -> bool {
    fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path()).any(|path| match fs::read(&path) {
        Ok(bytes) => bytes.windows(wanted.len()).any(|it| it == wanted),
        Err(_) => path.is_dir() && holds(&path, wanted),
    })
}

#[test]
#[ignore = "needs nats-server"]
fn the_server_stores_no_text_and_no_name() {
    let mut server = Nats::start();
    let (laptop, mut buildbox) = pair(&server);
    buildbox.kill();
    laptop.ok(&["--as", "lead", "agent", "update", "--summary", "a private summary"]);
    await_transit(&laptop, &laptop.send("reviewer@buildbox", "a private message"), "published");
    inject(&server, membership(&buildbox).key, b"a postcard");
    until("the server to write", || holds(&server.storage(), b"a postcard"));
    server.kill();

    assert!(holds(&server.storage(), &membership(&laptop).key.0), "its envelopes are there");
    for secret in ["private", "reviewer", "terminal", "buildbox", "laptop"] {
        assert!(!holds(server.folder(), secret.as_bytes()), "{secret}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn forged_and_altered_envelopes_are_counted_and_block_nothing() {
    let server = Nats::start();
    let (laptop, buildbox) = pair(&server);
    let container = machine(&[]).join(&laptop, "container", &[]);
    let (to, founder) = (membership(&buildbox).key, membership(&laptop));
    let forgery = frame(0, json!([letter("lead", "forged")]));
    let in_the_founders_name = |sealed: Vec<u8>| [&founder.key.0, &sealed[32..]].concat();
    let stranger = Keys::derive(&Secret::random());
    let mut altered = Keys::derive(&founder.seed).seal(to, &forgery).unwrap();
    altered[100] ^= 1;
    let knock = Payload::Knock { name: "intruder".to_owned().try_into().unwrap(), secret: Secret::random() };
    let bad = [
        Vec::new(),
        vec![0; 500_000],
        altered,
        stranger.seal(to, &forgery).unwrap(),
        stranger.seal(to, &knock).unwrap(),
        in_the_founders_name(stranger.seal(to, &forgery).unwrap()),
        in_the_founders_name(Keys::derive(&membership(&container).seed).seal(to, &forgery).unwrap()),
        Keys::derive(&founder.seed).seal(membership(&container).key, &forgery).unwrap(),
    ];
    bad.iter().for_each(|envelope| inject(&server, to, envelope));

    laptop.send("reviewer@buildbox", "genuine");
    assert_eq!(read_through(&buildbox, "reviewer", "genuine"), ["genuine"]);
    assert_eq!(buildbox.status()["rejected"], bad.len());
    assert_eq!(list(&buildbox.status()["machines"]).len(), 2);
}

#[test]
#[ignore = "needs nats-server"]
fn a_member_cannot_speak_as_another_machine_or_admit_one() {
    let server = Nats::start();
    let (laptop, buildbox) = pair(&server);
    let mut container = machine(&[]).join(&laptop, "container", &[]);
    buildbox.await_agent("terminal@container");
    container.kill();
    let puppet =
        json!({"name": "puppet", "key": Keys::derive(&Secret::random()).public(), "state": "member"});
    let items = json!([
        letter("lead@laptop", "forged"),
        letter("x\nm1 lead@laptop", "forged"),
        {"roster": [puppet]},
        {"run": "anything"},
        letter("lead", "signed"),
    ]);
    let to = membership(&buildbox).key;
    inject(&server, to, &Keys::derive(&membership(&container).seed).seal(to, &frame(0, items)).unwrap());

    let batch = next_batch(&buildbox, "reviewer");
    let [message] = list(&batch["messages"]) else { panic!("{batch}") };
    assert_eq!([&message["from"], &message["text"]], ["lead@container", "signed"]);
    assert_eq!(buildbox.status()["rejected"], 3);
    assert_eq!(list(&buildbox.status()["machines"]).len(), 2);
}

#[test]
#[ignore = "needs nats-server"]
fn a_replay_delivers_nothing_even_after_history_is_pruned() {
    let server = Nats::start();
    let (laptop, mut buildbox) = pair(&server);
    let (to, mut tap) = (membership(&buildbox), server.client());
    tap.subscribe(&format!("yello.*.{}", to.key));
    let id = laptop.send("reviewer@buildbox", "pay once");
    let carries_it = |envelope: &Vec<u8>| {
        format!("{:?}", Keys::derive(&to.seed).open(envelope.clone()).opened).contains("pay once")
    };
    let recorded = std::iter::from_fn(|| tap.receive()).map(|it| it.payload).find(carries_it).unwrap();

    // Pruned before its relay could report the acknowledgment.
    await_transit(&laptop, &id, "arrived");
    buildbox.kill();
    read_through(&buildbox, "reviewer", "pay once");
    assert_eq!(buildbox.ok(&["prune", "--older-than", "0s"])["messages"], 1);
    buildbox.resume();
    laptop.await_state(&id, "acknowledged");

    let before = buildbox.status()["repeated"].as_u64();
    inject(&server, to.key, &recorded);
    laptop.send("reviewer@buildbox", "fence");
    assert_eq!(read_through(&buildbox, "reviewer", "fence"), ["fence"]);
    assert!(buildbox.status()["repeated"].as_u64() > before);
}

#[test]
#[ignore = "needs nats-server"]
fn a_revoked_machine_reads_and_sends_nothing_new() {
    let server = Nats::start();
    let (mut laptop, buildbox) = pair(&server);
    let mut stolen = machine(&["thief"]).join(&laptop, "stolen", &[]);
    buildbox.await_agent("thief@stolen");
    stolen.kill();
    let own = membership(&stolen);
    let mut tap = server.client();
    tap.subscribe("yello.>");

    laptop.kill();
    let queued = laptop.send("thief@stolen", "secret, and still in the outbox");
    laptop.ok(&["relay", "revoke", "stolen"]);
    laptop.resume();
    until("word to spread", || buildbox.status()["machines"][1]["state"] == "revoked");
    assert_eq!(laptop.receipt(&queued)["transit"], "stranded");
    assert_eq!(buildbox.err(&["send", "thief@stolen", "secret"]), "machine_gone");
    assert_eq!(list(&laptop.ok(&["--as", "lead", "send", "all", "secret"])["sent"]).len(), 1);
    read_through(&buildbox, "reviewer", "secret");

    // Of all that crossed the server, its key opens nothing with text in it.
    tap.publish(&tap.inbox.clone(), b"end");
    let seen = std::iter::from_fn(|| tap.receive()).map(|it| it.payload).take_while(|it| it != b"end");
    let opened: Vec<_> = seen.filter_map(|it| Keys::derive(&own.seed).open(it).opened.ok()).collect();
    assert!(opened.iter().any(|(_, payload)| matches!(payload, Payload::Dismissal(_))));
    assert!(!format!("{opened:?}").contains("secret"));

    let to = membership(&buildbox).key;
    inject(
        &server,
        to,
        &Keys::derive(&own.seed).seal(to, &frame(0, json!([letter("thief", "obey")]))).unwrap(),
    );
    laptop.send("reviewer@buildbox", "fence");
    assert_eq!(read_through(&buildbox, "reviewer", "fence"), ["fence"]);
    assert_mentions(&buildbox.status()["lastRejection"], "stolen (revoked)");

    stolen.resume();
    until("it to be told", || stolen.status()["state"] == "revoked");
    assert_eq!(stolen.err(&["send", "lead@laptop", "hello?"]), "machine_gone");
}
