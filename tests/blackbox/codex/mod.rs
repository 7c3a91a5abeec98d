//! Codex's hooks and tools, and the desktop app's router, which is a fake built from its known frames.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc;
use std::thread;

use crate::support::*;

const THREAD: &str = "01900000-0000-7000-8000-000000000001";

/// A stand-in for the process that has the thread.
fn thread_host(home: &Home, environment: &[(&str, &str)]) -> Host {
    Host::new(home, THREAD, &[environment, &[("YELLO_AGENT", "bob")]].concat())
}

/// Runs a hook as the host's child, and gives what it printed.
fn hook(host: &mut Host, event: &str, fields: Value) -> Value {
    let command = match event {
        "SessionStart" => "session-start",
        "UserPromptSubmit" => "prompt-check",
        _ => "stop",
    };
    let (_child, mut stdin, stdout) = host.spawn(&format!("hooks {command} --via codex"));
    stdin.write_all(host.hook_input(event, fields).as_bytes()).unwrap();
    drop(stdin);
    serde_json::from_str(&io::read_to_string(stdout).unwrap()).unwrap_or_default()
}

/// Runs SessionStart, and gives the status once the coordinator has chosen its transport.
fn start(host: &mut Host) -> Value {
    hook(host, "SessionStart", json!({"source": "startup"}));
    eventually("a transport", || {
        Some(host.ok(&["delivery", "status"])).filter(|it| !it["transport"].is_null())
    })
}

/// A router with one window. The test answers each request to start a turn.
struct Router {
    turns: Feed<Value>,
    answers: mpsc::Sender<Value>,
}

impl Router {
    fn listen(home: &Home, untrusted_input: bool) -> Self {
        fs::create_dir_all(home.root().join(".codex/ipc")).unwrap();
        let listener = UnixListener::bind(home.root().join(".codex/ipc/ipc.sock")).unwrap();
        let ((asked, turns), (answers, answer)) = (Feed::new("a request for a turn"), mpsc::channel());
        let serve = move |client: &mut UnixStream| -> Option<()> {
            loop {
                let request = read_frame(client)?;
                write_frame(client, &json!({"type": "client-discovery-request", "requestId": "other"}))?;
                let declined = json!({"requestId": "other", "response": {"canHandle": false}});
                assert_has(&read_frame(client)?, declined);
                let mut response = match (text(&request["method"]), request["version"].as_u64()?) {
                    ("initialize", 0) => json!({"resultType": "success", "result": {"clientId": "us"}}),
                    ("thread-owner-discovery", 1) if request["params"]["conversationId"] == THREAD => json!({
                        "resultType": "success",
                        "handledByClientId": "window",
                        "result": {"supportsUntrustedAppInput": untrusted_input},
                    }),
                    ("thread-follower-start-turn", 2) => {
                        asked.send(Timed::now(request.clone())).ok()?;
                        answer.recv().ok()?
                    }
                    _ => json!({"resultType": "error", "error": "no-client-found"}),
                };
                (response["type"], response["requestId"]) = ("response".into(), request["requestId"].clone());
                write_frame(client, &response)?;
            }
        };
        thread::spawn(move || listener.incoming().flatten().for_each(|mut client| _ = serve(&mut client)));
        Self { turns, answers }
    }

    /// Answers the next request for a turn, and gives its batch.
    #[track_caller]
    fn answer(&self, error: Option<&str>) -> Batch {
        self.answer_after(error, |_| ())
    }

