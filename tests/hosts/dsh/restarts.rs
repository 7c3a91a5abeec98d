//! Either side ends in the middle of a task. Nothing may be lost, run twice or returned twice.

use serde_json::json;
use yello_testkit::real::{Reply, dsh};
use yello_testkit::{Signal, until};

use super::{Session, question_id, start, text};

#[test]
#[ignore = "needs the real DSH"]
fn dsh_restarts_in_the_middle_of_a_task() {
    let (home, mut dsh, mut lead) = start();
    let conversation = lead.create("task");
    for (signal, name) in [(Signal::KILL, "killed"), (Signal::TERM, "ended")] {
        let turn = dsh.model.hold();
        let cut = lead.send("task", &format!("to be {name}"));
        turn.request();
        let queued = lead.send("task", &format!("behind the {name} one"));
        dsh.end(signal);
        until("the loss to show", || lead.ok("talk_outbox", json!({}))["connected"] == false);
        let meanwhile = lead.ok("talk_send", json!({ "to": "task", "text": format!("while {name}") }));
        assert_eq!(meanwhile["sent"][0]["presence"], "offline");
        assert_eq!(home.receipt(&queued)["state"], "stored");
        assert_eq!(lead.ok("talk_read", json!({ "alias": "task" }))["nativeStatus"], "offline");

        dsh.model.then(Reply::text("queued result")).then(Reply::text("later result"));
        dsh.start();
        lead.expect(&["did not finish", "queued result", "later result"]);
        assert_eq!(home.receipt(&cut)["state"], "observed");
        for task in [format!("to be {name}"), format!("behind the {name}"), format!("while {name}")] {
            assert_eq!(dsh.times_prompted(&conversation, &task), 1, "{task}");
        }
    }
}

#[test]
#[ignore = "needs the real DSH"]
fn yello_restarts_in_the_middle_of_a_task() {
    let (home, dsh, mut lead) = start();
    let conversation = lead.create("task");
    dsh.model.then(dsh::ask("go", "Go on?", &["Yes"]));
    let turn = dsh.model.hold();
    lead.send("task", "the one task");
    let asked = lead.expect(&["Go on?"]).remove(0);

    // DSH repeats the open question to the next forwarder.
    drop(lead);
    let mut lead = Session::start(&home, "lead");
    until("a new forwarder", || lead.ok("talk_outbox", json!({}))["connected"] == true);
    let answers = json!([{ "id": "go", "selected": ["Yes"] }]);
    lead.ok("talk_answer", json!({ "alias": "task", "question": question_id(&asked), "answers": answers }));
    turn.request();

    // More happens meanwhile than DSH's snapshot of the log holds.
    drop(lead);
    turn.answer(Reply::text("the result"));
    for number in 1..=4 {
        dsh.await_turns(&conversation, number);
        dsh.say(&conversation, &format!("aside {number}"));
    }
    dsh.await_turns(&conversation, 5);
    let mut lead = Session::start(&home, "lead");
    lead.expect(&["the result", "aside 1", "ok", "aside 2", "ok", "aside 3", "ok", "aside 4", "ok"]);

    dsh.model.then(Reply::text("the fence"));
    lead.send("task", "another");
    lead.expect(&["the fence"]);
    assert_eq!(dsh.times_prompted(&conversation, "the one task"), 1);
}

#[test]
#[ignore = "needs the real DSH"]
fn another_session_takes_over_the_forwarding() {
    let (home, dsh, mut first) = start();
    home.ok(&["agent", "create", "second"]);
    first.ok("talk_create", json!({ "alias": "task", "workspace": "app", "reply_to": "second" }));
    let turn = dsh.model.hold();
    first.send("task", "a task");
    turn.request();
    let mut second = Session::start(&home, "second");
    drop(first);
    turn.answer(Reply::text("the result"));
    second.expect(&["the result"]);
}

