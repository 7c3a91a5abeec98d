//! Calls to DSH.

use hyper::{Request, StatusCode, header};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    login::{self, Login},
    mux::Mux,
    unexpected, unreachable,
};
use crate::{Error, Result, hosts::json, os::Home};

/// The DSH that has left its login in a home. Each use reads that anew, so a restart is followed.
#[derive(Clone, Debug)]
pub struct Client {
    home: Home,
}

#[derive(Deserialize)]
struct Envelope {
    result: Reply,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    value: Value,
    error: Option<Refusal>,
}

/// DSH's account of why it did not do something.
#[derive(Debug, Deserialize)]
pub struct Refusal {
    code: String,
    message: String,
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        let message = format!("{message} ({code})");
        match code.as_str() {
            "session/not-found" => Self::UnknownConversation(message),
            // It is starting or stopping.
            "gateway/service-unavailable" | "gateway/invocation-unavailable" => unreachable(message),
            _ => Self::DshRefused(message),
        }
    }
}

impl Client {
    /// Connects to nothing yet.
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone() }
    }

    /// Fails unless DSH is running and takes the login.
    pub async fn check(&self) -> Result<()> {
        self.connect().await.map(drop)
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, method: &str, args: Value) -> Result<T> {
        let id = uuid::Uuid::new_v4().to_string();
        let body =
            json!({ "type": "client-request", "rpcId": id, "method": method, "payload": { "args": args } });
        let body = &body;
        let post = |Login { origin, cookie }| async move {
            let request = Request::post(format!("/api/{method}"))
                .header(header::COOKIE, cookie)
                .header(header::CONTENT_TYPE, "application/json");
            let response = origin.send(request, body.to_string()).await?;
            Ok(Some(response).filter(|response| response.status() != StatusCode::UNAUTHORIZED))
        };
        let response = self.logged_in(post).await?;
        match response.status() {
            StatusCode::NOT_FOUND if method.starts_with("yello/") => {
                return Err(Error::DshExtensionMissing);
            }
            StatusCode::OK => {}
            status if status.is_client_error() && status != StatusCode::NOT_FOUND => {
                return Err(Error::DshRefused(format!("DSH answered {method} with {status}")));
            }
            status => return Err(unexpected(format_args!("{status} for {method}"))),
        }
        match json::parse::<Envelope>(response.body()).map_err(unexpected)?.result {
            Reply { error: Some(refusal), .. } => Err(refusal.into()),
            Reply { value, .. } => serde_json::from_value(value).map_err(unexpected),
        }
    }

    /// Most methods take one argument, called `request`.
    pub(super) async fn request<T: DeserializeOwned>(&self, method: &str, request: Value) -> Result<T> {
        self.call(method, json!({ "request": request })).await
    }

    pub(super) async fn connect(&self) -> Result<Mux> {
        self.logged_in(Mux::connect).await
    }

    /// `attempt` gives none if the cookie was refused, and is then made once more with a new one.
    async fn logged_in<T, F>(&self, attempt: impl Fn(Login) -> F) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        match attempt(Login::current(&self.home).await?).await? {
            Some(done) => Ok(done),
            None => attempt(Login::renewed(&self.home).await?).await?.ok_or_else(login::refused),
        }
    }
}
