//! `yello delivery run`, and the socket through which a shell reaches it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use yello::{
    model::AgentId,
    os::bell::{Bell, Topic},
};

use crate::support::*;

const RUN: [&str; 8] = ["--as", "bob", "delivery", "run", "--chat", "c1", "--via", "claude"];

/// A running coordinator for bob's side of `c1`, with its MCP client.
struct Manual {
    process: Process,
    stderr: Feed<String>,
    mcp: Mcp,
    socket: String,
    token: String,
    home: Home,
}

impl Manual {
    #[track_caller]
    fn start(home: &Home, context: &str, review: &[&str]) -> Self {
        let mut command = home.command(&RUN);
        let mut process =
            Process::piped(command.args(["--context", context]).args(review).stderr(Stdio::piped()));
        let stderr = Feed::lines("stderr", process.stderr.take().unwrap());
        let [socket, token] = ["YELLO_DELIVERY_SOCKET=", "YELLO_DELIVERY_TOKEN="].map(|name| {
            let line = stderr.next();
            line.strip_prefix(name).unwrap_or_else(|| panic!("expected {name} in {line}")).to_owned()
        });
        let mut mcp = Mcp::of(&mut process);
        mcp.initialize();
        Self { process, stderr, mcp, socket, token, home: home.clone() }
    }

    /// A command that has the two variables, and can make no state of its own.
    fn shell(&self, args: &[&str]) -> Command {
        let mut command = self.home.command(args);
        command.env("YELLO_HOME", "/dev/null/state");
        command.env("YELLO_DELIVERY_SOCKET", &self.socket).env("YELLO_DELIVERY_TOKEN", &self.token);
        command
    }

    #[track_caller]
    fn expect_superseded(mut self) {
        assert_eq!(self.process.exit().code(), Some(1));
        assert_mentions(&self.stderr.next(), &["superseded"]);
        assert!(!Path::new(&self.socket).exists());
    }
}

/// alice has written to bob in `c1`, and carol in `c2`.
fn with_mail(home: Home) -> Home {
    let home = home.with_agents(&["alice", "bob", "carol"]);
    for sender in ["alice", "carol"] {
        home.ok(&["--as", sender, "send", "bob", &format!("from {sender}")]);
    }
    home
}

fn review<'a>(owner: &'a str, tail: &'a str) -> [&'a str; 4] {
    ["--review-owner", owner, "--review-tail", tail]
}

#[test]
fn it_is_an_mcp_server_for_one_chat_and_one_agent() {
    let home = with_mail(home());
    let mut run = Manual::start(&home, "first", &[]);
    let batch = run.mcp.next_batch();
    assert_eq!(batch.texts(), ["from alice"]);
    assert_eq!(run.mcp.poll().len(), 1);
    assert_has(&run.mcp.acknowledge(&batch).data(), json!({"acknowledged": true}));
    run.mcp.send("alice", "from bob");

    for to in ["carol", "c2", "all"] {
        run.mcp.call("send_message", json!({"to": to, "text": "astray"})).assert_error("pinned");
        assert_eq!(run.shell(&["send", to, "astray"]).run().code(), "pinned");
    }
    for name in ["carol", "robert"] {
        run.mcp.call("register_agent", json!({"name": name})).assert_error("pinned");
    }
    assert_eq!(run.shell(&["--as", "carol", "send", "alice", "astray"]).run().code(), "pinned");
    assert_eq!((inbox(&home, "alice"), inbox(&home, "carol")), (vec!["from bob".to_owned()], vec![]));
    assert_has(&home.receipt("m2"), json!({"state": "stored", "attempts": 0}));

    run.mcp.hang_up();
    assert!(run.process.exit().success());
    assert!(!Path::new(&run.socket).exists());
}

