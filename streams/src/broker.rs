//! The connection to JetStream, and durable publishing.

use std::{
    error::Error,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_nats::{
    ConnectOptions, Event, HeaderMap, ServerAddr,
    connection::State,
    header::NATS_MESSAGE_ID,
    jetstream::{self, ContextBuilder, stream::Stream},
};
use bytes::Bytes;
use inquest_archive::{Archive, ArchiveError};
use inquest_config::{ExposeSecret, NatsSettings};
use percent_encoding::percent_decode_str;

use crate::{Consumer, Message, Metrics, Outgoing, topology};

pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("cannot {doing}: {cause}")]
    Nats { doing: String, cause: Box<dyn Error + Send + Sync> },
    #[error("the broker is not connected")]
    Away,
    #[error(transparent)]
    Spool(#[from] ArchiveError),
}

impl BrokerError {
    /// For `map_err`: names the step that failed.
    pub fn at<E: Into<Box<dyn Error + Send + Sync>>>(doing: impl Into<String>) -> impl FnOnce(E) -> Self {
        |cause| Self::Nats { doing: doing.into(), cause: cause.into() }
    }
}

#[derive(Clone)]
pub struct Broker {
    jetstream: jetstream::Context,
    pub(crate) archive: Archive,
    settings: Arc<NatsSettings>,
    providers: Arc<[&'static str]>,
    pub(crate) sinks: Arc<OnceLock<Vec<Consumer>>>,
    metrics: Arc<Metrics>,
    has_topology: Arc<AtomicBool>,
}

/// Signs of life on a consumer.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Whether a process is asking for work.
    pub pulling: bool,
    /// Grows with each delivery.
    pub deliveries: u64,
    /// The sequence of the stream's newest message.
    pub queued: u64,
    /// Every message up to this sequence has been dealt with.
    pub done: u64,
}

impl Broker {
    /// Starts to connect, and keeps trying. `providers` names the collectors that are asked for evidence.
    pub async fn connect(
        settings: &NatsSettings,
        archive: Archive,
        providers: &[&'static str],
    ) -> Result<Self, BrokerError> {
        let client = connect(settings).await.map_err(BrokerError::at("connect to NATS"))?;
        Ok(Self {
            jetstream: ContextBuilder::new().timeout(REQUEST_TIMEOUT).build(client),
            archive,
            settings: Arc::new(settings.clone()),
            providers: providers.into(),
            sinks: Arc::default(),
            metrics: Arc::new(Metrics::new(providers)),
            has_topology: Arc::default(),
        })
    }

    /// Applies the topology, waiting for the broker for as long as it takes.
    pub async fn prepare(&self) {
        while !self.has_topology.load(Ordering::Acquire) {
            if let Err(error) = self.apply_topology().await {
                tracing::warn!(%error, "waiting for the broker");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    pub fn jetstream(&self) -> &jetstream::Context {
        &self.jetstream
    }

    pub fn providers(&self) -> &[&'static str] {
        &self.providers
    }

    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    pub fn is_ready(&self) -> bool {
        self.has_topology.load(Ordering::Acquire) && self.is_connected()
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.jetstream.client().connection_state() == State::Connected
    }

    /// Returns once the broker has stored the message.
    pub async fn publish(&self, message: &impl Message) -> Result<(), BrokerError> {
        self.send(Outgoing::new(message)).await
    }

    pub async fn progress(&self, consumer: Consumer) -> Result<Progress, BrokerError> {
        let stream = self.stream(consumer.route().stream).await?;
        let doing = || format!("look at {}", consumer.name());
        let queued = stream.get_info().await.map_err(BrokerError::at(doing()))?.state.last_sequence;
        let info = stream.consumer_info(consumer.name()).await.map_err(BrokerError::at(doing()))?;
        let is_idle = info.num_pending == 0 && info.num_ack_pending == 0;
        let done = if is_idle { queued } else { info.ack_floor.stream_sequence };
        Ok(Progress {
            pulling: info.num_waiting > 0,
            deliveries: info.delivered.consumer_sequence,
            queued,
            done,
        })
    }

    /// Sends whatever is buffered, such as the last acknowledgements, and hangs up.
    pub async fn close(&self) {
        // At worst the broker delivers those messages again.
        let client = self.jetstream.client();
        let _ = tokio::time::timeout(Duration::from_secs(1), async {
            (client.flush().await, client.drain().await)
        })
        .await;
    }

    pub(crate) fn replicas(&self) -> usize {
        self.settings.replicas
    }

    pub(crate) async fn apply_topology(&self) -> Result<(), BrokerError> {
        let sinks = self.sinks.get().map_or(&[][..], Vec::as_slice);
        topology::apply(&self.jetstream, &self.settings, &self.providers, sinks).await?;
        self.has_topology.store(true, Ordering::Release);
        Ok(())
    }

    pub(crate) async fn stream(&self, name: &str) -> Result<Stream<()>, BrokerError> {
        self.jetstream.get_stream_no_info(name).await.map_err(BrokerError::at(format!("open {name}")))
    }

    pub(crate) async fn send(&self, outgoing: Outgoing) -> Result<(), BrokerError> {
        if !self.is_ready() {
            return Err(BrokerError::Away);
        }
        let (mut headers, payload) = self.pack(outgoing.payload.into()).await?;
        if let Some(id) = outgoing.id {
            headers.insert(NATS_MESSAGE_ID, id);
        }
        self.store(outgoing.subject, headers, payload).await.map(drop)
    }

    /// Returns the message's sequence in its stream.
    pub(crate) async fn store(
        &self,
        subject: String,
        headers: HeaderMap,
        payload: Bytes,
    ) -> Result<u64, BrokerError> {
        let stored =
            async { self.jetstream.publish_with_headers(subject.clone(), headers, payload).await?.await };
        Ok(stored.await.map_err(BrokerError::at(format!("publish to {subject}")))?.sequence)
    }
}

pub(crate) async fn options(
    settings: &NatsSettings,
) -> Result<(ConnectOptions, Vec<ServerAddr>), async_nats::Error> {
    let urls = settings.url.as_ref().ok_or("nats.url is not set")?.expose_secret();
    let servers: Vec<ServerAddr> = urls.split(',').map(|url| url.trim().parse()).collect::<Result<_, _>>()?;
    // A prefix of its own, so that subscribers who may read `_INBOX.>` cannot read the stages' traffic.
    let mut options = ConnectOptions::new().name("inquest").custom_inbox_prefix("_INQUEST");
    // The client does not act on credentials in an address by itself.
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    options = match (servers[0].username(), servers[0].password()) {
        (Some(user), Some(password)) => options.user_and_password(decode(user), decode(password)),
        (Some(token), None) => options.token(decode(token)),
        _ => options,
    };
    if let Some(path) = &settings.credentials_file {
        options =
            options.credentials_file(path).await.map_err(|error| format!("{}: {error}", path.display()))?;
    }
    if let Some(path) = &settings.ca_file {
        options = options.add_root_certificates(path.clone()).require_tls(true);
    }
    Ok((options, servers))
}

async fn connect(settings: &NatsSettings) -> Result<async_nats::Client, async_nats::Error> {
    let (options, servers) = options(settings).await?;
    let options = options.retry_on_initial_connect().event_callback(|event| async move {
        match event {
            Event::ClientError(_) | Event::ServerError(_) | Event::Disconnected => {
                tracing::warn!(%event, "NATS")
            }
            _ => tracing::debug!(%event, "NATS"),
        }
    });
    Ok(options.connect(servers).await?)
}
