//! Sending, its limits, and withdrawing.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::*;

#[test]
fn mail_for_an_offline_agent_is_stored_and_the_sender_is_told() {
    let home = home().with_agents(&["bob"]);
    let sent = json!({"id": "m1", "chat": "c1", "to": "bob", "state": "stored", "presence": "offline"});
    assert_has(&home.ok(&["send", "bob", "hi"]), json!({"sent": [sent]}));
    let receipt = home.receipt("m1");
    assert_has(&receipt, json!({"state": "stored", "attempts": 0, "path": null, "acknowledgedAt": null}));
    time(&receipt["sentAt"]);
}

#[test]
fn text_is_stored_byte_for_byte_from_a_file_or_stdin() {
    let home = home().with_agents(&["bob"]);
    let longest = "é".repeat(60_000);
    let texts = [
        "\u{feff}bom\r\ncrlf\r\n",
        "  pad \n\n",
        "nul\0tab\t\x1b[0m",
        "'); DROP TABLE x;--",
        "007",
        &longest,
    ];
    for text in texts {
        std::fs::write(home.root().join("a file.txt"), text).unwrap();
        home.ok(&["send", "bob", "--file", "a file.txt"]);
        home.command(&["send", "bob", "--file", "-"]).run_with(text).data();
    }
    let stored = column(&home.ok(&["chats", "read", "c1"])["messages"], "text");
    assert!(stored == texts.map(|text| [text; 2]).concat());
}

#[test]
fn bad_text_is_refused_and_nothing_is_stored() {
    let home = home().with_agents(&["bob"]);
    let (ascii, accents) = ("x".repeat(120_001), "é".repeat(60_001));
    for (bytes, code) in [
        (&b""[..], "empty_message"),
        (b" \n", "empty_message"),
        (b"caf\xe9", "invalid_text"),
        (b"\xff\xfeh\x01", "invalid_text"),
        (ascii.as_bytes(), "message_too_large"),
        (accents.as_bytes(), "message_too_large"),
    ] {
        assert_eq!(home.command(&["send", "bob", "--file", "-"]).run_with(bytes).code(), code);
        assert_eq!(home.command(&["send", "bob"]).arg(OsStr::from_bytes(bytes)).run().code(), code);
    }
    assert_mentions(&home.run(&["send", "bob", "--file", "missing.txt"]).message(), &["missing.txt"]);
    assert_eq!(poll(&home, "bob"), json!([]));
}

#[test]
fn endless_input_is_refused_with_the_limit_and_the_way_round_it() {
    let home = home().with_agents(&["bob"]);
    for script in [r#"yes | "$0" send bob --file -"#, r#""$0" send bob --file /dev/zero"#] {
        let outcome = home.program("sh").args(["-c", script]).arg(home.binary()).run();
        assert_eq!(outcome.code(), "message_too_large");
        assert_mentions(&outcome.message().replace(',', ""), &["120000", "path"]);
    }
}

#[test]
fn a_request_id_makes_a_send_safe_to_repeat() {
    let home = home().with_agents(&["alice", "bob"]);
    let send = |from, to, text| home.run(&["--as", from, "send", to, text, "--request-id", "r1"]);
    let first = send("terminal", "bob", "deploy").data();
    assert_eq!(send("terminal", "bob", "deploy").data(), first);
    assert_eq!(send("terminal", "bob", "roll back").code(), "request_conflict");
    assert_eq!(send("terminal", "alice", "deploy").code(), "request_conflict");
    send("alice", "bob", "ids are per sender").data();
    assert_eq!(inbox(&home, "bob"), ["deploy", "ids are per sender"]);
}

#[test]
fn only_ones_own_unbatched_message_can_be_cancelled() {
    let home = home().with_agents(&["bob"]);
    let (withdrawn, kept) = (home.send("bob", "withdrawn"), home.send("bob", "kept"));
    home.err(&["--as", "bob", "cancel", &kept]);
    home.ok(&["cancel", &withdrawn]);
    assert_eq!(home.receipt(&withdrawn)["state"], "cancelled");
    assert_eq!(inbox(&home, "bob"), ["kept"]);
    home.err(&["cancel", &kept]);
    assert_eq!(inbox(&home, "bob"), ["kept"]);
}

#[test]
fn a_request_that_drops_its_parent_is_other_content() {
    let home = home().with_agents(&["bob"]);
    let (parent, send) = (home.send("bob", "first"), ["send", "bob", "second", "--request-id", "r"]);
    home.command(&send).args(["--reply-to", &parent]).run().data();
    assert_eq!(home.err(&send), "request_conflict");
}
