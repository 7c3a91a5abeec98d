//! A model that follows a script and records what it was asked.

use std::collections::VecDeque;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::IntoResponse;
use axum::serve::ListenerExt;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{Batch, DEADLINE, Feed, Timed};

/// One vendor's model API.
pub trait Wire: Send + Sync + 'static {
    /// What a request adds to the conversation since the model last spoke, as plain text.
    /// `None` for a request outside the conversation, such as one for a title, which takes no script step.
    fn input(&self, path: &str, body: &Value) -> Option<String>;

    /// The response to any request. One outside the conversation is given [`Reply::ok`].
    fn respond(&self, path: &str, body: &Value, reply: &Reply) -> Response;
}

/// One request of the conversation.
#[derive(Debug)]
pub struct Request {
    /// When its last byte arrived.
    pub at: Instant,
    pub body: Value,
    /// See [`Wire::input`].
    pub input: String,
}

impl Request {
    /// The latest batch in the new input.
    #[track_caller]
    pub fn batch(&self) -> Batch {
        let Some(batch) = Batch::parse_all(&self.input).pop() else { panic!("no batch in {}", self.input) };
        batch
    }
}

/// What the model does next.
#[derive(Clone, Debug)]
pub enum Reply {
    /// Ends the turn.
    Text(String),
    Tool {
        name: String,
        input: Value,
    },
}

impl Reply {
    pub fn ok() -> Self {
        Self::text("ok")
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn tool(name: &str, input: Value) -> Self {
        Self::Tool { name: name.to_owned(), input }
    }
}

/// A whole HTTP response.
pub struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub body: String,
}

impl Response {
    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, content_type: "application/json", body: body.to_string() }
    }

    /// Server-sent events, each named after its `type`.
    pub fn events(events: &[Value]) -> Self {
        let event = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
        Self { status: 200, content_type: "text/event-stream", body: events.iter().map(event).collect() }
    }
}

type Step = Box<dyn FnOnce(&Arc<Request>) -> Reply + Send>;
type Habit = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

struct Shared {
    wire: Box<dyn Wire>,
    script: Mutex<VecDeque<Step>>,
    habit: Mutex<Habit>,
    log: Mutex<Vec<Arc<Request>>>,
    logged: Condvar,
    failing: AtomicBool,
}

/// An HTTP server on loopback that stops on drop. Each request takes the script's next step.
pub struct Model {
    url: String,
    shared: Arc<Shared>,
    _stop: oneshot::Sender<()>,
}

impl Model {
    pub fn start(wire: impl Wire) -> Self {
        let shared = Arc::new(Shared {
            wire: Box::new(wire),
            script: Mutex::default(),
            habit: Mutex::new(Arc::new(|_| Reply::ok())),
            log: Mutex::default(),
            logged: Condvar::new(),
            failing: AtomicBool::new(false),
        });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (stop, stopped) = oneshot::channel();
        let state = Arc::clone(&shared);
        thread::spawn(move || serve(listener, state, stopped));
        Self { url, shared, _stop: stop }
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Adds a fixed step to the script.
    pub fn then(&self, reply: Reply) -> &Self {
        self.then_with(|_| reply)
    }

    /// Adds a step that reads the request. It may block.
    pub fn then_with(&self, step: impl FnOnce(&Request) -> Reply + Send + 'static) -> &Self {
        self.push(Box::new(|request| step(request)))
    }

    /// Adds a step that the test itself answers, so that the host stays in its turn until then.
    pub fn hold(&self) -> Held {
        let (arrived, request) = Feed::new("a model request");
        let (answer, answered) = mpsc::channel();
        self.push(Box::new(move |request| {
            let _ = arrived.send(Timed::now(Arc::clone(request)));
            answered.recv().unwrap_or_else(|_| Reply::ok())
        }));
        Held { request, answer }
    }

    /// What to do whenever the script is empty, in place of [`Reply::ok`].
    pub fn otherwise(&self, habit: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        *self.shared.habit.lock().unwrap() = Arc::new(habit);
    }

    /// While failing, every request gets an HTTP 400, and is neither logged nor given a step.
    pub fn set_failing(&self, failing: bool) {
        self.shared.failing.store(failing, Ordering::SeqCst);
    }

    /// The conversation's requests so far.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.shared.log.lock().unwrap().clone()
    }

    /// The first request, past or future, whose new input holds `text`.
    #[track_caller]
    pub fn await_input(&self, text: &str) -> Arc<Request> {
        let find = |log: &[Arc<Request>]| log.iter().find(|request| request.input.contains(text)).cloned();
        let log = self.shared.log.lock().unwrap();
        let found =
            find(&self.shared.logged.wait_timeout_while(log, DEADLINE, |log| find(log).is_none()).unwrap().0);
        let Some(request) = found else { panic!("timed out waiting for the model to be given {text:?}") };
        request
    }

    fn push(&self, step: Step) -> &Self {
        self.shared.script.lock().unwrap().push_back(step);
        self
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if thread::panicking() {
            for (number, request) in self.requests().iter().enumerate() {
                let skipped = request.input.ceil_char_boundary(request.input.len().saturating_sub(1500));
                eprintln!("--- request {number}, from byte {skipped}\n{}", &request.input[skipped..]);
            }
        }
    }
}

/// A step that waits for the test. Dropping it answers [`Reply::ok`].
pub struct Held {
    request: Feed<Arc<Request>>,
    answer: mpsc::Sender<Reply>,
}

impl Held {
    /// Waits for the request that takes this step.
    #[track_caller]
    pub fn request(&self) -> Arc<Request> {
        self.request.next()
    }

    pub fn answer(self, reply: Reply) {
        self.answer.send(reply).expect("the model is running");
    }
}

impl Shared {
    fn answer(&self, at: Instant, path: &str, body: &[u8]) -> Response {
        if self.failing.load(Ordering::SeqCst) {
            let error =
                json!({ "type": "invalid_request_error", "message": "the scripted model is failing" });
            return Response::json(400, &json!({ "type": "error", "error": error }));
        }
        let body = serde_json::from_slice(body).unwrap_or_default();
        let Some(input) = self.wire.input(path, &body) else {
            return self.wire.respond(path, &body, &Reply::ok());
        };
        let request = Arc::new(Request { at, body, input });
        // Take the step first: a test that has seen this request may add one meant for the next.
        let step = self.script.lock().unwrap().pop_front();
        let habit = Arc::clone(&self.habit.lock().unwrap());
        self.log.lock().unwrap().push(Arc::clone(&request));
        self.logged.notify_all();
        let reply = step.map_or_else(|| habit(&request), |step| step(&request));
        self.wire.respond(path, &request.body, &reply)
    }
}

fn serve(listener: TcpListener, shared: Arc<Shared>, stopped: oneshot::Receiver<()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    listener.set_nonblocking(true).unwrap();
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let app = axum::Router::new().fallback(handle).layer(DefaultBodyLimit::disable()).with_state(shared);
        tokio::spawn(axum::serve(listener, app).into_future());
        let _ = stopped.await;
    });
    runtime.shutdown_background();
}

async fn handle(State(shared): State<Arc<Shared>>, uri: Uri, body: Bytes) -> impl IntoResponse {
    let at = Instant::now();
    let response = tokio::task::spawn_blocking(move || shared.answer(at, uri.path(), &body)).await;
    let Response { status, content_type, body } = response.expect("a script step panicked");
    (StatusCode::from_u16(status).unwrap(), [(header::CONTENT_TYPE, content_type)], body)
}
