//! Any interleaving keeps the promise, the order and the cap.
//!
//! The ledger is written from the rules alone. It learns only what a sender and a recipient see.

use std::collections::BTreeMap;

use proptest::{prelude::*, sample::Index};
use yello::{
    model::{BatchId, Mail, MessageId, MessageState, Priority},
    ops::{
        control::{Action, Steer},
        fetch::Poll,
        receipt::Cancel,
        turn::TurnEvent,
    },
};

use crate::simulation::{SENDERS, Simulation, Stepped};

const WAITS: [i64; 3] = [30_000, 120_000, 600_000];

#[derive(Clone, Debug)]
enum Event {
    Send(usize, Priority),
    Cancel(Index),
    Present,
    Poll,
    Acknowledge(Index),
    Attach,
    Detach,
    Steer(Action),
    Prompt,
    TurnEnds,
    Interrupt,
    Kill,
    Restart,
    TakeOver,
    Wait(i64),
}

fn event() -> impl Strategy<Value = Event> {
    use Event::*;
    let priority =
        prop_oneof![1 => Just(Priority::Low), 6 => Just(Priority::Medium), 1 => Just(Priority::Critical)];
    let rare = vec![Poll, Attach, Detach, Prompt, TurnEnds, TurnEnds, Interrupt, Kill, Restart, TakeOver];
    prop_oneof![
        10 => (prop_oneof![3 => Just(0), 1 => Just(1)], priority).prop_map(|(sender, priority)| Send(sender, priority)),
        16 => Just(Present),
        3 => any::<Index>().prop_map(Acknowledge),
        1 => any::<Index>().prop_map(Cancel),
        4 => prop::sample::select(vec![1, 29_999, 30_000, 120_000, 600_000]).prop_map(Wait),
        2 => prop::sample::select(vec![Action::Pause, Action::Resume, Action::Resume, Action::Retry]).prop_map(Steer),
        5 => prop::sample::select(rare),
    ]
}

struct Sent {
    sender: usize,
    priority: Priority,
    batch: Option<BatchId>,
    cancelled: bool,
}

#[derive(Default)]
struct Handed {
    sender: usize,
    messages: Vec<MessageId>,
    attempts: u8,
    presented_at: i64,
    /// Its last presentation went to a socket or a process that has since been replaced.
    lost: bool,
    acknowledged: bool,
}

impl Handed {
    fn in_review(&self, now: i64) -> bool {
        !self.acknowledged && self.attempts == 3 && now >= self.presented_at + WAITS[2]
    }
}

#[derive(Default)]
struct Ledger {
    messages: BTreeMap<MessageId, Sent>,
    batches: BTreeMap<BatchId, Handed>,
    /// Every copy that bob was given, with the number of the session that it was given to.
    copies: Vec<(Mail, u32)>,
    session: u32,
    paused: bool,
    interrupted: bool,
    busy: bool,
    /// A socket has attached, and no pass has seen it yet.
    fresh_socket: bool,
}

