//! Failures that the real DSH cannot be made to have, against a fake.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::Sender;
use std::thread;

use tokio_tungstenite::tungstenite;

use crate::support::*;

/// A DSH that runs no turn. It will not page the log of `unreadable`, and fails every prompt for `deaf`.
struct FakeDsh {
    /// The conversation of each prompt.
    prompts: Feed<String>,
    _forwarder: Process,
}

impl FakeDsh {
    /// Binds each conversation under its own id, with a route to the terminal.
    fn serve(home: &Home, conversations: &'static [&'static str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/?token=t", listener.local_addr().unwrap());
        let (prompted, prompts) = Feed::new("a prompt");
        let item =
            |id| json!({"sessionId": id, "cwd": fs::canonicalize(home.root()).unwrap(), "running": false});
        let list = json!({"items": Vec::from_iter(conversations.iter().map(item))});
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (list, prompted) = (list.clone(), prompted.clone());
                thread::spawn(move || answer(client, list, &prompted));
            }
        });
        home.command(&["talk", "login"]).run_with(url).data();
        let _forwarder = Process::piped(&mut home.command(&["talk", "forward"]));
        for id in conversations {
            home.ok(&["talk", "bind", id, "--host", "dsh", "--conversation", id, "--cwd", "."]);
            home.ok(&["talk", "follow", id]);
        }
        Self { prompts, _forwarder }
    }
}

fn answer(mut client: TcpStream, list: Value, prompted: &Sender<Timed<String>>) -> Option<()> {
    let mut start = [0; 8];
    client.peek(&mut start).ok()?;
    if &start == b"GET /api" {
        return stream(client);
    }
    let mut reader = BufReader::new(&client);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let call: Value = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
    let request = &call["payload"]["args"]["request"];
    let result = match call["method"].as_str() {
        Some("session/list") => json!({"value": list}),
        Some("session/projections") => json!({"value": {"asOfSeq": 0, "values": {}}}),
        Some("session/page") if request["throughSeq"] == 1 => {
            json!({"error": {"code": "bad", "message": "no pages"}})
        }
        Some("session/page") => json!({"value": {"records": [], "hasMore": false}}),
        Some("session/prompt") => {
            prompted.send(Timed::now(text(&request["sessionId"]).to_owned())).ok()?;
            (request["sessionId"] != "deaf").then(|| json!({}))?
        }
        _ => json!({}),
    };
    let body = json!({"result": result}).to_string();
    write!(
        client,
        "HTTP/1.1 200 OK\r\nSet-Cookie: dsh-auth=c; Max-Age=99999\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .ok()
}

fn stream(client: TcpStream) -> Option<()> {
    let mut socket = tungstenite::accept(client).ok()?;
    loop {
        let frame: Value = serde_json::from_slice(&socket.read().ok()?.into_data()).ok()?;
        let value = match (text(&frame["type"]), text(&frame["streamId"])) {
            ("cancel", _) => continue,
            (_, "$events") => json!({"type": "ready", "clientId": "c"}),
            (_, "unreadable") => json!({"type": "snapshot", "cursor": 1, "records": [], "hasMore": true}),
            _ => json!({"type": "snapshot", "cursor": 0, "records": [], "hasMore": false}),
        };
        socket
            .send(json!({"type": "item", "streamId": frame["streamId"], "value": value}).to_string().into())
            .ok()?;
    }
}

#[test]
fn a_log_that_cannot_be_paged_holds_up_no_other_conversation() {
    let home = home();
    let dsh = FakeDsh::serve(&home, &["unreadable", "sound"]);
    home.send("unreadable", "waits");
    home.send("sound", "goes");
    assert_eq!(dsh.prompts.next(), "sound");
    let error = json!({"alias": "unreadable", "message": "no pages (bad)"});
    until("the error", || home.ok(&["talk", "outbox"])["errors"][0] == error);
}

#[test]
fn a_task_that_never_reaches_the_log_is_sent_three_times_and_then_refused() {
    let home = home();
    let dsh = FakeDsh::serve(&home, &["deaf"]);
    home.await_state(&home.send("deaf", "a task"), "refused");
    assert_eq!(dsh.prompts.drain(), ["deaf"; 3]);
    assert_mentions(&inbox(&home, "terminal")[0], &["never began it"]);
}

#[test]
fn a_send_says_where_results_go_unless_to_the_sender() {
    let home = home().with_config("talk = true");
    let _dsh = FakeDsh::serve(&home, &["sound"]);
    let mut lead = Session::named(&home, "lead");
    let task = json!({"to": "sound", "text": "a task"});
    for (enabled, reason) in [(None, Some("terminal")), (Some(false), Some("nobody")), (Some(true), None)] {
        if let Some(enabled) = enabled {
            lead.mcp.call("talk_follow", json!({"alias": "sound", "enabled": enabled})).data();
        }
        for tool in ["talk_send", "send_message"] {
            let sent = lead.mcp.call(tool, task.clone()).data()["sent"][0].take();
            match reason {
                Some(to) => assert_mentions(text(&sent["reason"]), &[to, "talk_follow"]),
                None => assert_eq!(sent["reason"], Value::Null),
            }
        }
    }
}
