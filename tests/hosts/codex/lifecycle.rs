//! Threads and their processes come and go.

use std::time::Duration;

use yello_testkit::real::codex::Client;
use yello_testkit::{Run, until};

use super::{acknowledge_all, await_presence, codex};

#[test]
#[ignore = "needs the real host"]
fn after_quit_mail_runs_no_turn_and_arrives_on_resume() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let (agent, thread) = (session.agent(), session.thread.clone());
    session.exit();
    until("the agent to be offline", || {
        home.ok(&["--as", &agent, "agent", "whoami"])["agent"]["presence"] == "offline"
    });
    let mut client = Client::connect(&codex.daemon_socket());
    client.await_status(&thread, "idle");
    let message = home.send(&agent, "while away");
    let receipt = home.receipt(&message);
    assert_eq!(receipt["reason"], format!("{agent} is offline and gets it on return"));
    assert!(receipt["oldestUnacknowledgedAt"].is_string());

    // The thread is still loaded, so this runs no SessionStart.
    acknowledge_all(&codex);
    let _resumed = codex.launch(codex.command("api").args(["resume", &thread, "back again"]));
    assert_eq!(home.await_state(&message, "acknowledged")["attempts"], 1);
    assert!(codex.model.requests()[1].input.contains("back again"), "mail ran a turn with no terminal");
}

#[test]
#[ignore = "needs the real host"]
fn a_push_that_the_server_took_and_lost_is_presented_on_resume() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let (agent, work) = (session.agent(), codex.model.hold());
    session.say("work");
    work.request();
    let message = home.send(&agent, "in memory");
    home.await_state(&message, "presented");
    let pid = std::fs::read(home.root().join(".codex/app-server-daemon/daemon.pid")).unwrap();
    let daemon = serde_json::from_slice::<serde_json::Value>(&pid).unwrap()["pid"].to_string();
    assert!(home.program("sh").args(["-c", &format!("kill -KILL {daemon}")]).run().status.success());
    await_presence(&session, "offline");
    let thread = session.thread.clone();
    drop(session);

    acknowledge_all(&codex);
    let _resumed = codex.launch(codex.command("api").args(["resume", &thread, "back again"]));
    assert_eq!(home.await_state(&message, "acknowledged")["attempts"], 2);
    codex.model.await_input(&format!("you are {agent}. Batches waiting: 1."));
}

#[test]
#[ignore = "needs the real host"]
fn threads_of_one_daemon_have_their_own_names_and_mail() {
    let (home, codex) = codex();
    let first = codex.start_with("api", |it| _ = it.env("YELLO_AGENT", "backend"));
    let second = codex.start_with("web", |it| _ = it.env("YELLO_AGENT", "frontend"));
    let third = codex.start("api");
    assert_eq!([first.agent(), second.agent()], ["backend", "frontend"]);
    assert!(third.agent().starts_with("api-"));

    acknowledge_all(&codex);
    for session in [&first, &second, &third] {
        let text = format!("only for {}", session.agent());
        home.await_state(&home.send(&session.agent(), &text), "acknowledged");
        assert_eq!(codex.model.await_input(&text).body["prompt_cache_key"], session.thread);
    }
}

#[test]
#[ignore = "needs the real host"]
fn a_thread_away_from_its_terminal_never_takes_the_name_in_the_daemons_environment() {
    let (home, codex) = codex();
    codex.start_with("api", |it| _ = it.env("YELLO_AGENT", "backend")).exit();
    until("the name to be free", || {
        home.ok(&["--as", "backend", "agent", "whoami"])["agent"]["presence"] == "offline"
    });
    let [_, docs] = ["web", "docs"].map(|it| codex.command(it).get_current_dir().unwrap().to_owned());
    let moved = codex.start_with("api", |it| _ = it.args(["-C", "../web"]).env("YELLO_AGENT", "frontend"));
    assert_eq!(moved.agent(), "frontend");

    let mut client = Client::connect(&codex.daemon_socket());
    let thread = client.call("thread/start", serde_json::json!({ "cwd": docs }))["thread"]["id"].take();
    let input = serde_json::json!([{ "type": "text", "text": "with no terminal" }]);
    client.call("turn/start", serde_json::json!({ "threadId": thread, "input": input }));
    assert!(codex.model.await_input("with no terminal").input.contains("Yello: you are docs-"));
}

