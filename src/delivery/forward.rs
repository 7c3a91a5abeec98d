//! Operations carried over a Unix socket to a manual coordinator, for a shell that cannot write the store.
//!
//! A connection holds one line of JSON each way.

use std::{
    convert::Infallible,
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::{fs::PermissionsExt, net},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
    task::JoinSet,
    time,
};

use super::Desk;
use crate::{
    Error, Result,
    model::{Handle, SeatKey, Token, text},
    ops::{
        Caller, Engine, Operation,
        acknowledge::Acknowledge,
        agents::MustBe,
        fetch::{Poll, Read},
        send::SendMessage,
        status::GetStatus,
    },
    os::{self, Home},
};

const SOCKET_VARIABLE: &str = "YELLO_DELIVERY_SOCKET";
const TOKEN_VARIABLE: &str = "YELLO_DELIVERY_TOKEN";

/// Longer than an operation waits for a locked store.
const PATIENCE: Duration = Duration::from_secs(30);
/// Holds the longest message, with every byte escaped, and its paths.
const MAX_REQUEST: u64 = 2 << 20;
const MAX_CONNECTIONS: usize = 64;

/// An operation that a shell sends through the socket, if it has one.
pub trait Forwarded: Operation<Output: DeserializeOwned> + Into<Request> {}

macro_rules! forwarded {
    ($($operation:ident),*) => {
        /// Any [`Forwarded`] operation.
        #[derive(Serialize, Deserialize)]
        pub enum Request {
            $($operation($operation)),*
        }

        impl Request {
            fn perform(self, engine: &mut Engine, caller: &Caller) -> Result<Value> {
                match self {
                    $(Self::$operation(it) => engine.perform(caller, it).map(|data| serde_json::json!(data))),*
                }
            }
        }

        $(
            impl Forwarded for $operation {}

            impl From<$operation> for Request {
                fn from(operation: $operation) -> Self {
                    Self::$operation(operation)
                }
            }
        )*
    };
}

forwarded!(SendMessage, Acknowledge, Read, Poll, GetStatus);

#[derive(Serialize, Deserialize)]
struct Call {
    token: Token,
    /// The agent that the shell named with `--as`.
    agent: Option<String>,
    request: Request,
}

#[derive(Serialize, Deserialize)]
enum Answer<T> {
    Done { data: T, agent: Option<Handle> },
    Failed { code: String, message: String },
}

/// The coordinator's end. The socket is removed on drop.
pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
    token: Token,
    _directory: TempDir,
}

impl Listener {
    /// Listens in a new private directory.
    pub fn bind(home: &Home) -> Result<Self> {
        let bind = || {
            let parent = Some(home.run()).filter(|run| suits_a_socket(run)).unwrap_or_else(|| "/tmp".into());
            os::create_private_dir(&parent)?;
            let private = Permissions::from_mode(0o700);
            let directory =
                tempfile::Builder::new().prefix("yello-").permissions(private).tempdir_in(parent)?;
            let path = directory.path().join("socket");
            let socket = UnixListener::bind(&path)?;
            fs::set_permissions(&path, Permissions::from_mode(0o600))?;
            Ok::<_, io::Error>(Self { socket, path, token: Token::random(), _directory: directory })
        };
        bind().map_err(Error::io("make the delivery socket"))
    }

    /// The two assignments that point a shell here.
    pub fn variables(&self) -> String {
        format!("{SOCKET_VARIABLE}={}\n{TOKEN_VARIABLE}={}", self.path.display(), self.token.0)
    }

    /// Performs what comes as `seat`, which limits it to that seat's agent and chat.
    pub async fn serve(&self, desk: &Desk, seat: &SeatKey) -> Result<Infallible> {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept(), if connections.len() < MAX_CONNECTIONS => {
                    let (stream, _) = accepted.map_err(Error::io("accept on the delivery socket"))?;
                    let answer = answer(stream, self.token.clone(), desk.clone(), Caller::Seat(seat.clone()));
                    connections.spawn(time::timeout(PATIENCE, answer));
                }
                Some(_) = connections.join_next() => {}
            }
        }
    }
}

