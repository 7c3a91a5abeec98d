//! Sixteen senders and eight recipients on the real binary, killed with SIGKILL at random.
//!
//! The seed fixes every choice, though not the scheduler's. `YELLO_CRASH_SEED` gives another.

mod audit;
mod recipient;
mod sender;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use rand::{Rng, SeedableRng, rngs::StdRng};
use yello_testkit::{Home, Host, HostChild, Mcp, Process};

const SENDERS: usize = 16;
const RECIPIENTS: usize = 8;

#[test]
fn short() {
    storm(100, 1_000);
}

#[test]
#[ignore = "takes minutes"]
fn long() {
    storm(1_000, 100_000);
}

fn storm(min_kills: usize, min_messages: usize) {
    let seed = std::env::var("YELLO_CRASH_SEED").map_or(1, |seed| seed.parse().expect("a number"));
    let home =
        Home::new(env!("CARGO_BIN_EXE_yello")).with_config("retry_seconds = [1, 1, 1]\nloop_limit = 0");
    for handle in (0..SENDERS).map(sender::handle).chain((0..RECIPIENTS).map(recipient::handle)) {
        home.ok(&["agent", "create", &handle]);
    }
    let world = &World { home, confirmed: 0.into(), storming: true.into(), sending: true.into() };
    let (sender_slots, recipient_slots): ([Slot; SENDERS], [Slot; RECIPIENTS]) = Default::default();
    let slots = Vec::from_iter(sender_slots.iter().chain(&recipient_slots));
    let mut rng = StdRng::seed_from_u64(seed);
    let mut kills = 0;

    let (sent, received) = thread::scope(|scope| {
        let senders = Vec::from_iter(sender_slots.iter().enumerate().map(|(index, slot)| {
            let rng = StdRng::from_rng(&mut rng);
            scope.spawn(move || sender::run(world, slot, index, rng))
        }));
        let recipients = recipient_slots.iter().enumerate();
        let recipients = Vec::from_iter(
            recipients.map(|(index, slot)| scope.spawn(move || recipient::run(world, slot, index))),
        );

        // A thread that ends during the storm has failed.
        let healthy =
            || !senders.iter().any(|it| it.is_finished()) && !recipients.iter().any(|it| it.is_finished());
        while (kills < min_kills || world.confirmed.load(Relaxed) < min_messages) && healthy() {
            thread::sleep(Duration::from_micros(rng.random_range(0..100_000)));
            kills += usize::from(slots[rng.random_range(0..slots.len())].kill());
        }
        world.storming.store(false, Relaxed);
        let sent = join(senders);
        world.sending.store(false, Relaxed);
        (sent, join(recipients))
    });
    slots.iter().for_each(|slot| drop(slot.take()));

    let figures =
        audit::check(&world.home, &sent.expect("no sender fails"), &received.expect("no recipient fails"));
    println!("seed {seed}: {kills} kills, {figures:?}");
}

fn join<T>(threads: Vec<ScopedJoinHandle<'_, T>>) -> Option<Vec<T>> {
    Vec::from_iter(threads.into_iter().map(|thread| thread.join().ok())).into_iter().collect()
}

struct World {
    home: Home,
    confirmed: AtomicUsize,
    /// Processes are being killed, and senders go on.
    storming: AtomicBool,
    /// Some sender has not finished.
    sending: AtomicBool,
}

impl World {
    /// A fake Claude Code for an agent, whose channel is not yet running.
    fn host(&self, handle: &str) -> Host {
        let host = Host::new(&self.home, handle, &[("YELLO_AGENT", handle)]);
        // A hook gives up on a busy store sooner than a command does, and the next one makes up for it.
        yello_testkit::until("SessionStart", || host.session_start("startup")["systemMessage"].is_null());
        host
    }
}

enum Victim {
    Channel(HostChild),
    Command(Process),
}

/// Where a sender or recipient keeps its current process, within the killer's reach.
#[derive(Default)]
struct Slot(Mutex<Option<Victim>>);

impl Slot {
    fn put(&self, victim: Victim) {
        *self.0.lock().unwrap() = Some(victim);
    }

    fn take(&self) -> Option<Victim> {
        self.0.lock().unwrap().take()
    }

    /// Whether there was a running process to kill. Only then is the slot emptied, and it stays locked
    /// until the process is gone.
    fn kill(&self) -> bool {
        let running = |victim: &mut Victim| match victim {
            Victim::Channel(child) => child.is_running(),
            Victim::Command(child) => child.try_wait().unwrap().is_none(),
        };
        self.0.lock().unwrap().take_if(running).is_some()
    }

    /// For a process whose output has ended early: only the killer may cause that.
    #[track_caller]
    fn assert_killed(&self) {
        assert!(self.take().is_none(), "a process ended by itself");
    }

    /// Starts channels until one lives through its handshake.
    fn channel(&self, host: &mut Host) -> Mcp {
        loop {
            let (child, mut mcp) = host.spawn_channel();
            self.put(Victim::Channel(child));
            if mcp.try_initialize().is_some() {
                return mcp;
            }
            self.assert_killed();
        }
    }
}
