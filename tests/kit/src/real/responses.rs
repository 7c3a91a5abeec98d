//! OpenAI's Responses API, as Codex speaks it.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::{Reply, Response, Wire};

/// A tool in a namespace is named `NAMESPACE.TOOL`.
pub struct Responses;

impl Wire for Responses {
    fn input(&self, path: &str, body: &Value) -> Option<String> {
        // A request for a title asks for structured output.
        if !path.ends_with("/responses") || !body["text"]["format"].is_null() {
            return None;
        }
        let is_the_models = |item: &Value| {
            item["role"] == "assistant"
                || (item["type"] == "function_call"
                    && item["call_id"].as_str().is_some_and(|id| id.starts_with("call_")))
        };
        let new = body["input"].as_array()?.rsplit(is_the_models).next()?;
        Some(new.iter().map(text).collect::<Vec<_>>().join("\n"))
    }

    fn respond(&self, path: &str, _: &Value, reply: &Reply) -> Response {
        // Shared by all models, since a resumed conversation meets a new one and its ids must stay distinct.
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        if !path.ends_with("/responses") {
            return Response::json(404, &json!({}));
        }
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let item = match reply {
            Reply::Text(text) => json!({
                "type": "message", "id": format!("msg_{serial}"), "role": "assistant", "phase": "final_answer",
                "content": [{ "type": "output_text", "text": text }],
            }),
            Reply::Tool { name, input } => {
                let (namespace, name) =
                    name.split_once('.').map_or((None, &**name), |(it, name)| (Some(it), name));
                json!({
                    "type": "function_call", "id": format!("fc_{serial}"), "call_id": format!("call_{serial}"),
                    "namespace": namespace, "name": name, "arguments": input.to_string(),
                })
            }
        };
        let id = format!("resp_{serial}");
        let usage = json!({ "input_tokens": 1, "output_tokens": 1, "total_tokens": 2 });
        Response::events(&[
            json!({ "type": "response.created", "response": { "id": id } }),
            json!({ "type": "response.output_item.done", "item": item }),
            json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
        ])
    }
}

/// The text of a message, a tool's output or a part of either.
fn text(item: &Value) -> String {
    match ["text", "content", "output"].iter().find_map(|field| item.get(field)) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(parts)) => parts.iter().map(text).collect::<Vec<_>>().join("\n"),
        _ => String::new(),
    }
}