/// A socket's path has about 100 bytes, and this one is pasted into a shell unquoted.
fn suits_a_socket(directory: &Path) -> bool {
    let bytes = directory.as_os_str().as_encoded_bytes();
    bytes.len() <= 80 && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte))
}

async fn answer(mut stream: UnixStream, token: Token, desk: Desk, caller: Caller) -> io::Result<()> {
    let mut line = Vec::new();
    BufReader::new((&mut stream).take(MAX_REQUEST)).read_until(b'\n', &mut line).await?;
    let outcome = match serde_json::from_slice::<Call>(&line) {
        Err(_) => {
            Err(Error::other("invalid_request", "the coordinator is of another yello version; restart it"))
        }
        Ok(call) if call.token != token => Err(wrong_token()),
        Ok(Call { agent, request, .. }) => {
            let perform = move |engine: &mut Engine| {
                agent.map(|name| engine.perform(&caller, MustBe(name))).transpose()?;
                Ok(Answer::Done {
                    data: request.perform(engine, &caller)?,
                    agent: engine.acted_as().cloned(),
                })
            };
            desk.call(perform).await
        }
    };
    let answer = outcome
        .unwrap_or_else(|error| Answer::Failed { code: error.code().into(), message: error.to_string() });
    stream.write_all((text::json(&answer) + "\n").as_bytes()).await
}

/// The shell's end.
#[derive(Debug)]
pub struct Remote {
    socket: String,
}

impl Remote {
    /// The coordinator that the environment names.
    pub fn configured() -> Option<Self> {
        os::variable(SOCKET_VARIABLE).map(|socket| Self { socket })
    }

    /// Has the coordinator perform `operation`, and gives the answer with the agent that acted.
    pub fn perform<O: Forwarded>(
        &self,
        caller: &Caller,
        operation: O,
    ) -> Result<(O::Output, Option<Handle>)> {
        let agent = match caller {
            Caller::Shell { session: Some(_), .. } => return Err(ruled_out("--session")),
            Caller::Shell { agent, .. } => agent.clone(),
            Caller::Seat(_) => None,
        };
        let token = os::variable(TOKEN_VARIABLE).map(Token).ok_or_else(wrong_token)?;
        let mut stream = net::UnixStream::connect(&self.socket).map_err(|error| {
            let fix = format!("start `yello delivery run`, or unset {SOCKET_VARIABLE}");
            Error::other("coordinator_not_running", format!("cannot reach {} ({error}); {fix}", self.socket))
        })?;
        let exchange = || {
            stream.set_read_timeout(Some(PATIENCE))?;
            stream.set_write_timeout(Some(PATIENCE))?;
            stream.write_all(
                (text::json(&Call { token, agent, request: operation.into() }) + "\n").as_bytes(),
            )?;
            Ok::<_, io::Error>(serde_json::from_str(&io::read_to_string(stream)?)?)
        };
        match exchange() {
            Ok(Answer::Done { data, agent }) => Ok((data, agent)),
            Ok(Answer::Failed { code, message }) => Err(Error::Other { code, message }),
            Err(error) => {
                let fix = "it may have been done, so repeat a send only with its --request-id";
                Err(Error::other(
                    "outcome_unknown",
                    format!("the coordinator gave no answer ({error}); {fix}"),
                ))
            }
        }
    }

    /// Fails if there is a coordinator to go through, for an option that needs the store itself.
    pub fn rules_out(option: &str) -> Result<()> {
        Self::configured().map_or(Ok(()), |_| Err(ruled_out(option)))
    }
}

fn ruled_out(option: &str) -> Error {
    Error::InvalidArgument(format!("{option} does not work through {SOCKET_VARIABLE}; leave it out"))
}

fn wrong_token() -> Error {
    Error::other("invalid_token", format!("set {TOKEN_VARIABLE} to what this `yello delivery run` printed"))
}
