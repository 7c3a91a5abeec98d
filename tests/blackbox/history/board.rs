use super::*;

#[test]
fn the_board_shows_agents_and_the_latest_messages() {
    let home = team();
    home.ok(&["--as", "ann", "agent", "update", "--status", "blocked", "--summary", "no key\n\u{1b}[2J"]);
    say(&home, "ann", "lead", "where is\nthe key?", &["--type", "question"]);
    let agents =
        json!([{"handle": "ann", "status": "blocked", "unread": 0}, {}, {"handle": "lead", "unread": 1}]);
    assert_has(&home.ok(&["board"]), json!({"agents": agents, "recent": [{"id": "m1", "state": "stored"}]}));
    let shown = home.run(&["board", "--pretty"]).stdout;
    assert_mentions(&shown, &[r"ann (blocked) | no key \u{1b}[2J", "| where is the key?"]);
    assert_eq!(home.err(&["board", "--watch"]), "invalid_argument");
}

#[test]
fn a_board_too_large_for_a_tool_keeps_live_agents_and_counts_the_rest() {
    let home = team();
    let mut zoe = Session::named(&home, "zoe");
    let crowd = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 500)
                 INSERT INTO agent (handle, kind, summary) SELECT 'w' || i, 'persistent', hex(zeroblob(500)) FROM n";
    store(&home).execute(crowd, []).unwrap();
    home.send("ann", &"long ".repeat(20_000));
    let result = zoe.mcp.call("get_board", json!({}));
    assert!(result.text().len() <= 30_000);
    let board = result.data();
    let handles = column(&board["agents"], "handle");
    assert_eq!(handles[..2], ["zoe", "ann"]);
    assert_eq!(board["moreAgents"], 504 - handles.len());
    assert_has(&board["recent"], json!([{"id": "m1", "nextOffset": 200}]));
}
