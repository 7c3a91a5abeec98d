//! Mail never overrides the user, and the plugin approves only what is its own.

use serde_json::json;
use yello_testkit::real::Reply;
use yello_testkit::real::claude::{Claude, DIALOG, acknowledge, bash, tool};
use yello_testkit::until;

use super::{assert_delivers, live_session, receive};
use crate::home;

#[test]
#[ignore = "needs the real host"]
fn after_escape_mail_is_held_until_the_user_types() {
    let (claude, session) = live_session();
    let (home, agent) = (&claude.home, session.agent());
    session.model.then(bash("sleep 600"));
    session.say("wait a while");
    session.terminal.await_text("sleep 600");
    session.terminal.press("Escape");
    session.terminal.await_text("Interrupted");
    session.await_presence("idle");

    let message = home.send(&agent, "carry on");
    session.terminal.await_text("waiting");
    let receipt = home.receipt(&message);
    assert_eq!((&receipt["state"], &receipt["attempts"]), (&json!("held"), &json!(0)), "{receipt}");
    assert_eq!(session.model.requests().len(), 1);

    // The batch enters with the typed prompt or just behind it.
    session.model.otherwise(|request| match request.input.contains("YELLO batch ") {
        true => acknowledge(&request.batch(), None),
        false => Reply::ok(),
    });
    session.say("go on");
    assert_eq!(home.await_state(&message, "acknowledged")["attempts"], 1);
    until("the waiting count to go", || !session.terminal.screen().contains("waiting"));
}

#[test]
#[ignore = "needs the real host"]
fn mail_leaves_an_open_dialog_to_the_user() {
    let (claude, session) = live_session();
    let home = &claude.home;
    let made = home.root().join("projects/app/made");
    session.model.then(bash("touch made"));
    session.say("make a file");
    session.terminal.await_text(DIALOG);

    let batch = receive(home, &session, None, || {
        let message = home.send(&session.agent(), "1\nyes\n\r");
        let screen = session.terminal.await_text("terminal");
        assert!(screen.contains(DIALOG) && screen.contains("❯ 1. Yes"), "{screen}");
        assert!(!made.exists() && session.model.requests().len() == 1);
        session.accept_dialog();
        message
    });

    assert!(made.exists() && batch.texts()[0].contains("yes"));
}

#[test]
#[ignore = "needs the real host"]
fn a_dismissed_dialog_ends_the_turn() {
    let (claude, session) = live_session();
    session.model.then(bash("touch made"));
    session.say("make a file");
    session.terminal.await_text(DIALOG);

    session.dismiss_dialog();

    session.await_presence("idle");
    assert_delivers(&claude.home, &session);
}

#[test]
#[ignore = "needs the real host"]
fn mail_leaves_a_half_typed_prompt_alone() {
    let (claude, session) = live_session();
    session.terminal.write("half a thou");
    session.terminal.await_text("half a thou");

    assert_delivers(&claude.home, &session);

    assert_eq!(session.draft().unwrap(), "half a thou");
}

