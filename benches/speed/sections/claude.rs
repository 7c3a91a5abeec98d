//! From a send to the model request, in a real, idle Claude Code.
//!
//! Four sessions run side by side. One with a bare mod, which submits each line of a pipe as a prompt, shows
//! the time that the host itself takes. Another adds a prompt hook that does nothing, to show what any costs.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use yello_testkit::real::claude::Claude;
use yello_testkit::real::{Anthropic, Model, Terminal, repository};
use yello_testkit::{Run, until};

use crate::fixtures::peers::Hcom;
use crate::fixtures::text;
use crate::harness::{Bench, Samples, Table, met, millis, timed};

const TABLE: Table<9> = Table {
    title: "CLI send to the model request, in a real, idle Claude Code",
    columns: [
        "p50 / p99 in ms",
        "yello",
        "hcom",
        "A bare mod",
        "The same with an empty hook",
        "yello's share",
        "hcom's share",
        "Target",
        "Met",
    ],
};

pub fn run(bench: &Bench) {
    let (mut yello, mut hcom) = (with_yello(bench), with_hcom());
    let empty_hook = json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 0"}]}]});
    let [mut bare, mut hooked] = [json!({}), empty_hook].map(|hooks| with_bare_mod(bench, hooks));
    // A host goes on working for a while after a turn.
    let plan = bench.samples(40).resting(Duration::from_millis(400));
    let [ours, theirs, host, hook] = plan.interleaved([&mut yello, &mut hcom, &mut bare, &mut hooked]);

    let share = |samples: &Samples| samples.p50().saturating_sub(host.p50());
    let [a, b] = [&ours, &theirs].map(|samples| millis(share(samples)));
    let verdict = met(share(&ours) * 2 <= share(&theirs));
    bench
        .report
        .row(TABLE, [&"200 bytes", &ours, &theirs, &host, &hook, &a, &b, &"half of hcom's share", &verdict]);
}

fn with_yello(bench: &Bench) -> impl FnMut(usize) -> Duration {
    let home = bench.home().with_agents(&["alice"]);
    let session = Claude::set_up(&home).start("project");
    session.turn("hello");
    let agent = session.agent();
    move |n| {
        let body = text::body(n);
        let send = timed::spawn(&mut home.command(&["--as", "alice", "send", &agent, &body]), "");
        let since = send.since;
        send.succeed();
        let request = session.model.await_input(&body);
        session.await_prompt();
        // From outside, so that all conversations grow by one turn a round.
        let batch = request.batch();
        session.yello(&["delivery", "ack", "--batch", &batch.id, "--receipt", &batch.receipt]);
        request.at - since
    }
}

fn with_hcom() -> impl FnMut(usize) -> Duration {
    let (hcom, model) = (Hcom::new(), Model::start(Anthropic));
    let plain = Claude::new(hcom.home()).command("project", &model);
    let mut command = hcom.command(&["claude"]);
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let terminal = Terminal::start(command.current_dir(plain.get_current_dir().unwrap()));
    terminal.await_text("❯");
    let name = hcom.hooked_session()["name"].as_str().unwrap().to_owned();
    move |n| {
        let body = text::body(n);
        let send = hcom.send(&name, &body);
        let since = send.since;
        send.succeed();
        let request = model.await_input(&body);
        until("the turn to end", || !terminal.screen().contains("esc to interrupt"));
        request.at - since
    }
}

fn with_bare_mod(bench: &Bench, hooks: Value) -> impl FnMut(usize) -> Duration {
    let home = bench.home();
    let path = home.root().join("prompts");
    assert!(home.program("mkfifo").arg(&path).run().status.success());
    // Opened for reading too, so that neither end waits for the other.
    let mut prompts = File::options().read(true).write(true).open(path).unwrap();
    let plugin = home.root().join("bare-mod");
    let copy = home.program("cp").arg("-R").arg(repository().join("benches/bare-mod")).arg(&plugin).run();
    assert!(copy.status.success());
    let manifest = json!({"modules": ["./mod.js"], "hooks": hooks});
    fs::write(plugin.join("hooks/hooks.json"), manifest.to_string()).unwrap();
    let session = Claude::new(&home).start_with("project", |command, _| {
        command.arg("--plugin-dir").arg(&plugin);
    });
    session.turn("hello");
    move |n| {
        let body = text::body(n);
        let (line, since) = (format!("{body}\n"), Instant::now());
        prompts.write_all(line.as_bytes()).unwrap();
        let request = session.model.await_input(&body);
        session.await_prompt();
        request.at - since
    }
}
