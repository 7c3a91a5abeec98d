//! One message through all three hosts.

use serde_json::json;
use yello_testkit::real::{
    Reply,
    claude::{self, Claude},
    codex::{self, Codex},
    pi::{self, Pi},
};
use yello_testkit::{Batch, Home};

/// The arguments of a send that passes the batch's text on, with this host's name added.
fn onward(batch: &Batch, host: &str, to: &str) -> serde_json::Value {
    json!({ "to": to, "text": format!("{} > {host}", batch.texts().concat()) })
}

#[test]
#[ignore = "needs the real hosts"]
fn a_message_goes_from_claude_code_to_codex_to_pi_and_back_with_every_hop_acknowledged() {
    let home = Home::new(env!("CARGO_BIN_EXE_yello")).with_config("retry_seconds = [3600, 3600, 3600]\n");
    let (claude, codex, pi) = (Claude::set_up(&home), Codex::set_up(&home), Pi::set_up(&home));
    let (first, second, mut third) = (claude.start("one"), codex.start("two"), pi.start("three"));
    let agents = [first.agent(), second.agent(), third.agent()];
    let (in_codex, in_pi) = (codex.model.hold(), pi.model.hold());

    first.model.then(claude::tool("send_message", json!({ "to": agents[1], "text": "claude" })));
    first.turn("pass it round");
    let in_claude = first.model.hold();

    let batch = in_codex.request().batch();
    codex.model.then(codex::tool("send_message", onward(&batch, "codex", &agents[2])));
    in_codex.answer(codex::acknowledge(&batch, None));

    let batch = in_pi.request().batch();
    pi.model.then(Reply::tool("send_message", onward(&batch, "pi", &agents[0])));
    in_pi.answer(pi::acknowledge(&batch, None));

    let batch = in_claude.request().batch();
    assert_eq!((batch.texts(), &batch.messages[0].from), (vec!["claude > codex > pi"], &agents[2]));
    in_claude.answer(claude::acknowledge(&batch, None));

    for (message, path) in [("m1", "codex-app-server"), ("m2", "pi-extension"), ("m3", "mod")] {
        let receipt = home.await_state(message, "acknowledged");
        assert_eq!((&receipt["path"], &receipt["attempts"]), (&json!(path), &json!(1)));
    }
}
