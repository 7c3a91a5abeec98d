//! Tasks, questions, approvals, pauses and the user's own hand.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;
use yello_testkit::real::Reply;
use yello_testkit::real::dsh::{self, Dsh};
use yello_testkit::{eventually, until};

use super::{Session, question_id, start, text};
use crate::home;

#[test]
#[ignore = "needs the real DSH"]
fn pausing_one_task_leaves_the_other_running() {
    let (home, dsh, mut lead) = start();
    let (one, two) = (lead.create("one"), lead.create("two"));
    let (first, second) = (dsh.model.hold(), dsh.model.hold());
    let running = home.ok(&["send", "one", "first task", "--wait", "ack"]);
    assert_eq!(running["sent"][0]["state"], "observed");
    first.request();
    lead.send("two", "second task");
    second.request();
    let unsent = lead.send("one", "never run");
    assert_eq!(home.receipt(&unsent)["state"], "stored");
    assert_eq!(home.err(&["--as", "one", "delivery", "poll"]), "owned_elsewhere");

    lead.control("one", "paused");
    assert_eq!(dsh.await_turns(&one, 1), ["aborted"]);
    assert_eq!(home.receipt(&unsent)["state"], "cancelled");
    lead.expect(&["A pause stopped this task"]);
    let held = lead.send("one", "after the pause");
    second.answer(Reply::text("second result"));
    lead.expect(&["second result"]);
    assert_eq!(dsh.await_turns(&two, 1), ["completed"]);
    home.ok(&["agent", "create", "passer-by"]);
    home.ok(&["--as", "passer-by", "delivery", "resume", "--all"]);
    assert_eq!(home.receipt(&held)["hold"], "task_paused");

    dsh.model.then(Reply::text("resumed result"));
    lead.control("one", "active");
    lead.expect(&["resumed result"]);
    assert_eq!(dsh.times_prompted(&one, "never run"), 0);

    lead.control("one", "completed");
    lead.mcp.call("talk_send", json!({ "to": "one", "text": "more" })).assert_error("conversation_completed");
    dsh.model.then(Reply::text("still followed"));
    lead.send("two", "third task");
    lead.expect(&["still followed"]);
}

#[test]
#[ignore = "needs the real DSH"]
fn a_pause_ends_the_wait_for_a_running_task_and_wakes_nobody() {
    let home = home();
    let dsh = Dsh::set_up(&home);
    home.ok(&["talk", "create", "task", "--workspace", "app"]);
    let turn = dsh.model.hold();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| home.ok(&["talk", "send", "task", "work", "--wait", "reply"]));
        turn.request();
        home.ok(&["talk", "delivery-control", "task", "paused"]);
        let reply = waiting.join().unwrap()["reply"].take();
        assert_eq!((text(&reply["type"]), text(&reply["priority"])), ("alert", "low"));
        assert!(text(&reply["text"]).contains("pause"), "{reply}");
    });
}

#[test]
#[ignore = "needs the real DSH"]
fn an_approval_is_refused_and_stays_the_users() {
    let (home, dsh, mut lead) = start();
    let conversation = lead.create("task");
    let proof = home.root().join("escalated");
    dsh.model.then(dsh::escalate(&format!("touch {}", proof.display())));
    lead.send("task", "do something that needs approval");
    lead.expect(&["only the user can give"]);

    let open = lead.ok("talk_questions", json!({ "alias": "task" }));
    let approval = &open["approvals"][0];
    assert_eq!(
        (&open["questions"], text(&approval["subject"]), text(&approval["decidedBy"])),
        (&json!([]), "bash", "user")
    );
    let answer = json!({ "alias": "task", "question": approval["id"], "answers": [{ "id": "a", "selected": ["allow"] }] });
    lead.mcp.call("talk_answer", answer).assert_error("approval_refused");
    assert_eq!(lead.ok("talk_read", json!({ "alias": "task" }))["approvals"], open["approvals"]);
    assert!(dsh.events(&conversation, "approval/decided").is_empty() && !proof.exists());

    // DSH puts a plan as a question, whose first option would approve it.
    let planning = lead.create("plan");
    dsh.command(&planning, "/plan");
    dsh.model.then(Reply::tool("exit_plan_mode", json!({ "plan": "# A plan\nDo it." })));
    lead.send("plan", "plan something");
    lead.expect(&["only the user can give, in DSH (plan-review)"]);
    let open = lead.ok("talk_questions", json!({ "alias": "plan" }));
    let answers = json!([{ "id": "plan-review", "selected": ["Approve"] }]);
    let answer = json!({ "alias": "plan", "question": open["approvals"][0]["id"], "answers": answers });
    lead.mcp.call("talk_answer", answer).assert_error("approval_refused");
    assert_eq!(lead.ok("talk_questions", json!({ "alias": "plan" })), open);
}