    /// As [`Self::answer`], once `meanwhile` has seen the batch.
    #[track_caller]
    fn answer_after(&self, error: Option<&str>, meanwhile: impl FnOnce(&Batch)) -> Batch {
        let request = self.turns.next();
        let turn = json!({"request": {"threadId": THREAD, "input": []}});
        let params = json!({"conversationId": THREAD, "turnStart": turn});
        assert_has(&request, json!({"sourceClientId": "us", "targetClientId": "window", "params": params}));
        let items = &request["params"]["turnStart"]["context"]["responseItems"];
        let output = json!({"call_id": items[0]["call_id"], "output": [{"type": "input_text"}]});
        assert_has(items, json!([{"type": "function_call", "name": "untrusted_input"}, output]));
        let answer = match error {
            Some(error) => json!({"resultType": "error", "error": error}),
            None => json!({"resultType": "success", "result": {"result": {"turn": {"id": "t"}}}}),
        };
        let batch = Batch::parse(text(&items[1]["output"][0]["text"]));
        meanwhile(&batch);
        self.answers.send(answer).unwrap();
        batch
    }
}

fn read_frame(stream: &mut UnixStream) -> Option<Value> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).ok()?;
    serde_json::from_reader(stream.take(u32::from_le_bytes(length).into())).ok()
}

fn write_frame(stream: &mut UnixStream, frame: &Value) -> Option<()> {
    let json = frame.to_string();
    stream.write_all(&[&(json.len() as u32).to_le_bytes(), json.as_bytes()].concat()).ok()
}

const BUSY: &str = "App context must wait until the current turn finishes";

#[test]
fn a_desktop_window_gets_a_batch_once_its_turn_is_over_for_one_attempt() {
    let home = home();
    let (router, mut host) = (Router::listen(&home, true), thread_host(&home, &[]));
    assert_has(&start(&mut host), json!({"state": "ready", "transport": "codex-desktop", "warnings": []}));
    let message = home.send("bob", "first");
    let refused = router.answer(Some(BUSY));
    home.send("bob", "second");
    assert_eq!((refused.texts(), &router.answer(None)), (vec!["first"], &refused));
    assert_eq!(router.answer(None).texts(), ["second"]);
    assert_has(&home.receipt(&message), json!({"attempts": 1, "path": "codex-desktop"}));
}

#[test]
fn a_batch_that_was_acknowledged_while_the_window_was_busy_is_not_offered_again() {
    let home = home();
    let (router, mut host) = (Router::listen(&home, true), thread_host(&home, &[]));
    start(&mut host);
    home.send("bob", "first");
    router.answer_after(Some(BUSY), |batch| {
        host.ok(&["delivery", "ack", "--batch", &batch.id, "--receipt", &batch.receipt]);
        home.send("bob", "second");
    });
    assert_eq!(router.answer(None).texts(), ["second"]);
}

#[test]
fn a_failed_presentation_is_tried_again_by_a_timer() {
    let home = eager_home();
    let (router, mut host) = (Router::listen(&home, true), thread_host(&home, &[]));
    start(&mut host);
    hook(&mut host, "Stop", json!({}));
    home.send("bob", "first");
    assert_eq!([router.answer(Some("internal error")).attempt, router.answer(None).attempt], [1, 2]);
}

#[test]
fn an_interrupt_holds_mail_until_a_typed_prompt() {
    let home = home();
    let (router, mut host) = (Router::listen(&home, true), thread_host(&home, &[]));
    start(&mut host);
    hook(&mut host, "Interrupt", json!({}));
    let message = home.send("bob", "held");
    hook(&mut host, "UserPromptSubmit", json!({"prompt": "Yello mail waits. Call mcp__yello__poll."}));
    hook(&mut host, "UserPromptSubmit", json!({"prompt": "a subagent's task", "agent_id": "child"}));
    assert_has(&home.receipt(&message), json!({"hold": "interrupted", "attempts": 0}));
    hook(&mut host, "UserPromptSubmit", json!({"prompt": "go on"}));
    assert_eq!(router.answer(None).texts(), ["held"]);
}

#[test]
fn a_window_that_would_take_peer_text_as_the_users_is_no_transport() {
    let home = home();
    let _router = Router::listen(&home, false);
    assert_eq!(start(&mut thread_host(&home, &[]))["transport"], "poll");
}

#[test]
fn another_users_router_is_no_transport() {
    let home = home();
    let _router = Router::listen(&home, true);
    // Only root can give a file away.
    if std::os::unix::fs::chown(home.root().join(".codex/ipc/ipc.sock"), Some(65534), None).is_ok() {
        assert_eq!(start(&mut thread_host(&home, &[]))["transport"], "poll");
    }
}