#[test]
#[ignore = "needs the real DSH"]
fn an_uncertain_task_is_sent_again_only_if_the_log_lacks_it() {
    let (home, mut dsh, mut lead) = start();
    let conversation = lead.create("task");
    lead.send("task", "warm up");
    lead.expect(&["ok"]);

    // A frozen DSH has the request in its socket, and reads it after the forwarder has died.
    dsh.signal(Signal::STOP);
    let taken = lead.send("task", "reaches DSH");
    home.await_state(&taken, "unknown");
    drop(lead);
    dsh.model.then(Reply::text("first result"));
    dsh.signal(Signal::CONT);
    let mut lead = Session::start(&home, "lead");
    lead.expect(&["first result"]);

    dsh.signal(Signal::STOP);
    let lost = lead.send("task", "dies with DSH");
    home.await_state(&lost, "unknown");
    dsh.end(Signal::KILL);
    dsh.model.then(Reply::text("second result"));
    dsh.start();
    lead.expect(&["second result"]);
    for (message, task) in [(taken, "reaches DSH"), (lost, "dies with DSH")] {
        assert_eq!(home.receipt(&message)["state"], "observed");
        assert_eq!(dsh.times_prompted(&conversation, task), 1, "{task}");
    }
}

#[test]
#[ignore = "needs the real DSH"]
fn a_task_left_in_dshs_queue_by_a_stop_is_taken_back() {
    let (home, mut dsh, mut lead) = start();
    let conversation = lead.create("task");
    lead.send("task", "warm up");
    lead.expect(&["ok"]);
    dsh.signal(Signal::STOP);
    let task = lead.send("task", "the task");
    let sent_at: jiff::Timestamp = text(&home.await_state(&task, "unknown")["sentAt"]).parse().unwrap();
    drop(lead);
    dsh.end(Signal::KILL);
    dsh.start();

    // As if the request had arrived just behind one of the user's.
    let turn = dsh.model.hold();
    dsh.say(&conversation, "mine first");
    turn.request();
    dsh.prompt(&conversation, &format!("yello-{task}-{}", sent_at.as_millisecond()), "the task");
    dsh.press_stop(&conversation);
    let mut lead = Session::start(&home, "lead");
    lead.expect(&["mine first", "The user stopped"]);
    home.await_state(&task, "held");

    dsh.say(&conversation, "mine again");
    lead.expect(&["mine again", "ok"]);
    assert_eq!(dsh.times_prompted(&conversation, "the task"), 0);
    dsh.model.then(Reply::text("the result"));
    lead.control("task", "active");
    lead.expect(&["the result"]);
    assert_eq!(dsh.times_prompted(&conversation, "the task"), 1);
}

#[test]
#[ignore = "needs the real DSH"]
fn what_a_running_turn_has_returned_does_not_return_again_after_a_prune() {
    let (home, dsh, mut lead) = start();
    let conversation = lead.create("task");
    dsh.model.then(dsh::ask("go", "Go on?", &["Yes"])).then(Reply::text("the result"));
    dsh.say(&conversation, "an aside");
    let returned = lead.expect(&["an aside", "Go on?"]);
    assert_eq!(home.ok(&["prune", "--older-than", "0s"])["messages"], 2);

    drop(lead);
    let mut lead = Session::start(&home, "lead");
    until("a new forwarder", || lead.ok("talk_outbox", json!({}))["connected"] == true);
    let answers = json!([{ "id": "go", "selected": ["Yes"] }]);
    lead.ok(
        "talk_answer",
        json!({ "alias": "task", "question": question_id(&returned[1]), "answers": answers }),
    );
    lead.expect(&["the result"]);
}

#[test]
#[ignore = "needs the real DSH"]
fn a_pause_with_no_task_keeps_no_forwarder_waiting_for_dsh() {
    let (home, mut dsh, mut lead) = start();
    lead.create("task");
    drop(lead);
    dsh.end(Signal::TERM);
    home.ok(&["talk", "delivery-control", "task", "paused"]);
    // This one ends at once if the pause's own has the lock, so one of the two waits shows a forwarder that stays.
    assert!(home.run(&["talk", "forward", "--until-idle"]).status.success());
    let lock = std::fs::File::open(home.state().join("talk/forwarder.lock")).unwrap();
    until("the forwarder to leave", || lock.try_lock().is_ok());
}
