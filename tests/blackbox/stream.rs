//! Tickets, the handshake, frames and close codes.

use crate::support::*;

#[test]
fn a_ticket_names_a_loopback_url_and_the_two_protocols() {
    let mut bob = Session::named(&home(), "bob");
    let tickets = [bob.host.ticket(), Ticket::from_data(&bob.mcp.call("stream_ticket", json!({})).data())];
    assert_ne!(tickets[0].secret(), tickets[1].secret());
    for ticket in tickets {
        let secret = ticket.secret();
        assert_eq!(ticket.protocols, ["yello.delivery.v1".to_owned(), format!("yello.ticket.{secret}")]);
        assert!(ticket.url.starts_with("ws://127.0.0.1:") && !ticket.url.contains(secret));
        assert!(secret.len() >= 22, "128 bits take 22 characters of base64");
        let (status, head) = ticket.exchange(&ticket.handshake());
        assert_eq!(status, 101);
        assert!(head.to_lowercase().lines().any(|line| line == "sec-websocket-protocol: yello.delivery.v1"));
        assert!(!head.contains(secret));
    }
}

#[test]
fn there_is_no_ticket_without_a_running_channel() {
    let mut bob = Session::named(&home(), "bob");
    bob.channel.kill();
    assert_eq!(bob.host.err(&["delivery", "ticket"]), "channel_not_running");
}

#[test]
fn a_refused_handshake_disturbs_neither_the_socket_nor_the_ticket() {
    let home = home();
    let (alice, bob) = (Session::named(&home, "alice"), Session::named(&home, "bob"));
    let (used, foreign, good) = (bob.host.ticket(), alice.host.ticket(), bob.host.ticket());
    let stream = used.attach();
    let (secret, host) = (good.secret(), format!("Host: {}", good.address()));
    for (from, to, status) in [
        (&*format!(",yello.ticket.{secret}"), "", 401),
        (secret, "", 401),
        (secret, &secret[1..], 401),
        (secret, used.secret(), 401),
        (secret, foreign.secret(), 401),
        ("Upgrade: websocket", "Upgrade: websocket\r\nOrigin: https://example.com", 403),
        ("Upgrade: websocket", "Upgrade: websocket\r\nOrigin: http://127.0.0.1", 403),
        ("Upgrade: websocket", "Upgrade: websocket\r\nOrigin: null", 403),
        (&host, "Host: example.com", 403),
        (&host, "Host: 127.0.0.1.example.com", 403),
        (&host, "Host: localhost.example.com:80", 403),
    ] {
        assert_eq!(good.exchange(&good.handshake().replace(from, to)).0, status, "{from} -> {to}");
    }
    assert!(good.exchange(&good.handshake().replace("yello.delivery.v1,", "")).0 >= 400);

    home.send("bob", "still attached");
    assert_eq!(stream.next_batch().texts(), ["still attached"]);
    foreign.attach();
    assert_eq!(good.exchange(&good.handshake().replace("Host: 127.0.0.1", "Host: localhost")).0, 101);
}

#[test]
fn an_expired_ticket_is_refused() {
    let bob = Session::named(&bare_home().with_config("ticket_seconds = 1"), "bob");
    let data = bob.host.ok(&["delivery", "ticket"]);
    until("the ticket to expire", || {
        jiff::Timestamp::now().as_second() > time(&data["expiresAt"]).as_second()
    });
    let ticket = Ticket::from_data(&data);
    assert_eq!(ticket.exchange(&ticket.handshake()).0, 401);
}

#[test]
fn of_racing_handshakes_one_gets_the_ticket() {
    let bob = Session::named(&home(), "bob");
    let ticket = bob.host.ticket();
    let mut statuses = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| ticket.exchange(&ticket.handshake()).0))
            .map(|racer| racer.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [101, 401, 401, 401]);
}

#[test]
fn mail_takes_the_stream_while_a_socket_is_attached_and_the_channel_otherwise() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let stream = bob.attach();
    let connected =
        json!({"connected": true, "subscriber": "monitor", "waitingBatches": 0, "needsReview": 0});
    assert_has(&bob.host.ok(&["delivery", "stream-status"]), connected);
    home.send("bob", "by stream");
    bob.mcp.acknowledge(&stream.next_batch()).data();

    drop(stream);
    bob.await_subscriber(Value::Null);
    home.send("bob", "by channel");
    assert_eq!(bob.mcp.next_batch().texts(), ["by channel"]);
}

#[test]
fn a_newer_socket_takes_over_with_4003() {
    let home = home();
    let bob = Session::named(&home, "bob");
    let (older, newer) = (bob.attach(), bob.attach());
    assert_eq!(older.close_code(), 4003);
    drop(older);
    home.send("bob", "hi");
    assert_eq!(newer.next_batch().texts(), ["hi"]);
    assert_eq!(bob.host.ok(&["delivery", "stream-status"])["connected"], true);
}

#[test]
fn changing_or_clearing_the_agent_closes_with_4005() {
    let home = home().with_agents(&["other"]);
    let bob = Session::named(&home, "bob");
    for (change, former) in [(&["agent", "use", "other"][..], "bob"), (&["agent", "unuse"], "other")] {
        let stream = bob.attach();
        bob.host.ok(change);
        assert_eq!(stream.close_code(), 4005);
        assert_has(&home.ok(&["send", former, "hi"]), json!({"sent": [{"presence": "offline"}]}));
    }
    assert!(bob.mcp.notifications.drain().is_empty());
}

#[test]
fn a_stopping_channel_closes_with_1012() {
    let stops: [fn(&mut Session); 4] = [
        |bob| bob.channel.signal(Signal::INT),
        |bob| bob.channel.signal(Signal::TERM),
        |bob| bob.mcp.hang_up(),
        |bob| bob.host.crash(),
    ];
    for stop in stops {
        let mut bob = Session::named(&home(), "bob");
        let stream = bob.attach();
        stop(&mut bob);
        assert_eq!(stream.close_code(), 1012);
        bob.channel.await_exit();
    }
}

#[test]
fn a_killed_channel_leaves_no_claim_of_a_stream() {
    let mut bob = Session::named(&home(), "bob");
    let _stream = bob.attach();
    bob.channel.kill();
    assert_has(&bob.host.ok(&["delivery", "stream-status"]), json!({"connected": false, "subscriber": null}));
    bob.restart_channel();
    assert_has(&bob.host.ok(&["delivery", "stream-status"]), json!({"connected": false, "subscriber": null}));
}

/// Monitor cuts a line at 500 UTF-16 units and an event at 3,000, and `YELLO ready` may share that event.
#[test]
fn monitor_frames_fit_its_limits() {
    let home = home();
    let mut bob = Session::named(&home, "bob");
    let stream = bob.attach();
    for (text, shortened) in [
        ("x".repeat(1_500), false),
        ("🦀".repeat(700), false),
        ("🦀".repeat(1_500), true),
        ("a\n".repeat(2_000), true),
    ] {
        home.send("bob", &text);
        let batch = stream.next_batch();
        assert!(batch.raw.encode_utf16().count() + "YELLO ready\n".len() <= 3_000);
        assert!(batch.raw.lines().all(|line| line.encode_utf16().count() <= 500));
        assert_eq!((batch.shortened, batch.texts() == [&text]), (shortened, !shortened));
        bob.read(&batch);
        bob.mcp.acknowledge(&batch).data();
    }
}
