//! The set-ups that most tests start from.

pub use serde_json::{Value, json};
pub use yello_testkit::{nats::*, *};

pub fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_yello"))
}

pub fn machine(agents: &[&str]) -> Machine {
    Machine::new(home().with_agents(agents), "retry_seconds = [3600, 3600, 3600]")
}

/// `laptop`, the founder, with `lead`; and `buildbox` with `reviewer`.
#[track_caller]
pub fn pair(server: &Nats) -> (Machine, Machine) {
    let laptop = machine(&["lead"]).found("laptop", &["--url", &server.url()]);
    let buildbox = machine(&["reviewer"]).join(&laptop, "buildbox", &[]);
    (laptop, buildbox)
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected a string, got {value}"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("expected an array, got {value}"))
}

#[track_caller]
pub fn assert_mentions(value: &Value, words: &str) {
    assert!(text(value).contains(words), "expected {words:?} in {value}");
}

#[track_caller]
pub fn send_as(home: &Home, agent: &str, to: &str, words: &str) -> String {
    text(&home.ok(&["--as", agent, "send", to, words])["sent"][0]["id"]).to_owned()
}

/// The agent's first unacknowledged batch, once there is one.
#[track_caller]
pub fn next_batch(home: &Home, agent: &str) -> Value {
    next_batches(home, agent).remove(0)
}

#[track_caller]
fn next_batches(home: &Home, agent: &str) -> Vec<Value> {
    let poll = || list(&home.ok(&["--as", agent, "delivery", "poll"])["batches"]).to_vec();
    eventually("a batch", || Some(poll()).filter(|batches| !batches.is_empty()))
}

#[track_caller]
pub fn acknowledge(home: &Home, agent: &str, batch: &Value, options: &[&str]) -> Value {
    home.ack(agent, batch, options).data()
}

/// Acknowledges the agent's mail up to the message `last`, and gives all the texts.
#[track_caller]
pub fn read_through(home: &Home, agent: &str, last: &str) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    while !texts.iter().any(|text| text == last) {
        for batch in &next_batches(home, agent) {
            texts.extend(list(&batch["messages"]).iter().map(|message| text(&message["text"]).to_owned()));
            acknowledge(home, agent, batch, &[]);
        }
    }
    texts
}

#[track_caller]
pub fn await_transit(home: &Home, message: &str, transit: &str) -> Value {
    eventually(&format!("{message} to be {transit}"), || {
        Some(home.receipt(message)).filter(|it| it["transit"] == transit)
    })
}

/// What the server says of the relay's stream.
#[track_caller]
pub fn stream(server: &Nats) -> Value {
    eventually("the stream", || {
        let answer = server.client().api("STREAM.LIST", &json!({}))?;
        answer["streams"]
            .as_array()?
            .iter()
            .find(|it| text(&it["config"]["name"]).starts_with("yello-"))
            .cloned()
    })
}
