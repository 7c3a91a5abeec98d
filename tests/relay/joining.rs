//! `yello relay` as a person runs it, with relays started on demand.

use std::fs;

use crate::support::*;

fn on_demand() -> OnDemand {
    OnDemand(home())
}

#[test]
#[ignore = "needs nats-server"]
fn one_command_a_machine_is_enough_and_any_command_revives_the_relay() {
    let server = Nats::start();
    let (laptop, buildbox) = (on_demand(), OnDemand(home().with_agents(&["reviewer"])));
    laptop.ok(&["relay", "init", "--url", &server.url(), "--name", "laptop"]);
    let piped = laptop.run(&["relay", "invite"]).stdout;
    let joined = buildbox.command(&["relay", "join", "-", "--name", "buildbox"]).run_with(piped).data();
    assert_eq!([&joined["state"], &joined["machines"][0]["name"]], ["member", "laptop"]);
    laptop.send("reviewer@buildbox", "one");
    read_through(&buildbox, "reviewer", "one");

    let killed = laptop.kill_relay().expect("a relay runs");
    let id = laptop.send("reviewer@buildbox", "two");
    await_transit(&laptop, &id, "arrived");
    assert_ne!(laptop.ok(&["relay", "status"])["pid"], killed);
    assert_eq!(laptop.err(&["relay", "init", "--url", &server.url(), "--name", "again"]), "relay_joined");
}

#[test]
#[ignore = "needs nats-server"]
fn the_relay_keeps_no_descriptor_of_the_command_that_started_it() {
    let (server, laptop) = (Nats::start(), on_demand());
    let mut init = laptop.program("flock");
    init.arg("lock").arg(laptop.binary()).args(["relay", "init", "--url", &server.url(), "--name", "laptop"]);
    assert_eq!(init.run().data()["running"], true);
    fs::File::open(laptop.root().join("lock")).unwrap().try_lock().unwrap();
}

