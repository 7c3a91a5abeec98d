//! The shortest and the longest messages, and text that is not ASCII.

use std::cell::RefCell;
use std::time::Duration;

use crate::fixtures::peers::Hcom;
use crate::fixtures::{Session, text};
use crate::harness::{Bench, Table};

const TABLE: Table<6> = Table {
    title: "Message sizes",
    columns: [
        "Text, p50 / p99 in ms",
        "MCP: presented",
        "MCP: confirmed",
        "CLI: presented",
        "CLI: exited",
        "hcom: presented",
    ],
};

const ENGLISH: &str = "The parser's tests are green again, so \"main\" can be rebased on top of it.\n";
const CJK: &str = "解析器的测试已经通过。テストは成功です。테스트 완료\n";

pub fn run(bench: &Bench) {
    let home = bench.home();
    let sessions = RefCell::new((Session::start(&home, "alice"), Session::start(&home, "bob")));
    // puenteo refuses more than 32,000 characters.
    let hcom = Hcom::new();
    hcom.add("bobo");
    for (name, body) in [
        ("1 byte", "x".to_owned()),
        ("200 bytes", text::body(0)),
        ("120,000 bytes", fill(ENGLISH, 120_000)),
        ("120,000 bytes in one line", fill("x", 120_000)),
        ("200 bytes of CJK", fill(CJK, 200)),
        ("120,000 bytes of CJK", fill(CJK, 120_000)),
    ] {
        let [tool, command, peer] = bench.samples(100).interleaved([
            &mut |_| {
                let (alice, bob) = &mut *sessions.borrow_mut();
                alice.send_by_tool(bob, &body)
            },
            &mut |_| {
                let (alice, bob) = &mut *sessions.borrow_mut();
                alice.send_by_command(bob, &body)
            },
            &mut |_| (hcom.deliver("bobo", &body), Duration::ZERO),
        ]);
        let [[a, b], [c, d]] = [tool, command].map(|times| [times.map(|it| it.0), times.map(|it| it.1)]);
        bench.report.row(TABLE, [&name, &a, &b, &c, &d, &peer.map(|it| it.0)]);
    }
}

/// `piece` over and over, and dots to make exactly `bytes`.
fn fill(piece: &str, bytes: usize) -> String {
    let mut text = piece.repeat(bytes.div_ceil(piece.len()));
    text.truncate(text.floor_char_boundary(bytes - 1));
    let dots = ".".repeat(bytes - text.len());
    text + &dots
}
