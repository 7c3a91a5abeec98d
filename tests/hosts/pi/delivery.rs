//! Mail reaches the model in every state of a session.

use std::fs;

use super::*;

#[test]
#[ignore = "needs the real host"]
fn an_idle_session_wakes_and_acknowledges_with_a_reply() {
    let pi = Pi::set_up(&home());
    let mut session = pi.start("parser");
    let agent = session.agent();
    let status = session.yello(&["delivery", "status"]);
    assert_eq!((&status["state"], &status["transport"]), (&json!("ready"), &json!("pi-extension")));

    let reply = "`ls` $(id) \"é\"\n\u{2028}second line";
    pi.model.then_with(move |request| acknowledge(&request.batch(), Some(reply)));
    let message = pi.home.send(&agent, "are the tests green?");
    assert_eq!(pi.home.await_state(&message, "acknowledged")["attempts"], 1);
    assert_eq!(pi.home.ok(&["delivery", "poll"])["batches"][0]["messages"][0]["text"], reply);

    let request = &pi.model.requests()[0];
    assert_eq!(request.batch().texts(), ["are the tests green?"]);
    for words in [&format!("You are {agent} on Yello"), "skills/yello/SKILL.md"] {
        assert!(request.input.contains(words), "{words} is not in the system prompt");
    }
    let custom = session.take(|line| line["type"] == "message_end" && line["message"]["role"] == "custom");
    assert_eq!(custom["message"]["display"], false);
    assert_eq!(session.await_notice("b1")["message"], "Yello: b1 from terminal");
    session.exit();
    assert_eq!(presence(&pi.home, &agent), "offline");
}