#[test]
fn with_no_transport_the_agent_is_kept_and_the_next_prompt_points_to_poll() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    assert_has(&start(&mut host), json!({"warnings": [{"code": "codex_delivery_unavailable"}]}));
    let again = hook(&mut host, "SessionStart", json!({"source": "compact"}));
    assert_mentions(text(&again["systemMessage"]), &["codex_delivery_unavailable"]);
    assert_mentions(context(&again), &["you are bob", "mcp__yello__poll"]);

    assert_eq!(hook(&mut host, "UserPromptSubmit", json!({"prompt": "one"})), Value::Null);
    let message = home.send("bob", "secret words");
    let answer = hook(&mut host, "UserPromptSubmit", json!({"prompt": "two"}));
    assert_eq!(context(&answer), "Yello mail waits. Call mcp__yello__poll.");
    assert_has(&home.receipt(&message), json!({"state": "stored", "attempts": 0}));
}

#[test]
fn a_configured_socket_that_cannot_be_reached_needs_action() {
    let home = home();
    let mut host = thread_host(&home, &[("YELLO_CODEX_NATIVE_SOCKET", "gone.sock")]);
    start(&mut host);
    let status = eventually("the fault", || {
        Some(host.ok(&["delivery", "status"])).filter(|it| it["state"] == "needs_action")
    });
    assert_eq!(status["warnings"][0]["code"], "codex_daemon_required");
    assert_mentions(text(&status["warnings"][0]["message"]), &["codex app-server --listen unix://gone.sock"]);
    let receipt = home.receipt(&home.send("bob", "waits"));
    assert_has(
        &receipt,
        json!({"state": "stored", "attempts": 0, "reason": status["warnings"][0]["message"]}),
    );
}

#[test]
fn the_coordinator_ends_with_its_thread_or_its_host_and_a_prompt_brings_it_back() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    let is_gone = || !tree(home.state()).iter().any(|path| path.extension().is_some_and(|it| it == "bell"));
    start(&mut host);
    hook(&mut host, "SessionEnd", json!({"reason": "other"}));
    assert_eq!(presence(&home, "bob"), "offline");
    until("the coordinator to exit", is_gone);

    assert_mentions(
        context(&hook(&mut host, "UserPromptSubmit", json!({"prompt": "back"}))),
        &["you are bob"],
    );
    until("a new coordinator", || presence(&home, "bob") == "busy");
    host.crash();
    until("the coordinator to exit", is_gone);
}

#[test]
fn the_tools_act_for_the_thread_that_each_call_names() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    start(&mut host);
    let mut elsewhere = Host::new(&home, "elsewhere", &[("YELLO_AGENT", "carol")]);
    "other".clone_into(&mut elsewhere.folder);
    elsewhere.session_start("startup");
    elsewhere.crash();
    home.send("bob", "for bob");

    let (_server, stdin, stdout) = host.spawn("hooks codex-tools");
    let mut mcp = Mcp::over(stdin, stdout);
    assert!(mcp.request("server/discover", json!({}))["error"].is_object());
    mcp.initialize();
    let mut call = |meta: &Value, name: &str, arguments: Value| {
        ToolResult::from_response(
            &mcp.request("tools/call", json!({"name": name, "arguments": arguments, "_meta": meta})),
        )
    };
    let [root, child] = [THREAD, "child"].map(|thread| json!({"threadId": thread, "sessionId": THREAD}));
    call(&json!({}), "poll", json!({})).assert_error("session_required");
    call(&json!({"threadId": "unknown"}), "poll", json!({})).assert_error("session_unassigned");
    call(&child, "poll", json!({})).assert_error("subagent");
    call(&child, "send_message", json!({"to": "terminal", "text": "from a subagent"})).data();
    assert_eq!(poll(&home, "terminal")[0]["messages"][0]["from"], "bob");
    assert_eq!(Batch::parse(call(&root, "poll", json!({})).text()).texts(), ["for bob"]);
    call(&root, "register_agent", json!({"name": "carol"})).assert_error("other_workspace");
    for _ in 0..2 {
        let moved = call(&root, "register_agent", json!({"name": "dave", "workspace": "/"})).data();
        assert_has(&moved["agent"], json!({"handle": "dave", "workspace": "/"}));
    }
}

