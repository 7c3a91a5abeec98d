//! Which agent a session has, and what it is called.

use super::*;

#[test]
#[ignore = "needs the real host"]
fn a_resumed_session_gets_the_mail_that_waited_and_keeps_its_prompt() {
    let pi = Pi::set_up(&home());
    let mut session = pi.start("parser");
    let agent = session.agent();
    session.turn("first");
    session.process.end();
    until("the agent to be offline", || presence(&pi.home, &agent) == "offline");

    assert_eq!(pi.home.ok(&["send", &agent, "one"])["sent"][0]["presence"], "offline");
    let last = pi.home.send(&agent, "two");
    pi.model.then_with(|request| acknowledge(&request.batch(), None));
    let mut session = pi.start_with("parser", |pi| _ = pi.arg("--continue"));
    pi.home.await_state(&last, "acknowledged");
    assert_eq!(pi.model.await_input("| one").batch().texts(), ["one", "two"]);
    assert_eq!(session.agent(), agent);
    session.exit();

    pi.home.send(&agent, "three");
    let _terminal = Terminal::start(pi.command("parser").args(["--continue", "given at launch"]));
    pi.model.await_input("given at launch");
    pi.model.await_input("| three");
}

#[test]
#[ignore = "needs the real host"]
fn each_session_has_its_own_agent_over_reload_fork_new_and_resume() {
    let pi = Pi::set_up(&home());
    pi.write(
        "extensions/reload.js",
        "export default (pi) => pi.registerCommand('again', { handler: (_, ctx) => ctx.reload() });",
    );
    let mut session = pi.start("parser");
    let (first, file) = (session.agent(), session.state()["sessionFile"].take());
    session.turn("first");
    session.turn("second");
    session.say("/again");
    assert_eq!(session.agent(), first);

    let entry = session.rpc(json!({ "type": "get_fork_messages" }))["messages"][1]["entryId"].take();
    session.rpc(json!({ "type": "fork", "entryId": entry }));
    let fork = session.agent();
    session.rpc(json!({ "type": "new_session" }));
    let new = session.agent();
    assert!(first != fork && fork != new && new != first);
    assert_eq!([presence(&pi.home, &first), presence(&pi.home, &fork)], ["offline", "offline"]);

    let waiting = pi.home.send(&first, "for the first");
    pi.home.send(&new, "for the new one");
    pi.model.await_input("| for the new one");
    session.await_settled();
    assert_eq!(pi.home.receipt(&waiting)["attempts"], 0);
    session.rpc(json!({ "type": "switch_session", "sessionPath": file }));
    assert_eq!(session.agent(), first);
    assert_eq!(pi.model.await_input("| for the first").batch().attempt, 1);
}

#[test]
#[ignore = "needs the real host"]
fn a_temporary_agent_follows_the_name_of_its_session() {
    let pi = Pi::set_up(&home());
    let mut session = pi.start("parser");
    let old = session.agent();
    let set = |arguments| Reply::tool("yello_set_context", arguments);

    let result = session.call(set(json!({ "name": "Fix the Lexer", "summary": "é".repeat(1_000) })));
    let agent = session.yello(&["agent", "whoami"])["agent"].take();
    let handle = agent["handle"].as_str().unwrap();
    assert!(handle.starts_with("fix-the-lexer-") && result.contains(handle), "{result}");
    assert_eq!((&agent["kind"], &agent["summary"]), (&json!("temporary"), &json!("é".repeat(1_000))));

    session.call(set(json!({ "name": "Another", "summary": "shorter" })));
    session.call(set(json!({ "summary": "x".repeat(1_001) })));
    session.say("/yello-reconnect");
    assert_eq!(session.state()["sessionName"], "Fix the Lexer");
    let agent = session.yello(&["agent", "whoami"])["agent"].take();
    assert_eq!((&agent["handle"], &agent["summary"]), (&json!(handle), &json!("shorter")));

    session.rpc(json!({ "type": "set_session_name", "name": "review" }));
    until("the new handle", || session.agent().starts_with("review-"));
    pi.home.send(&old, "to the first handle");
    pi.model.await_input("| to the first handle");
}

#[test]
#[ignore = "needs the real host"]
fn a_persistent_agent_keeps_its_name_and_has_one_owner() {
    let pi = Pi::set_up(&home());
    let start = || pi.start_with("parser", |pi| _ = pi.env("YELLO_AGENT", "backend"));
    let mut session = start();
    session.rpc(json!({ "type": "set_session_name", "name": "review" }));
    assert!(session.call(Reply::tool("list_agents", json!({}))).contains(r#""handle":"backend""#));
    session.rpc(json!({ "type": "new_session" }));
    assert_eq!(session.agent(), "backend");

    let mut second = start();
    second.await_notice("backend belongs to another session");
    assert!(second.agent().starts_with("parser-"));
}

#[test]
#[ignore = "needs the real host"]
fn a_one_shot_run_takes_mail_only_as_a_named_worker() {
    let pi = Pi::set_up(&home().with_agents(&["worker"]));
    let step = pi.model.hold();
    let mut print = pi.command("parser");
    let run = std::thread::spawn(move || print.args(["-p", "one question"]).run());
    step.request();
    let sent = pi.home.ok(&["send", &pi.agent_in("parser"), "not now"]);
    assert_eq!(sent["sent"][0]["state"], "held");
    step.answer(Reply::text("one answer"));
    assert_eq!(run.join().unwrap().stdout, "one answer\n");

    let message = pi.home.send("worker", "a job");
    let step = pi.model.hold();
    let mut print = pi.command("parser");
    let run = std::thread::spawn(move || print.env("YELLO_AGENT", "worker").args(["-p", "begin"]).run());
    assert!(step.request().input.contains("begin"));
    until("the job to be presented", || pi.home.receipt(&message)["attempts"] == 1);
    drop(step);
    pi.model.await_input("| a job");
    assert!(run.join().unwrap().status.success());
}
