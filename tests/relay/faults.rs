//! Machines, servers and connections that fail.

use std::{
    fs, io,
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use rand::{Rng, SeedableRng, rngs::StdRng};
use yello::{
    model::Draft,
    ops::{Caller, Engine, send::SendMessage},
};

use crate::support::*;

#[test]
#[ignore = "needs nats-server"]
fn mail_waits_past_the_dedupe_window_for_a_machine_that_is_off() {
    const WINDOW: Duration = Duration::from_millis(200);
    let server = Nats::start();
    let (mut laptop, mut buildbox) = pair(&server);
    let mut config = stream(&server)["config"].take();
    config["duplicate_window"] = json!(WINDOW.as_nanos());
    server.client().api(&format!("STREAM.UPDATE.{}", text(&config["name"])), &config);
    assert_eq!(stream(&server)["config"]["duplicate_window"], config["duplicate_window"]);

    buildbox.kill();
    laptop.kill();
    let [first, withdrawn, last] =
        ["one", "never mind", "two"].map(|it| laptop.send("reviewer@buildbox", it));
    assert_eq!(laptop.receipt(&first)["reason"], "waiting to leave this machine");
    assert!(laptop.run(&["board", "--pretty"]).stdout.contains("to leave"));
    assert_eq!(laptop.ok(&["cancel", &withdrawn])["state"], "cancelled");
    assert_eq!(laptop.status()["machines"][0]["waiting"], 2);
    laptop.resume();
    assert_mentions(&await_transit(&laptop, &last, "published")["reason"], "waiting for buildbox");
    assert_eq!(laptop.err(&["cancel", &last]), "not_cancellable");

    // The two are never on together.
    laptop.kill();
    thread::sleep(5 * WINDOW);
    buildbox.resume();
    assert_eq!(read_through(&buildbox, "reviewer", "two"), ["one", "two"]);
    laptop.resume();
    laptop.await_state(&first, "acknowledged");
}

#[test]
#[ignore = "needs nats-server"]
fn a_server_that_lost_its_data_is_refilled_from_the_outbox() {
    let mut server = Nats::start();
    let (mut laptop, mut buildbox) = pair(&server);
    buildbox.kill();
    let id = laptop.send("reviewer@buildbox", "only the outbox has this");
    await_transit(&laptop, &id, "published");
    server.kill();
    fs::remove_dir_all(server.storage()).unwrap();
    let later = laptop.send("reviewer@buildbox", "and this");
    server.resume();
    await_transit(&laptop, &later, "published");

    laptop.kill();
    buildbox.resume();
    assert_eq!(read_through(&buildbox, "reviewer", "and this"), ["only the outbox has this", "and this"]);
}

#[test]
#[ignore = "needs nats-server"]
fn what_the_server_drops_in_silence_is_sent_again() {
    let server = Nats::start();
    let (laptop, mut buildbox) = pair(&server);
    buildbox.kill();
    await_transit(&laptop, &laptop.send("reviewer@buildbox", "dropped"), "published");
    let purge = format!("STREAM.PURGE.{}", text(&stream(&server)["config"]["name"]));
    until("a purge", || server.client().api(&purge, &json!({})).is_some_and(|it| it["success"] == true));
    laptop.send("reviewer@buildbox", "kept");
    buildbox.resume();
    assert_eq!(read_through(&buildbox, "reviewer", "kept"), ["dropped", "kept"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_cluster_carries_on_without_its_leader() {
    let mut servers = Nats::cluster();
    let (laptop, mut buildbox) = pair(&servers[0]);
    assert_eq!(stream(&servers[0])["config"]["num_replicas"], 3);
    let leader = eventually("a leader", || {
        let name = stream(&servers[0])["cluster"]["leader"].take();
        servers.iter().position(|server| name == server.name())
    });
    // These know one URL, the leader's, and must find the rest of the cluster by themselves.
    let container = machine(&[]).join(&laptop, "container", &["--url", &servers[leader].url()]);
    container.await_agent("reviewer@buildbox");

    buildbox.kill();
    await_transit(&container, &container.send("reviewer@buildbox", "before"), "published");
    buildbox.resume();
    until("buildbox to connect", || buildbox.status()["connected"] == true);
    servers[leader].kill();
    let id = container.send("reviewer@buildbox", "after");
    assert_eq!(read_through(&buildbox, "reviewer", "after"), ["before", "after"]);
    container.await_state(&id, "acknowledged");
}

/// Passes connections on to a server, except while it is cut.
struct Cable {
    url: String,
    /// None while it is cut.
    sockets: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Cable {
    fn to(server: &Nats) -> Self {
        let (listener, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address);
        let cable =
            Self { url: format!("nats://{}", listener.local_addr().unwrap()), sockets: Arc::default() };
        cable.mend();
        let sockets = Arc::clone(&cable.sockets);
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Some(sockets) = &mut *sockets.lock().unwrap() else { continue };
                let Ok(far) = TcpStream::connect(address) else { continue };
                for ends in [[&near, &far], [&far, &near]] {
                    let [mut from, mut to] = ends.map(|it| it.try_clone().unwrap());
                    thread::spawn(move || io::copy(&mut from, &mut to));
                }
                sockets.extend([near, far]);
            }
        });
        cable
    }

    fn cut(&self) {
        self.sockets.lock().unwrap().take().iter().flatten().for_each(|it| _ = it.shutdown(Shutdown::Both));
    }

    fn mend(&self) {
        *self.sockets.lock().unwrap() = Some(Vec::new());
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_cut_connection_heals_in_both_directions() {
    let server = Nats::start();
    let cable = Cable::to(&server);
    let laptop = machine(&["lead"]).found("laptop", &["--url", &server.url()]);
    let buildbox = machine(&["reviewer"]).join(&laptop, "buildbox", &["--url", &cable.url]);
    cable.cut();
    until("the cut to show", || buildbox.status()["fault"].is_string());
    let outward = buildbox.send("lead@laptop", "out");
    let inward = laptop.send("reviewer@buildbox", "in");
    await_transit(&laptop, &inward, "published");
    assert_eq!(buildbox.receipt(&outward)["transit"], "waiting");

    cable.mend();
    assert_eq!(read_through(&laptop, "lead", "out"), ["out"]);
    assert_eq!(read_through(&buildbox, "reviewer", "in"), ["in"]);
    buildbox.await_state(&outward, "acknowledged");
    laptop.await_state(&inward, "acknowledged");
}

#[test]
#[ignore = "needs nats-server"]
fn ten_thousand_messages_survive_random_kills_once_each_and_in_order() {
    const ROUNDS: usize = 50;
    const A_ROUND: usize = 100;
    let mut server = Nats::start();
    let (laptop, buildbox) = pair(&server);
    let routes = [("reviewer@buildbox", "lead"), ("lead@laptop", "reviewer")];
    let mut machines = [laptop, buildbox];
    let mut senders = machines.each_ref().map(|it| Engine::new(yello::os::Home::at(it.state())));
    let (mut random, mut kills, mut ids) = (StdRng::seed_from_u64(7), [0; 3], [vec![], vec![]]);

    for round in 0..ROUNDS {
        let moment = random.random_range(0..A_ROUND);
        for step in 0..A_ROUND {
            for ((engine, (to, _)), ids) in senders.iter_mut().zip(routes).zip(&mut ids) {
                let draft = Draft::new(ids.len().to_string().try_into().unwrap());
                let send = SendMessage { to: to.into(), draft, request_id: None };
                ids.push(engine.perform(&Caller::TERMINAL, send).unwrap().sent[0].id.to_string());
            }
            if step == moment {
                let victim = random.random_range(0..3);
                kills[victim] += 1;
                match machines.get_mut(victim) {
                    Some(machine) => machine.resume(),
                    None => {
                        server.kill();
                        server.resume();
                    }
                }
            }
        }
        // Keeps mail flowing between the kills, so that they strike work and not a queue at rest.
        let (began, earlier) = (Instant::now(), &ids[round % 2][round * A_ROUND]);
        until("progress", || {
            machines[round % 2].receipt(earlier)["transit"] == "arrived"
                || began.elapsed() > Duration::from_secs(2)
        });
    }
    assert!(kills.iter().all(|&count| count >= 10), "{kills:?}");

    let mut expected: Vec<_> = (0..ROUNDS * A_ROUND).map(|number| number.to_string()).collect();
    expected.push("end".into());
    for (here, there) in [(0, 1), (1, 0)] {
        let end = machines[here].send(routes[here].0, "end");
        let texts = read_through(&machines[there], routes[there].1, "end");
        let astray = texts.iter().zip(&expected).position(|(got, wanted)| got != wanted);
        assert_eq!((astray, texts.len()), (None, expected.len()));
        machines[here].await_state(&end, "acknowledged");
        assert_eq!(machines[here].await_agent(routes[here].0)["unread"], 0);
        assert_eq!(machines[here].status()["rejected"], 0);
    }
}
