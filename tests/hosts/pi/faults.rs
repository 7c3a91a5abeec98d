//! No fault ends pi, and each is shown.

use std::fs;

use super::*;

#[test]
#[ignore = "needs the real host"]
fn when_send_message_throws_after_a_compaction_the_user_is_warned_and_a_reload_delivers() {
    let pi = Pi::new(&home());
    let extension = repository().join("integrations/pi/yello.js");
    pi.write(
        "extensions/stale.js",
        &format!(
            "import yello from {extension:?};
            export default (pi) => {{
                const api = {{ ...pi }};
                pi.on('session_compact', () => {{ api.sendMessage = () => {{ throw new Error('stale'); }}; }});
                pi.registerCommand('again', {{ handler: (_, ctx) => ctx.reload() }});
                yello(api);
            }};"
        ),
    );
    let mut session = pi.start("parser");
    let agent = session.agent();
    session.turn("first");
    session.rpc(json!({ "type": "compact" }));

    let message = pi.home.send(&agent, "after the compaction");
    assert_eq!(session.await_notice("Error: stale")["notifyType"], "warning");
    until("status to say so", || {
        session.yello(&["delivery", "status"])["warnings"][0]["code"] == "pi_refused"
    });
    assert_eq!(pi.home.receipt(&message)["state"], "presented");

    pi.model.then_with(|request| acknowledge(&request.batch(), None));
    session.say("/again");
    assert_eq!(pi.home.await_state(&message, "acknowledged")["attempts"], 2);
}

#[test]
#[ignore = "needs the real host"]
fn pi_outlives_a_missing_or_killed_connector_and_reconnects() {
    let pi = Pi::set_up(&home());
    let (link, aside) = (pi.home.root().join("pi-bin/yello"), pi.home.root().join("aside"));
    fs::rename(&link, &aside).unwrap();
    let mut session = pi.start("parser");
    session.await_notice("spawn yello ENOENT");
    session.turn("still alive");

    fs::rename(&aside, &link).unwrap();
    session.say("/yello-reconnect");
    let agent = session.agent();
    let pid = session.process.id();
    let connector = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
    let connector = rustix::process::Pid::from_raw(connector.trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(connector, Signal::KILL).unwrap();
    session.await_notice("run /yello-reconnect");
    assert!(session.call(Reply::tool("poll", json!({}))).contains("Yello is not connected"));

    let message = pi.home.send(&agent, "while it was down");
    pi.model.then_with(|request| acknowledge(&request.batch(), None));
    session.say("/yello-reconnect");
    pi.home.await_state(&message, "acknowledged");
}

#[test]
#[ignore = "needs the real host"]
fn a_session_that_starts_with_bad_settings_says_so_and_recovers_unaided() {
    let pi = Pi::set_up(&home());
    let home = pi.home.clone().with_config("retry_second = 1\n");
    let mut session = pi.start("parser");
    session.await_notice("invalid_config");
    let home = home.with_config("");
    home.send(&pi.agent_in("parser"), "mended");
    pi.model.await_input("| mended");
}

#[test]
#[ignore = "needs the real host"]
fn unacknowledged_mail_comes_three_times_and_a_new_connector_says_to_poll() {
    let pi = Pi::set_up(&home().with_config("retry_seconds = [0.001, 0.001, 0.001]\n"));
    let mut session = pi.start("parser");
    let message = pi.home.send(&session.agent(), "ignored");
    pi.home.await_state(&message, "needs_review");
    pi.model.await_input("attempt=3/3");
    until("the last turn to end", || session.state()["isStreaming"] == false);
    assert_eq!(pi.model.requests().len(), 3);

    session.say("/yello-reconnect");
    session.say("anything new?");
    pi.model.await_input("YELLO digest review=1");
}
