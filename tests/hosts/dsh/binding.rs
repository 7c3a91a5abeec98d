//! Choosing a workspace or a conversation, and where its results go.

use std::fs;

use serde_json::json;
use yello_testkit::real::Reply;
use yello_testkit::real::dsh::{self, Dsh};
use yello_testkit::{Signal, eventually};

use super::{Session, start, text};
use crate::home;

#[test]
#[ignore = "needs the real DSH"]
fn a_workspace_is_never_guessed() {
    let home = home();
    let dsh = Dsh::with_workspaces(&home, &[("app", "App"), ("a/site", "site"), ("b/site", "site")]);
    let mut lead = Session::start(&home, "lead");
    let (site, missing) = (dsh.project("b/site"), home.root().join("missing"));
    for (mut arguments, code) in [
        (json!({}), "invalid_argument"),
        (json!({ "workspace": "app" }), "unknown_workspace"),
        (json!({ "workspace": "site" }), "workspace_ambiguous"),
        (json!({ "workspace": "App", "cwd": site }), "cwd_mismatch"),
        (json!({ "cwd": missing }), "invalid_argument"),
        (json!({ "cwd": site, "auto_return": false, "reply_to": "lead" }), "invalid_argument"),
        (json!({ "cwd": site, "reply_to": "nobody" }), "unknown_agent"),
    ] {
        arguments["alias"] = "task".into();
        lead.mcp.call("talk_create", arguments).assert_error(code);
    }
    lead.mcp.call("talk_create", json!({ "alias": "LEAD", "cwd": site })).assert_error("agent_exists");
    assert_eq!(lead.ok("talk_list", json!({ "host": "dsh" }))["conversations"], json!([]));
    assert!(!missing.exists());

    let made = lead.ok("talk_create", json!({ "alias": "task", "workspace": "site", "cwd": site }));
    assert_eq!((text(&made["cwd"]), text(&made["route"]["replyTo"])), (&*site, "lead"));
    let alone = json!({ "alias": "alone", "cwd": dsh.project("elsewhere"), "auto_return": false });
    assert_eq!(lead.ok("talk_create", alone)["route"], json!(null));
    let workspaces = lead.ok("talk_workspaces", json!({}))["workspaces"].take();
    assert!(
        workspaces.as_array().unwrap().contains(&json!({ "name": "site", "cwd": site, "conversations": 1 }))
    );
    let listed = lead.ok("talk_list", json!({ "cwd": site }))["conversations"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["id"]), (1, &made["conversation"]));
    lead.mcp.call("send_message", json!({ "to": "all", "text": "not a task" })).assert_error("no_recipients");
    assert!(dsh.model.requests().is_empty());
}

#[test]
#[ignore = "needs the real DSH"]
fn a_route_carries_only_what_happens_while_it_is_on() {
    let (home, dsh, mut lead) = start();
    let conversation = dsh.open("app");
    dsh.say(&conversation, "before the alias");
    dsh.await_turns(&conversation, 1);
    let bind = |alias: &str, id: &str, folder: &str| json!({ "alias": alias, "host": "dsh", "conversation": id, "cwd": dsh.project(folder) });
    lead.mcp.call("talk_bind", bind("old", "before the alias", "app")).assert_error("unknown_conversation");
    lead.mcp.call("talk_bind", bind("old", &conversation, "other")).assert_error("cwd_mismatch");
    let bound = lead.ok("talk_bind", bind("old", &conversation, "app"));
    assert_eq!(lead.ok("talk_bind", bind("old", &conversation, "app")), bound);
    lead.mcp.call("talk_bind", bind("twice", &conversation, "app")).assert_error("already_bound");

    lead.send("old", "with no route");
    dsh.await_turns(&conversation, 2);
    lead.ok("talk_follow", json!({ "alias": "old", "enabled": true }));
    dsh.model.then(Reply::text("routed"));
    lead.send("old", "with a route");
    lead.expect(&["routed"]);
    let read = lead.ok("talk_read", json!({ "alias": "old" }));
    let roles: Vec<_> = read["messages"].as_array().unwrap().iter().map(|it| text(&it["role"])).collect();
    assert_eq!(roles, ["user", "assistant", "task", "assistant", "task", "assistant"]);
    assert_eq!(read["route"]["lastReceipt"]["state"], "acknowledged");
    assert_eq!((&read["nativeStatus"], &read["truncated"]), (&json!("idle"), &json!(false)));

    lead.send("old", "never read");
    let unread = eventually("the result to be stored", || {
        let last = lead.ok("talk_read", json!({ "alias": "old" }))["route"]["lastReceipt"].take();
        (last["state"] == "stored").then_some(last)
    });
    lead.ok("talk_follow", json!({ "alias": "old", "enabled": false }));
    assert_eq!(home.receipt(text(&unread["id"]))["state"], "cancelled");
}

#[test]
#[ignore = "needs the real DSH"]
fn a_task_for_a_conversation_that_is_gone_is_refused() {
    let (home, mut dsh, mut lead) = start();
    lead.create("gone");
    dsh.end(Signal::TERM);
    fs::remove_dir_all(home.root().join(".dsh/sessions")).unwrap();
    dsh.start();
    let task = lead.send("gone", "a task");
    lead.expect(&[&format!("DSH refused {task}")]);
    assert_eq!(home.receipt(&task)["state"], "refused");
    assert_eq!(lead.ok("talk_outbox", json!({}))["errors"][0]["alias"], "gone");
}

#[test]
#[ignore = "needs the real DSH"]
fn an_open_question_follows_its_route() {
    let (home, dsh, mut lead) = start();
    lead.create("task");
    dsh.model.then(dsh::ask("db", "Which database?", &[]));
    lead.send("task", "choose");
    eventually("the question to be stored", || {
        let last = lead.ok("talk_read", json!({ "alias": "task" }))["route"]["lastReceipt"].take();
        (last["state"] == "stored").then_some(())
    });
    let mut second = Session::start(&home, "second");
    second.ok("talk_follow", json!({ "alias": "task", "enabled": true }));
    second.expect(&["Which database?"]);
}
