//! Looking back, and looking on: threads, the inbox, search, the board, exports, mirrors and pruning.

mod board;
mod copies;
mod prune;
mod reading;
mod search;

use crate::support::*;

/// A home with three offline agents.
fn team() -> Home {
    home().with_agents(&["lead", "ann", "bob"])
}

/// Gives the id of the first message stored.
#[track_caller]
fn say(home: &Home, from: &str, to: &str, words: &str, more: &[&str]) -> String {
    let sent = home.command(&["--as", from, "send", to, words]).args(more).run().data();
    text(&sent["sent"][0]["id"]).to_owned()
}

#[track_caller]
fn acknowledge_all(home: &Home, agent: &str) {
    for batch in poll(home, agent).as_array().unwrap() {
        home.ack(agent, batch, &[]).data();
    }
}

#[track_caller]
fn ids(page: &Value) -> Vec<String> {
    column(&page["messages"], "id")
}

/// The session of `root`, which bypasses permissions.
#[track_caller]
fn bypassing(home: &Home) -> Session {
    let root = Session::named(home, "root");
    let prompt = json!({"prompt": "go", "permission_mode": "bypassPermissions"});
    root.host.hook("prompt-check", "UserPromptSubmit", prompt);
    root
}
