//! The live board, in a real terminal.

use serde_json::json;
use yello_testkit::Signal;
use yello_testkit::real::Terminal;

use crate::home;

#[test]
#[ignore = "needs tmux"]
fn the_live_board_follows_mail_receipts_and_deaths_and_can_send() {
    let home = home().with_agents(&["worker"]);
    let board = Terminal::start(&home.command(&["board", "--watch"]));
    board.await_text("0 of 1 online");
    let worker = home.watch("worker");
    board.await_text("1 of 1 online");

    board.write("sworker");
    board.press("Enter");
    board.write("rebase 主干");
    board.press("Enter");
    let batch = worker.next_batch();
    assert_eq!(batch["messages"][0]["text"], json!("rebase 主干"));
    board.await_text("[presented] m1");

    home.ack("worker", &batch, &[]).data();
    board.await_text("[acknowledged] m1");
    worker.process.signal(Signal::KILL);
    board.await_text("0 of 1 online");
    board.write("q");
    board.await_exit();
}
