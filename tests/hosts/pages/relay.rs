//! The relay's page.

use std::{net::TcpStream, process::Stdio, thread};

use yello_testkit::{Page, Process, Run, nats, nats::OnDemand, until};

use super::shell;
use crate::home;

pub fn two_machines(page: &mut Page) {
    let server = home();
    page.fill("/var/lib/nats", "storage").fill("//server:", "//127.0.0.1:");
    let _nats = Process::spawn(page.next("nats-server", &nats::shell(&server)).stderr(Stdio::null()));
    until("nats-server to listen", || TcpStream::connect("127.0.0.1:4222").is_ok());

    let (laptop, buildbox) = (OnDemand(home()), OnDemand(home().with_agents(&["reviewer"])));
    page.next("relay init", &shell(&laptop)).run().data();
    let invite = page.next("relay invite", &shell(&laptop)).run().data()["invite"].take();
    page.fill("INVITE", invite.as_str().unwrap()).next("relay join", &shell(&buildbox)).run().data();

    let reviewer = buildbox.watch("reviewer");
    let mut send = page.next("--wait ack", &shell(&laptop));
    let sending = thread::spawn(move || send.run().data());
    buildbox.ack("reviewer", &reviewer.next_batch(), &[]).data();
    assert_eq!(sending.join().unwrap()["sent"][0]["state"], "acknowledged");
}
