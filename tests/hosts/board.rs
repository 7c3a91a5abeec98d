//! The live board, in a real terminal.

use serde_json::json;
use yello_testkit::real::Terminal;
use yello_testkit::{Run, Signal};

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

#[test]
#[ignore = "needs tmux"]
fn a_board_that_is_killed_gives_the_terminal_back() {
    let home = home();
    let mut shell = home.program("sh");
    shell
        .args(["-c", r#"sh -c 'echo $$ >pid; exec "$0" board --watch' "$0"; stty -a; read line"#])
        .arg(home.binary());
    let terminal = Terminal::start(&shell);
    terminal.await_text("0 of 0 online");
    assert!(home.program("sh").args(["-c", "kill $(cat pid)"]).run().status.success());
    let screen = terminal.await_text("icanon");
    assert!(!screen.contains("-icanon") && !screen.contains("online"), "{screen}");
}
