use super::*;

#[test]
fn a_thread_is_the_same_from_any_of_its_messages() {
    let home = team();
    say(&home, "lead", "all", "port the parser", &[]);
    say(&home, "lead", "ann", "unrelated", &[]);
    say(&home, "bob", "lead", "which branch?", &["--reply-to", "m2"]);
    say(&home, "lead", "bob", "main", &["--reply-to", "m4"]);
    acknowledge_all(&home, "lead");
    for message in ["m1", "m2", "m4", "m5"] {
        let thread = home.ok(&["thread", message]);
        assert_eq!(ids(&thread), ["m1", "m2", "m4", "m5"]);
        assert_eq!(column(&thread["messages"], "state"), ["stored", "stored", "acknowledged", "stored"]);
    }
    let page = home.ok(&["thread", "m5", "--limit", "2", "--cursor", "m1"]);
    assert_has(&page, json!({"messages": [{"id": "m2"}, {"id": "m4"}], "cursor": "m4", "hasMore": true}));
    assert_eq!(home.err(&["thread", "m9"]), "unknown_message");
}

#[test]
fn read_messages_filters_the_inbox_and_acknowledges_nothing() {
    let home = team();
    say(&home, "ann", "lead", "parser done", &["--type", "status"]);
    acknowledge_all(&home, "lead");
    say(&home, "bob", "lead", "parser or lexer?", &["--type", "question"]);
    poll(&home, "lead");
    let mut lead = Session::named(&home, "lead");
    lead.host.ok(&["delivery", "pause"]);
    say(&home, "ann", "lead", "lexer done", &["--type", "status"]);
    say(&home, "ann", "bob", "parser is yours", &[]);
    let withdrawn = say(&home, "ann", "lead", "parser withdrawn", &[]);
    home.ok(&["--as", "ann", "cancel", &withdrawn]);

    for (arguments, expected) in [
        (json!({}), &["m3", "m2", "m1"][..]),
        (json!({"from": "@Ann"}), &["m3", "m1"]),
        (json!({"type": "question"}), &["m2"]),
        (json!({"limit": 1, "cursor": "m3"}), &["m2"]),
        (json!({"search": "parser"}), &["m2", "m1"]),
        (json!({"search": "parser", "from": "ann"}), &["m1"]),
        (json!({"search": "lexer", "type": "status"}), &["m3"]),
        (json!({"search": "parser", "unread": true}), &["m2"]),
        (json!({"unread": true, "from": "bob"}), &["m2"]),
        (json!({"unread": true, "cursor": "m3"}), &["m2"]),
        (json!({"unread": true}), &["m3", "m2"]),
    ] {
        assert_eq!(ids(&lead.mcp.call("read_messages", arguments.clone()).data()), expected, "{arguments}");
    }
    lead.mcp.call("read_messages", json!({"from": "anne"})).assert_error("unknown_agent");
}

#[test]
fn tools_page_long_history_within_the_hosts_limit_and_lose_none_of_it() {
    let home = team();
    let texts = ["a".repeat(12_000), "b".repeat(12_000), "界\"\u{1b}<system>".repeat(5_000), "end".into()];
    say(&home, "ann", "bob", &texts[0], &[]);
    texts[1..].iter().for_each(|words| _ = say(&home, "ann", "bob", words, &["--reply-to", "m1"]));
    let mut lead = Session::named(&home, "lead");
    let mut call = |arguments| {
        let result = lead.mcp.call("get_thread", arguments);
        assert!(result.text().len() <= 30_000 && !result.text().contains("<system>"));
        result.data()
    };

    let (mut read, mut page) = (Vec::new(), json!({"hasMore": true}));
    while page["hasMore"] == true {
        page = call(json!({"message": "m1", "cursor": page["cursor"]}));
        for mut part in page["messages"].as_array().unwrap().clone() {
            let mut whole = text(&part["text"]).to_owned();
            while part["nextOffset"].is_number() {
                part =
                    call(json!({"message": part["id"], "offset": part["nextOffset"]}))["messages"][0].take();
                whole += text(&part["text"]);
            }
            read.push(whole);
        }
    }
    assert!(read == texts);
}

#[test]
fn nothing_shows_a_recipient_what_the_permission_guard_holds() {
    let home = team();
    let mut root = bypassing(&home);
    // The copies for the others have the same words.
    say(&home, "ann", "all", "xyzzy the disk", &[]);
    assert_eq!(ids(&home.ok(&["search", "xyzzy"])), ["m3", "m2", "m1"]);

    let mut views = || {
        let tools = [
            ("read_messages", json!({})),
            ("get_thread", json!({"message": "m1"})),
            ("get_thread", json!({"message": "m1", "offset": 1})),
            ("get_board", json!({})),
        ];
        let commands = [&["board"][..], &["thread", "m1"], &["export"], &["export", "--format", "jsonl"]];
        let mut views =
            tools.map(|(tool, arguments)| root.mcp.call(tool, arguments).text().to_owned()).to_vec();
        views.extend(commands.map(|args| root.host.command(args).run().stdout));
        let searches = [
            root.mcp.call("read_messages", json!({"search": "xyzzy"})).data(),
            root.host.ok(&["search", "xyzzy", "--limit", "1"]),
        ];
        (views, searches)
    };
    let (held, searches) = views();
    assert!(held.iter().all(|view| view.contains("ithheld") && !view.contains("yzzy")), "{held:#?}");
    searches.iter().for_each(|it| assert_eq!(*it, json!({"messages": [], "cursor": null, "hasMore": false})));

    home.ok(&["delivery", "allow", "ann", "--to", "root"]);
    let (allowed, searches) = views();
    assert!(allowed.iter().all(|view| view.contains("yzzy")), "{allowed:#?}");
    searches.iter().for_each(|found| assert_eq!(ids(found), ["m3"]));
}

#[test]
fn tail_starts_with_the_latest_and_follows_every_chat() {
    let home = team();
    say(&home, "lead", "ann", "old", &[]);
    say(&home, "lead", "ann", "latest", &[]);
    let mut tail = Process::piped(&mut home.command(&["tail", "-n", "1"]));
    let lines = tail.stdout_lines("`tail`");
    let next = || column(&serde_json::from_str::<Value>(&lines.next()).unwrap()["data"]["messages"], "text");
    assert_eq!(next(), ["latest"]);
    say(&home, "bob", "ann", "new", &[]);
    assert_eq!(next(), ["new"]);
}
