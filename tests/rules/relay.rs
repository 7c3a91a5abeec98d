//! Two machines on one simulated clock, with a server in between that does as it likes.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::SliceRandom};
use tempfile::TempDir;
use yello::{
    model::{
        AgentId, Batch, Chain, Draft, Handle, Hold, Host, Kind, Message, MessageId, MessageState, Presence,
        SessionKey, Timestamp, Workspace,
        relay::{Dismissal, Endpoint, Invite, Payload, PublicKey, Secret, Transit},
        talk::TalkState,
    },
    ops::{
        Access, Caller, Context, Engine, Operation,
        agents::{CreateAgent, Profile},
        control::{Action, Steer},
        receipt::{GetReceipt, Report},
        register::UseAgent,
        relay::{Arrival, Collect, Enrol, MakeInvite, Post, Published, Receive, Revoke, Standing, Survey},
        send::SendMessage,
        talk::{Bind, Control, Recipient},
        wait::FindReply,
    },
    os::Home,
};

/// Machine `a` has the agents `ann` and `amy`; machine `b` has `bob` and `bea`.
struct World {
    engines: [Engine; 2],
    clock: Arc<AtomicI64>,
    _folder: TempDir,
}

const A: usize = 0;
const B: usize = 1;

fn key(machine: usize) -> PublicKey {
    PublicKey([machine as u8; 32])
}

impl World {
    fn new() -> Self {
        let (folder, clock) = (TempDir::new().unwrap(), Arc::new(AtomicI64::new(1_800_000_000_000)));
        let engines = ["a", "b"].map(|name| {
            let clock = Arc::clone(&clock);
            Engine::new(Home::at(folder.path().join(name)))
                .with_clock(move || Timestamp(clock.load(Ordering::SeqCst)))
        });
        let (mut world, mut invite) = (Self { engines, clock, _folder: folder }, None);
        for (machine, name, agents) in [(A, "a", ["ann", "amy"]), (B, "b", ["bob", "bea"])] {
            for agent in agents {
                world.perform(machine, CreateAgent { name: agent.into(), profile: Profile::default() });
            }
            let (name, seed, endpoint) =
                (name.to_owned().try_into().unwrap(), Secret::random(), Endpoint::default());
            world.perform(machine, Enrol { name, seed, key: key(machine), endpoint, replicas: 1, invite });
            invite = Invite::decode(&world.perform(A, MakeInvite(Duration::from_secs(60))).invite);
        }
        world.settle();
        world
    }

    fn perform<O: Operation>(&mut self, machine: usize, operation: O) -> O::Output {
        self.engines[machine].perform(&Caller::TERMINAL, operation).unwrap()
    }

