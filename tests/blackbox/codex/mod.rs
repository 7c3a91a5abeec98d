//! Codex's hooks and tools.

mod desktop;
mod notices;
mod server;

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc;
use std::thread;

use crate::support::*;

const THREAD: &str = "01900000-0000-7000-8000-000000000001";

/// A stand-in for the process that has the thread.
fn thread_host(home: &Home, environment: &[(&str, &str)]) -> Host {
    Host::new(home, THREAD, &[environment, &[("YELLO_AGENT", "bob")]].concat())
}

/// Runs a hook as the host's child, and gives what it printed.
fn hook(host: &mut Host, event: &str, fields: Value) -> Value {
    let command = match event {
        "SessionStart" => "session-start",
        "UserPromptSubmit" => "prompt-check",
        _ => "stop",
    };
    let (_child, mut stdin, stdout) = host.spawn(&format!("hooks {command} --via codex"));
    stdin.write_all(host.hook_input(event, fields).as_bytes()).unwrap();
    drop(stdin);
    serde_json::from_str(&io::read_to_string(stdout).unwrap()).unwrap_or_default()
}

/// Runs SessionStart, and gives the status once the coordinator has chosen its transport.
fn start(host: &mut Host) -> Value {
    hook(host, "SessionStart", json!({"source": "startup"}));
    eventually("a transport", || {
        Some(host.ok(&["delivery", "status"])).filter(|it| !it["transport"].is_null())
    })
}

#[test]
fn a_configured_socket_that_cannot_be_reached_needs_action() {
    let home = home();
    let mut host = thread_host(&home, &[("YELLO_CODEX_NATIVE_SOCKET", "gone.sock")]);
    start(&mut host);
    let status = eventually("the fault", || {
        Some(host.ok(&["delivery", "status"])).filter(|it| it["state"] == "needs_action")
    });
    assert_eq!(status["warnings"][0]["code"], "codex_daemon_required");
    assert_mentions(text(&status["warnings"][0]["message"]), &["codex app-server --listen unix://gone.sock"]);
    let receipt = home.receipt(&home.send("bob", "waits"));
    assert_has(
        &receipt,
        json!({"state": "stored", "attempts": 0, "reason": status["warnings"][0]["message"]}),
    );
}

#[test]
fn the_coordinator_ends_with_its_thread_or_its_host_and_a_prompt_brings_it_back() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    let is_gone = || !tree(home.state()).iter().any(|path| path.extension().is_some_and(|it| it == "bell"));
    start(&mut host);
    hook(&mut host, "SessionEnd", json!({"reason": "other"}));
    assert_eq!(presence(&home, "bob"), "offline");
    until("the coordinator to exit", is_gone);

    assert_mentions(
        context(&hook(&mut host, "UserPromptSubmit", json!({"prompt": "back"}))),
        &["you are bob"],
    );
    until("a new coordinator", || presence(&home, "bob") == "busy");
    host.crash();
    until("the coordinator to exit", is_gone);
}

#[test]
fn the_tools_act_for_the_thread_that_each_call_names() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    start(&mut host);
    let mut elsewhere = Host::new(&home, "elsewhere", &[("YELLO_AGENT", "carol")]);
    "other".clone_into(&mut elsewhere.folder);
    elsewhere.session_start("startup");
    elsewhere.crash();
    home.send("bob", "for bob");

    let (_server, stdin, stdout) = host.spawn("hooks codex-tools");
    let mut mcp = Mcp::over(stdin, stdout);
    assert!(mcp.request("server/discover", json!({}))["error"].is_object());
    mcp.initialize();
    let mut call = |meta: &Value, name: &str, arguments: Value| {
        ToolResult::from_response(
            &mcp.request("tools/call", json!({"name": name, "arguments": arguments, "_meta": meta})),
        )
    };
    let [root, child] = [THREAD, "child"].map(|thread| json!({"threadId": thread, "sessionId": THREAD}));
    call(&json!({}), "poll", json!({})).assert_error("session_required");
    call(&json!({"threadId": "unknown"}), "poll", json!({})).assert_error("session_unassigned");
    call(&child, "poll", json!({})).assert_error("subagent");
    call(&child, "send_message", json!({"to": "terminal", "text": "from a subagent"})).data();
    assert_eq!(poll(&home, "terminal")[0]["messages"][0]["from"], "bob");
    assert_eq!(Batch::parse(call(&root, "poll", json!({})).text()).texts(), ["for bob"]);
    call(&root, "register_agent", json!({"name": "carol"})).assert_error("other_workspace");
    for _ in 0..2 {
        let moved = call(&root, "register_agent", json!({"name": "dave", "workspace": "/"})).data();
        assert_has(&moved["agent"], json!({"handle": "dave", "workspace": "/"}));
    }
}

#[test]
fn a_server_with_no_stream_offers_no_ticket() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    for server in ["hooks codex-tools", "mcp"] {
        let (_server, stdin, stdout) = host.spawn(server);
        let mut mcp = Mcp::over(stdin, stdout);
        mcp.initialize();
        let tools = column(&mcp.request("tools/list", json!({}))["result"]["tools"], "name");
        assert_eq!(["poll", "stream_ticket"].map(|name| tools.contains(&name.into())), [true, false]);
    }
}

#[test]
fn half_an_emoji_in_a_prompt_spoils_no_hook() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    let input = host.hook_input("UserPromptSubmit", json!({"prompt": "HALF"})).replace("HALF", r"\ud83d");
    let (_child, stdin, stdout) = host.spawn("hooks prompt-check --via codex");
    { stdin }.write_all(input.as_bytes()).unwrap();
    assert_mentions(&io::read_to_string(stdout).unwrap(), &["you are bob"]);
}

#[test]
fn a_thread_that_opens_under_bad_settings_starts_nothing_until_they_are_mended() {
    let home = bare_home().with_config("loop_limit = 'many'");
    let mut host = thread_host(&home, &[]);
    let mut prompt = || hook(&mut host, "UserPromptSubmit", json!({"prompt": "hello"}));
    let refused = prompt();
    assert_mentions(text(&refused["systemMessage"]), &["invalid_config"]);
    assert_eq!((context(&refused), home.state().join("run").exists()), ("", false));
    let _home = home.with_config(PATIENT);
    assert_mentions(context(&prompt()), &["you are bob"]);
}
