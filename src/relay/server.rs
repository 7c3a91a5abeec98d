//! The user's NATS server: one stream for a relay, and in it one subject and one consumer a machine.
//!
//! Only settings that NATS 2.9 honours are used, since it drops newer ones without a word.

use std::{
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_nats::{
    Client, ClientError, ConnectErrorKind, ConnectOptions, Event, ServerAddr,
    connection::State,
    jetstream::{
        self,
        consumer::pull,
        stream::{Config, RetentionPolicy, Stream},
    },
};
use futures_util::future::try_join_all;
use tokio::sync::Notify;

use crate::{
    Error, Result,
    model::{
        Timestamp,
        relay::{Endpoint, Payload, PublicKey},
    },
    ops::relay::Post,
};

/// How long the server keeps what nobody fetches. An outbox keeps it until it is confirmed.
const KEEP: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// How long an answer or a sign of life from the server is waited for.
const PATIENCE: Duration = Duration::from_secs(5);
/// The largest envelope, which is also the server's default limit.
const MAX_PAYLOAD: usize = 1024 * 1024;

/// A connection, which mends itself, to the server or any of its cluster.
pub struct Server {
    client: Client,
    jetstream: jetstream::Context,
    /// Tells this relay's stream and subjects from those of others on the same server.
    relay: String,
    lost: Arc<Notify>,
    refused: Arc<AtomicBool>,
}

impl Server {
    /// Connects on behalf of the relay that `founder` made.
    pub async fn connect(endpoint: &Endpoint, founder: PublicKey) -> Result<Self> {
        let addresses = addresses(&endpoint.url)?;
        let (lost, refused) = (Arc::new(Notify::new()), Arc::new(AtomicBool::new(false)));
        let (notify, mark) = (Arc::clone(&lost), Arc::clone(&refused));
        let mut options =
            ConnectOptions::new().name("yello").ping_interval(PATIENCE).event_callback(move |event| {
                if event == Event::Disconnected {
                    notify.notify_waiters();
                }
                mark.fetch_or(is_refusal(&event), Ordering::Relaxed);
                async {}
            });
        if let Some(file) = &endpoint.credentials {
            options = options
                .credentials_file(file)
                .await
                .map_err(Error::io(format!("read {}", file.display())))?;
        }
        if let Some(ca) = &endpoint.ca {
            options = options.add_root_certificates(ca.clone()).require_tls(true);
        }
        if let Some((certificate, key)) = &endpoint.client {
            options = options.add_client_certificate(certificate.clone(), key.clone()).require_tls(true);
        }
        // So that servers learnt from the cluster are held to it too.
        if addresses.iter().any(ServerAddr::tls_required) {
            options = options.require_tls(true);
        }
        let client = options.connect(addresses).await.map_err(|error| {
            let advice = "check that `nats-server -js` runs there, and --credentials, --ca, --cert and --key";
            Error::other(
                "relay_unreachable",
                format!("cannot connect to {} ({error}); {advice}", endpoint.url),
            )
        })?;
        if client.max_payload() < MAX_PAYLOAD {
            return Err(Error::other(
                "relay_server",
                "the server's max_payload is too small; set it to 1MB or more",
            ));
        }
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(PATIENCE);
        Ok(Self { client, jetstream, relay: founder.to_string()[..16].into(), lost, refused })
    }

    /// Whether it is one of a cluster.
    pub fn is_clustered(&self) -> bool {
        self.client.server_info().cluster.is_some()
    }

    /// Whether its credentials have been turned down. It would go on offering those that it read at first.
    pub(super) fn was_refused(&self) -> bool {
        self.refused.load(Ordering::Relaxed)
    }

    /// Resolves when the connection is, or goes, down.
    pub(super) async fn lost(&self) -> Error {
        let lost = self.lost.notified();
        if self.client.connection_state() == State::Connected {
            lost.await;
        }
        Error::other(
            "relay_unreachable",
            "the connection to the server is down; check the server and the network",
        )
    }

    /// Finds the relay's stream, or makes it.
    pub async fn stream(&self, replicas: usize) -> Result<Stream> {
        let config = Config {
            name: format!("yello-{}", self.relay),
            subjects: vec![format!("yello.{}.*", self.relay)],
            retention: RetentionPolicy::WorkQueue,
            max_age: KEEP,
            num_replicas: replicas,
            ..Config::default()
        };
        let action = format!("keep a stream with {replicas} replicas (is JetStream on?)");
        self.jetstream.get_or_create_stream(config).await.map_err(refusal(&action))
    }

    /// The envelopes for the machine with this key, from its durable consumer.
    pub(super) async fn inbox(&self, stream: &Stream, key: PublicKey) -> Result<pull::Stream> {
        let name = key.to_string();
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: self.subject(key),
            ack_wait: PATIENCE,
            inactive_threshold: KEEP,
            ..pull::Config::default()
        };
        let consumer =
            stream.get_or_create_consumer(&name, config).await.map_err(refusal("keep an inbox"))?;
        let pull = consumer.stream().max_messages_per_batch(64).expires(4 * PATIENCE).heartbeat(PATIENCE);
        pull.messages().await.map_err(refusal("hand out mail"))
    }

    /// Publishes envelopes in order, and returns once the server has taken all.
    ///
    /// No `Nats-Msg-Id` is set: what is sent again was lost, and must not be dropped as a duplicate.
    pub async fn publish(&self, stream: &Stream, envelopes: Vec<(&Post, Vec<u8>)>) -> Result<()> {
        let mut receipts = Vec::new();
        for (Post { to, payload }, sealed) in envelopes {
            // A courtesy that the server may refuse: what was sealed for it is already out of our hands.
            if matches!(payload, Payload::Dismissal(_)) {
                let _ = stream.purge().filter(self.subject(*to)).await;
            }
            let receipt = self.jetstream.publish(self.subject(*to), sealed.into()).await;
            receipts.push(receipt.map_err(refusal("take mail"))?.into_future());
        }
        try_join_all(receipts).await.map(drop).map_err(refusal("take mail"))
    }

    fn subject(&self, machine: PublicKey) -> String {
        format!("yello.{}.{machine}", self.relay)
    }
}

/// The client reports why it failed to connect again only in words.
fn is_refusal(event: &Event) -> bool {
    let Event::ClientError(ClientError::Other(why)) = event else { return false };
    [ConnectErrorKind::AuthorizationViolation, ConnectErrorKind::Authentication]
        .iter()
        .any(|kind| kind.to_string() == *why)
}

/// When the stream was made.
pub(super) fn birth(stream: &Stream) -> Timestamp {
    std::time::SystemTime::from(stream.cached_info().created).into()
}

/// For `map_err`: says what the server failed to do.
pub(super) fn refusal<E: Display>(action: &str) -> impl FnOnce(E) -> Error {
    move |error| Error::other("relay_server", format!("the server did not {action}: {error}"))
}

fn addresses(urls: &str) -> Result<Vec<ServerAddr>> {
    let address = |url: &str| match url.trim().parse::<ServerAddr>() {
        // The client would ignore them, and they would travel in every invite.
        Ok(_) if url.contains('@') => {
            Err("a URL may not hold a user or password; use --credentials or --cert")
        }
        Ok(address) if ["nats", "tls"].contains(&address.scheme()) && !url.trim().is_empty() => Ok(address),
        _ => Err("a server's URL looks like nats://host:4222 or tls://host:4222"),
    };
    urls.split(',').map(|url| address(url).map_err(|why| Error::InvalidArgument(why.into()))).collect()
}
