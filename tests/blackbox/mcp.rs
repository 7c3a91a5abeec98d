//! The MCP server: handshake, tools and bad input.

use crate::support::*;

#[test]
fn it_declares_the_channel_and_never_the_permission_relay() {
    let mut host = Host::new(&home(), "one", &[]);
    let (_channel, mut mcp) = host.spawn_channel();
    let capabilities = &mcp.initialize()["capabilities"];
    assert_eq!(capabilities["experimental"], json!({"claude/channel": {}}));
    assert!(capabilities["tools"].is_object());
}

/// Claude Code refuses a server that accepts 2026-07-28 as a channel.
#[test]
fn the_protocol_is_capped_at_2025_11_25() {
    let mut host = Host::new(&home(), "one", &[]);
    let (_channel, mut mcp) = host.spawn_channel();
    let client = json!({"name": "claude-code", "version": "2.1.358"});
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let discovery = mcp.request("server/discover", json!({"_meta": meta}));
    assert!(discovery["error"].is_object(), "{discovery}");
    let params = json!({"protocolVersion": "2026-07-28", "capabilities": {}, "clientInfo": client});
    assert_eq!(mcp.request("initialize", params)["result"]["protocolVersion"], "2025-11-25");
}

#[test]
fn the_tools_have_the_contracts_arguments_and_honest_annotations() {
    let tools = Session::named(&home(), "bob").mcp.request("tools/list", json!({}))["result"]["tools"].take();
    let expected = [
        ("acknowledge_batch", "batch receipt", "reply"),
        ("read_batch", "batch receipt", "page"),
        ("send_message", "to text", "request_id"),
        ("poll", "", "wait_seconds"),
        ("list_agents", "", "all"),
        ("stream_ticket", "", ""),
        ("register_agent", "name", ""),
        ("read_messages", "", "unread from type search"),
        ("get_thread", "message", ""),
        ("get_board", "", ""),
    ];
    for (name, required, optional) in expected {
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).expect(name);
        let (schema, required) = (&tool["inputSchema"], Vec::from_iter(required.split_whitespace()));
        assert_eq!(schema.get("required").unwrap_or(&json!([])), &json!(required), "{name}");
        for argument in required.into_iter().chain(optional.split_whitespace()) {
            assert!(schema["properties"][argument].is_object(), "{name} {argument}");
        }
        let always = ["acknowledge_batch", "send_message"].contains(&name);
        assert_eq!(tool["_meta"]["anthropic/alwaysLoad"] == true, always, "{name}");
        if always || name == "register_agent" {
            assert_ne!(tool["annotations"]["readOnlyHint"], true, "{name}");
        }
    }
}

#[test]
fn two_sessions_exchange_a_question_and_its_answer() {
    let home = home();
    let (mut alice, mut bob) = (Session::named(&home, "alice"), Session::named(&home, "bob"));
    let agents = alice.mcp.call("list_agents", json!({})).data();
    assert!(column(&agents["agents"], "handle").contains(&"bob".to_owned()));
    let question = alice.mcp.send("bob", "Is the parser green?\n  Say yes.");

    let note = bob.mcp.notifications.next();
    let batch = Batch::parse(text(&note["params"]["content"]));
    assert_eq!(note["method"], "notifications/claude/channel");
    assert_eq!(note["params"]["meta"], json!({"batch": "b1", "receipt": batch.receipt, "chat": "c1"}));
    let lines: Vec<_> = batch.raw.lines().collect();
    assert_eq!(lines[0], format!("YELLO batch b1 receipt={} chat=c1 attempt=1/3", batch.receipt));
    assert_mentions(lines[1], &["acknowledge_batch"]);
    assert!(lines[2].starts_with("m1 alice ") && lines[2].ends_with('Z'), "{}", lines[2]);
    assert_eq!(lines[3..], ["| Is the parser green?", "|   Say yes.", "YELLO end"]);

    let arguments = json!({"batch": "b1", "receipt": batch.receipt, "reply": "Yes."});
    let expected = json!({"acknowledged": true, "already": false, "sent": [{"to": "alice"}], "waiting": 0});
    assert_has(&bob.mcp.call("acknowledge_batch", arguments).data(), expected);
    assert_eq!(alice.mcp.next_batch().texts(), ["Yes."]);
    let receipt = home.receipt(&question);
    assert_has(&receipt, json!({"state": "acknowledged", "attempts": 1, "path": "channel"}));
    assert!(time(&receipt["sentAt"]) <= time(&receipt["acknowledgedAt"]));
}