#[test]
#[ignore = "needs nats-server"]
fn an_upgrade_replaces_the_relay_with_no_command_run() {
    let (server, built) = (Nats::start(), home().with_agents(&["reviewer"]));
    let install = || {
        let mut shell = built.program("sh");
        assert!(
            shell.args(["-c", r#"cp "$0" new && mv new yello"#]).arg(built.binary()).run().status.success()
        );
    };
    install();
    let laptop = machine(&[]).found("laptop", &["--url", &server.url()]);
    let buildbox = OnDemand(built.clone().with_binary(built.root().join("yello")));
    let old = buildbox.ok(&["relay", "join", &laptop.invite(), "--name", "buildbox"])["pid"].take();

    install();
    await_transit(&laptop, &laptop.send("reviewer@buildbox", "hello"), "arrived");
    assert_ne!(buildbox.ok(&["relay", "status"])["pid"], old);
}

#[test]
#[ignore = "needs nats-server"]
fn a_machine_whose_relay_is_a_service_joins_before_that_runs() {
    let server = Nats::start();
    let (laptop, mut buildbox) =
        (machine(&[]).found("laptop", &["--url", &server.url()]), machine(&["reviewer"]));
    assert_eq!(buildbox.err(&["relay", "join", &laptop.invite(), "--name", "laptop"]), "name_taken");
    let joined = buildbox.ok(&["relay", "join", &laptop.invite(), "--name", "buildbox"]);
    assert_eq!((text(&joined["state"]), &joined["running"]), ("member", &json!(false)));
    buildbox.resume();
    await_transit(&laptop, &laptop.send("reviewer@buildbox", "hello"), "arrived");
}

#[test]
#[ignore = "needs nats-server"]
fn an_invite_works_once_and_expires_and_a_name_is_not_shared() {
    let server = Nats::start();
    let laptop = machine(&[]).found("laptop", &["--url", &server.url()]);
    let (first, second) = (on_demand(), on_demand());
    let invite = laptop.invite();
    assert_eq!(first.err(&["relay", "join", &invite, "--name", "Laptop"]), "name_taken");
    assert_eq!(first.err(&["relay", "join", &invite[..40], "--name", "first"]), "invalid_invite");
    assert_eq!(first.err(&["relay", "join", &invite, "--name", "a@b"]), "invalid_argument");
    let saved = format!("\u{feff}{}\r\n{}\r\n", &invite[..70], &invite[70..]);
    first.command(&["relay", "join", "-", "--name", "first"]).run_with(saved).data();
    assert_eq!(first.err(&["relay", "invite"]), "not_founder");

    assert_eq!(second.err(&["relay", "join", &invite, "--name", "second"]), "invite_used");
    let stale = laptop.ok(&["relay", "invite", "--expires", "0"]);
    assert_eq!(second.err(&["relay", "join", text(&stale["invite"]), "--name", "second"]), "invite_expired");
    assert_eq!(second.err(&["relay", "status"]), "relay_not_joined");
    assert_eq!(list(&laptop.status()["machines"]).len(), 1);
}

#[test]
#[ignore = "needs nats-server"]
fn leaving_waits_for_mail_then_tells_the_others_and_frees_the_name() {
    let server = Nats::start();
    let (laptop, mut buildbox) = pair(&server);
    buildbox.kill();
    let id = buildbox.send("lead@laptop", "goodbye");
    assert_eq!(buildbox.err(&["relay", "leave"]), "mail_in_transit");
    buildbox.resume();
    await_transit(&buildbox, &id, "arrived");
    assert_eq!(buildbox.ok(&["relay", "leave"])["announced"], true);

    until("the founder to hear", || laptop.status()["machines"][0]["state"] == "left");
    assert_eq!(laptop.err(&["send", "reviewer@buildbox", "hello?"]), "machine_gone");
    assert_eq!(buildbox.err(&["send", "lead@laptop", "hello?"]), "machine_gone");
    assert!(!buildbox.state().join("relay.lock").exists());

    let buildbox = buildbox.join(&laptop, "buildbox", &[]);
    until("the new directory", || {
        laptop.run(&["send", "reviewer@buildbox", "welcome back"]).status.success()
    });
    assert_eq!(read_through(&buildbox, "reviewer", "welcome back"), ["welcome back"]);

    let agents = laptop.ok(&["agent", "list", "--all"])["agents"].take();
    assert_eq!(list(&agents).iter().filter(|it| it["handle"] == "reviewer@buildbox").count(), 1);
    let old = next_batch(&laptop, "lead");
    let ack =
        ["--as", "lead", "delivery", "ack", "--batch", text(&old["id"]), "--receipt", text(&old["receipt"])];
    let refusal = laptop.command(&ack).args(["--reply", "too late"]).run().message();
    assert_mentions(
        &refusal.into(),
        "use send_message to an agent in list_agents. This call acknowledged nothing",
    );
    laptop.ok(&ack);
}

#[test]
#[ignore = "needs nats-server"]
fn the_doctor_says_when_the_relay_or_the_server_is_down() {
    let check = |home: &Home| {
        let report: Value = serde_json::from_str(&home.run(&["doctor"]).stdout).unwrap();
        list(&report["data"]["checks"]).iter().find(|check| check["name"] == "relay").cloned()
    };
    let mut server = Nats::start();
    let laptop = machine(&[]);
    assert_eq!(check(&laptop), None);
    let mut laptop = laptop.found("laptop", &["--url", &server.url()]);
    until("a healthy relay", || check(&laptop).unwrap()["ok"] == true);
    server.kill();
    until("the server to be missed", || check(&laptop).unwrap()["fix"].to_string().contains("connection"));
    laptop.kill();
    assert_mentions(&check(&laptop).unwrap()["fix"], "yello relay run");
}

#[test]
fn a_failed_init_leaves_no_relay_and_a_session_may_not_make_one() {
    let (home, down) = (home(), Nats::stopped());
    let init = |url: &str| home.command(&["relay", "init", "--name", "laptop", "--url", url]);
    assert_eq!(init(&down.url()).run().code(), "relay_unreachable");
    assert_eq!(init(&format!("nats://me:secret@{}", down.address)).run().code(), "invalid_argument");
    assert_eq!(init(&down.url()).env("CLAUDE_CODE_SESSION_ID", "one").run().code(), "user_only");
    for command in ["status", "invite", "leave", "run"] {
        assert_eq!(home.err(&["relay", command]), "relay_not_joined");
    }
    assert!(!home.state().join("relay.lock").exists());
}
