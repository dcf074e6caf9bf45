//! What the broker holds right now: each consumer's backlog, how full each stream is, and the dead letters.

use std::{collections::BTreeMap, time::Duration};

use async_nats::jetstream::{Context, consumer, stream};
use futures::{TryStreamExt, future::ready, future::try_join_all};

use crate::{Broker, BrokerError, topology::DEAD};

const STREAM_PREFIX: &str = "INQUEST_";
/// Well within a scrape's usual timeout of ten seconds.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub struct Survey {
    /// Every durable consumer, whether or not a process is pulling from it.
    pub backlogs: BTreeMap<String, Backlog>,
    /// From 0 to 1, for each stream that has a limit of size.
    pub fill: BTreeMap<String, f64>,
    /// The streams that refuse new messages when they are full, where the others drop old ones.
    pub refusing: Vec<String>,
    pub dead_letters: u64,
}

#[derive(Debug, Default)]
pub struct Backlog {
    /// Not delivered yet.
    pub pending: u64,
    /// In hand, or waiting for a retry.
    pub unacknowledged: u64,
}

impl Broker {
    /// Answers or fails within two seconds.
    pub async fn survey(&self) -> Result<Survey, BrokerError> {
        if !self.is_connected() {
            return Err(BrokerError::Away);
        }
        take(self.jetstream()).await
    }
}

pub(crate) async fn take(jetstream: &Context) -> Result<Survey, BrokerError> {
    let survey = tokio::time::timeout(PATIENCE, look_around(jetstream)).await;
    survey.map_err(|_| "no answer in time").map_err(BrokerError::at("look at the streams"))?
}

async fn look_around(jetstream: &Context) -> Result<Survey, BrokerError> {
    let streams = own_streams(jetstream).await?;
    let mut survey = Survey::default();
    for stream::Info { config, state, .. } in &streams {
        if config.max_bytes > 0 {
            survey.fill.insert(config.name.clone(), state.bytes as f64 / config.max_bytes as f64);
        }
        if config.discard == stream::DiscardPolicy::New {
            survey.refusing.push(config.name.clone());
        }
        if config.name == DEAD.stream {
            survey.dead_letters = state.messages;
        }
    }
    let consumers =
        try_join_all(streams.iter().map(|stream| durable_consumers(jetstream, &stream.config.name)));
    for consumer in consumers.await?.into_iter().flatten() {
        let backlog = survey.backlogs.entry(consumer.name).or_default();
        backlog.pending += consumer.num_pending;
        backlog.unacknowledged += consumer.num_ack_pending as u64;
    }
    Ok(survey)
}

async fn own_streams(jetstream: &Context) -> Result<Vec<stream::Info>, BrokerError> {
    let streams = jetstream.streams();
    let own = streams.try_filter(|stream| ready(stream.config.name.starts_with(STREAM_PREFIX)));
    own.try_collect().await.map_err(BrokerError::at("list the streams"))
}

async fn durable_consumers(jetstream: &Context, stream: &str) -> Result<Vec<consumer::Info>, BrokerError> {
    let consumers =
        jetstream.get_stream_no_info(stream).await.map_err(BrokerError::at("open a stream"))?.consumers();
    let durable = consumers.try_filter(|consumer| ready(consumer.config.durable_name.is_some()));
    durable.try_collect().await.map_err(BrokerError::at(format!("list the consumers of {stream}")))
}
