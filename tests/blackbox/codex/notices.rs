//! A thread that no transport reaches.

use super::*;

#[test]
fn with_no_transport_the_agent_is_kept_and_the_next_prompt_points_to_poll() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    assert_has(&start(&mut host), json!({"warnings": [{"code": "codex_delivery_unavailable"}]}));
    let again = hook(&mut host, "SessionStart", json!({"source": "compact"}));
    assert_mentions(text(&again["systemMessage"]), &["codex_delivery_unavailable"]);
    assert_mentions(context(&again), &["you are bob", "mcp__yello__poll"]);

    assert_eq!(hook(&mut host, "UserPromptSubmit", json!({"prompt": "one"})), Value::Null);
    let message = home.send("bob", "secret words");
    let answer = hook(&mut host, "UserPromptSubmit", json!({"prompt": "two"}));
    assert_eq!(context(&answer), "Yello mail waits. Call mcp__yello__poll.");
    assert_has(&home.receipt(&message), json!({"state": "stored", "attempts": 0}));
}

/// A thread with no transport. Its `codex queue` gives a line that says whether mail called `loud` waits.
fn with_notices(home: &Home) -> (Host, Feed<String>) {
    let script = format!(
        "#!/bin/sh\n'{}' --session {THREAD} search loud --no-pretty | grep -c '\"text\"' >notices\n",
        home.binary().display()
    );
    let install = "mkdir bin && cat >bin/codex && chmod +x bin/codex && mkfifo notices";
    assert!(home.program("sh").args(["-c", install]).run_with(script).status.success());
    let notices = fs::File::options().read(true).write(true).open(home.root().join("notices")).unwrap();
    let mut host = thread_host(home, &[("PATH", &format!("{}/bin:/usr/bin:/bin", home.root().display()))]);
    start(&mut host);
    (host, Feed::lines("a notice", notices))
}

#[test]
fn an_ignored_notice_is_repeated() {
    let home = eager_home();
    let (mut host, notices) = with_notices(&home);
    hook(&mut host, "Stop", json!({}));
    let message = home.send("bob", "loud");
    assert_eq!([notices.next(), notices.next(), notices.next()], ["1"; 3]);
    assert_has(&home.receipt(&message), json!({"state": "stored", "attempts": 0}));
}

#[test]
fn low_mail_gets_no_notice() {
    let home = home().with_agents(&["alice"]);
    let (mut host, notices) = with_notices(&home);
    home.ok(&["--as", "alice", "send", "bob", "quiet", "--priority", "low"]);
    // A typed prompt is what lets low mail go. The coordinator's pass over it takes that leave back.
    hook(&mut host, "UserPromptSubmit", json!({"prompt": "typed"}));
    until("a pass", || {
        !store(&home).query_row("SELECT rides FROM seat", [], |row| row.get::<_, bool>(0)).unwrap()
    });
    home.send("bob", "loud");
    assert_eq!(notices.next(), "1");
}

#[test]
fn a_prompt_does_not_point_to_mail_that_a_poll_would_not_bring() {
    let home = home();
    let mut host = thread_host(&home, &[]);
    start(&mut host);
    host.ok(&["delivery", "pause"]);
    home.send("bob", "later");
    assert_eq!(hook(&mut host, "UserPromptSubmit", json!({"prompt": "hello"})), Value::Null);
}
