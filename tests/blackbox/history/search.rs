use std::{fs, thread};

use super::*;

#[track_caller]
fn found(home: &Home, words: &str) -> Vec<String> {
    ids(&home.ok(&["search", "--", words]))
}

#[test]
fn words_are_found_in_any_script_and_are_never_syntax() {
    let home = team();
    for words in [
        "Deployed the Café API",
        "数据库迁移已完成，测试通过",
        "先测。试一下parser模块",
        "テストが失敗しました",
        "배포가 끝났습니다",
        "call foo_bar() AND not baz ✅",
        "ПРИВЕТ мир",
    ] {
        home.send("ann", words);
    }
    for (words, expected) in [
        ("api CAFE deploy", &["m1"][..]),
        ("api parser", &[]),
        ("迁移", &["m2"]),
        ("测试", &["m2"]),
        ("移迁", &[]),
        ("测", &["m3", "m2"]),
        ("完成，测试", &["m2"]),
        ("parser", &["m3"]),
        ("失敗", &["m4"]),
        ("배포", &["m5"]),
        ("привет", &["m7"]),
        ("✅", &["m6"]),
        ("foo_bar()", &["m6"]),
        ("AND", &["m6"]),
        ("NOT baz", &["m6"]),
        ("\"baz * -", &["m6"]),
        ("api OR baz", &[]),
        ("text:api", &[]),
        ("0note", &[]),
        ("\") ^ ' %", &[]),
    ] {
        assert_eq!(found(&home, words), expected, "{words}");
    }
    assert_eq!(home.err(&["search", " "]), "invalid_argument");
}

#[test]
fn spelling_variants_match_and_different_words_do_not() {
    let home = team();
    for (text, same, different) in [
        ("\x1b[1;31merror\x1b[0m: no\nmore\x1b[1mFAILED", "error no morefailed", "31merror"),
        ("one.rs\x1ftwo.rs é \x1b]8;;cut\nbeyond", "two beyond", "rstwo"),
        ("Ελλάδα ΟΔΟΣ ещё Łódź", "ελλαδα οδός еще lodz", "ελλα"),
        ("\u{1112}\u{1161}\u{11ab} か\u{3099} ＡＢＣ１２３", "한 が abc123", "か"),
        ("Node™ at 20°C ✔\u{fe0f}", "node 20 ✔", "nodetm"),
        ("ดี", "ดี", "ดู"),
        ("दिन किताब", "दिन", "दान"),
        ("שָׁלוֹם كَتَبَ", "שלום كتب", "של"),
    ] {
        let id = home.send("ann", text);
        assert_eq!(found(&home, same), [id], "{same}");
        assert!(found(&home, different).is_empty(), "{different}");
    }
}

#[test]
fn searches_at_once_each_find_what_is_new_and_page_backwards() {
    let home = team();
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let id = home.send("ann", "green");
                assert!(found(&home, "green").contains(&id));
            });
        }
    });
    let page = home.ok(&["search", "green", "--limit", "2", "--cursor", "m5"]);
    assert_has(&page, json!({"messages": [{"id": "m4"}, {"id": "m3"}], "cursor": "m3", "hasMore": true}));
}

#[test]
fn the_index_is_rebuilt_when_it_is_damaged_or_the_store_is_another() {
    let home = team();
    home.send("ann", "first");
    let index = home.state().join("search.db");
    assert!(!index.exists(), "sending must not pay for search");
    assert_eq!(found(&home, "first"), ["m1"]);

    fs::write(&index, "not a database, though long enough to look like one".repeat(99)).unwrap();
    assert_eq!(found(&home, "first"), ["m1"]);

    fs::remove_file(home.state().join("yello.db")).unwrap();
    let home = home.with_agents(&["ann"]);
    assert_eq!(home.send("ann", "second"), "m1");
    assert!(found(&home, "first").is_empty());
    assert_eq!(found(&home, "second"), ["m1"]);
}
