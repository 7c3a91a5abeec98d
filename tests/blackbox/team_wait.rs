//! `yello send --wait`.

use std::thread::{self, JoinHandle};

use crate::support::*;

fn ask(home: &Home, to: &str, question: &str, awaited: &str) -> JoinHandle<Outcome> {
    let mut command = home.command(&["send", to, question, "--wait", awaited]);
    thread::spawn(move || command.run())
}

#[test]
fn scripts_that_wait_at_once_each_get_their_own_answer() {
    let home = home().with_agents(&["worker"]);
    let scripts =
        ["1", "2", "3", "4", "5", "6"].map(|question| (question, ask(&home, "worker", question, "reply")));
    until("all to have asked", || home.ok(&["--as", "worker", "agent", "whoami"])["agent"]["unread"] == 6);
    for batch in poll(&home, "worker").as_array().unwrap().iter().rev() {
        ack(
            &home,
            "worker",
            batch,
            &["--reply", &format!("re {}", column(&batch["messages"], "text").concat())],
        )
        .data();
    }
    for (question, script) in scripts {
        let answer = json!({"sent": [{"state": "acknowledged"}], "reply": {"from": "worker", "text": format!("re {question}")}});
        assert_has(&script.join().unwrap().data(), answer);
    }
    assert!(inbox(&home, "terminal").is_empty(), "a printed answer is acknowledged");
}

#[test]
fn an_answer_may_come_after_the_acknowledgment() {
    let home = home();
    let mut worker = Session::named(&home, "worker");
    let script = ask(&home, "worker", "run the tests", "reply");
    let batch = worker.mcp.next_batch();
    assert_mentions(&batch.raw, &["awaits-reply"]);
    worker.mcp.acknowledge(&batch).data();
    worker.mcp.call("send_message", json!({"to": "terminal", "text": "running", "type": "status"})).data();
    worker.mcp.send("terminal", "all green");
    assert_eq!(script.join().unwrap().data()["reply"]["text"], "all green");
}

#[test]
fn with_two_questions_open_an_unmarked_message_answers_neither() {
    let home = home();
    let mut worker = Session::named(&home, "worker");
    let asked = ["first", "second"]
        .map(|question| (ask(&home, "worker", question, "reply"), worker.mcp.next_batch()));
    worker.mcp.send("terminal", "unrelated");
    for (script, batch) in asked {
        let question = &batch.messages[0];
        worker
            .mcp
            .call("send_message", json!({"to": "terminal", "text": question.text, "reply_to": question.id}))
            .data();
        assert_eq!(script.join().unwrap().data()["reply"]["text"], question.text);
    }
    assert_eq!(inbox(&home, "terminal"), ["unrelated"]);
}

#[test]
fn waiting_for_an_acknowledgment_ends_with_it() {
    let home = home();
    let mut worker = Session::named(&home, "worker");
    let script = ask(&home, "worker", "heads up", "ack");
    worker.mcp.acknowledge(&worker.mcp.next_batch()).data();
    assert_eq!(script.join().unwrap().data()["sent"][0]["state"], "acknowledged");
}

#[test]
fn a_timeout_says_where_the_message_stands() {
    let home = home().with_agents(&["worker"]);
    let outcome = home.run(&["send", "worker", "hello", "--wait", "reply", "--timeout", "0.05"]);
    assert_eq!(outcome.code(), "timeout");
    assert_mentions(&outcome.message(), &["m1", "stored", "offline"]);
    assert_eq!(inbox(&home, "worker"), ["hello"]);
}
