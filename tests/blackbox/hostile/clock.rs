//! A wall clock that jumps, by libfaketime.

use super::*;

/// A home whose processes all read their clock's offset from one file.
fn home_with_a_clock(config: &str) -> Home {
    let home = bare_home().with_config(config);
    let library = "/usr/$LIB/faketime/libfaketimeMT.so.1";
    let settings =
        "FAKETIME_TIMESTAMP_FILE=$HOME/clock FAKETIME_NO_CACHE=1 DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1";
    set_clock(&home, "+0");
    wrapped(&home, &format!("env LD_PRELOAD='{library}' {settings}"))
}

fn set_clock(home: &Home, offset: &str) {
    shell(home, &format!("echo {offset} >clock.new; mv clock.new clock"));
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_set_back_delays_no_retry() {
    let home = home_with_a_clock("retry_seconds = [0.5, 3600, 3600]");
    let mut bob = Session::named(&home, "bob");
    bob.host.prompt("a turn, which keeps the retry until the clock has jumped");
    let before = home.send("bob", "before");
    bob.mcp.next_batch();
    set_clock(&home, "-30d");
    bob.host.stop();
    assert_eq!(bob.mcp.next_batch().attempt, 2);

    let after = home.send("bob", "after");
    assert!(time(&home.receipt(&after)["sentAt"]) < time(&home.receipt(&before)["sentAt"]));
    assert_eq!(Vec::from_iter(bob.mcp.poll().iter().flat_map(Batch::texts)), ["before", "after"]);
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_set_forward_costs_one_attempt_and_expires_tickets() {
    let home = home_with_a_clock(PATIENT);
    let mut bob = Session::named(&home, "bob");
    let (message, ticket) = (home.send("bob", "before"), bob.host.ticket());
    bob.mcp.next_batch();
    set_clock(&home, "+30d");
    ring(&home);
    assert_eq!(bob.mcp.next_batch().attempt, 2);
    assert_eq!(ticket.exchange(&ticket.handshake()).0, 401);
    assert_delivers(&home, &mut bob);
    assert_has(&home.receipt(&message), json!({"state": "presented", "attempts": 2}));
}

/// In sleep the wall clock runs on and timers do not, so only the slow check can notice.
#[test]
#[ignore = "needs libfaketime, and takes half a minute"]
fn after_a_nights_sleep_the_overdue_retry_comes_unrung() {
    let home = home_with_a_clock(PATIENT);
    let mut bob = Session::named(&home, "bob");
    home.send("bob", "before");
    bob.mcp.next_batch();
    freeze(&home, &mut bob);
    set_clock(&home, "+8h");
    assert_has(&home.receipt("m1"), json!({"state": "presented", "attempts": 1}));
    bob.channel.signal(Signal::CONT);
    assert_eq!(bob.mcp.next_batch().attempt, 2);
    assert_delivers(&home, &mut bob);
}
