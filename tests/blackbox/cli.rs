//! Output, usage, `doctor` and `demo`.

use crate::support::*;

#[test]
fn a_success_is_one_line_of_json_with_its_command_and_agent() {
    let home = home().with_agents(&["backend"]);
    let json = home.run(&["delivery", "poll", "--as", "backend", "--no-pretty"]).json();
    let expected = json!({"ok": true, "command": "delivery poll", "data": {"batches": []}});
    assert_has(&json, expected);
    assert_has(&json, json!({"meta": {"agent": "backend"}}));
}

#[test]
fn an_error_is_one_line_of_json_on_stderr() {
    let outcome = home().with_agents(&["engineer"]).run(&["send", "enginer", "hi"]);
    assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(1), ""));
    let error = r#"{"code":"unknown_agent","message":"no agent is called enginer; did you mean engineer?"}"#;
    assert_eq!(outcome.stderr, format!("{{\"ok\":false,\"command\":\"send\",\"error\":{error}}}\n"));
}

#[test]
fn usage_errors_exit_2() {
    let home = home().with_agents(&["bob"]);
    for line in [
        "frobnicate",
        "send",
        "send bob hi --file -",
        "delivery ack --batch b1",
        "delivery ack --batch b1 --receipt r --reply a --reply-file -",
        "delivery listen",
        "delivery listen --all --not-now",
        "delivery poll --wait soon",
        "delivery poll --wait -1",
        "delivery poll --wait NaN",
        "--as bob --session key agent whoami",
    ] {
        let outcome = home.run(&line.split(' ').collect::<Vec<_>>());
        assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(2), ""), "{line}");
        assert!(!outcome.stderr.is_empty(), "{line}");
    }
}

#[test]
fn every_command_has_help_that_touches_no_state() {
    let home = bare_home();
    for (group, commands) in [
        ("", "demo setup doctor send receipt cancel agent chats delivery hooks"),
        ("agent", "create use unuse whoami update list"),
        ("chats", "create list read"),
        ("delivery", "ticket stream-status status poll read ack watch"),
        ("delivery", "inspect recover retry pause resume listen"),
        ("hooks", "channel session-start prompt-check"),
    ] {
        for command in commands.split(' ') {
            let line = format!("{group} {command} --help");
            let help = home.run(&line.split_whitespace().collect::<Vec<_>>());
            assert!(help.status.success() && !help.stdout.starts_with("Usage"), "{line}: {help:?}");
        }
    }
    assert!(!home.state().exists());
}

#[test]
fn pretty_output_is_text_with_no_control_sequence_from_a_peer() {
    let home = home().with_agents(&["bob"]);
    home.send("bob", "red \x1b[31m \x1b]0;title\x07 \u{9b}2J \r back\x08");
    for (line, word) in [
        ("agent list", "bob"),
        ("chats list", "c1"),
        ("chats read c1", "red"),
        ("receipt m1", "stored"),
        ("--as bob delivery poll", "red"),
        ("--as bob delivery status", "offline"),
    ] {
        let output = home.command(&["--pretty"]).args(line.split(' ')).run().stdout;
        assert!(output.contains(word) && !output.starts_with('{'), "{line}: {output:?}");
        assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{line}: {output:?}");
    }
    let error = home.run(&["--pretty", "send", "\x1b[2Jnobody", "hi"]);
    assert!(!error.stderr.starts_with('{') && !error.stderr.contains('\x1b'), "{error:?}");
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_terminal_gets_text_unless_told_otherwise() {
    let home = home().with_agents(&["bob"]);
    for (flag, is_json) in [("", false), ("--no-pretty", true)] {
        let line = format!("'{}' agent list {flag}", home.binary().display());
        let output = home.program("script").args(["-qec", &line, "/dev/null"]).run().stdout;
        assert!(output.contains("bob") && output.contains(r#"{"ok":true"#) == is_json, "{output:?}");
    }
}

#[test]
fn a_closed_stdout_is_no_panic() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let home = home();
    let mut command = home.command(&["agent", "list"]);
    let mut child = Process::spawn(command.stdout(writer).stderr(std::process::Stdio::piped()));
    child.exit();
    assert!(!std::io::read_to_string(child.stderr.take().unwrap()).unwrap().contains("panicked"));
}

#[test]
fn doctor_fails_with_a_fix_for_each_failed_check() {
    let outcome = bare_home().with_config("retry_secs = 1").run(&["doctor"]);
    assert_eq!(outcome.status.code(), Some(1));
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let mut failed = report["data"]["checks"].as_array().unwrap().clone();
    failed.retain(|check| check["ok"] == false);
    assert!(column(&json!(failed), "name").iter().any(|name| name.contains("config")), "{report}");
    assert!(column(&json!(failed), "fix").iter().all(|fix| !fix.is_empty()), "{report}");
}

#[test]
fn demo_shows_the_main_job_and_leaves_the_real_home_alone() {
    let home = bare_home();
    let demo =
        home.command(&["demo"]).env("CLAUDE_CODE_SESSION_ID", "outer").env("YELLO_AGENT", "outer").run();
    assert!(demo.status.success(), "{demo:#?}");
    assert_mentions(&demo.stdout, &["attempt=2/3", "acknowledged"]);
    assert!(!demo.stdout.starts_with('{'));
    assert_eq!(tree(home.root()), [home.root()]);
}

#[test]
fn a_mistyped_option_is_not_sent_as_the_message() {
    let home = home().with_agents(&["bob"]);
    for word in ["--wiat", "--fil=notes.md"] {
        let outcome = home.run(&["send", "bob", word]);
        assert_eq!(outcome.status.code(), Some(2), "{outcome:?}");
    }
    home.ok(&["send", "bob", "--", "--force"]);
    home.ok(&["send", "bob", "--force is needed"]);
    home.ok(&["send", "bob", "-1"]);
    assert_eq!(inbox(&home, "bob"), ["--force", "--force is needed", "-1"]);
}

#[test]
fn a_usage_error_names_its_command() {
    for (line, command) in [("--as al send bob", "send"), ("delivery ack", "delivery ack"), ("nonsense", "")]
    {
        let outcome = home().command(&[]).args(line.split(' ')).run();
        assert_eq!(serde_json::from_str::<Value>(&outcome.stderr).unwrap()["command"], command, "{line}");
    }
}

#[test]
fn steering_from_a_plain_shell_says_that_it_reached_no_agent() {
    let warnings = |args: &[&str]| column(&home().ok(args)["warnings"], "code");
    assert_eq!(warnings(&["delivery", "retry"]), ["only_terminal"]);
    assert!(warnings(&["delivery", "retry", "--all"]).is_empty());
}

#[test]
fn a_result_that_cannot_be_printed_says_that_the_command_took_effect() {
    let home = home().with_agents(&["bob"]);
    let full = home.program("sh").args(["-c", r#""$0" send bob hi >/dev/full"#]).arg(home.binary()).run();
    assert_mentions(&full.message(), &["has taken effect"]);
    assert_eq!(inbox(&home, "bob"), ["hi"]);
}

#[test]
fn a_follower_ends_with_its_reader() {
    let home = home().with_agents(&["bob"]);
    home.send("bob", "hi");
    for follower in ["tail", "chats read c1 --follow", "--as bob delivery watch"] {
        let line = format!(r#""$0" {follower} | head -n 1"#);
        assert_mentions(&home.program("sh").args(["-c", &line]).arg(home.binary()).run().stdout, &["m1"]);
    }
}
