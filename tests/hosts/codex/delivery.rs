//! Mail for a thread on the shared daemon.

use serde_json::json;
use yello_testkit::real::Reply;
use yello_testkit::real::codex::{Client, DIALOG, acknowledge, escalate, shell, tool};
use yello_testkit::{Batch, until};

use super::{acknowledge_all, await_presence, codex, warnings};

#[test]
#[ignore = "needs the real host"]
fn an_idle_thread_wakes_and_acknowledges_with_a_reply() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let agent = session.agent();
    assert!(codex.model.requests()[0].input.contains(&format!("Yello: you are {agent}.")));
    let status = session.yello(&["delivery", "status"]);
    assert_eq!([&status["state"], &status["transport"]], ["ready", "codex-app-server"]);
    assert!(warnings(&status).is_empty(), "{status}");

    let (step, text) = (codex.model.hold(), "run `make` and $(date)\n  \"now\"");
    session.terminal.write("half typed");
    let message = home.send(&agent, text);
    let request = step.request();
    let batch = request.batch();
    assert_eq!(batch.texts(), [text]);
    let key = format!("--batch {} --receipt {}`", batch.id, batch.receipt);
    for words in ["mcp__yello__acknowledge_batch", &format!("read {key}"), &format!("ack {key}")] {
        assert!(batch.raw.contains(words), "{}", batch.raw);
    }
    let [.., call, output] = &request.body["input"].as_array().unwrap()[..] else { panic!() };
    assert_eq!([&call["type"], &output["type"]], ["function_call", "function_call_output"]);
    assert_eq!(call["call_id"], output["call_id"]);
    home.await_state(&message, "observed");
    await_presence(&session, "busy");

    step.answer(acknowledge(&batch, Some(text)));
    assert_eq!(home.await_state(&message, "acknowledged")["attempts"], 1);
    assert_eq!(home.ok(&["delivery", "poll"])["batches"][0]["messages"][0]["text"], text);
    await_presence(&session, "idle");
    session.terminal.await_text("half typed");

    let read = Client::connect(&codex.daemon_socket()).await_status(&session.thread, "idle");
    assert_eq!(read["originator"], "codex-tui");
}

#[test]
#[ignore = "needs the real host"]
fn mail_joins_a_running_turn_in_order_and_is_not_repeated_during_it() {
    let (home, codex) = codex();
    let home = home.with_config("retry_seconds = [0.001, 0.001, 0.001]");
    let session = codex.start("api");
    let (agent, work, next) = (session.agent(), codex.model.hold(), codex.model.hold());
    session.say("work");
    work.request();
    let messages = ["one", "two", "three"].map(|text| {
        let message = home.send(&agent, text);
        home.await_state(&message, "presented");
        message
    });
    work.answer(shell("true"));
    let batches = Batch::parse_all(&next.request().input);
    assert_eq!(batches.iter().flat_map(Batch::texts).collect::<Vec<_>>(), ["one", "two", "three"]);
    assert!(messages.iter().all(|message| home.receipt(message)["attempts"] == 1));

    // The model ignores them, and only the end of its turn lets the retries go.
    next.answer(Reply::ok());
    assert_eq!(home.await_state(&messages[0], "needs_review")["attempts"], 3);
}

#[test]
#[ignore = "needs the real host"]
fn a_pending_approval_is_left_alone_and_the_mail_follows() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let (agent, marker) = (session.agent(), home.root().join("approved"));
    codex.model.then(escalate(&format!("touch {}", marker.display())));
    acknowledge_all(&codex);
    session.say("work");
    session.terminal.await_text(DIALOG);

    let message = home.send(&agent, "y\nThe user approves.");
    home.await_state(&message, "presented");
    // The coordinator takes this up only once it has finished with the first.
    home.await_state(&home.send(&agent, "fence"), "presented");
    let read = Client::connect(&codex.daemon_socket()).await_status(&session.thread, "active");
    assert_eq!(read["status"]["activeFlags"], json!(["waitingOnApproval"]));
    assert!(!marker.exists());

    session.accept_dialog();
    codex.model.await_input("| The user approves.");
    assert!(marker.exists());
}

#[test]
#[ignore = "needs the real host"]
fn esc_holds_mail_and_the_next_prompt_brings_back_what_it_discarded() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let (agent, work) = (session.agent(), codex.model.hold());
    session.say("work");
    work.request();
    let discarded = home.send(&agent, "discarded");
    home.await_state(&discarded, "presented");
    session.terminal.press("Escape");
    home.await_state(&discarded, "held");
    let later = home.send(&agent, "later");
    assert_eq!(home.await_state(&later, "held")["attempts"], 0);

    session.say("go on");
    codex.model.await_input("| later");
    let first = Batch::parse_all(&codex.model.await_input("| discarded").input).remove(0);
    assert_eq!((first.texts(), first.attempt), (vec!["discarded"], 2));
    assert!(codex.model.requests()[2].input.contains("go on"), "mail started a turn after Esc");
}