#[test]
#[ignore = "needs the real host"]
fn mail_waits_out_a_running_tool_and_collects_without_using_attempts() {
    let pi = Pi::set_up(&home().with_config("retry_seconds = [0.001, 3600, 3600]\n"));
    let mut session = pi.start("parser");
    let agent = session.agent();
    pi.model.then(bash("mkfifo ~/gate && cat ~/gate"));
    session.say("work");
    until("the tool to run", || pi.home.root().join("gate").exists());
    until("the agent to be busy", || presence(&pi.home, &agent) == "busy");

    let first = pi.home.send(&agent, "do X");
    pi.home.await_state(&first, "presented");
    let later = ["a note", "cancel X"].map(|text| pi.home.send(&agent, text));
    pi.model.then_with(|request| acknowledge(&request.batch(), None));
    let second = pi.model.hold();
    fs::write(pi.home.root().join("gate"), "the tool finished").unwrap();

    let request = second.request();
    assert!(pi.model.requests()[1].input.starts_with("the tool finished\nYELLO batch b1"));
    assert!(request.input.contains(r#""waiting":2"#), "{}", request.input);
    assert_eq!(request.batch().texts(), ["a note", "cancel X"]);
    pi.home.await_state(&later[1], "observed");
    second.answer(acknowledge(&request.batch(), None));
    for message in [&first, &later[1]] {
        assert_eq!(pi.home.await_state(message, "acknowledged")["attempts"], 1);
    }
}

#[test]
#[ignore = "needs the real host"]
fn mail_waits_out_a_compaction() {
    let pi = Pi::set_up(&home());
    let mut session = pi.start("parser");
    let agent = session.agent();
    session.turn("first");
    let summary = pi.model.hold();
    pi.model.otherwise(|_| Reply::text("the gist"));
    session.write(&json!({ "type": "compact" }));
    summary.request();

    pi.home.await_state(&pi.home.send(&agent, "meanwhile"), "presented");
    session.state();
    summary.answer(Reply::text("the gist"));
    assert!(pi.model.await_input("| meanwhile").body.to_string().contains("the gist"));
}

#[test]
#[ignore = "needs the real host"]
fn a_pending_approval_is_left_alone() {
    let pi = Pi::set_up(&home());
    pi.write(
        "extensions/gate.js",
        "export default (pi) => pi.on('tool_call', async ({ toolName }, ctx) =>
            ({ block: toolName === 'bash' && !(await ctx.ui.confirm('Run it?', '')), reason: 'the user said no' }));",
    );
    let mut session = pi.start("parser");
    let agent = session.agent();
    pi.model.then(bash("touch ~/ran"));
    session.say("work");
    let dialog = session.take(|line| line["method"] == "confirm");

    let message = pi.home.send(&agent, "yes, approved");
    session.await_notice("from terminal");
    assert_eq!(pi.model.requests().len(), 1);
    pi.model.then_with(|request| acknowledge(&request.batch(), None));
    session.write(&json!({ "type": "extension_ui_response", "id": dialog["id"], "confirmed": false }));
    pi.home.await_state(&message, "acknowledged");
    assert!(pi.model.requests()[1].input.starts_with("the user said no\n"));
    assert!(!pi.home.root().join("ran").exists());
}

#[test]
#[ignore = "needs the real host"]
fn escape_holds_mail_until_a_prompt_and_what_it_dropped_comes_again() {
    let pi = Pi::set_up(&home());
    let step = pi.model.hold();
    let terminal = Terminal::start(pi.command("parser").arg("work"));
    step.request();
    let agent = pi.agent_in("parser");
    let dropped = pi.home.send(&agent, "queued before Escape");
    terminal.await_text("Yello: b1 from terminal");
    terminal.press("Escape");
    terminal.await_text("1 waiting: the user interrupted");
    let held = pi.home.send(&agent, "sent after Escape");
    assert_eq!(pi.home.receipt(&held)["state"], "held");

    terminal.write("/reload");
    terminal.await_text("/reload");
    terminal.press("Enter");
    terminal.await_text("Reloaded");
    assert_eq!(pi.home.receipt(&held)["state"], "held");
    assert_eq!(pi.model.requests().len(), 1);

    terminal.write("go on");
    terminal.await_text("go on");
    terminal.press("Enter");
    assert_eq!(pi.model.await_input("| queued before Escape").batch().attempt, 2);
    pi.model.await_input("| sent after Escape");
    pi.home.await_state(&dropped, "observed");
}

#[test]
#[ignore = "needs the real host"]
fn low_priority_mail_wakes_nobody_and_rides_with_the_next_prompt() {
    let pi = Pi::set_up(&home());
    let mut session = pi.start("parser");
    let agent = session.agent();
    session.turn("first");
    until("the turn to be over", || presence(&pi.home, &agent) == "idle");
    pi.home.ok(&["send", &agent, "by the way", "--priority", "low"]);
    let (step, request) = session.begin_turn("second");
    assert!(request.input.starts_with("second"));
    session.await_notice("from terminal");
    drop(step);
    pi.model.await_input("| by the way");
}

#[test]
#[ignore = "needs the real host"]
fn the_model_has_the_tools_and_its_shell_has_the_identity() {
    let pi = Pi::set_up(&home());
    let mut session = pi.start("parser");
    let agent = session.agent();
    assert!(session.call(bash("yello agent whoami")).contains(&agent));
    assert!(session.call(Reply::tool("list_agents", json!({}))).contains(r#""host":"pi""#));
    let refusal = session.call(Reply::tool("send_message", json!({ "to": "nobody", "text": "hi" })));
    assert!(refusal.contains("unknown_agent"), "{refusal}");

    let long = "a line of a long message\n".repeat(4_000);
    let step = pi.model.hold();
    let message = pi.home.send(&agent, &long);
    let batch: Batch = step.request().batch();
    assert!(batch.shortened);
    pi.model.then(Reply::tool("read_batch", json!({ "batch": batch.id, "receipt": batch.receipt })));
    for page in [2, 3] {
        let arguments = json!({ "batch": batch.id, "receipt": batch.receipt, "page": page });
        pi.model.then(Reply::tool("read_batch", arguments));
    }
    pi.model.then(acknowledge(&batch, None));
    step.answer(acknowledge(&batch, None));
    pi.model.await_input("batch_not_read");
    pi.home.await_state(&message, "acknowledged");
    session.await_settled();

    pi.model.then(Reply::tool("poll", json!({ "wait_seconds": 3600 })));
    session.say("wait for mail");
    session.take(|line| line["type"] == "tool_execution_start" && line["toolName"] == "poll");
    session.rpc(json!({ "type": "abort" }));
    let ended = session.take(|line| line["type"] == "tool_execution_end" && line["toolName"] == "poll");
    assert_eq!(ended["isError"], true);
}
