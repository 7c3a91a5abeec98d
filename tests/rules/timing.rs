//! When batches are presented, by the default waits of 30, 120 and 600 seconds.

use yello::{
    model::{Mail, MessageState, Priority::*},
    ops::{fetch::Poll, turn::TurnEvent},
};

use crate::simulation::Simulation;

const HOUR: i64 = 3600;

fn began(end_is_reported: bool) -> TurnEvent {
    TurnEvent::Began { typed: true, end_is_reported }
}

fn times(presented: &[(i64, Mail)]) -> Vec<i64> {
    presented.iter().map(|(second, _)| *second).collect()
}

fn texts(presented: &[(i64, Mail)]) -> Vec<Vec<&str>> {
    presented
        .iter()
        .map(|(_, mail)| mail.messages.iter().map(|message| message.text.as_str()).collect())
        .collect()
}

#[test]
fn three_unanswered_presentations_end_in_review() {
    let mut bob = Simulation::new();
    let message = bob.send("alice", "tests are green", Medium);
    assert_eq!(times(&bob.run_for(749)), [0, 30, 150]);
    assert_eq!(bob.receipt(message).state, MessageState::Presented);
    assert!(bob.run_for(1).is_empty());
    assert_eq!(bob.receipt(message).state, MessageState::NeedsReview);
    assert!(bob.run_for(24 * HOUR).is_empty());
}

#[test]
fn review_comes_and_the_sender_is_told_once_even_if_the_recipient_is_dead() {
    let mut bob = Simulation::new();
    let message = bob.send("alice", "anyone?", Medium);
    bob.run_for(150);
    bob.kill();
    bob.shift_clock(600_000);
    assert_eq!(bob.receipt(message).state, MessageState::NeedsReview);
    bob.as_agent("alice", Poll).unwrap();
    let batches = bob.as_agent("alice", Poll).unwrap().batches;
    let notices: Vec<_> = batches.iter().flat_map(|mail| &mail.messages).map(|it| &it.text).collect();
    assert_eq!(
        notices,
        ["bob did not acknowledge m1 after 3 presentations. It may be unread; do not wait for an answer."]
    );
}

#[test]
fn a_retry_waits_out_a_turn_and_a_first_presentation_does_not() {
    let mut bob = Simulation::new();
    bob.record(began(true));
    bob.send("alice", "mid-turn", Medium);
    assert_eq!(times(&bob.run_for(HOUR)), [0]);
    bob.record(TurnEvent::Ended);
    assert_eq!(times(&bob.run_for(HOUR)), [0, 120]);
}

#[test]
fn a_turn_that_may_never_be_reported_over_holds_retries_for_ten_minutes() {
    for event in [began(false), TurnEvent::Failed] {
        let mut bob = Simulation::new();
        bob.record(event);
        bob.send("alice", "mid-turn", Medium);
        assert_eq!(times(&bob.run_for(HOUR)), [0, 600, 720]);
    }
}

#[test]
fn a_clock_set_back_does_not_lengthen_a_wait() {
    let mut bob = Simulation::new();
    bob.send("alice", "hello", Medium);
    bob.run_for(0);
    bob.shift_clock(-24 * HOUR * 1000);
    assert_eq!(times(&bob.run_for(HOUR)), [30, 150]);
}

#[test]
fn a_night_asleep_costs_one_attempt_and_not_all() {
    let mut bob = Simulation::new();
    bob.send("alice", "hello", Medium);
    bob.run_for(0);
    bob.shift_clock(9 * HOUR * 1000);
    assert_eq!(times(&bob.run_for(HOUR)), [0, 120]);
}

#[test]
fn mail_collects_behind_four_batches_unless_it_is_critical() {
    let mut bob = Simulation::new();
    let mut presented = Vec::new();
    for text in ["1", "2", "3", "4", "5", "6"] {
        bob.send("alice", text, High);
        presented.extend(bob.run_for(0));
    }
    assert_eq!(texts(&presented), [["1"], ["2"], ["3"], ["4"]]);
    bob.send("alice", "stop", Critical);
    assert_eq!(texts(&bob.run_for(0)), [["5", "6", "stop"]]);
    assert_eq!(bob.acknowledge(&presented[0].1).unwrap().waiting, 6);
}

#[test]
fn the_more_urgent_chat_goes_first() {
    let mut bob = Simulation::new();
    bob.send("alice", "older", Medium);
    bob.send("carol", "context", Low);
    bob.send("carol", "urgent", High);
    assert_eq!(texts(&bob.run_for(0)), [vec!["context", "urgent"], vec!["older"]]);
}

#[test]
fn low_mail_only_rides_with_another_batch_or_a_prompt() {
    let mut bob = Simulation::new();
    bob.send("alice", "fyi", Low);
    assert!(bob.run_for(HOUR).is_empty());
    bob.send("carol", "question", Medium);
    let presented = bob.run_for(0);
    assert_eq!(texts(&presented), [["question"], ["fyi"]]);
    bob.acknowledge(&presented[0].1).unwrap();
    assert!(bob.run_for(HOUR).is_empty(), "nor does its retry wake anyone");

    bob.send("carol", "aside", Low);
    bob.record(began(true));
    assert_eq!(texts(&bob.run_for(0)), [["aside"]]);
}
