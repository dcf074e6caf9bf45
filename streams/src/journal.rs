//! What the Kubernetes collector remembers of a cluster: the latest record under each key, for a bounded time.

use std::time::Duration;

use async_nats::{
    HeaderMap,
    jetstream::{
        consumer::{AckPolicy, pull},
        stream::Config,
    },
};
use bytes::Bytes;
use futures::TryStreamExt;
use inquest_schemas::Digest;

use crate::{Broker, BrokerError, stream_setup};

const STREAM: &str = "INQUEST_JOURNAL";
const SUBJECT: &str = "inquest.journal";
const READ_BATCH: u64 = 500;
const SET_UP_RETRIES: usize = 5;

#[derive(Clone)]
pub struct Journal {
    broker: Broker,
    /// Keeps apart the clusters that share a broker.
    prefix: String,
}

impl Journal {
    /// Sets up the stream. Past either limit it drops its oldest records.
    pub async fn open(
        broker: &Broker,
        cluster: &str,
        max_age: Duration,
        max_bytes: usize,
    ) -> Result<Self, BrokerError> {
        let config = Config {
            name: STREAM.to_owned(),
            subjects: vec![format!("{SUBJECT}.>")],
            max_messages_per_subject: 1,
            max_age,
            max_bytes: max_bytes as i64,
            num_replicas: broker.replicas(),
            ..Default::default()
        };
        // A cluster that is busy with every other stage's start may time out or refuse.
        let mut retries = 0..SET_UP_RETRIES;
        while let Err(error) = stream_setup::ensure(broker.jetstream(), config.clone()).await {
            if retries.next().is_none() {
                return Err(error);
            }
            tracing::warn!(%error, "waiting for the broker");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(Self { broker: broker.clone(), prefix: format!("{SUBJECT}.{}", token(cluster)) })
    }

    /// Replaces the record under `key`, so writing it again, or from another replica, adds nothing.
    pub async fn put(&self, key: &str, record: Bytes) -> Result<(), BrokerError> {
        self.broker.store(format!("{}.{}", self.prefix, token(key)), HeaderMap::new(), record).await.map(drop)
    }

    /// Hands over every record, oldest first.
    pub async fn read(&self, take: impl FnMut(&[u8])) -> Result<(), BrokerError> {
        self.scan(take).await.map_err(BrokerError::at(format!("read {STREAM}")))
    }

    async fn scan(&self, mut take: impl FnMut(&[u8])) -> Result<(), async_nats::Error> {
        let config = pull::Config {
            filter_subject: format!("{}.*", self.prefix),
            ack_policy: AckPolicy::None,
            memory_storage: true,
            num_replicas: 1,
            ..Default::default()
        };
        let consumer = self.broker.jetstream().create_consumer_on_stream(config, STREAM).await?;
        let mut unread = consumer.cached_info().num_pending;
        while unread > 0 {
            let before = unread;
            let mut batch = consumer.fetch().max_messages(unread.min(READ_BATCH) as usize).messages().await?;
            while let Some(message) = batch.try_next().await? {
                take(&message.payload);
                unread -= 1;
            }
            // The rest has expired since it was counted.
            if unread == before {
                break;
            }
        }
        Ok(())
    }
}

fn token(text: &str) -> String {
    Digest::of_bytes(text).0[..24].to_owned()
}
