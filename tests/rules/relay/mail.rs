//! Threads, guards, receipts and waits across machines.

use super::*;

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
