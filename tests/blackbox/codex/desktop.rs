//! The desktop app's router, which is a fake built from its known frames.

use super::*;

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
