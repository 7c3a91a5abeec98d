//! What a real App Server cannot be made to do on cue.

use super::*;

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
