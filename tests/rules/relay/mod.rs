//! Two machines on one simulated clock, with a server in between that does as it likes.

mod link;
mod mail;
mod members;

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

fn texts(messages: Vec<Message>) -> Vec<String> {
    messages.into_iter().map(|message| message.text).collect()
}