#[test]
fn a_shell_with_no_state_sends_reads_and_acknowledges_through_the_socket() {
    for state in ["state".to_owned(), format!("état with spaces/{}", "x".repeat(200))] {
        let home = with_mail(bare_home().with_state(state).with_config(PATIENT));
        let run = Manual::start(&home, "first", &[]);
        let batch = run.mcp.next_batch();
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        let socket = Path::new(&run.socket);
        assert_eq!((mode(socket), mode(socket.parent().unwrap())), (0o600, 0o700));

        let key = ["--batch", &batch.id, "--receipt", &batch.receipt];
        let read = run.shell(&["delivery", "read"]).args(key).run().data()["batch"].take();
        assert_has(&read, json!({"messages": [{"text": "from alice"}]}));
        assert_eq!(run.shell(&["delivery", "poll"]).run().data()["batches"], json!([read]));
        let status = run.shell(&["--as", "BOB", "delivery", "status", "--chat", "c1"]).run().data();
        assert_has(&status, json!({"state": "ready", "transport": "channel", "waitingBatches": 1}));

        let acknowledged = run.shell(&["delivery", "ack", "--reply", "`read`\r\n"]).args(key).run().json();
        assert_has(&acknowledged, json!({"data": {"already": false}, "meta": {"agent": "bob"}}));
        let longest = "\u{1}".repeat(120_000);
        let send =
            || run.shell(&["send", "c1", "--file", "-", "--request-id", "once"]).run_with(&longest).data();
        assert_eq!(send(), send());
        assert_eq!(home.receipt("m1")["state"], "acknowledged");
        assert_eq!(inbox(&home, "alice"), ["`read`\r\n", &longest]);
        assert_eq!(run.shell(&["send", "alicia", "hello"]).run().code(), "unknown_agent");

        let mut run = run;
        run.process.signal(Signal::TERM);
        assert!(run.process.exit().success());
        assert!(!Path::new(&run.socket).parent().unwrap().exists());
    }
}

#[test]
fn a_shell_that_is_refused_stores_nothing() {
    let home = with_mail(home());
    let mut run = Manual::start(&home, "first", &[]);
    let send = |run: &Manual| {
        let mut command = run.shell(&["--as", "bob", "send", "alice", "hello"]);
        command.env("YELLO_HOME", home.state());
        command
    };
    assert_eq!(send(&run).env("YELLO_DELIVERY_TOKEN", "wrong").run().code(), "invalid_token");
    assert_eq!(send(&run).env_remove("YELLO_DELIVERY_TOKEN").run().code(), "invalid_token");
    assert_eq!(send(&run).args(["--wait", "ack"]).run().code(), "invalid_argument");
    assert_eq!(send(&run).env_remove("YELLO_DELIVERY_SOCKET").run().code(), "owned_elsewhere");
    run.process.end();
    assert_eq!(send(&run).run().code(), "coordinator_not_running");
    assert_eq!(inbox(&home, "alice"), [""; 0]);
    assert!(!fs::read_to_string(home.state().join("yello.log")).unwrap().contains(&run.token));
}

#[test]
fn taking_over_needs_a_current_review_and_stops_the_old_coordinator() {
    let home = with_mail(home());
    let mut first = Manual::start(&home, "first", &review("unowned", "0"));
    let old = first.mcp.next_batch();
    first.mcp.send("alice", "from bob");
    let inspect = ["--as", "bob", "delivery", "inspect", "--chat", "c1"];
    assert_has(&home.ok(&inspect), json!({"owner": "first", "tail": 1}));
    for stale in [&[][..], &review("first", "0"), &review("unowned", "1")] {
        assert_eq!(
            home.command(&RUN).args(["--context", "second"]).args(stale).run().code(),
            "review_required"
        );
    }

    let mut second = Manual::start(&home, "second", &review("first", "1"));
    first.expect_superseded();
    let new = second.mcp.next_batch();
    assert_eq!((&new.id, new.attempt), (&old.id, 2));
    second.mcp.acknowledge(&old).assert_error("invalid_receipt");

    home.command(&["--as", "bob", "delivery", "recover", "--chat", "c1"])
        .args(review("second", "1"))
        .run()
        .data();
    second.expect_superseded();
    assert_eq!(home.command(&RUN).args(["--context", "third"]).run().code(), "review_required");
    assert_eq!(Manual::start(&home, "third", &review("unowned", "1")).mcp.next_batch().attempt, 1);
}