/// Starts a thread on a fake App Server. After the handshake, `answer` gives the frames for each request, the
/// response last, or none to hang up for good.
fn on_a_server(home: &Home, mut answer: impl FnMut(&Value) -> Option<Vec<Value>> + Send + 'static) -> Host {
    let listener = UnixListener::bind(home.root().join("app.sock")).unwrap();
    thread::spawn(move || -> Option<()> {
        let mut socket = tokio_tungstenite::tungstenite::accept({ listener }.accept().ok()?.0).ok()?;
        loop {
            let request: Value = serde_json::from_slice(&socket.read().ok()?.into_data()).unwrap();
            let is_handshake = text(&request["method"]).starts_with("initialize");
            let mut frames = if is_handshake { vec![result(json!({}))] } else { answer(&request)? };
            frames.last_mut()?["id"] = request["id"].clone();
            frames.iter().try_for_each(|frame| socket.send(frame.to_string().into()).ok())?;
        }
    });
    let mut host = thread_host(home, &[("YELLO_CODEX_NATIVE_SOCKET", "app.sock")]);
    assert_eq!(start(&mut host)["transport"], "codex-app-server");
    host
}

fn result(result: Value) -> Value {
    json!({"result": result})
}

fn status(status: &str) -> Value {
    json!({"method": "thread/status/changed", "params": {"threadId": THREAD, "status": {"type": status}}})
}

/// The real server answers so, now and then, while its record lags behind its status.
#[test]
fn a_turn_whose_end_is_not_recorded_yet_is_not_taken_for_the_users_stop() {
    for (recorded, hold) in [("completed", Value::Null), ("interrupted", json!("interrupted"))] {
        let home = home();
        let mut records = [(recorded, json!(1)), ("interrupted", Value::Null)].to_vec();
        let _host = on_a_server(&home, move |request| {
            Some(match text(&request["method"]) {
                "thread/read" => {
                    vec![status("idle"), result(json!({"thread": {"status": {"type": "active"}}}))]
                }
                _ => {
                    let (status, end) = records.pop().unwrap();
                    vec![result(json!({"data": [{"id": "t", "status": status, "completedAt": end}]}))]
                }
            })
        });
        assert_eq!(home.receipt(&home.send("bob", "next"))["hold"], hold);
    }
}

#[test]
fn a_server_with_no_stream_offers_no_ticket() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    for server in ["hooks codex-tools", "mcp"] {
        let (_server, stdin, stdout) = host.spawn(server);
        let mut mcp = Mcp::over(stdin, stdout);
        mcp.initialize();
        let tools = column(&mcp.request("tools/list", json!({}))["result"]["tools"], "name");
        assert_eq!(["poll", "stream_ticket"].map(|name| tools.contains(&name.into())), [true, false]);
    }
}

#[test]
fn a_server_that_goes_while_it_is_given_a_batch_leaves_no_turn_running() {
    let home = home();
    let _host = on_a_server(&home, |request| {
        (request["method"] == "thread/read")
            .then(|| vec![result(json!({"thread": {"status": {"type": "active"}}}))])
    });
    assert_eq!(presence(&home, "bob"), "busy");
    home.send("bob", "hi");
    until("the turn to be over", || presence(&home, "bob") == "idle");
}

