//! An MCP client that speaks literal JSON lines.

use std::io::{Read, Write};
use std::process::Child;
use std::thread;

use serde_json::{Value, json};

use crate::wait::whole_lines;
use crate::{Batch, Feed, Timed};

pub struct Mcp {
    input: Box<dyn Write + Send>,
    last_id: u64,
    /// Every message with no `method`.
    pub responses: Feed<Value>,
    pub notifications: Feed<Value>,
}

impl Mcp {
    /// A client that has not yet said anything.
    pub fn over(input: impl Write + Send + 'static, output: impl Read + Send + 'static) -> Self {
        let (respond, responses) = Feed::new("MCP responses");
        let (notify, notifications) = Feed::new("MCP notifications");
        thread::spawn(move || {
            whole_lines(output).map(Timed::now).try_for_each(|line| {
                let message = line.map(|line| -> Value {
                    serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON on MCP's stdout: {line}"))
                });
                if message.value.get("method").is_some() { &notify } else { &respond }.send(message)
            })
        });
        Self { input: Box::new(input), last_id: 0, responses, notifications }
    }

    /// As [`Self::over`], for a server whose stdin and stdout are piped.
    pub fn of(server: &mut Child) -> Self {
        Self::over(server.stdin.take().unwrap(), server.stdout.take().unwrap())
    }

    /// Completes the handshake, and gives the server's answer.
    #[track_caller]
    pub fn initialize(&mut self) -> Value {
        self.try_initialize().expect("the MCP server is running")
    }

    /// `None` if the server went away first.
    #[track_caller]
    pub fn try_initialize(&mut self) -> Option<Value> {
        let client = json!({"name": "claude-code", "version": "2.1.358"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let result = self.try_request("initialize", params)?["result"].take();
        self.write_line(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        Some(result)
    }

    /// A dead server shows when its answer is awaited.
    pub fn write_line(&mut self, line: impl AsRef<[u8]>) {
        let _ = self.input.write_all(&[line.as_ref(), b"\n"].concat());
    }

    /// Closes the server's stdin.
    pub fn hang_up(&mut self) {
        self.input = Box::new(std::io::sink());
    }

    /// Sends a request without waiting, and gives its id.
    pub fn start(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.write_line(request.to_string());
        self.last_id
    }

    /// The whole response, or `None` if the server went away first.
    #[track_caller]
    pub fn try_request(&mut self, method: &str, params: Value) -> Option<Value> {
        let id = self.start(method, params);
        loop {
            let response = self.responses.next_or_end()?.value;
            if response["id"] == id {
                return Some(response);
            }
        }
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params).expect("the MCP server is running")
    }

    /// Calls a tool; `None` if the server went away first.
    #[track_caller]
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Option<ToolResult> {
        let response = self.try_request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        Some(ToolResult::from_response(&response))
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> ToolResult {
        self.try_call(tool, arguments).expect("the MCP server is running")
    }

    /// Calls `send_message`, and gives the message's id.
    #[track_caller]
    pub fn send(&mut self, to: &str, text: &str) -> String {
        let data = self.call("send_message", json!({"to": to, "text": text})).data();
        data["sent"][0]["id"].as_str().expect("a message id").to_owned()
    }

    #[track_caller]
    pub fn acknowledge(&mut self, batch: &Batch) -> ToolResult {
        self.call("acknowledge_batch", json!({"batch": batch.id, "receipt": batch.receipt}))
    }

    #[track_caller]
    pub fn poll(&mut self) -> Vec<Batch> {
        Batch::parse_all(self.call("poll", json!({})).text())
    }

    /// The batch in the next notification.
    #[track_caller]
    pub fn next_timed(&self) -> Timed<Batch> {
        self.notifications.next_timed().map(|note| {
            assert_eq!(note["method"], "notifications/claude/channel");
            Batch::parse(note["params"]["content"].as_str().expect("text content"))
        })
    }

    #[track_caller]
    pub fn next_batch(&self) -> Batch {
        self.next_timed().value
    }
}

/// A tool's one text block.
#[derive(Debug)]
pub struct ToolResult {
    pub is_error: bool,
    pub content: String,
}

impl ToolResult {
    #[track_caller]
    pub fn from_response(response: &Value) -> Self {
        let result = &response["result"];
        let Some([block]) = result["content"].as_array().map(Vec::as_slice) else {
            panic!("expected one content block: {response}");
        };
        let content = block["text"].as_str().expect("a text block").to_owned();
        Self { is_error: result["isError"] == true, content }
    }

    /// The text of a success.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert!(!self.is_error, "expected success: {}", self.content);
        &self.content
    }

    #[track_caller]
    pub fn data(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_else(|_| panic!("expected JSON: {}", self.content))
    }

    #[track_caller]
    pub fn assert_error(&self, code: &str) {
        assert!(self.is_error && self.content.contains(code), "expected {code}: {self:?}");
    }
}