#[test]
fn a_live_session_keeps_its_other_chats_and_gets_this_one_back() {
    let home = with_mail(home());
    let mut bob = Session::named(&home, "bob");
    let [from_alice, from_carol] = [(); 2].map(|()| bob.mcp.next_batch());
    let mut run = Manual::start(&home, "elsewhere", &review("session-bob", "0"));
    let taken = run.mcp.next_batch();
    assert_eq!(taken.id, from_alice.id);
    bob.mcp.acknowledge(&taken).assert_error("owned_elsewhere");
    run.mcp.acknowledge(&from_carol).assert_error("pinned");
    bob.mcp.acknowledge(&from_carol).data();
    run.mcp.acknowledge(&taken).data();

    run.process.end();
    home.ok(&["--as", "alice", "send", "bob", "afterwards"]);
    assert_eq!(bob.mcp.next_batch().texts(), ["afterwards"]);
}

#[test]
fn only_the_destination_answers_with_its_own_tools() {
    let home = with_mail(home());
    let (mut destination, mut other) = (Session::named(&home, "dave"), Session::named(&home, "erin"));
    let run = Manual::start(&home, "session-dave", &[]);
    let batch = run.mcp.next_batch();
    other.mcp.acknowledge(&batch).assert_error("unknown_batch");
    assert_eq!(destination.read(&batch)[0].texts(), ["from alice"]);
    let answer = json!({"batch": batch.id, "receipt": batch.receipt, "reply": "done"});
    destination.mcp.call("acknowledge_batch", answer).data();
    assert_has(&poll(&home, "alice"), json!([{"messages": [{"from": "bob", "text": "done"}]}]));
}

#[test]
fn bad_arguments_take_nothing() {
    let home = with_mail(home());
    let run = |agent: &str, more: &[&str]| {
        home.command(&["--as", agent]).args(&RUN[2..]).args(["--context", "first"]).args(more).run().code()
    };
    assert_eq!(run("carol", &[]), "unknown_chat");
    assert_eq!(run("bob", &["--native-socket", "app.sock"]), "invalid_argument");
    assert_has(&home.ok(&["--as", "bob", "delivery", "inspect", "--chat", "c1"]), json!({"owner": null}));
}

#[test]
fn what_the_last_owner_observed_is_only_presented_to_the_next() {
    let home = with_mail(home());
    let bob = Session::named(&home, "bob");
    home.await_state("m1", "presented");
    bob.host.prompt(&format!("Yello mail {}", text(&home.receipt("m1")["batch"])));
    assert_eq!(home.receipt("m1")["state"], "observed");
    Manual::start(&home, "next", &review("session-bob", "0")).mcp.next_batch();
    assert_eq!(home.receipt("m1")["state"], "presented");
}

#[test]
fn the_agent_is_offline_for_the_chats_that_it_does_not_serve() {
    let home = with_mail(home());
    let run = Manual::start(&home, "first", &[]);
    run.mcp.next_batch();
    assert_eq!(home.receipt("m1")["presence"], "idle");
    assert_has(
        &home.receipt("m2"),
        json!({"presence": "offline", "reason": "bob is offline and gets it on return"}),
    );
    assert_eq!(home.ok(&["--as", "carol", "send", "bob", "again"])["sent"][0]["presence"], "offline");
    assert_eq!(run.shell(&["--session", "other", "send", "alice", "hi"]).run().code(), "invalid_argument");
}

#[test]
fn a_clean_end_gives_the_chat_back_and_rings_its_session() {
    let home = with_mail(home());
    let mut run = Manual::start(&home, "first", &[]);
    run.mcp.next_batch();
    let bob = AgentId(
        store(&home).query_row("SELECT id FROM agent WHERE handle = 'bob'", [], |row| row.get(0)).unwrap(),
    );
    let bell = Bell::for_topic(&yello::os::Home::at(home.state()), Topic::Agent(bob)).unwrap();
    run.process.signal(Signal::TERM);
    assert!(run.process.exit().success());
    assert_eq!(rustix::io::read(&bell, &mut [0]), Ok(1), "a session would wait for its slow check");
}
