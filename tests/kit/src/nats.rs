//! Real NATS servers on loopback, a client that speaks their protocol by hand, and machines in a relay.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{DEADLINE, Home, Process, eventually, until};

/// Where `tests/install-hosts` unpacks the server, then where a system has it.
const SEARCH_PATH: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../target/hosts/nats/usr/sbin:/usr/sbin:/usr/bin:/usr/local/bin"
);
const CLIENT_PORT: u16 = 24222;
const CLUSTER_PORT: u16 = 26222;

/// A shell with `nats-server` on `PATH`. Unconfigured, that listens on every address.
#[track_caller]
pub fn shell(home: &Home) -> Command {
    crate::real::assert_isolated();
    let mut shell = home.program("sh");
    shell.env("PATH", SEARCH_PATH);
    shell
}

/// A `nats-server -js` with its own address and storage.
pub struct Nats {
    process: Option<Process>,
    pub address: SocketAddr,
    folder: TempDir,
}

impl Nats {
    pub fn start() -> Self {
        let mut server = Self::stopped();
        server.resume();
        server
    }

    /// Each has a loopback address to itself, so nothing takes its port while it is down.
    pub fn stopped() -> Self {
        static NEXT: AtomicU8 = AtomicU8::new(1);
        let [.., high, low] = std::process::id().to_be_bytes();
        let ip = Ipv4Addr::new(127, high | 0x80, low, NEXT.fetch_add(1, Ordering::Relaxed));
        let server =
            Self { process: None, address: (ip, CLIENT_PORT).into(), folder: TempDir::new().unwrap() };
        server.configure("");
        server
    }

    /// Three servers that have chosen a leader.
    pub fn cluster() -> [Self; 3] {
        let mut servers = [(); 3].map(|()| Self::stopped());
        let routes = json!(servers.each_ref().map(|it| format!("nats://{}:{CLUSTER_PORT}", it.address.ip())));
        for server in &mut servers {
            let ip = server.address.ip();
            server.configure(&format!(
                "cluster {{ name: test, listen: \"{ip}:{CLUSTER_PORT}\", routes: {routes} }}"
            ));
            server.resume();
        }
        // Only a leader that knows all three can place this.
        let probe = json!({"name": "probe", "num_replicas": 3});
        until("the cluster to form", || {
            servers[0].client().api("STREAM.CREATE.probe", &probe).is_some_and(|it| it["error"].is_null())
        });
        servers
    }

    /// Sets what its configuration holds beyond the basics, from the next start on.
    pub fn configure(&self, extra: &str) {
        let (address, name, storage) = (self.address, self.name(), self.storage());
        let basics =
            format!("listen: \"{address}\"\nserver_name: {name}\njetstream {{ store_dir: {storage:?} }}");
        fs::write(self.folder().join("nats.conf"), format!("{basics}\n{extra}\n")).unwrap();
    }

    pub fn name(&self) -> String {
        format!("n{}", self.address.ip()).replace('.', "-")
    }

