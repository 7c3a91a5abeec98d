//! Machines that are shut out.

use super::*;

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
