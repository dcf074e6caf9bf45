//! A command's short connection to the broker. It fails at once if the broker is away, and sets nothing up.

use std::time::Duration;

use async_nats::{
    Request, RequestErrorKind,
    jetstream::{
        self, ContextBuilder,
        stream::{Config, RawMessageErrorKind, Stream},
    },
};
use futures::{TryStreamExt, stream};
use inquest_config::NatsSettings;
use inquest_schemas::IncidentId;

use crate::{
    BrokerError, DeadLetter, Survey,
    broker::{REQUEST_TIMEOUT, options},
    dead_letters::retry_subject,
    survey,
    topology::{self, DEAD},
};

/// A model's run is the longest that a stage takes over a message.
const RETRY_PATIENCE: Duration = Duration::from_mins(10);

pub struct Operator {
    jetstream: jetstream::Context,
}

impl Operator {
    pub async fn connect(settings: &NatsSettings) -> Result<Self, BrokerError> {
        let connected = async {
            let (options, servers) = options(settings).await?;
            Ok::<_, async_nats::Error>(
                tokio::time::timeout(REQUEST_TIMEOUT, options.connect(servers)).await??,
            )
        };
        let client = connected.await.map_err(BrokerError::at("connect to NATS"))?;
        Ok(Self { jetstream: ContextBuilder::new().timeout(REQUEST_TIMEOUT).build(client) })
    }

    /// The id and the version of the server that answered.
    pub fn server(&self) -> (String, String) {
        let info = self.jetstream.client().server_info();
        (info.server_id, info.version)
    }

    pub async fn survey(&self) -> Result<Survey, BrokerError> {
        survey::take(&self.jetstream).await
    }

    /// Makes, writes to and deletes a stream that reserves as much as those that `serve` has still to make.
    pub async fn probe(&self, settings: &NatsSettings, survey: &Survey) -> Result<(), BrokerError> {
        let missing =
            topology::streams(settings).into_iter().filter(|each| !survey.fill.contains_key(&each.name));
        let max_bytes = missing.map(|each| each.max_bytes.max(0)).sum::<i64>().max(1 << 20);
        let token = IncidentId::generate();
        let (name, subject) = (format!("INQUEST_PROBE_{token}"), format!("inquest.probe.{token}"));
        let subjects = vec![subject.clone()];
        let config = Config {
            name: name.clone(),
            subjects,
            max_bytes,
            num_replicas: settings.replicas,
            ..Default::default()
        };
        let doing = format!("reserve {} MiB for streams", max_bytes >> 20);
        self.jetstream.create_stream(config).await.map_err(BrokerError::at(doing))?;
        let stored = async { self.jetstream.publish(subject, "probe".into()).await?.await }.await;
        self.jetstream
            .delete_stream(&name)
            .await
            .map_err(BrokerError::at(format!("delete the stream {name}")))?;
        stored.map(drop).map_err(BrokerError::at("store a message"))
    }

    /// Oldest first, from this id on.
    pub fn dead_letters(
        &self,
        from: u64,
    ) -> impl futures::Stream<Item = Result<DeadLetter, BrokerError>> + '_ {
        stream::try_unfold(from, move |from| async move {
            let all = format!("{}.>", DEAD.subject);
            match self.dead().await?.get_first_raw_message_by_subject(all, from).await {
                Ok(message) => {
                    let next = message.sequence + 1;
                    Ok(Some((DeadLetter::from(message), next)))
                }
                Err(error) if is_absent(error.kind()) => Ok(None),
                Err(error) => Err(BrokerError::at("read the dead letters")(error)),
            }
        })
    }

    pub async fn dead_letter(&self, id: u64) -> Result<Option<DeadLetter>, BrokerError> {
        Ok(std::pin::pin!(self.dead_letters(id)).try_next().await?.filter(|letter| letter.id == id))
    }

    /// Has a running stage handle the letter, which deletes it on success. The inner error says why it stays.
    pub async fn retry(&self, letter: &DeadLetter) -> Result<Result<(), String>, BrokerError> {
        let request = Request::new().payload(letter.id.to_string().into()).timeout(Some(RETRY_PATIENCE));
        match self.jetstream.client().send_request(retry_subject(&letter.consumer), request).await {
            Ok(reply) if reply.payload.is_empty() => Ok(Ok(())),
            Ok(reply) => Ok(Err(String::from_utf8_lossy(&reply.payload).into_owned())),
            Err(error) if error.kind() == RequestErrorKind::NoResponders => {
                Ok(Err(format!("no process is running {}", letter.consumer)))
            }
            Err(error) => Err(BrokerError::at(format!("hear from {}", letter.consumer))(error)),
        }
    }

    pub async fn discard(&self, letter: &DeadLetter) -> Result<(), BrokerError> {
        let deleted = self.dead().await?.delete_message(letter.id).await;
        deleted.map(drop).map_err(BrokerError::at(format!("delete dead letter {}", letter.id)))
    }

    async fn dead(&self) -> Result<Stream<()>, BrokerError> {
        self.jetstream.get_stream_no_info(DEAD.stream).await.map_err(BrokerError::at("open the dead letters"))
    }
}

/// A broker on which `serve` never ran has no such stream.
fn is_absent(kind: RawMessageErrorKind) -> bool {
    match kind {
        RawMessageErrorKind::JetStream(error) => error.error_code() == jetstream::ErrorCode::STREAM_NOT_FOUND,
        kind => kind == RawMessageErrorKind::NoMessageFound,
    }
}
