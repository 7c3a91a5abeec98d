//! Delegation, as far as it goes with no DSH. `tests/hosts` has the rest.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use yello_testkit::{Home, Run};

use crate::support::{Session, assert_has, assert_mentions, column, home};

const GENERATED: &str = "# Your patch layer for this dsh profile\n[]\n";

fn talk_tools(home: &Home) -> Vec<(String, bool)> {
    let tools = Session::named(home, "lead").mcp.request("tools/list", json!({}))["result"]["tools"].take();
    let reads = tools.as_array().unwrap().iter().map(|tool| tool["annotations"]["readOnlyHint"] == true);
    column(&tools, "name").into_iter().zip(reads).filter(|(name, _)| name.starts_with("talk_")).collect()
}

#[test]
fn set_up_lists_the_tools_and_only_those_that_read_are_approved() {
    let home = home();
    assert_eq!(talk_tools(&home), []);
    home.ok(&["setup", "dsh"]);
    let tools = talk_tools(&home);
    assert_eq!((tools.len(), tools.iter().filter(|(_, reads)| *reads).count()), (11, 5));
    let session = Session::named(&home, "lead");
    for (name, reads) in tools {
        let call = json!({ "tool_name": format!("mcp__plugin_yello_yello__{name}"), "tool_input": {} });
        let answer = session.host.hook("approve", "PreToolUse", call);
        assert_eq!(answer["hookSpecificOutput"]["permissionDecision"] == "allow", reads, "{name}");
    }
}

#[test]
fn set_up_keeps_what_the_user_wrote_and_can_be_undone() {
    let home = home().with_config("\u{feff}# mine\r\ntalk = false # for now\r\nloop_limit = 3\r\n");
    let profile = home.root().join("elsewhere/profiles/web");
    let read = |file: &str| fs::read_to_string(profile.join(file)).unwrap();
    let setup = |more: &[&str]| home.command(&["setup", "dsh"]).args(more).env("DSH_HOME", "elsewhere").run();
    fs::create_dir_all(&profile).unwrap();
    fs::write(profile.join("cordis.patch.yml"), GENERATED).unwrap();

    setup(&[]).data();
    let once = read("cordis.patch.yml");
    setup(&[]).data();
    assert!(once.starts_with("# Your patch layer for this dsh profile\n- insert:\n"), "{once}");
    assert_eq!((read("cordis.patch.yml"), read("cordis.patch.yml.yello-backup")), (once, GENERATED.into()));
    let config = fs::read_to_string(home.state().join("config.toml")).unwrap();
    assert_eq!(config, "\u{feff}# mine\r\ntalk = true # for now\r\nloop_limit = 3\r\n");
    setup(&["--remove"]).data();
    assert_eq!(read("cordis.patch.yml"), GENERATED);

    fs::write(profile.join("cordis.patch.yml"), "not: a list\n").unwrap();
    assert_mentions(&setup(&[]).message(), &["cordis.patch.yml", "left alone"]);
    assert_eq!(read("cordis.patch.yml"), "not: a list\n");
}

#[test]
fn with_no_login_the_error_says_how_to_get_one() {
    let home = home();
    let outcome = home.run(&["talk", "create", "task", "--cwd", "."]);
    assert_eq!(outcome.code(), "dsh_login_required");
    assert_mentions(&outcome.message(), &["yello setup dsh"]);
    assert_eq!(home.err(&["talk", "read", "task"]), "unknown_agent");
    assert_eq!(home.command(&["talk", "login"]).run_with("not a URL").code(), "invalid_login_url");
    assert_has(&home.ok(&["talk", "outbox"]), json!({ "connected": false, "receipts": [] }));
}

#[test]
fn a_saved_claude_conversation_is_bound_paused_and_completed() {
    let home = home();
    let (cwd, saved) = (home.root().canonicalize().unwrap(), home.root().join(".claude/projects/home"));
    let line = |number: u32| json!({ "type": "user", "cwd": cwd, "message": { "content": format!("line {number}") } });
    let lines: String = (0..41).map(|number| format!("{}\n", line(number))).collect();
    fs::create_dir_all(&saved).unwrap();
    fs::write(saved.join("saved.jsonl"), lines + r#"{"type":"assist"#).unwrap();
    let listed = home.ok(&["talk", "list", "--host", "claude", "--cwd", "."]);
    assert_has(
        &listed,
        json!({ "conversations": [{ "id": "saved", "title": "line 0", "status": "offline" }] }),
    );

    home.ok(&["talk", "bind", "peer", "--host", "claude", "--conversation", "saved", "--cwd", "."]);
    let read = home.ok(&["talk", "read", "peer"]);
    assert_eq!((column(&read["messages"], "text").len(), &read["truncated"]), (40, &json!(true)));
    assert_eq!(home.err(&["talk", "follow", "peer"]), "unsupported_host");

    let message = home.send("peer", "wait for me");
    home.ok(&["talk", "delivery-control", "peer", "paused"]);
    assert_eq!(home.receipt(&message)["state"], "held");
    home.ok(&["talk", "delivery-control", "peer", "active"]);
    let resumed = Session::plain(&home, "saved", "resume");
    assert_eq!(resumed.mcp.next_batch().texts(), ["wait for me"]);

    home.ok(&["talk", "delivery-control", "peer", "completed"]);
    assert_eq!(home.err(&["talk", "send", "peer", "more"]), "conversation_completed");
}

#[test]
fn set_up_writes_through_a_dangling_link_and_keeps_the_files_mode() {
    let home = home();
    let (link, file) =
        (home.root().join(".dsh/profiles/web/cordis.patch.yml"), home.root().join(".dsh/mine.yml"));
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink("../../mine.yml", &link).unwrap();
    home.ok(&["setup", "dsh"]);
    assert_mentions(&fs::read_to_string(&file).unwrap(), &["yello-extension"]);

    fs::set_permissions(&file, PermissionsExt::from_mode(0o664)).unwrap();
    home.ok(&["setup", "dsh", "--remove"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), "[]\n");
    assert_eq!((link.is_symlink(), file.metadata().unwrap().permissions().mode() & 0o777), (true, 0o664));
}

#[test]
fn a_mistyped_option_is_not_sent_as_a_task() {
    let home = home().with_agents(&["bob"]);
    assert_eq!(home.run(&["talk", "send", "bob", "--dry-run"]).status.code(), Some(2));
    assert_eq!(home.ok(&["talk", "send", "bob", "--", "--dry-run"])["sent"][0]["id"], "m1");
}
