use std::{fs, os::unix::fs::symlink, path::PathBuf};

use super::*;

const HOSTILE: &str = "```\r# Forged\n![x](http://example.com/x)\u{1b}[2J";
const FENCED: &str = "```text\n| ```\n| # Forged\n| ![x](http://example.com/x)\\u{1b}[2J\n```\n";

/// Makes a directory the agent's workspace.
fn workspace(home: &Home, agent: &str, folder: &str) -> PathBuf {
    let directory = home.root().join(folder);
    fs::create_dir_all(&directory).unwrap();
    home.ok(&["--as", agent, "agent", "update", "--workspace", directory.to_str().unwrap()]);
    directory
}

fn mirror(workspace: &std::path::Path) -> String {
    fs::read_to_string(workspace.join(".yello/messages.md")).unwrap()
}

#[test]
fn markdown_keeps_peer_text_inside_its_block() {
    let home = team();
    say(&home, "lead", "ann", HOSTILE, &[]);
    say(&home, "lead", "bob", "another chat", &[]);
    let markdown = home.run(&["export", "c1"]).stdout;
    assert!(markdown.starts_with("## m1 `lead` to `ann`\n") && markdown.ends_with(&format!("{FENCED}\n")));
    assert_eq!(home.err(&["export", "c9"]), "unknown_chat");
}

#[test]
fn json_lines_have_every_message_byte_for_byte() {
    let home = team();
    let mut lead = Session::named(&home, "lead");
    let sent: Vec<_> = (0..210).map(|n| format!("{n} {HOSTILE}")).collect();
    sent.iter().zip(["ann", "bob"].iter().cycle()).for_each(|(words, to)| _ = lead.mcp.send(to, words));
    let lines = home.run(&["export", "--format", "jsonl"]).stdout;
    let exported: Value = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(column(&exported, "text"), sent);
}

#[test]
fn workspaces_are_written_only_with_mirror_and_get_each_message_once() {
    let home = team();
    let [shared, _, own] = [("lead", "shared"), ("ann", "shared"), ("bob", "own")]
        .map(|(agent, at)| workspace(&home, agent, at));
    say(&home, "lead", "all", "unmirrored", &[]);
    assert_eq!([tree(&shared).len(), tree(&own).len()], [1, 1]);

    let home = home.with_config("mirror = true");
    say(&home, "lead", "ann", HOSTILE, &[]);
    home.ack("bob", &poll(&home, "bob")[0], &["--reply", "on it"]).data();
    assert_eq!(mirror(&shared).matches(FENCED).count(), 1);
    assert!(mirror(&shared).contains("| on it") && mirror(&own).contains("| on it"));
    assert!(!mirror(&own).contains("Forged"));
    assert_eq!(tree(&own).len(), 3);
}

#[test]
fn a_mirror_follows_no_link_and_never_fails_the_send() {
    let home = team().with_config("mirror = true");
    let (outside, victim) = (home.root().join("outside"), home.root().join("outside/messages.md"));
    fs::create_dir(&outside).unwrap();
    fs::write(&victim, "mine").unwrap();
    for trap in ["folder link", "file link", "hard link", "pipe", "gone"] {
        let directory = workspace(&home, "ann", trap);
        let (folder, file) = (directory.join(".yello"), directory.join(".yello/messages.md"));
        fs::create_dir(&folder).unwrap();
        match trap {
            "folder link" => fs::remove_dir(&folder).and_then(|()| symlink(&outside, &folder)).unwrap(),
            "file link" => symlink(&victim, &file).unwrap(),
            "hard link" => fs::hard_link(&victim, &file).unwrap(),
            "pipe" => assert!(home.program("mkfifo").arg(&file).run().status.success()),
            _ => fs::remove_dir_all(&directory).unwrap(),
        }
        home.send("ann", trap);
        assert_eq!(fs::read_to_string(&victim).unwrap(), "mine", "{trap}");
    }
    assert_eq!(inbox(&home, "ann").len(), 5);
}

#[test]
fn a_mirror_leaves_out_what_the_permission_guard_holds() {
    let home = team().with_config("mirror = true");
    let _root = bypassing(&home);
    let shared = workspace(&home, "ann", "project");
    say(&home, "ann", "all", "xyzzy the disk", &[]);
    assert!(mirror(&shared).contains("withheld") && !mirror(&shared).contains("xyzzy"));
}
