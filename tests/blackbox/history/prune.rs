use std::fs;

use super::*;

#[test]
fn only_what_was_acknowledged_long_enough_ago_goes() {
    let home = team();
    say(&home, "lead", "ann", "done with", &[]);
    let cancelled = say(&home, "lead", "ann", "withdrawn", &[]);
    home.ok(&["--as", "lead", "cancel", &cancelled]);
    say(&home, "lead", "ann", "done with too", &[]);
    acknowledge_all(&home, "ann");
    say(&home, "lead", "ann", "handed out", &["--reply-to", "m1"]);
    poll(&home, "ann");
    say(&home, "lead", "ann", "waiting", &[]);

    assert_eq!(home.run(&["prune", "--older-than", "30"]).status.code(), Some(2));
    assert_eq!(home.ok(&["prune", "--older-than", "30d"]), json!({"messages": 0, "batches": 0}));
    assert_eq!(home.ok(&["prune", "--older-than", "0s"]), json!({"messages": 2, "batches": 1}));
    assert_eq!(ids(&home.ok(&["chats", "read", "c1"])), ["m2", "m4", "m5"]);
    assert_eq!(ids(&home.ok(&["thread", "m4"])), ["m4"]);
    assert_eq!(inbox(&home, "ann"), ["handed out", "waiting"]);
}

#[test]
fn a_request_id_lasts_until_its_last_message_goes() {
    let home = team();
    let broadcast = || say(&home, "lead", "all", "rebase", &["--request-id", "once"]);
    assert_eq!(broadcast(), "m1");
    for (agent, then) in [("ann", "m2"), ("bob", "m3")] {
        acknowledge_all(&home, agent);
        home.ok(&["prune", "--older-than", "0s"]);
        assert_eq!(broadcast(), then);
    }
}

#[test]
fn pruned_words_leave_every_file() {
    let home = team();
    // It keeps the store open, and so its log in being.
    let _session = Session::named(&home, "bystander");
    home.send("ann", "xyzzq");
    home.send("bob", "kept");
    acknowledge_all(&home, "ann");
    assert_eq!(ids(&home.ok(&["search", "xyzzq"])), ["m1"]);
    let holders = || {
        let holds = |path: &_| fs::read(path).is_ok_and(|bytes| bytes.windows(5).any(|it| it == b"xyzzq"));
        tree(home.state()).into_iter().filter(|path| path.is_file()).filter(holds).count()
    };
    assert_eq!(holders(), 2);
    home.ok(&["prune", "--older-than", "0s"]);
    assert_eq!(holders(), 0);
    assert_eq!(ids(&home.ok(&["search", "kept"])), ["m2"]);
}

#[test]
fn a_question_stays_while_a_script_waits_for_its_answer() {
    let home = team();
    let mut script = Process::piped(&mut home.command(&["send", "ann", "ready?", "--wait", "reply"]));
    until("the question", || !inbox(&home, "ann").is_empty());
    acknowledge_all(&home, "ann");
    assert_eq!(home.ok(&["prune", "--older-than", "0s"])["messages"], 0);
    say(&home, "ann", "terminal", "yes", &["--reply-to", "m1"]);
    assert!(script.exit().success());
}
