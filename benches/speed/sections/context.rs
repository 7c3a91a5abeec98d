//! The bytes that each tool puts in a model's context.

use std::fs;

use serde_json::{Value, json};
use yello_testkit::Batch;
use yello_testkit::real::repository;

use crate::fixtures::peers::{Hcom, Puenteo};
use crate::fixtures::{Session, context, own_session, text};
use crate::harness::timed::{self, Server};
use crate::harness::{Bench, Table};

const TABLE: Table<4> = Table { title: "Context, in bytes", columns: ["Text", "yello", "hcom", "puenteo"] };

#[derive(Default)]
struct Bytes {
    session_start: usize,
    instructions: usize,
    tools: usize,
    /// What surrounds one message.
    envelope: usize,
}

pub fn run(bench: &Bench) {
    let (home, body) = (bench.home(), text::body(0));
    let (alice, mut bob) = (Session::start(&home, "alice"), Session::start(&home, "bob"));
    let server = Server::start(own_session(&home)(&["hooks", "channel"]));
    alice.command(&["send", "bob", &body]);
    let order = bob.next_order().value;
    let [note, notice] = ["note", "notice"].map(|key| order[key].as_str().unwrap());
    let batch = Batch::parse(note);
    assert_eq!(batch.texts(), [&body]);
    let (_, answer) = bob.tool("acknowledge_batch", json!({"batch": batch.id, "receipt": batch.receipt}));
    let envelope = note.len() + notice.len() - body.len();

    let all = [
        Bytes { session_start: bob.greeting.len(), envelope, ..of_server(&server) },
        hcom(&body),
        puenteo(&body),
    ];
    let row = |text: &str, figure: fn(&Bytes) -> usize| {
        let [ours, hcom, puenteo] = all.each_ref().map(figure);
        bench.report.row(TABLE, [&text, &ours, &hcom, &puenteo]);
    };
    row("SessionStart hook", |it| it.session_start);
    row("MCP instructions", |it| it.instructions);
    row("Every tool's name, description and schema", |it| it.tools);
    row("**A session: those three**", |it| it.session_start + it.instructions + it.tools);
    row("Added to a message", |it| it.envelope);

    let is_always_loaded = |tool: &&Value| tool["_meta"]["anthropic/alwaysLoad"] == true;
    let skill = fs::read_to_string(repository().join("plugin/skills/yello/SKILL.md")).unwrap();
    for (text, bytes) in [
        (
            "The tools that Claude Code loads at once",
            server.tools.iter().filter(is_always_loaded).map(size).sum(),
        ),
        ("The answer to an acknowledgment", answer.len()),
        (
            "The prompt hook",
            bob.hook("prompt-check", "UserPromptSubmit", json!({"prompt": "carry on"})).1.len(),
        ),
        ("The skill, if the model opens it", skill.len()),
    ] {
        bench.report.row(TABLE, [&text, &bytes, &"", &""]);
    }
}

fn hcom(body: &str) -> Bytes {
    let hcom = Hcom::new();
    hcom.add("bobo");
    let listener = hcom.listen("bobo");
    hcom.send("bobo", body).succeed();
    let envelope = listener.expect(body).value.len() - body.len();
    let session_start = context(&hcom.launch_stub().hook("SessionStart").1).len();
    Bytes { session_start, envelope, ..Bytes::default() }
}

fn puenteo(body: &str) -> Bytes {
    let puenteo = Puenteo::new();
    let (address, output) = puenteo.start_session();
    let (watcher, mut server) = (puenteo.watch(&address), Server::start(puenteo.server()));
    let (tool, arguments) = Puenteo::send(&address, body);
    timed::tool(&mut server.mcp, tool, arguments);
    let envelope = watcher.expect(body).value.len() - body.len();
    Bytes { session_start: context(&output).len(), envelope, ..of_server(&server) }
}

fn of_server(server: &Server) -> Bytes {
    Bytes {
        instructions: server.instructions.len(),
        tools: server.tools.iter().map(size).sum(),
        ..Bytes::default()
    }
}

/// The parts of a tool that a host passes on to the model.
fn size(tool: &Value) -> usize {
    ["name", "description", "inputSchema"].iter().map(|key| tool[key].to_string().len()).sum()
}
