//! `yello demo`: plays Claude Code to the real channel process, and prints what really happens.

use std::{
    env, io,
    process::Stdio,
    time::{Duration, Instant},
};

use futures_util::StreamExt;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout, Command},
};
use tokio_tungstenite::tungstenite::ClientRequestBuilder;

use super::output::print;
use crate::{Error, Result};

const SESSION: &str = "demo-session";

pub(super) async fn run() -> Result<()> {
    let demo =
        Demo { home: TempDir::new().map_err(Error::io("make a throwaway home"))?, start: Instant::now() };
    let played = tokio::time::timeout(Duration::from_secs(60), demo.play()).await;
    played.map_err(|_| Error::Timeout("the demo stalled".into()))?.map_err(|failure| {
        match failure.downcast() {
            Ok(own) => *own,
            Err(other) => Error::io("finish the demo")(io::Error::other(other)),
        }
    })
}

type Played<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct Demo {
    home: TempDir,
    start: Instant,
}

impl Demo {
    async fn play(&self) -> Played<()> {
        self.yello(&["agent", "create", "planner"], "").await?;
        self.yello(
            &["hooks", "session-start"],
            &json!({ "session_id": SESSION, "source": "startup" }).to_string(),
        )
        .await?;
        let mut host = Client::start(self.command(&["hooks", "channel"])).await?;
        self.say("A session starts as `builder`, with `yello hooks channel` as its MCP server.", "")?;

        let sent =
            self.yello(&["--as", "planner", "send", "builder", "Are the parser tests green?"], "").await?;
        let message = text(&sent["sent"][0]["id"]);
        self.say(&format!("`planner` sends {message}. It is {}.", text(&sent["sent"][0]["state"])), "")?;

        let notification = host.next(|it| it["method"] == "notifications/claude/channel").await?;
        self.say(
            "A channel notification goes out, and nobody answers it:",
            text(&notification["params"]["content"]),
        )?;
        self.receipt(message).await?;

        let ticket = self.yello(&["--session", SESSION, "delivery", "ticket"], "").await?;
        let protocols = [0, 1].map(|at| text(&ticket["protocols"][at]));
        let request = ClientRequestBuilder::new(text(&ticket["url"]).parse()?);
        let request = protocols.into_iter().fold(request, ClientRequestBuilder::with_sub_protocol);
        let (mut socket, _) = tokio_tungstenite::connect_async(request).await?;
        let mut frame = async || Played::Ok(socket.next().await.ok_or("the stream closed")??.into_text()?);
        self.say(
            &format!("A socket attaches to {} with a one-time ticket:", text(&ticket["url"])),
            &frame().await?,
        )?;
        self.say("The same batch comes again at once:", &frame().await?)?;

        let meta = &notification["params"]["meta"];
        let arguments =
            json!({ "batch": meta["batch"], "receipt": meta["receipt"], "reply": "Yes, all green." });
        let result = host
            .request("tools/call", json!({ "name": "acknowledge_batch", "arguments": arguments }))
            .await?;
        self.say("`builder` calls acknowledge_batch with a reply:", text(&result["content"][0]["text"]))?;
        self.receipt(message).await?;

        let polled = self.yello(&["--as", "planner", "delivery", "poll"], "").await?;
        let reply = &polled["batches"][0]["messages"][0];
        Ok(self.say(
            &format!("`planner` polls, and has the reply from `{}`:", text(&reply["from"])),
            text(&reply["text"]),
        )?)
    }

    async fn receipt(&self, message: &str) -> Played<()> {
        let receipt = self.yello(&["receipt", message], "").await?;
        let (state, path) = (text(&receipt["state"]), text(&receipt["path"]));
        Ok(self.say(
            &format!("`yello receipt {message}` says {state} (attempt {}, by {path}).", receipt["attempts"]),
            "",
        )?)
    }

    fn say(&self, event: &str, quoted: &str) -> Result<()> {
        print(&format!("{:>4} ms  {event}", self.start.elapsed().as_millis()))?;
        quoted.lines().try_for_each(|line| print(&format!("             {line}")))
    }

    fn command(&self, arguments: &[&str]) -> io::Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.args(arguments).env_clear().env("HOME", self.home.path()).env("YELLO_HOME", self.home.path());
        command.env("YELLO_AGENT", "builder").stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        Ok(command)
    }

    /// Runs a command to its end, and returns its `data`.
    async fn yello(&self, arguments: &[&str], input: &str) -> Played<Value> {
        let mut child = self.command(arguments)?.spawn()?;
        child.stdin.take().ok_or("no stdin")?.write_all(input.as_bytes()).await?;
        Ok(serde_json::from_slice::<Value>(&child.wait_with_output().await?.stdout)?["data"].take())
    }
}

/// The host's end of MCP.
struct Client {
    _server: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Client {
    async fn start(server: io::Result<Command>) -> Played<Self> {
        let mut server = server?.spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("no pipes")?;
        let mut client = Self { _server: server, input, output: BufReader::new(output).lines() };
        let about = json!({ "name": "demo", "version": "1" });
        client
            .request(
                "initialize",
                json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about }),
            )
            .await?;
        client.write(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await?;
        Ok(client)
    }

    async fn request(&mut self, method: &str, params: Value) -> Played<Value> {
        self.write(json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params })).await?;
        Ok(self.next(|message| message["id"] == method).await?["result"].take())
    }

    async fn write(&mut self, message: Value) -> io::Result<()> {
        self.input.write_all(format!("{message}\n").as_bytes()).await
    }

    async fn next(&mut self, wanted: impl Fn(&Value) -> bool) -> Played<Value> {
        loop {
            let message =
                serde_json::from_str(&self.output.next_line().await?.ok_or("the channel process ended")?)?;
            if wanted(&message) {
                return Ok(message);
            }
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("?")
}