#[test]
fn a_refusal_keeps_the_link_and_shows_until_a_batch_is_taken() {
    let home = home();
    let (injected, batches) = Feed::new("an injected batch");
    let host = on_a_server(&home, move |request| {
        Some(vec![match request["params"]["items"][1]["output"].as_str() {
            Some(batch) if batch.contains("| first") => json!({"error": {"message": "not now"}}),
            Some(batch) => injected.send(Timed::now(batch.to_owned())).map(|()| result(json!({}))).ok()?,
            None => result(json!({"thread": {"status": {"type": "idle"}}})),
        }])
    });
    let status = || host.ok(&["delivery", "status"]);
    home.send("bob", "first");
    let after_the_backoff = eventually("the refusal to stay", || {
        Some(status()).filter(|it| it["state"] == "needs_action" && it["retry"].is_null())
    });
    assert_has(
        &after_the_backoff,
        json!({"transport": "codex-app-server", "warnings": [{"code": "codex_refused"}]}),
    );

    home.send("bob", &"long ".repeat(3_000));
    assert_mentions(
        &batches.next(),
        &["shortened", "mcp__yello__read_batch", "mcp__yello__acknowledge_batch"],
    );
    until("the refusal to go", || status()["state"] == "ready");
}

#[test]
fn low_mail_starts_no_turn_in_a_desktop_window_and_the_next_prompt_points_to_it() {
    let home = home().with_agents(&["alice"]);
    let (router, mut host) = (Router::listen(&home, true), thread_host(&home, &[]));
    start(&mut host);
    home.ok(&["--as", "alice", "send", "bob", "quiet", "--priority", "low"]);
    let answer = hook(&mut host, "UserPromptSubmit", json!({"prompt": "typed"}));
    for loud in ["one", "two"] {
        home.send("bob", loud);
        assert_eq!(router.answer(None).texts(), [loud]);
    }
    assert_mentions(context(&answer), &["mcp__yello__poll"]);
}

/// A thread with no transport. Its `codex queue` gives a line that says whether mail called `loud` waits.
fn with_notices(home: &Home) -> (Host, Feed<String>) {
    let script = format!(
        "#!/bin/sh\n'{}' --session {THREAD} search loud --no-pretty | grep -c '\"text\"' >notices\n",
        home.binary().display()
    );
    let install = "mkdir bin && cat >bin/codex && chmod +x bin/codex && mkfifo notices";
    assert!(home.program("sh").args(["-c", install]).run_with(script).status.success());
    let notices = fs::File::options().read(true).write(true).open(home.root().join("notices")).unwrap();
    let mut host = thread_host(home, &[("PATH", &format!("{}/bin:/usr/bin:/bin", home.root().display()))]);
    start(&mut host);
    (host, Feed::lines("a notice", notices))
}

#[test]
fn an_ignored_notice_is_repeated() {
    let home = eager_home();
    let (mut host, notices) = with_notices(&home);
    hook(&mut host, "Stop", json!({}));
    let message = home.send("bob", "loud");
    assert_eq!([notices.next(), notices.next(), notices.next()], ["1"; 3]);
    assert_has(&home.receipt(&message), json!({"state": "stored", "attempts": 0}));
}

#[test]
fn low_mail_gets_no_notice() {
    let home = home().with_agents(&["alice"]);
    let (mut host, notices) = with_notices(&home);
    home.ok(&["--as", "alice", "send", "bob", "quiet", "--priority", "low"]);
    // A typed prompt is what lets low mail go. The coordinator's pass over it takes that leave back.
    hook(&mut host, "UserPromptSubmit", json!({"prompt": "typed"}));
    until("a pass", || {
        !store(&home).query_row("SELECT rides FROM seat", [], |row| row.get::<_, bool>(0)).unwrap()
    });
    home.send("bob", "loud");
    assert_eq!(notices.next(), "1");
}

#[test]
fn half_an_emoji_in_a_prompt_spoils_no_hook() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    let input = host.hook_input("UserPromptSubmit", json!({"prompt": "HALF"})).replace("HALF", r"\ud83d");
    let (_child, stdin, stdout) = host.spawn("hooks prompt-check --via codex");
    { stdin }.write_all(input.as_bytes()).unwrap();
    assert_mentions(&io::read_to_string(stdout).unwrap(), &["you are bob"]);
}