#[test]
#[ignore = "needs the real host"]
fn a_fork_has_an_agent_of_its_own() {
    let (home, codex) = codex();
    let first = codex.start("api");
    let mut fork = codex.launch(codex.command("api").args(["fork", &first.thread]));
    fork.thread = fork.turn("diverge").body["client_metadata"]["thread_id"].as_str().unwrap().into();
    assert_ne!(fork.agent(), first.agent());
    acknowledge_all(&codex);
    home.await_state(&home.send(&fork.agent(), "for the fork"), "acknowledged");
}

#[test]
#[ignore = "needs the real host"]
fn archiving_a_thread_ends_its_coordinator() {
    let (_, codex) = codex();
    let session = codex.start("api");
    session.agent();
    Client::connect(&codex.daemon_socket())
        .call("thread/archive", serde_json::json!({ "threadId": session.thread }));
    await_presence(&session, "offline");
}

#[test]
#[ignore = "needs the real host"]
fn a_one_shot_run_is_not_disturbed_and_leaves_no_agent_in_the_list() {
    let (home, codex) = codex();
    let session = codex.start("api");
    let mut exec = codex.command("job");
    let outcome = exec.args(["exec", "--skip-git-repo-check", "one shot"]).run();
    assert_eq!(outcome.stdout.trim(), "ok", "{outcome:#?}");
    assert!(codex.model.await_input("one shot").input.contains("Yello: you are job-"));
    until("the run's agent to go", || !home.ok(&["agent", "list"]).to_string().contains("job-"));
    acknowledge_all(&codex);
    home.await_state(&home.send(&session.agent(), "still here"), "acknowledged");
}

#[test]
#[ignore = "needs the real host"]
fn a_name_makes_no_worker_of_a_one_shot_run_and_status_does_not_say_that_it_would() {
    let (home, codex) = codex();
    // Only a terminal can trust the hooks.
    let _terminal = codex.start("api");
    let (turn, mut exec) = (codex.model.hold(), codex.command("job"));
    exec.args(["exec", "--skip-git-repo-check", "one shot"]).env("YELLO_AGENT", "job");
    let _run = yello_testkit::Process::spawn(exec.stdin(std::process::Stdio::null()));
    turn.request();
    assert_eq!(home.receipt(&home.send("job", "hi"))["hold"], "non_interactive");
    let thread =
        home.ok(&["talk", "list", "--host", "codex", "--cwd", "projects/job"])["conversations"][0]["id"]
            .take();
    let status = home.ok(&["--session", thread.as_str().unwrap(), "delivery", "status"]).to_string();
    assert!(status.contains("non_interactive") && !status.contains("YELLO_AGENT"), "{status}");
}

#[test]
#[ignore = "needs the real host"]
fn the_coordinator_does_not_keep_a_thread_loaded_that_its_terminal_has_left() {
    let (home, codex) = codex();
    // With a second terminal in the folder, the coordinator cannot tell that its own has gone.
    let old = codex.start("api");
    let left = codex.start("api");
    let (agent, thread) = (left.agent(), left.thread.clone());
    left.exit();
    acknowledge_all(&codex);
    home.await_state(&home.send(&agent, "one more"), "acknowledged");

    Client::connect(&codex.daemon_socket()).await_closed(&thread, Duration::from_secs(180));
    until("the agent to be offline", || home.receipt(&home.send(&agent, "late"))["presence"] == "offline");
    home.await_state(&home.send(&old.agent(), "still open"), "acknowledged");
}