impl Ledger {
    fn apply(&mut self, event: Event, bob: &mut Simulation) {
        match event {
            Event::Send(sender, priority) => {
                let id = bob.send(SENDERS[sender], "text", priority);
                assert!(
                    self.messages
                        .insert(id, Sent { sender, priority, batch: None, cancelled: false })
                        .is_none()
                );
            }
            Event::Cancel(which) if !self.messages.is_empty() => {
                let at = which.index(self.messages.len());
                let (&id, sent) = self.messages.iter_mut().nth(at).unwrap();
                sent.cancelled = bob.as_agent(SENDERS[sent.sender], Cancel(id)).is_ok();
                assert_eq!(sent.cancelled, sent.batch.is_none());
            }
            Event::Acknowledge(which) if !self.copies.is_empty() => {
                let (mail, session) = which.get(&self.copies).clone();
                self.acknowledge(&mail, session, bob);
            }
            Event::Cancel(_) | Event::Acknowledge(_) => {}
            Event::Present => _ = self.present(bob),
            Event::Poll => {
                let polled = bob.as_bob(Poll).unwrap().batches;
                polled.iter().for_each(|mail| assert_eq!(self.hand(mail).attempts, mail.attempts));
                let count: usize = polled.iter().map(|mail| mail.messages.len()).sum();
                assert_eq!(count, self.unacknowledged().count(), "a poll shows all that is unacknowledged");
            }
            Event::Attach => self.fresh_socket |= bob.set_socket(true),
            Event::Detach => _ = bob.set_socket(false),
            Event::Steer(action) => {
                bob.as_bob(Steer { action, all: false }).unwrap();
                let in_review = self.batches.values_mut().filter(|batch| batch.in_review(bob.now()));
                match action {
                    Action::Retry => in_review.for_each(|batch| batch.attempts = 0),
                    _ => self.paused = action == Action::Pause,
                }
            }
            Event::Prompt => {
                bob.record(TurnEvent::Began { typed: true, end_is_reported: true });
                (self.busy, self.interrupted) = (true, false);
            }
            Event::TurnEnds => {
                bob.record(TurnEvent::Ended);
                self.busy = false;
            }
            Event::Interrupt => {
                bob.record(TurnEvent::Interrupted { discards: false });
                (self.busy, self.interrupted) = (false, true);
            }
            Event::Kill => bob.kill(),
            Event::Restart => {
                bob.restart();
                self.lose_presentations();
            }
            Event::TakeOver => {
                bob.take_over();
                (self.session, self.busy, self.interrupted) = (self.session + 1, false, false);
                self.lose_presentations();
            }
            Event::Wait(millis) => bob.shift_clock(millis),
        }
    }

    fn lose_presentations(&mut self) {
        self.fresh_socket = false;
        self.batches.values_mut().for_each(|batch| batch.lost = true);
    }

    fn unacknowledged(&self) -> impl Iterator<Item = (&MessageId, &Sent)> {
        let acknowledged = |sent: &Sent| sent.batch.is_some_and(|batch| self.batches[&batch].acknowledged);
        self.messages.iter().filter(move |(_, sent)| !sent.cancelled && !acknowledged(sent))
    }

    /// Checks that a batch is fixed, or else is the next run of its chat.
    fn hand(&mut self, mail: &Mail) -> &mut Handed {
        let ids: Vec<_> = mail.messages.iter().map(|message| message.id).collect();
        let sender = self.messages[&ids[0]].sender;
        self.copies.push((mail.clone(), self.session));
        let batch = self.batches.entry(mail.id).or_insert_with(|| {
            let unbatched = |sent: &Sent| sent.sender == sender && sent.batch.is_none() && !sent.cancelled;
            let next = self.messages.iter_mut().filter(|(_, sent)| unbatched(sent)).take(ids.len());
            let messages = next.map(|(&id, sent)| (sent.batch = Some(mail.id), id).1).collect();
            Handed { sender, messages, ..Handed::default() }
        });
        assert_eq!(batch.messages, ids);
        assert!(!batch.acknowledged, "{} came again after its acknowledgment", mail.id);
        batch
    }

    /// Whether the window of this sender's chat lets another batch out.
    fn has_room(&self, sender: usize, now: i64) -> bool {
        let awaited =
            |it: &&Handed| it.sender == sender && it.attempts > 0 && !it.acknowledged && !it.in_review(now);
        self.batches.values().filter(awaited).count() < 4
            || self.unseen(sender).any(|it| it == Priority::Critical)
    }

    fn unseen(&self, sender: usize) -> impl Iterator<Item = Priority> {
        let unseen = move |sent: &&Sent| {
            sent.sender == sender && sent.batch.is_none_or(|it| self.batches[&it].attempts == 0)
        };
        self.unacknowledged().map(|(_, sent)| sent).filter(unseen).map(|sent| sent.priority)
    }

    fn is_due_again(&self, batch: &Handed, now: i64) -> bool {
        let waited = || !self.busy && now >= batch.presented_at + WAITS[usize::from(batch.attempts) - 1];
        !batch.acknowledged && (1..3).contains(&batch.attempts) && (batch.lost || waited())
    }