#[test]
fn a_tool_fails_with_the_code_and_message_of_the_cli() {
    let mut bob = Session::named(&home().with_agents(&["alice"]), "bob");
    bob.mcp.call("send_message", json!({"to": "alice", "text": "one", "request_id": "r"})).data();
    let large = "x".repeat(120_001);
    let (batch, flags) = (json!({"batch": "b9", "receipt": "r"}), "--batch b9 --receipt r");
    for (tool, arguments, line) in [
        ("send_message", json!({"to": "alise", "text": "hi"}), "send alise hi".to_owned()),
        ("send_message", json!({"to": "alice", "text": ""}), "send alice ".to_owned()),
        ("send_message", json!({"to": "alice", "text": large}), format!("send alice {large}")),
        (
            "send_message",
            json!({"to": "alice", "text": "two", "request_id": "r"}),
            "send alice two --request-id r".to_owned(),
        ),
        ("acknowledge_batch", batch.clone(), format!("delivery ack {flags}")),
        ("read_batch", batch, format!("delivery read {flags}")),
        ("register_agent", json!({"name": "all"}), "agent create all".to_owned()),
    ] {
        let cli = bob.host.command(&[]).args(line.split(' ')).run();
        let result = bob.mcp.call(tool, arguments);
        result.assert_error(&cli.code());
        assert_mentions(&result.content.replace("\\\"", "\""), &[&cli.message()]);
    }
}

#[test]
fn bad_input_does_not_end_the_server() {
    let mut bob = Session::named(&home(), "bob");
    let raw_tab = b"{\"jsonrpc\":\"2.0\",\"id\":9,\"method\":\"a\tb\"}";
    for (line, code) in [
        (&b"not json"[..], -32700),
        (b"{\"jsonrpc\":", -32700),
        (b"\xff\xfe", -32700),
        (raw_tab, -32700),
        (b"[]", -32600),
    ] {
        bob.mcp.write_line(line);
        assert_eq!(bob.mcp.responses.next()["error"]["code"], code, "{}", line.escape_ascii());
    }
    for line in ["{}", "", "\r", "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":\"saved\",\"method\":\"ping\"}\r"] {
        bob.mcp.write_line(line);
    }
    assert_has(&bob.mcp.responses.next(), json!({"id": "saved", "result": {}}));
    for (method, params) in [
        ("no/such", json!({})),
        ("tools/call", json!({"name": "no_such_tool"})),
        ("tools/call", json!({"name": "send_message"})),
        ("tools/call", json!({"name": "send_message", "arguments": {"to": 7, "text": null}})),
        ("tools/call", json!({"name": "poll", "arguments": {"wait_seconds": -1}})),
        ("tools/call", json!({"name": "read_batch", "arguments": {"batch": "b", "receipt": "", "page": 0}})),
    ] {
        let response = bob.mcp.request(method, params);
        assert!(response["error"].is_object() || response["result"]["isError"] == true, "{response}");
    }
    let half_an_emoji = r#"{"name":"send_message","arguments":{"to":"terminal","text":"\ud83d"}}"#;
    bob.mcp.write_line(format!(
        r#"{{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{half_an_emoji}}}"#
    ));
    ToolResult::from_response(&bob.mcp.responses.next()).assert_error("invalid_text");
    let huge = json!({"to": "terminal", "text": "\u{1}".repeat(400_000)});
    bob.mcp.call("send_message", huge).assert_error("message_too_large");
    bob.mcp.send("terminal", "still here");
}