#[test]
#[ignore = "needs the real DSH"]
fn an_answer_is_checked_and_a_settled_question_is_withdrawn() {
    let (home, dsh, mut lead) = start();
    let conversation = lead.create("task");
    dsh.model.then(dsh::ask("db", "Which database?", &["SQLite", "Postgres"])).then(Reply::text("chosen"));
    lead.send("task", "choose");
    let batch = eventually("the question", || lead.mcp.poll().pop());
    let reply = json!({ "batch": batch.id, "receipt": batch.receipt, "reply": "SQLite" });
    lead.mcp.call("acknowledge_batch", reply.clone()).assert_error("talk_answer with alias=task");
    let by_mail = json!({ "to": "task", "text": "SQLite", "reply_to": batch.messages[0].id });
    lead.mcp.call("send_message", by_mail).assert_error("question_open");
    let asked = lead.expect(&["Which database?"]).remove(0);
    let answer = |label: &str| json!({ "alias": "task", "question": question_id(&asked), "answers": [{ "id": "db", "selected": [label] }] });
    lead.mcp.call("talk_answer", answer("MySQL")).assert_error("invalid_answer");
    assert_eq!(lead.ok("talk_answer", answer("SQLite")), json!({ "answered": true, "confirmed": true }));
    lead.mcp.call("talk_answer", answer("Postgres")).assert_error("unknown_question");
    lead.expect(&["chosen"]);
    dsh.model.then(Reply::text("a further task"));
    lead.ok("acknowledge_batch", reply);
    lead.expect(&["a further task"]);

    dsh.model.then(dsh::ask("late", "Still there?", &[]));
    let task = lead.send("task", "ask again");
    let question = eventually("the question to be stored", || {
        let last = lead.ok("talk_outbox", json!({}))["receipts"][0]["id"].clone();
        (last != *task).then_some(last)
    });
    dsh.press_stop(&conversation);
    home.await_state(text(&question), "cancelled");
    lead.expect(&["The user stopped"]);
}

#[test]
#[ignore = "needs the real DSH"]
fn the_users_words_return_and_their_stop_pauses() {
    let (home, dsh, mut lead) = start();
    let conversation = lead.create("task");
    let turn = dsh.model.hold();
    dsh.say(&conversation, "I will do this myself");
    turn.request();
    lead.expect(&["directly:\nI will do this myself"]);
    let waiting = lead.send("task", "a task");
    dsh.press_stop(&conversation);
    lead.expect(&["The user stopped"]);

    // A turn of the user's own is not the word that lifts the pause.
    dsh.model.then(Reply::text("for the user"));
    dsh.say(&conversation, "carry on");
    lead.expect(&["carry on", "for the user"]);
    assert_eq!(home.receipt(&waiting)["state"], "held");
    dsh.model.then(Reply::text("for the agent"));
    lead.control("task", "active");
    lead.expect(&["for the agent"]);
}

