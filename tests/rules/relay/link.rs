//! Each item arrives once and in order, whatever the server or a backup does.

use super::*;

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
fn a_restored_store_that_has_forgotten_only_pulses_carries_on() {
    let mut world = World::new();
    world.copy_store(B, "yello.db", "backup");
    for _ in 0..30 {
        world.pass(20);
        world.settle();
    }
    world.copy_store(B, "backup", "yello.db");
    let message = world.send(A, "ann", "bob@b", "hello", None);
    world.settle();
    assert_eq!(world.receipt(A, message).transit, Some(Transit::Arrived));
}
