//! OpenAI's chat completions API, streamed. A host's base URL is the model's with `/v1` added.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::{Reply, Response, Wire};

const PATH: &str = "/v1/chat/completions";

/// The wire, by which requests take a step of the script.
#[derive(Clone, Copy, PartialEq)]
pub enum ChatCompletions {
    /// Those that offer tools, which leaves out titles and summaries.
    Turns,
    /// All, so that a test can hold up a compaction.
    Everything,
}

impl Wire for ChatCompletions {
    fn input(&self, path: &str, body: &Value) -> Option<String> {
        if path != PATH || (*self == Self::Turns && body["tools"][0].is_null()) {
            return None;
        }
        let messages = body["messages"].as_array()?;
        let new = messages.rsplit(|message| message["role"] == "assistant").next()?;
        Some(new.iter().map(|message| text(&message["content"])).collect::<Vec<_>>().join("\n"))
    }

    fn respond(&self, path: &str, body: &Value, reply: &Reply) -> Response {
        if path == PATH { completion(body, reply) } else { Response::json(404, &json!({})) }
    }
}

/// A message's content is a string or a list of parts.
fn text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n"),
        _ => content.as_str().unwrap_or_default().to_owned(),
    }
}

fn completion(request: &Value, reply: &Reply) -> Response {
    // Shared by all models, since a resumed conversation meets a new one and its ids must stay distinct.
    static SERIAL: AtomicU64 = AtomicU64::new(1);
    let serial = SERIAL.fetch_add(1, Ordering::Relaxed);

    let (delta, finish_reason) = match reply {
        Reply::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Reply::Tool { name, input } => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            let call = json!({ "index": 0, "id": format!("call_{serial}"), "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
    };
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        json!({
            "id": format!("chat_{serial}"), "object": "chat.completion.chunk", "model": request["model"],
            "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }],
        })
    };
    let (first, mut last) = (chunk(delta, None), chunk(json!({}), Some(finish_reason)));
    last["usage"] = json!({ "prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105 });
    let body = format!("data: {first}\n\ndata: {last}\n\ndata: [DONE]\n\n");
    Response { status: 200, content_type: "text/event-stream", body }
}