    /// Says whether anything was presented.
    fn present(&mut self, bob: &mut Simulation) -> bool {
        let (Some(stepped), now) = (bob.step(), bob.now()) else { return false };
        if self.fresh_socket {
            self.lose_presentations();
        }
        let (held, room) = (self.paused || self.interrupted, [0, 1].map(|sender| self.has_room(sender, now)));
        let Stepped::Presented(mail) = stepped else {
            let wakes =
                |batch: &Handed| batch.messages.iter().any(|id| self.messages[id].priority > Priority::Low);
            let retry_owed = self.batches.values().any(|batch| wakes(batch) && self.is_due_again(batch, now));
            let first_owed =
                (0..2).any(|sender| room[sender] && self.unseen(sender).any(|it| it > Priority::Low));
            assert!(held || !(retry_owed || first_owed), "the coordinator rests while mail is due");
            return false;
        };
        assert!(!held, "{} was presented under a hold", mail.id);
        self.hand(&mail);
        let batch = &self.batches[&mail.id];
        if batch.attempts == 0 {
            let passed_over = |it: &Handed| it.sender == batch.sender && it.attempts == 0 && !it.acknowledged;
            assert!(room[batch.sender], "{} went past the window", mail.id);
            assert!(
                !self.batches.range(..mail.id).any(|(_, it)| passed_over(it)),
                "{} jumped the queue",
                mail.id
            );
        } else {
            assert!(self.is_due_again(batch, now), "{} came early, or a fourth time", mail.id);
        }
        let batch = self.batches.get_mut(&mail.id).unwrap();
        (batch.attempts, batch.presented_at, batch.lost) = (batch.attempts + 1, now, false);
        assert_eq!(mail.attempts, batch.attempts);
        true
    }

    fn acknowledge(&mut self, mail: &Mail, session: u32, bob: &mut Simulation) {
        let batch = self.batches.get_mut(&mail.id).unwrap();
        match bob.acknowledge(mail) {
            Ok(done) => {
                assert!(session == self.session || batch.acknowledged, "an earlier session's receipt worked");
                assert_eq!(done.already, std::mem::replace(&mut batch.acknowledged, true));
            }
            Err(error) => assert_eq!((error.code(), session == self.session), ("invalid_receipt", false)),
        }
    }

    /// What each sender is told is the truth.
    fn check_receipts(&self, bob: &mut Simulation) {
        use MessageState::*;
        for (&id, sent) in &self.messages {
            let (report, batch) = (bob.receipt(id), sent.batch.map(|batch| &self.batches[&batch]));
            let possible: &[_] = match batch {
                _ if sent.cancelled => &[Cancelled],
                Some(batch) if batch.acknowledged => &[Acknowledged],
                Some(batch) if batch.in_review(bob.now()) => &[NeedsReview],
                Some(batch) if batch.attempts > 0 => &[Presented, Held],
                _ => &[Stored, Held],
            };
            assert!(possible.contains(&report.state), "{report:?} should be one of {possible:?}");
            assert!(report.state != Held || self.paused || self.interrupted);
            assert_eq!(report.attempts, batch.map_or(0, |batch| batch.attempts));
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn any_interleaving_keeps_the_promise(events in prop::collection::vec(event(), 0..160)) {
        let (mut bob, mut ledger) = (Simulation::new(), Ledger::default());
        for (count, event) in events.into_iter().enumerate() {
            ledger.apply(event, &mut bob);
            if count % 32 == 31 {
                ledger.check_receipts(&mut bob);
            }
        }

        // Once the faults stop, a session that never acknowledges sees everything end in review...
        [Event::Restart, Event::Steer(Action::Resume)].into_iter().for_each(|event| ledger.apply(event, &mut bob));
        loop {
            [Event::Wait(600_000), Event::Prompt, Event::TurnEnds].into_iter().for_each(|event| ledger.apply(event, &mut bob));
            if std::iter::from_fn(|| ledger.present(&mut bob).then_some(())).count() == 0 {
                break;
            }
        }
        for (id, sent) in ledger.unacknowledged() {
            prop_assert!(sent.batch.is_some_and(|batch| ledger.batches[&batch].in_review(bob.now())), "{id} vanished");
        }
        ledger.check_receipts(&mut bob);

        // ...where it can still all be fetched and acknowledged.
        for mail in bob.as_bob(Poll).unwrap().batches {
            ledger.acknowledge(&mail, ledger.session, &mut bob);
        }
        prop_assert_eq!(ledger.unacknowledged().count(), 0);
        ledger.check_receipts(&mut bob);
    }
}
