//! MCP over stdio. rmcp's own reader drops a line that it cannot parse, such as a tool call with
//! half an emoji in it, and the caller then waits for ever. This one answers.

use std::io;

use rmcp::{
    ErrorData, RoleServer,
    model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult},
    transport::{Transport, async_rw::AsyncRwTransport, stdio_pipes},
};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader, Empty};

use super::server::failure;
use crate::Error;

/// Far above the limit of a message, so that an oversized one gets Yello's own error.
const MAX_LINE: u64 = 64 << 20;

struct Stdio<R, W: AsyncWrite> {
    input: BufReader<R>,
    /// Kept here because rmcp drops `receive` halfway through a line.
    line: Vec<u8>,
    output: AsyncRwTransport<RoleServer, Empty, W>,
}

pub(super) fn stdio() -> impl Transport<RoleServer, Error = io::Error> {
    let (input, output) = stdio_pipes();
    Stdio {
        input: BufReader::new(input),
        line: Vec::new(),
        output: AsyncRwTransport::new(tokio::io::empty(), output),
    }
}

impl<R, W> Transport<RoleServer> for Stdio<R, W>
where
    R: AsyncRead + Send + Unpin,
    W: AsyncWrite + Send + Unpin + 'static,
{
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let room = MAX_LINE - self.line.len() as u64;
            (&mut self.input).take(room).read_until(b'\n', &mut self.line).await.ok()?;
            let line = Some(std::mem::take(&mut self.line)).filter(|line| !line.is_empty())?;
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            match serde_json::from_slice(line) {
                Ok(message) => return Some(message),
                Err(_) if line.is_empty() => {}
                Err(error) => _ = refusal(line, &error).map(|answer| tokio::spawn(self.send(answer))),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}

/// The answer to a line that could not be parsed, unless it is a notification or a response, which take none.
fn refusal(line: &[u8], error: &serde_json::Error) -> Option<ServerJsonRpcMessage> {
    #[derive(Deserialize)]
    struct Envelope {
        id: Option<RequestId>,
        method: Option<String>,
    }

    let (id, method) = match serde_json::from_slice(line) {
        Ok(Envelope { id, method }) => id.zip(method)?,
        Err(error) => {
            let refuse = if error.is_data() { ErrorData::invalid_request } else { ErrorData::parse_error };
            return Some(ServerJsonRpcMessage::error(refuse(error.to_string(), None), None));
        }
    };
    Some(if method == "tools/call" && error.is_syntax() {
        let mut result = failure(&Error::InvalidText(error.to_string()));
        result.result_type = None;
        ServerJsonRpcMessage::response(ServerResult::CallToolResult(result), id)
    } else {
        ServerJsonRpcMessage::error(ErrorData::invalid_request(error.to_string(), None), Some(id))
    })
}