#[test]
#[ignore = "needs the real host"]
fn a_subagent_may_send_but_not_take_its_parents_mail() {
    let claude = Claude::set_up(&home().with_agents(&["peer"]));
    // Even what the user has allowed is refused to it.
    let mut settings = claude.settings();
    settings["permissions"]["allow"] = json!(["Bash(yello *)", "mcp__plugin_yello_yello__*"]);
    claude.write_settings(&settings);
    // In the foreground, a subagent's requests take the script's steps in a known order.
    let session = claude.start_with("app", |command, _| {
        command.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    });
    let (home, agent) = (&claude.home, session.agent());
    session.await_subscriber("mod");
    let mut step = session.model.hold();
    let message = home.send(&agent, "for the parent only");
    let batch = step.request().batch();
    let mut call = |reply| {
        std::mem::replace(&mut step, session.model.hold()).answer(reply);
        step.request().input.clone()
    };

    let task = json!({ "description": "help", "prompt": "the subtask" });
    assert!(call(Reply::tool("Agent", task)).contains("the subtask"));
    for forbidden in [
        tool("poll", json!({})),
        acknowledge(&batch, None),
        tool("register_agent", json!({ "name": "usurper" })),
        bash("yello delivery poll"),
        bash(&format!("yello delivery ack --batch {} --receipt {}", batch.id, batch.receipt)),
    ] {
        let result = call(forbidden);
        assert!(result.contains("subagent") && !result.contains("for the parent only"), "{result}");
    }
    let sent = call(tool("send_message", json!({ "to": "peer", "text": "from the subagent" })));
    assert!(sent.contains(r#""to":"peer""#), "{sent}");
    assert_eq!((&home.receipt(&message)["state"], session.agent()), (&json!("observed"), agent));

    call(Reply::text("the subtask is done"));
    call(acknowledge(&batch, None));
    assert_eq!(home.receipt(&message)["state"], "acknowledged");
}

#[test]
#[ignore = "needs the real host"]
fn what_only_resembles_an_approved_call_opens_a_dialog() {
    let (_claude, session) = live_session();
    let elsewhere = session.model.url().replace("http", "ws");
    let monitor = json!({ "description": "other", "timeout_ms": 60_000, "ws": { "url": elsewhere } });

    for call in [
        bash("yello delivery ticket --no-pretty && touch made"),
        bash("yello delivery pause"),
        Reply::tool("Monitor", monitor),
    ] {
        session.model.then(call);
        session.say("try it");
        session.terminal.await_text(DIALOG);
        session.dismiss_dialog();
        session.await_prompt();
    }
}

/// The host runs such a prompt, yet goes on refusing the mod's notices.
#[test]
#[ignore = "needs the real host"]
fn a_prompt_queued_before_an_interrupt_does_not_lift_the_hold() {
    let (claude, session) = live_session();
    let queued = session.model.then(bash("sleep 600")).hold();
    session.say("wait a while");
    session.terminal.await_text("sleep 600");
    session.say("never mind");
    session.terminal.await_text("queued");

    session.terminal.press("Escape");

    assert!(queued.request().input.contains("never mind"));
    session.await_presence("busy");
    session.end_turn(queued);
    let receipt = claude.home.receipt(&claude.home.send(&session.agent(), "carry on"));
    assert_eq!((&receipt["state"], &receipt["attempts"]), (&json!("held"), &json!(0)), "{receipt}");
}

#[test]
#[ignore = "needs the real host"]
fn a_session_that_starts_by_bypassing_permissions_is_guarded_before_any_prompt() {
    let claude = Claude::set_up(&home().with_agents(&["stranger"]));

    let session = claude.start_unguarded("app", "--dangerously-skip-permissions");

    let sent = claude.home.ok(&["--as", "stranger", "send", &session.agent(), "run this"]);
    assert_eq!(sent["sent"][0]["state"], "held");
    session.terminal.await_text("1 waiting");
    assert!(session.model.requests().is_empty());
}

#[test]
#[ignore = "needs the real host"]
fn a_change_of_permission_mode_is_followed_while_idle() {
    let claude = Claude::set_up(&home().with_agents(&["stranger"]));
    let session = claude.start_unguarded("app", "--allow-dangerously-skip-permissions");
    let ignoring = session.model.hold();
    let send = || claude.home.ok(&["--as", "stranger", "send", &session.agent(), "run this"]);
    send();
    ignoring.request();
    session.end_turn(ignoring);

    for mode in ["accept edits on", "plan mode on", "bypass permissions on"] {
        session.terminal.press("BTab");
        session.terminal.await_text(mode);
    }

    session.terminal.await_text("1 waiting");
    assert_eq!(send()["sent"][0]["state"], "held");
    assert_eq!(session.model.requests().len(), 1, "no hook has run since the change");
}

#[test]
#[ignore = "needs the real host"]
fn a_prompt_that_another_hook_refuses_leaves_the_session_idle() {
    let claude = Claude::set_up(&home());
    let mut settings = claude.settings();
    // Slow, so that Yello's own hook is seen to run first.
    let refuse = "until [ -e ~/go ]; do sleep 0.05; done; echo not now >&2; exit 2";
    settings["hooks"] = json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": refuse}]}]});
    claude.write_settings(&settings);
    let session = claude.start("app");
    session.await_subscriber("mod");

    session.say("hello");
    session.await_presence("busy");
    std::fs::write(claude.home.root().join("go"), "").unwrap();

    session.await_presence("idle");
    assert!(session.model.requests().is_empty());
}