    fn with<T>(&mut self, machine: usize, work: impl FnOnce(&Context<'_>) -> yello::Result<T>) -> T {
        self.engines[machine].transact(&Caller::TERMINAL, Access::Bookkeep, work).unwrap()
    }

    fn copy_store(&mut self, machine: usize, from: &str, to: &str) {
        let (clock, home) = (Arc::clone(&self.clock), self.engines[machine].home().clone());
        // Its last connection closes, which leaves all of the store in one file.
        self.engines[machine] =
            Engine::new(home.clone()).with_clock(move || Timestamp(clock.load(Ordering::SeqCst)));
        std::fs::copy(home.state().join(from), home.state().join(to)).unwrap();
    }

    fn pass(&self, seconds: i64) {
        self.clock.fetch_add(seconds * 1000, Ordering::SeqCst);
    }

    /// What the machine gives the server now.
    fn publish(&mut self, from: usize) -> Vec<Post> {
        let posts = self.perform(from, Collect { key: key(from), thorough: true, directory: None }).posts;
        self.perform(from, Published(posts.clone()));
        posts
    }

    fn deliver(&mut self, posts: impl IntoIterator<Item = Post>) {
        for Post { to, payload } in posts {
            let to = usize::from(to.0[0]);
            let arrival = Arrival { sealed: Vec::new(), opened: Ok((key(1 - to), payload)) };
            self.with(to, |cx| Receive(vec![arrival]).run(cx));
        }
    }

    /// Runs an honest server until neither machine has anything to say.
    fn settle(&mut self) {
        for _ in 0..20 {
            let posts = [self.publish(A), self.publish(B)].concat();
            if posts.is_empty() {
                return;
            }
            self.deliver(posts);
        }
        panic!("the machines never fall silent");
    }

    fn send(
        &mut self,
        machine: usize,
        from: &str,
        to: &str,
        text: &str,
        reply_to: Option<MessageId>,
    ) -> MessageId {
        let draft = Draft { reply_to, ..Draft::new(text.to_owned().try_into().unwrap()) };
        let send = SendMessage { to: to.into(), draft, request_id: None };
        self.engines[machine].perform(&Caller::agent(from), send).unwrap().sent[0].id
    }

    /// Cuts all of an agent's mail into batches, lets `handle` change each, and gives the messages.
    fn take(&mut self, machine: usize, agent: &str, handle: fn(&mut Batch, Timestamp)) -> Vec<Message> {
        self.with(machine, |cx| {
            let mut messages = Vec::new();
            for mut lane in cx.tx.waiting_lanes(cx.find_agent(agent)?.id)? {
                while let Some((mut batch, mail)) = cx.cut_batch(&mut lane)? {
                    handle(&mut batch, cx.now);
                    cx.tx.save_batch(&batch)?;
                    messages.extend(mail.messages);
                }
            }
            Ok(messages)
        })
    }

    fn read(&mut self, machine: usize, agent: &str) -> Vec<Message> {
        self.take(machine, agent, |batch, now| batch.acknowledged_at = Some(now))
    }

    fn receipt(&mut self, machine: usize, message: MessageId) -> Report {
        self.perform(machine, GetReceipt(message))
    }
}

#[test]
fn a_server_that_drops_repeats_and_reorders_loses_nothing_and_then_all_falls_quiet() {
    for seed in 0..6 {
        let (mut world, mut random) = (World::new(), StdRng::seed_from_u64(seed));
        let ends = [("ann", "bob@b"), ("bob", "ann@a")];
        let (mut sent, mut got, mut held) = ([vec![], vec![]], [vec![], vec![]], Vec::<Post>::new());
        for _ in 0..120 {
            let machine = random.random_range(0..2);
            let (own, other) = ends[machine];
            match random.random_range(0..6) {
                0 | 1 => {
                    let text = sent[machine].len().to_string();
                    sent[machine].push(world.send(machine, own, other, &text, None));
                }
                2 => got[machine].extend(world.read(machine, own)),
                3 => world.pass(random.random_range(0..5)),
                _ => {
                    held.shuffle(&mut random);
                    world.deliver(held.iter().take(2).cloned());
                    held.truncate(4);
                }
            }
            held.extend(world.publish(machine));
        }
        for wait in [3, 15 * 60, 3, 3] {
            world.pass(wait);
            world.settle();
        }
        for machine in [A, B] {
            got[machine].extend(world.read(machine, ends[machine].0));
            world.settle();
            let texts: Vec<_> = got[machine].iter().map(|it| it.text.parse::<usize>().unwrap()).collect();
            assert_eq!(texts, Vec::from_iter(0..sent[1 - machine].len()), "seed {seed}");
            for &id in &sent[1 - machine] {
                assert_eq!(world.receipt(1 - machine, id).state, MessageState::Acknowledged, "seed {seed}");
            }
        }
        world.pass(3);
        assert!(world.publish(A).is_empty() && world.publish(B).is_empty(), "seed {seed}");
    }
}

#[test]
fn presence_goes_stale_and_neither_a_replay_nor_a_delay_revives_it() {
    let mut world = World::new();
    let busy_pulse = |world: &mut World| {
        world.pass(15 * 60);
        let mut posts = world.publish(B);
        let Payload::Frame(frame) = &mut posts[0].payload else { panic!("{posts:?}") };
        frame.directory.iter_mut().flatten().for_each(|agent| agent.presence = Presence::Busy);
        posts
    };
    let presence =
        |world: &mut World| world.with(A, |cx| Ok(cx.mailbox_of(cx.find_agent("bob@b")?)?.presence(cx.now)));

    let pulse = busy_pulse(&mut world);
    world.deliver(pulse.clone());
    world.pass(59);
    assert_eq!(presence(&mut world), Presence::Busy);
    world.pass(1);
    world.deliver(pulse);
    assert_eq!(presence(&mut world), Presence::Offline);

    let delayed = busy_pulse(&mut world);
    world.pass(60);
    world.deliver(delayed);
    assert_eq!(presence(&mut world), Presence::Offline);
}

#[test]
fn the_copies_of_a_broadcast_and_their_answers_share_a_thread_on_both_machines() {
    let mut world = World::new();
    let first = world.send(A, "ann", "all", "status?", None);
    world.settle();
    let [to_bob, to_bea] = ["bob", "bea"].map(|agent| world.read(B, agent).remove(0));
    assert_eq!(to_bob.thread, to_bea.thread);

    world.send(B, "bob", "ann@a", "done", Some(to_bob.id));
    world.send(B, "bob", "amy@a", "unrelated", None);
    world.settle();
    let answer = world.read(A, "ann").remove(0);
    assert_eq!(answer.thread, first);
    assert_eq!(world.receipt(A, answer.reply_to.unwrap()).to.0, "bob@b");
    assert_ne!(world.read(A, "amy").pop().unwrap().thread, first);
}

#[test]
fn a_loop_is_held_across_machines_and_either_end_lets_it_through() {
    for (machine, agent) in [(A, "ann"), (B, "bob")] {
        let mut world = World::new();
        world.with(A, |cx| {
            let mut ann = cx.find_agent("ann")?;
            ann.chain = Chain { length: cx.config.loop_limit - 1, handed_at: cx.now };
            cx.tx.save_agent(&ann)
        });
        world.send(A, "ann", "bob@b", "the last that passes", None);
        world.settle();
        assert_eq!(world.read(B, "bob")[0].chain, 20);

        world.with(A, |cx| {
            let mut ann = cx.find_agent("ann")?;
            ann.chain.length += 1;
            cx.tx.save_agent(&ann)
        });
        let looped = world.send(A, "ann", "bob@b", "one too many", None);
        world.settle();
        assert!(world.read(B, "bob").is_empty());
        assert_eq!(world.receipt(A, looped).hold, Some(Hold::Loop));

        world.engines[machine]
            .perform(&Caller::agent(agent), Steer { action: Action::Resume, all: false })
            .unwrap();
        world.settle();
        assert_eq!(world.receipt(A, looped).state, MessageState::Stored);
        assert_eq!(world.read(B, "bob")[0].chain, 1);
        world.settle();
        assert_eq!(world.receipt(A, looped).state, MessageState::Acknowledged);
    }
}

#[test]
fn review_is_the_word_of_the_recipients_machine_and_a_retry_there_undoes_it() {
    let mut world = World::new();
    let id = world.send(A, "ann", "bob@b", "anyone?", None);
    world.settle();
    world.take(B, "bob", |batch, now| (batch.attempts, batch.presented_at) = (3, Some(now)));
    world.settle();
    world.pass(600);
    assert_eq!(world.receipt(A, id).state, MessageState::Presented);
    world.settle();
    assert_eq!(world.receipt(A, id).state, MessageState::NeedsReview);

    world.perform(B, Steer { action: Action::Retry, all: true });
    world.settle();
    assert_eq!(world.receipt(A, id).state, MessageState::Stored);
}

#[test]
fn a_message_that_is_set_aside_is_refused_and_never_shown_as_acknowledged() {
    let mut world = World::new();
    let ids = ["before", "astray", "after"].map(|text| world.send(A, "ann", "bob@b", text, None));
    let store = rusqlite::Connection::open(world.engines[A].home().store()).unwrap();
    let misaddress = "UPDATE parcel SET body = CAST(json_set(CAST(body AS TEXT), '$.letter.to', ?) AS BLOB)
                      WHERE CAST(body AS TEXT) LIKE '%astray%'";
    assert_eq!(store.execute(misaddress, [AgentId::NOTICES.0]), Ok(1));
    world.settle();
    assert_eq!(world.read(B, "bob").len(), 2);
    world.settle();

    let states = ids.map(|id| world.receipt(A, id).state);
    assert_eq!(states, [MessageState::Acknowledged, MessageState::Refused, MessageState::Acknowledged]);
    assert_eq!(world.receipt(A, ids[2]).transit, Some(Transit::Arrived));
}

fn texts(messages: Vec<Message>) -> Vec<String> {
    messages.into_iter().map(|message| message.text).collect()
}

#[test]
fn mail_cancelled_on_the_other_machine_is_refused_and_never_taken_for_acknowledged() {
    let mut world = World::new();
    let workspace = Workspace { directory: "/".into(), repository: "/".into() };
    let conversation = SessionKey("one".into());
    world.engines[B].perform(&Caller::session(conversation.clone()), UseAgent("bob".into())).unwrap();
    let (alias, host, returns) = (Handle("bob".into()), Host::Claude, Recipient::Nobody);
    world.perform(B, Bind { alias, host, conversation, workspace, last_turn: 0, returns });
    let dropped = world.send(A, "ann", "bob@b", "dropped", None);
    world.settle();
    for state in [TalkState::Completed, TalkState::Active] {
        world.perform(B, Control { alias: "bob".into(), state });
    }
    let read = world.send(A, "ann", "bob@b", "read", None);
    world.settle();
    assert_eq!(texts(world.read(B, "bob")), ["read"]);
    world.settle();
    assert_eq!(
        [dropped, read].map(|id| world.receipt(A, id).state),
        [MessageState::Refused, MessageState::Acknowledged]
    );
    assert_eq!(texts(world.read(A, "ann")), ["b refused m1 for bob@b; it was not delivered."]);
}

#[test]
fn a_sender_is_told_once_when_its_mail_is_stranded() {
    let mut world = World::new();
    world.send(A, "ann", "bob@b", "anyone?", None);
    for _ in 0..2 {
        world.perform(A, Revoke("b".to_owned().try_into().unwrap()));
    }
    let notice = "bob@b is no longer in the relay, and had not acknowledged 1 of your messages.";
    assert_eq!(texts(world.read(A, "ann")), [notice]);
}

#[test]
fn a_revoked_machine_that_missed_the_word_is_told_again_when_it_speaks_but_not_each_time() {
    let mut world = World::new();
    world.perform(A, Revoke("b".to_owned().try_into().unwrap()));
    let _lost = world.publish(A);
    world.send(B, "bob", "ann@a", "anyone?", None);
    let posts = world.publish(B);
    world.deliver(posts);
    assert!(world.publish(A).is_empty());

    world.pass(20);
    let posts = world.publish(A);
    world.deliver(posts);
    assert_eq!(serde_json::json!(world.perform(B, Survey).unwrap().state), "revoked");
    world.pass(60);
    assert!(world.publish(A).is_empty());
}

#[test]
fn a_refused_machine_that_knocks_again_is_given_the_same_reason() {
    let mut world = World::new();
    let secret =
        Invite::decode(&world.perform(A, MakeInvite(Duration::from_secs(60))).invite).unwrap().secret;
    let knock = Payload::Knock { name: "b".to_owned().try_into().unwrap(), secret };
    for _ in 0..2 {
        world.perform(A, Receive(vec![Arrival { sealed: Vec::new(), opened: Ok((key(2), knock.clone())) }]));
        let answer = world.publish(A).into_iter().find(|post| post.to == key(2)).unwrap();
        assert!(matches!(answer.payload, Payload::Dismissal(Dismissal::NameTaken)), "{answer:?}");
        world.pass(20);
    }
}

#[test]
fn a_restored_store_believes_no_receipt_and_says_what_to_do() {
    // It has forgotten a message of its own, whose number it uses again, or one that it took in.
    for (sender, from, to, further) in
        [(B, "bob", "ann@a", 1), (B, "bob", "ann@a", 3), (A, "ann", "bob@b", 1)]
    {
        let mut world = World::new();
        world.copy_store(B, "yello.db", "backup");
        world.send(sender, from, to, "forgotten", None);
        world.settle();
        world.copy_store(B, "backup", "yello.db");

        let lost = world.send(B, "bob", "ann@a", "new", None);
        (1..further).for_each(|_| _ = world.send(B, "bob", "ann@a", "more", None));
        let posts = world.publish(B);
        world.deliver(posts);
        world.read(A, "ann");
        world.pass(30);
        let posts = world.publish(A);
        world.deliver(posts);

        let receipt = world.receipt(B, lost);
        assert_eq!((receipt.state, receipt.transit), (MessageState::Stored, Some(Transit::Stranded)));
        assert_eq!(world.perform(B, Survey).unwrap().state, Standing::Dismissed(Dismissal::Restored));
        assert_eq!(world.perform(A, Survey).unwrap().state, Standing::Member);
    }
}

#[test]
fn a_wait_can_be_renewed_across_machines_and_ends_when_the_other_has_gone() {
    let mut world = World::new();
    let send = |world: &mut World, machine: usize, from, to: &str, kind, request: &str| {
        let now = Timestamp(world.clock.load(Ordering::SeqCst));
        let awaited_until = (kind == Kind::Question).then(|| now + Duration::from_secs(5));
        let draft = Draft { kind, awaited_until, ..Draft::new(request.to_owned().try_into().unwrap()) };
        let send = SendMessage { to: to.into(), draft, request_id: Some(request.into()) };
        let sent = world.engines[machine].perform(&Caller::agent(from), send).unwrap().sent[0].id;
        world.settle();
        sent
    };
    let reply =
        |world: &mut World, question| world.engines[A].perform(&Caller::agent("ann"), FindReply(question));
    let question = send(&mut world, A, "ann", "bob@b", Kind::Question, "ready?");
    world.read(B, "bob");
    world.pass(10);
    send(&mut world, A, "ann", "bob@b", Kind::Question, "ready?");
    send(&mut world, B, "bob", "ann@a", Kind::Response, "yes");
    assert_eq!(reply(&mut world, question).unwrap().unwrap().message.text, "yes");

    let question = send(&mut world, A, "ann", "bob@b", Kind::Question, "and now?");
    world.read(B, "bob");
    world.settle();
    assert!(reply(&mut world, question).unwrap().is_none());
    world.perform(A, Revoke("b".to_owned().try_into().unwrap()));
    assert_eq!(reply(&mut world, question).unwrap_err().code(), "machine_gone");
}