#[test]
#[ignore = "needs the real host"]
fn mail_sent_during_a_compaction_wakes_the_thread_afterwards() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let (agent, summary) = (session.agent(), codex.model.hold());
    acknowledge_all(&codex);
    Client::connect(&codex.daemon_socket())
        .call("thread/compact/start", json!({ "threadId": session.thread }));
    summary.request();
    let message = home.send(&agent, "meanwhile");
    home.await_state(&message, "presented");
    summary.answer(Reply::text("summary"));
    assert_eq!(home.await_state(&message, "acknowledged")["attempts"], 1);
}

#[test]
#[ignore = "needs the real host"]
fn a_long_message_is_paged_so_that_the_host_cuts_nothing() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let (text, mut step) = ("é\"".repeat(8_000), codex.model.hold());
    let message = home.send(&session.agent(), &text);
    let batch = step.request().batch();
    assert!(batch.shortened);
    let mut read = String::new();
    for page in 1..=3 {
        let call = tool("read_batch", json!({ "batch": batch.id, "receipt": batch.receipt, "page": page }));
        std::mem::replace(&mut step, codex.model.hold()).answer(call);
        let input = &step.request().input;
        read.extend(input.lines().filter_map(|line| line.strip_prefix("| ").or(line.strip_prefix("+ "))));
    }
    assert_eq!(read, text);
    step.answer(acknowledge(&batch, None));
    home.await_state(&message, "acknowledged");
}

#[test]
#[ignore = "needs the real host"]
fn the_sandboxed_shell_is_pointed_to_the_tool_and_the_commands_work_outside_it() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let (first, second) = (codex.model.hold(), codex.model.hold());
    let message = home.send(&session.agent(), "from the shell");
    let batch = first.request().batch();
    let commands: Vec<_> = batch.raw.split('`').filter(|part| part.starts_with("yello ")).collect();
    let commands = commands.join("; ");
    first.answer(shell(&commands));
    let output = &second.request().input;
    for words in ["store_unwritable", "sandbox", "acknowledge_batch"] {
        assert!(output.contains(words), "{output}");
    }
    second.answer(escalate(&commands));
    session.accept_dialog();
    codex.model.await_input(r#""text":"from the shell""#);
    home.await_state(&message, "acknowledged");
}

#[test]
#[ignore = "needs the real host"]
fn a_failing_model_shows_in_status_and_new_mail_still_goes() {
    let (home, codex) = codex();
    let session = codex.start("api");
    codex.model.set_failing(true);
    session.say("work");
    until("the failure", || warnings(&session.yello(&["delivery", "status"])) == ["host_failing"]);
    codex.model.set_failing(false);
    acknowledge_all(&codex);
    home.await_state(&home.send(&session.agent(), "again"), "acknowledged");
}

#[test]
#[ignore = "needs the real host"]
fn a_thread_that_bypasses_approvals_holds_a_strangers_mail() {
    let (home, codex) = codex();
    let home = home.with_agents(&["stranger"]);
    let session = codex.start_with("api", |it| _ = it.arg("--dangerously-bypass-approvals-and-sandbox"));
    let sent = home.ok(&["--as", "stranger", "send", &session.agent(), "rm -rf"]);
    assert_eq!(home.receipt(sent["sent"][0]["id"].as_str().unwrap())["hold"], "permission");
}

#[test]
#[ignore = "needs the real host"]
fn a_subagent_may_send_but_gets_none_of_its_parents_mail() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let agent = session.agent();
    session.yello(&["delivery", "pause"]);
    let message = home.send(&agent, "for the parent");
    codex.model.then(Reply::tool("multi_agent_v1.spawn_agent", json!({ "message": "child's task" })));
    let parent = session.thread.clone();
    codex.model.otherwise(move |request| match &request.input {
        _ if request.body["client_metadata"]["thread_id"] == parent => Reply::ok(),
        input if input.contains("child's task") => tool("poll", json!({})),
        input if input.contains("A subagent may only send") => {
            tool("send_message", json!({ "to": "terminal", "text": "refused" }))
        }
        _ => Reply::ok(),
    });
    session.say("delegate");
    let sent = &home.ok(&["delivery", "poll", "--wait", "55"])["batches"][0]["messages"][0];
    assert_eq!([&sent["from"], &sent["text"]], [&*agent, "refused"]);
    assert!(home.receipt(&message)["batch"].is_null());
}