#[test]
fn a_waiting_poll_returns_new_mail_and_blocks_no_other_tool() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let id = bob.mcp.start("tools/call", json!({"name": "poll", "arguments": {"wait_seconds": 600}}));
    bob.mcp.call("list_agents", json!({})).data();
    home.send("bob", "at last");
    let response = bob.mcp.responses.next();
    assert_eq!(response["id"], id);
    assert_eq!(Batch::parse_all(ToolResult::from_response(&response).text())[0].texts(), ["at last"]);
}

#[test]
fn the_channel_exits_when_its_stdin_closes() {
    let mut host = Host::new(&home(), "one", &[]);
    for start in [Host::spawn_channel, Host::channel] {
        let (mut channel, mut mcp) = start(&mut host);
        // A named pipe reports no end to a reader that opens it after its writer has gone.
        mcp.request("ping", json!({}));
        mcp.hang_up();
        channel.await_exit();
    }
}

#[test]
fn a_poll_leaves_for_the_next_a_batch_that_it_would_have_to_shorten() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    for letter in ["a", "b"] {
        home.send("bob", &letter.repeat(25_000));
        bob.mcp.next_batch();
    }
    let polled = bob.mcp.call("poll", json!({}));
    assert_mentions(polled.text(), &["1 more messages wait"]);
    let [first] = &Batch::parse_all(polled.text())[..] else { panic!("{}", polled.text()) };
    assert_has(
        &bob.mcp.acknowledge(first).data(),
        json!({"waiting": 1, "next": "read those before you act; poll brings them"}),
    );
    let second = bob.mcp.poll().remove(0);
    assert_eq!(second.texts(), ["b".repeat(25_000)]);
    assert_eq!(bob.mcp.acknowledge(&second).data().get("next"), None);
}

#[test]
fn a_reply_that_is_refused_says_that_the_batch_is_still_open() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    home.send("bob", "hi");
    let batch = bob.mcp.next_batch();
    let result =
        bob.mcp.call("acknowledge_batch", json!({"batch": batch.id, "receipt": batch.receipt, "reply": " "}));
    result.assert_error("empty_message");
    assert_mentions(&result.content, &["acknowledged nothing"]);
    assert_eq!(home.receipt("m1")["state"], "presented");
}

#[test]
fn a_sender_is_told_why_mail_for_a_polling_client_waits() {
    let home = home();
    assert_eq!(home.run(&["--session", "other", "mcp"]).status.code(), Some(2));
    let mut server = Process::piped(&mut home.command(&["mcp", "--as", "bob"]));
    let mut bob = Mcp::of(&mut server);
    bob.initialize();
    until("bob to be ready", || home.ok(&["--session", "mcp:bob", "delivery", "status"])["state"] == "ready");
    let reason = || text(&home.receipt("m1")["reason"]).to_owned();
    home.send("bob", "hi");
    assert_mentions(&reason(), &["has not fetched it"]);
    bob.poll();
    assert_mentions(&reason(), &["has not acknowledged it"]);
    let low = home.ok(&["send", "bob", "by the way", "--priority", "low"]);
    assert_mentions(text(&low["sent"][0]["reason"]), &["low priority"]);
}

#[test]
fn mail_that_a_poll_has_no_room_for_can_still_be_cancelled() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    bob.host.interrupt();
    home.send("bob", &"a".repeat(25_000));
    let carol = Session::named(&home, "carol");
    carol.host.ok(&["send", "bob", &"b".repeat(25_000)]);
    assert_eq!(bob.mcp.poll().len(), 1);
    assert_eq!(carol.host.ok(&["cancel", "m2"])["state"], "cancelled");
}
