//! Threads that are not on the shared daemon.

use serde_json::json;
use yello_testkit::real::codex::{Client, tool};
use yello_testkit::{Run, until};

use super::{acknowledge_all, codex, warnings};

#[test]
#[ignore = "needs the real host"]
fn a_remote_terminals_thread_is_reached_through_its_server() {
    let (home, codex) = codex();
    let (_server, socket) = codex.listen();
    let session =
        codex.start_with("api", |it| _ = it.args(["--remote", &format!("unix://{}", socket.display())]));
    acknowledge_all(&codex);
    let receipt = home.await_state(&home.send(&session.agent(), "hello there"), "acknowledged");
    assert_eq!(receipt["path"], "codex-app-server");
    assert!(!codex.daemon_socket().exists());
}

#[test]
#[ignore = "needs the real host"]
fn with_no_transport_a_fixed_notice_leads_to_poll() {
    let (home, codex) = codex();
    let session = codex.start_with("api", |it| _ = it.arg("--no-daemon"));
    session.terminal.await_text("no App Server reaches this thread");
    assert_eq!(warnings(&session.yello(&["delivery", "status"])), ["codex_delivery_unavailable"]);

    let notice = codex.model.hold();
    acknowledge_all(&codex);
    let message = home.send(&session.agent(), "peer text");
    assert_eq!(notice.request().input, "Yello mail waits. Call mcp__yello__poll.");
    notice.answer(tool("poll", json!({})));
    assert_eq!(home.await_state(&message, "acknowledged")["attempts"], 0);
    assert!(!codex.daemon_socket().exists(), "the daemon was started");
}

#[test]
#[ignore = "needs the real host"]
fn a_daemon_that_does_not_have_the_thread_is_not_given_yellos_name() {
    let (_, codex) = codex();
    assert!(codex.program("codex").args(["app-server", "daemon", "start"]).run().status.success());
    codex.start_with("api", |it| _ = it.arg("--no-daemon")).agent();
    let mut client = Client::connect(&codex.daemon_socket());
    assert_eq!(client.call("thread/start", json!({}))["thread"]["originator"], "test");
}

#[test]
#[ignore = "needs the real host"]
fn a_configured_socket_that_is_not_there_needs_action() {
    let (home, codex) = codex();
    let session = codex.start_with("api", |it| {
        it.arg("--no-daemon").env("YELLO_CODEX_NATIVE_SOCKET", home.root().join("gone.sock"));
    });
    until("the fault", || session.yello(&["delivery", "status"])["state"] == "needs_action");
    assert!(warnings(&session.yello(&["delivery", "status"])).contains(&"codex_daemon_required"));
    codex.model.then(tool("poll", json!({})));
    acknowledge_all(&codex);
    home.await_state(&home.send(&session.agent(), "peer text"), "acknowledged");
}
