//! A subscriber to the `yello.delivery.v1` stream.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;

use serde_json::Value;
use tungstenite::{ClientRequestBuilder, Message, WebSocket};

use crate::{Batch, DEADLINE, Feed, Timed};

/// The answer of `delivery ticket`.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub url: String,
    pub protocols: Vec<String>,
}

impl Ticket {
    #[track_caller]
    pub fn from_data(data: &Value) -> Self {
        Self {
            url: data["url"].as_str().expect("a url").to_owned(),
            protocols: serde_json::from_value(data["protocols"].clone()).expect("protocols"),
        }
    }

    pub fn secret(&self) -> &str {
        self.protocols.iter().find_map(|name| name.strip_prefix("yello.ticket.")).expect("a ticket")
    }

    /// `HOST:PORT`.
    pub fn address(&self) -> &str {
        self.url.split('/').nth(2).expect("a ws:// url")
    }

    /// A connection on which nothing has been said.
    #[track_caller]
    pub fn dial(&self) -> TcpStream {
        let tcp = TcpStream::connect(self.address()).expect("the stream's server is listening");
        tcp.set_read_timeout(Some(DEADLINE)).unwrap();
        tcp
    }

    /// The handshake as Monitor writes it, for a test to alter.
    pub fn handshake(&self) -> String {
        let (address, protocols) = (self.address(), self.protocols.join(","));
        let path = self.url.split_once(address).unwrap().1;
        format!(
            "GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\
             Sec-WebSocket-Extensions: permessage-deflate\r\nSec-WebSocket-Protocol: {protocols}\r\n\r\n"
        )
    }

    /// Writes `request` to this ticket's server, and gives the status and the head of the response.
    #[track_caller]
    pub fn exchange(&self, request: &str) -> (u16, String) {
        let mut tcp = self.dial();
        tcp.write_all(request.as_bytes()).unwrap();
        let lines = BufReader::new(tcp).lines().map(Result::unwrap);
        let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        (head.split(' ').nth(1).and_then(|code| code.parse().ok()).expect("a status line"), head)
    }

    /// An upgraded socket that nothing reads yet.
    #[track_caller]
    pub fn upgrade(&self) -> WebSocket<TcpStream> {
        let request = ClientRequestBuilder::new(self.url.parse().unwrap());
        let request = self.protocols.iter().fold(request, ClientRequestBuilder::with_sub_protocol);
        tungstenite::client(request, self.dial()).expect("the handshake is accepted").0
    }

    /// Connects, and reads past `YELLO ready`.
    #[track_caller]
    pub fn attach(&self) -> Stream {
        let stream = Stream::over(self.upgrade());
        let first = stream.next_text();
        assert!(first.starts_with("YELLO ready"), "the first frame is {first:?}");
        stream
    }
}

#[derive(Debug, PartialEq)]
pub enum Frame {
    Text(String),
    Close { code: u16, reason: String },
}

/// An attached socket. Dropping it cuts the connection with no close frame.
pub struct Stream {
    tcp: TcpStream,
    pub frames: Feed<Frame>,
}

impl Stream {
    pub fn over(mut socket: WebSocket<TcpStream>) -> Self {
        let tcp = socket.get_ref().try_clone().unwrap();
        tcp.set_read_timeout(None).unwrap();
        let (sender, frames) = Feed::new("the stream");
        thread::spawn(move || {
            while let Ok(message) = socket.read() {
                let frame = match message {
                    Message::Text(text) => Frame::Text(text.to_string()),
                    Message::Close(Some(close)) => {
                        Frame::Close { code: close.code.into(), reason: close.reason.to_string() }
                    }
                    _ => continue,
                };
                let _ = sender.send(Timed::now(frame));
            }
        });
        Self { tcp, frames }
    }

    #[track_caller]
    pub fn next_text(&self) -> String {
        text(self.frames.next())
    }

    /// The next frame, which must be a batch.
    #[track_caller]
    pub fn next_timed(&self) -> Timed<Batch> {
        self.frames.next_timed().map(|frame| Batch::parse(&text(frame)))
    }

    #[track_caller]
    pub fn next_batch(&self) -> Batch {
        self.next_timed().value
    }

    /// The code of the next frame, which must be a close.
    #[track_caller]
    pub fn close_code(&self) -> u16 {
        match self.frames.next() {
            Frame::Close { code, .. } => code,
            other => panic!("expected a close, got {other:?}"),
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.tcp.shutdown(Shutdown::Both);
    }
}

#[track_caller]
fn text(frame: Frame) -> String {
    match frame {
        Frame::Text(text) => text,
        other => panic!("expected text, got {other:?}"),
    }
}