    pub fn url(&self) -> String {
        format!("nats://{}", self.address)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn storage(&self) -> PathBuf {
        self.folder().join("storage")
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Starts it, and waits until it listens.
    pub fn resume(&mut self) {
        let mut command = Command::new("nats-server");
        command.env_clear().env("PATH", SEARCH_PATH).current_dir(self.folder());
        self.process =
            Some(Process::spawn(command.args(["-c", "nats.conf", "-l", "log"]).stdin(Stdio::null())));
        until("nats-server to listen", || TcpStream::connect(self.address).is_ok());
    }

    pub fn client(&self) -> NatsClient {
        let socket = TcpStream::connect(self.address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        let inbox = format!("answers.{}", socket.local_addr().unwrap().port());
        let mut client = NatsClient { socket: BufReader::new(socket), inbox };
        client.write(format!("CONNECT {{\"verbose\":false}}\r\nSUB {} 1\r\n", client.inbox).as_bytes());
        client
    }
}

/// Someone with the run of a server, and no key.
pub struct NatsClient {
    socket: BufReader<TcpStream>,
    /// The subject of its answers.
    pub inbox: String,
}

impl NatsClient {
    fn write(&mut self, bytes: &[u8]) {
        self.socket.get_mut().write_all(bytes).unwrap();
    }

    pub fn publish(&mut self, subject: &str, payload: &[u8]) {
        self.write(&[format!("PUB {subject} {}\r\n", payload.len()).as_bytes(), payload, b"\r\n"].concat());
    }

    /// Publishes, asking for the answer to come to [`Self::receive`].
    pub fn request(&mut self, subject: &str, payload: &[u8]) {
        self.publish(&format!("{subject} {}", self.inbox), payload);
    }

    /// From its return on, [`Self::receive`] also gives what is published to `subject`.
    pub fn subscribe(&mut self, subject: &str) {
        self.write(format!("SUB {subject} 2\r\n").as_bytes());
        self.publish(&self.inbox.clone(), b"subscribed");
        while self.receive().expect("the echo").payload != b"subscribed" {}
    }

    /// The next message, or `None` if it does not come in time.
    pub fn receive(&mut self) -> Option<NatsMessage> {
        loop {
            let mut line = String::new();
            self.socket.read_line(&mut line).ok().filter(|&length| length > 0)?;
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["PING"] => self.write(b"PONG\r\n"),
                ["MSG", subject, _, ref reply @ .., length] => {
                    let mut payload = vec![0; length.parse().unwrap()];
                    self.socket.read_exact(&mut payload).ok()?;
                    return Some(NatsMessage { subject: subject.into(), reply: reply.concat(), payload });
                }
                _ => {}
            }
        }
    }

    /// Calls the JetStream API. A cluster with no leader gives no answer.
    pub fn api(&mut self, call: &str, request: &Value) -> Option<Value> {
        self.request(&format!("$JS.API.{call}"), request.to_string().as_bytes());
        self.socket.get_ref().set_read_timeout(Some(Duration::from_secs(3))).unwrap();
        let answer = self.receive();
        self.socket.get_ref().set_read_timeout(Some(DEADLINE)).unwrap();
        serde_json::from_slice(&answer?.payload).ok()
    }
}

#[derive(Clone, Debug)]
pub struct NatsMessage {
    pub subject: String,
    /// Where an answer or an acknowledgment goes.
    pub reply: String,
    pub payload: Vec<u8>,
}

/// A home in a relay, whose relay process runs only when told to.
pub struct Machine {
    relay: Option<Process>,
    home: Home,
}

impl Machine {
    /// Not yet in any relay. `config` goes into `config.toml`.
    pub fn new(home: Home, config: &str) -> Self {
        Self { relay: None, home: home.with_config(format!("start_relay = false\n{config}")) }
    }

    /// Founds a relay. `options` has at least `--url`.
    #[track_caller]
    pub fn found(mut self, name: &str, options: &[&str]) -> Self {
        self.ok(&[&["relay", "init", "--name", name], options].concat());
        self.resume();
        self
    }

    /// Joins the founder's relay, and waits until each lists the other's agents.
    #[track_caller]
    pub fn join(mut self, founder: &Self, name: &str, options: &[&str]) -> Self {
        let invite = founder.invite();
        // With no relay to knock, this only records the request.
        assert_eq!(
            self.err(&[&["relay", "join", &invite, "--name", name, "--timeout", "0"], options].concat()),
            "timeout"
        );
        self.resume();
        founder.await_agent(&format!("terminal@{name}"));
        self.await_agent(&format!("terminal@{}", founder.status()["name"].as_str().unwrap()));
        self
    }

    #[track_caller]
    pub fn invite(&self) -> String {
        self.ok(&["relay", "invite"])["invite"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.ok(&["relay", "status"])
    }

    /// The agent as `agent list --all` shows it, once it does.
    #[track_caller]
    pub fn await_agent(&self, handle: &str) -> Value {
        eventually(&format!("{handle} to be listed"), || {
            let list = self.ok(&["agent", "list", "--all"]);
            list["agents"].as_array().unwrap().iter().find(|agent| agent["handle"] == handle).cloned()
        })
    }

    /// SIGKILL for its relay.
    pub fn kill(&mut self) {
        self.relay = None;
    }

    /// Starts its relay, in place of any that runs.
    pub fn resume(&mut self) {
        self.kill();
        self.relay =
            Some(Process::spawn(self.command(&["relay", "run"]).stdin(Stdio::null()).stderr(Stdio::null())));
    }
}

impl Deref for Machine {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

/// A home whose relay, which is nobody's child, is killed on drop.
pub struct OnDemand(pub Home);

impl OnDemand {
    /// Gives its process id.
    pub fn kill_relay(&self) -> Option<Value> {
        let pid =
            serde_json::from_str::<Value>(&self.0.run(&["relay", "status"]).stdout).ok()?["data"]["pid"]
                .take();
        kill_process(Pid::from_raw(pid.as_i64()?.try_into().ok()?)?, Signal::KILL).ok().map(|()| pid)
    }
}

impl Deref for OnDemand {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.0
    }
}

impl Drop for OnDemand {
    fn drop(&mut self) {
        self.kill_relay();
    }
}
