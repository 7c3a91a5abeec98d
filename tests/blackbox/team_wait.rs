//! `yello send --wait`.

use std::thread::{self, JoinHandle};

use crate::support::*;

fn ask(home: &Home, to: &str, question: &str, awaited: &str) -> JoinHandle<Outcome> {
    let mut command = home.command(&["send", to, question, "--wait", awaited]);
    thread::spawn(move || command.run())
}

fn respond(worker: &mut Session, text: &str) {
    worker.mcp.call("send_message", json!({"to": "terminal", "text": text, "type": "response"})).data();
}

#[test]
fn scripts_that_wait_at_once_each_get_their_own_answer() {
    let home = home().with_agents(&["worker"]);
    let scripts =
        ["1", "2", "3", "4", "5", "6"].map(|question| (question, ask(&home, "worker", question, "reply")));
    until("all to have asked", || home.ok(&["--as", "worker", "agent", "whoami"])["agent"]["unread"] == 6);
    for batch in poll(&home, "worker").as_array().unwrap().iter().rev() {
        home.ack(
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
    let aside = worker.mcp.call("send_message", json!({"to": "terminal", "text": "running"})).data();
    assert_mentions(text(&aside["sent"][0]["reason"]), &["reply_to=m1"]);
    respond(&mut worker, "all green");
    let printed = script.join().unwrap().json();
    assert_has(&printed, json!({"data": {"reply": {"text": "all green"}}, "meta": {"agent": "terminal"}}));
}

#[test]
fn a_polled_question_may_be_answered_before_the_acknowledgment() {
    let home = home().with_agents(&["worker"]);
    let script = ask(&home, "worker", "ready?", "reply");
    home.ok(&["--as", "worker", "delivery", "poll", "--wait", "60"]);
    home.ok(&["--as", "worker", "send", "terminal", "yes", "--type", "response"]);
    assert_eq!(script.join().unwrap().data()["reply"]["text"], "yes");
}

#[test]
fn a_late_answer_to_one_question_is_not_taken_for_that_to_another() {
    let home = home();
    let mut worker = Session::named(&home, "worker");
    let [(first, batch), (second, other)] = ["first", "second"]
        .map(|question| (ask(&home, "worker", question, "reply"), worker.mcp.next_batch()));
    let mut answer = |batch: &Batch, reply: &str| {
        let arguments = json!({"batch": batch.id, "receipt": batch.receipt, "reply": reply});
        worker.mcp.call("acknowledge_batch", arguments).data()
    };
    answer(&batch, "looking");
    assert_eq!(first.join().unwrap().data()["reply"]["text"], "looking");
    home.ok(&["--session", "session-worker", "send", "terminal", "more on the first", "--type", "response"]);
    answer(&other, "on the second");
    assert_eq!(second.join().unwrap().data()["reply"]["text"], "on the second");
}

#[test]
fn with_two_questions_open_an_unmarked_message_answers_neither() {
    let home = home();
    let mut worker = Session::named(&home, "worker");
    let asked = ["first", "second"]
        .map(|question| (ask(&home, "worker", question, "reply"), worker.mcp.next_batch()));
    respond(&mut worker, "unrelated");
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

#[test]
fn the_answer_to_an_earlier_question_is_not_taken_for_the_awaited_one() {
    for first in [&[][..], &["--wait", "reply", "--timeout", "0"]] {
        let home = home();
        let mut worker = Session::named(&home, "worker");
        home.command(&["send", "worker", "Is AAA safe?"]).args(first).run();
        worker.mcp.next_batch();
        let script = ask(&home, "worker", "Is BBB safe?", "reply");
        worker.mcp.next_batch();
        respond(&mut worker, "AAA is safe");
        worker
            .mcp
            .call("send_message", json!({"to": "terminal", "text": "BBB is not", "reply_to": "m2"}))
            .data();
        assert_eq!(script.join().unwrap().data()["reply"]["text"], "BBB is not");
    }
}

#[test]
fn a_repeated_request_waits_again_and_prints_the_answers_files() {
    let home = home();
    let mut worker = Session::named(&home, "worker");
    let ask = ["send", "worker", "report?", "--wait", "reply", "--request-id", "r"];
    assert_eq!(home.command(&ask).args(["--timeout", "0"]).run().code(), "timeout");
    worker.mcp.next_batch();
    let mut again = home.command(&ask);
    let script = thread::spawn(move || again.arg("--pretty").run());
    until("the script to wait", || tree(&home.state().join("run/watch")).len() > 1);

    let answer = json!({"to": "terminal", "text": "attached", "type": "response", "files": [home.root()]});
    worker.mcp.call("send_message", answer).data();
    assert_eq!(script.join().unwrap().stdout, format!("attached\n@ {}\n", home.root().display()));
    assert_eq!(home.receipt("m2")["state"], "acknowledged");
}

#[test]
fn a_prune_does_not_spoil_a_wait_for_the_remaining_acknowledgments() {
    let home = home();
    let [mut first, mut second] = ["a", "b"].map(|handle| Session::named(&home, handle));
    let script = ask(&home, "all", "go", "ack");
    first.mcp.acknowledge(&first.mcp.next_batch()).data();
    assert_eq!(home.ok(&["prune", "--older-than", "0s"])["messages"], 1);
    second.mcp.acknowledge(&second.mcp.next_batch()).data();
    assert_eq!(column(&script.join().unwrap().data()["sent"], "state"), ["acknowledged"; 2]);
}