#[test]
#[ignore = "needs the real DSH"]
fn a_stop_from_before_it_was_made_active_does_not_pause() {
    let (home, dsh, mut lead) = start();
    let conversation = lead.create("task");
    lead.control("task", "completed");
    drop(lead);
    let turn = dsh.model.hold();
    dsh.say(&conversation, "I will do this myself");
    turn.request();
    dsh.press_stop(&conversation);
    dsh.await_turns(&conversation, 1);

    let mut lead = Session::start(&home, "lead");
    lead.control("task", "active");
    dsh.model.then(Reply::text("the result"));
    lead.send("task", "a task");
    lead.expect(&["the result"]);
}

#[test]
#[ignore = "needs the real DSH"]
fn a_failure_and_a_long_result_both_return() {
    let (home, dsh, mut lead) = start();
    lead.create("task");
    dsh.model.set_failing(true);
    lead.send("task", "fail");
    lead.expect(&["the scripted model is failing"]);

    dsh.model.set_failing(false);
    let long = "résumé ".repeat(20_000) + "end";
    dsh.model.then(Reply::text(&long));
    lead.send("task", "write a lot");
    let note = lead.expect(&["Too long for a message"]).remove(0);
    let file = Path::new(note.lines().next().unwrap().split_once("is in ").unwrap().1);
    assert!(fs::read_to_string(file).unwrap() == long);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let read = lead.mcp.call("talk_read", json!({ "alias": "task" }));
    assert!(read.text().len() <= 9_000 && read.data()["truncated"] == true);

    for (age, stays) in [("1d", true), ("0s", false)] {
        home.ok(&["prune", "--older-than", age]);
        assert_eq!(file.exists(), stays);
    }
}

#[test]
#[ignore = "needs the real DSH"]
fn a_repeated_send_or_reply_is_one_task() {
    let (home, dsh, mut lead) = start();
    let conversation = lead.create("task");
    let send = json!({ "to": "task", "text": "the first task", "request_id": "once" });
    let task = lead.ok("talk_send", send.clone())["sent"][0]["id"].take();
    let result = eventually("the result", || lead.mcp.poll().pop());
    assert_eq!(lead.ok("talk_send", send)["sent"][0]["id"], task);
    lead.mcp.acknowledge(&result).data();

    let reply = json!({ "batch": result.id, "receipt": result.receipt, "reply": "the second task" });
    let task = lead.ok("acknowledge_batch", reply.clone())["sent"][0]["id"].take();
    home.await_state(text(&task), "observed");
    assert_eq!(lead.ok("acknowledge_batch", reply)["sent"][0]["id"], task);
    assert_eq!(dsh.await_turns(&conversation, 2), ["completed", "completed"]);
}

#[test]
#[ignore = "needs the real DSH"]
fn commands_alone_delegate_and_leave_no_process() {
    let home = home();
    let dsh = Dsh::set_up(&home);
    home.ok(&["talk", "create", "task", "--workspace", "app"]);
    let file = home.root().join("layer.yml");
    let turn = dsh.model.hold();
    home.ok(&["talk", "send", "task", "read this", "--attach", file.to_str().unwrap()]);
    let input = &turn.request().input;
    assert!(input.contains("from the agent terminal") && input.contains(file.to_str().unwrap()), "{input}");
    assert_eq!(home.ok(&["talk", "outbox"])["connected"], true);
    turn.answer(Reply::text("first result"));
    assert_eq!(
        home.ok(&["delivery", "poll", "--wait", "50"])["batches"][0]["messages"][0]["text"],
        "first result"
    );

    dsh.model.then(Reply::text("second result"));
    assert_eq!(home.ok(&["send", "task", "and this", "--wait", "reply"])["reply"]["text"], "second result");
    let lock = fs::File::open(home.state().join("talk/forwarder.lock")).unwrap();
    until("the forwarder to leave", || lock.try_lock().is_ok());
}
