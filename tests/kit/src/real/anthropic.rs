//! Anthropic's Messages API.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::{Reply, Response, Wire};

pub struct Anthropic;

impl Wire for Anthropic {
    fn input(&self, path: &str, body: &Value) -> Option<String> {
        // Only the conversation itself is offered tools.
        if path != "/v1/messages" || body["tools"][0].is_null() {
            return None;
        }
        let messages = body["messages"].as_array()?;
        let new = messages.rsplit(|message| message["role"] == "assistant").next()?;
        Some(text(new))
    }

    fn respond(&self, path: &str, body: &Value, reply: &Reply) -> Response {
        match path {
            "/v1/messages" => message(body, reply),
            "/v1/messages/count_tokens" => {
                Response::json(200, &json!({ "input_tokens": body.to_string().len() / 4 }))
            }
            _ => Response::json(404, &json!({})),
        }
    }
}

/// The text of messages or content blocks, tool results included.
fn text(parts: &[Value]) -> String {
    let part = |part: &Value| match part.get("text").or(part.get("content")) {
        Some(Value::String(string)) => string.clone(),
        Some(Value::Array(inner)) => text(inner),
        _ => part.to_string(),
    };
    parts.iter().map(part).collect::<Vec<_>>().join("\n")
}

fn message(request: &Value, reply: &Reply) -> Response {
    // Shared by all models, since a resumed conversation meets a new one and its ids must stay distinct.
    static SERIAL: AtomicU64 = AtomicU64::new(1);
    let serial = SERIAL.fetch_add(1, Ordering::Relaxed);

    let (mut block, delta, stop_reason) = match reply {
        Reply::Text(text) => {
            (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }), "end_turn")
        }
        Reply::Tool { name, input } => (
            json!({ "type": "tool_use", "id": format!("toolu_{serial}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
    };
    let usage = json!({ "input_tokens": 10, "output_tokens": 1 });
    let mut message = json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": request["model"],
        "content": [], "stop_reason": null, "usage": usage,
    });
    if request["stream"] == true {
        return Response::events(&[
            json!({ "type": "message_start", "message": message }),
            json!({ "type": "content_block_start", "index": 0, "content_block": block }),
            json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
            json!({ "type": "message_stop" }),
        ]);
    }
    match reply {
        Reply::Text(text) => block["text"] = json!(text),
        Reply::Tool { input, .. } => block["input"] = input.clone(),
    }
    message["content"] = json!([block]);
    message["stop_reason"] = json!(stop_reason);
    Response::json(200, &message)
}
