//! A stage's durable state: records changed by compare-and-set, each stored with the messages that the
//! change must publish and the time at which it next needs attention.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    marker::PhantomData,
    time::Duration,
};

use async_nats::{
    header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE,
    jetstream::{
        consumer::{DeliverPolicy, push::OrderedConfig},
        stream::LastRawMessageErrorKind,
    },
};
use futures::{StreamExt, stream::FuturesUnordered};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::sync::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use crate::{Book, Broker, BrokerError, Outcome, Outgoing, Setback, message::encode};

const WAKE_HEADER: &str = "Inquest-Wake-At";
const TICK: Duration = Duration::from_millis(250);
/// How long a change may leave its messages unpublished, or a wake-up fail, before another try.
const SECOND_TRY: SignedDuration = SignedDuration::from_secs(5);
const WAKES_AT_ONCE: usize = 64;

pub struct Ledger<T> {
    broker: Broker,
    book: Book,
    /// Keeps this process's tasks from racing each other. Compare-and-set settles races between processes.
    locks: [Mutex<()>; 256],
    hasher: RandomState,
    state: PhantomData<fn() -> T>,
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    state: T,
    wake_at: Timestamp,
    outbox: Vec<Outgoing>,
}

/// The right to change one record, as it was read.
pub struct Entry<'a, T> {
    ledger: &'a Ledger<T>,
    subject: String,
    sequence: u64,
    _lock: MutexGuard<'a, ()>,
}

impl<T: Serialize + DeserializeOwned + Send + Sync> Ledger<T> {
    pub fn new(broker: Broker, book: Book) -> Self {
        let locks = std::array::from_fn(|_| Mutex::new(()));
        Self { broker, book, locks, hasher: RandomState::new(), state: PhantomData }
    }

    /// Reads a record, first publishing whatever an interrupted change left behind.
    pub async fn open(&self, key: &str) -> Result<(Entry<'_, T>, Option<T>), Setback> {
        let lock = self.locks[self.hasher.hash_one(key) as usize % self.locks.len()].lock().await;
        let route = self.book.route();
        let mut entry =
            Entry { ledger: self, subject: format!("{}.{key}", route.subject), sequence: 0, _lock: lock };
        // Answered by the stream's leader, where a key-value read may come from a stale follower.
        let stored = match self
            .broker
            .stream(route.stream)
            .await?
            .get_last_raw_message_by_subject(&entry.subject)
            .await
        {
            Ok(stored) => stored,
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => {
                return Ok((entry, None));
            }
            Err(error) => return Err(BrokerError::at(format!("read {}", entry.subject))(error).into()),
        };
        entry.sequence = stored.sequence;
        let mut record: Record<T> = self.broker.unpack(Some(&stored.headers), &stored.payload).await?;
        entry.empty_outbox(&mut record).await?;
        Ok((entry, Some(record.state)))
    }

    /// Calls `wake` with each key whose time has come, until `stop`. The times live in the stream, so
    /// they survive a restart and hold no message unacknowledged. Every replica may wake the same key.
    pub async fn keep_time<F: Future<Output = Outcome>>(
        &self,
        stop: &CancellationToken,
        wake: impl Fn(String) -> F,
    ) {
        let watch_forever = async {
            loop {
                let Err(error) = self.watch(&wake).await;
                tracing::warn!(%error, "waiting for the broker");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        stop.run_until_cancelled(watch_forever).await;
    }

    async fn watch<F: Future<Output = Outcome>>(
        &self,
        wake: &impl Fn(String) -> F,
    ) -> Result<std::convert::Infallible, BrokerError> {
        let route = self.book.route();
        let doing = || format!("watch {}", route.stream);
        let config = OrderedConfig {
            deliver_subject: self.broker.jetstream().client().new_inbox(),
            deliver_policy: DeliverPolicy::All,
            headers_only: true,
            ..Default::default()
        };
        let consumer = self.broker.jetstream().create_consumer_on_stream(config, route.stream).await;
        let mut changes =
            consumer.map_err(BrokerError::at(doing()))?.messages().await.map_err(BrokerError::at(doing()))?;

        let mut times = HashMap::<String, Timestamp>::new();
        let mut waking = FuturesUnordered::new();
        let mut tick = tokio::time::interval(TICK);
        loop {
            tokio::select! {
                change = changes.next() => {
                    let change = change.ok_or("it ended").map_err(BrokerError::at(doing()))?.map_err(BrokerError::at(doing()))?;
                    let wake_at = change.headers.as_ref().and_then(|headers| headers.get(WAKE_HEADER)?.as_str().parse().ok());
                    let wake_at = wake_at.filter(|at| *at < Timestamp::MAX);
                    times.extend(wake_at.map(|at| (change.subject[route.subject.len() + 1..].to_owned(), at)));
                }
                _ = tick.tick() => {
                    let now = Timestamp::now();
                    for (key, _) in times.extract_if(|_, at| *at <= now).take(WAKES_AT_ONCE - waking.len()) {
                        waking.push(async move { (wake(key.clone()).await, key) });
                    }
                }
                Some((outcome, key)) = waking.next() => match outcome {
                    Ok(()) => {}
                    Err(Setback::Retry(reason) | Setback::RetryAfter(reason, _)) => {
                        tracing::debug!(key, reason, "will wake again");
                        times.entry(key).or_insert(Timestamp::now() + SECOND_TRY);
                    }
                    Err(Setback::Reject(reason)) => tracing::error!(key, reason, "cannot wake a record"),
                },
            }
        }
    }
}

impl<T: Serialize + Send + Sync> Entry<'_, T> {
    /// Stores the state, unless someone else has changed it, and then publishes `outputs`. A record
    /// that is to wake at `Timestamp::MAX` gets no timer.
    pub async fn commit(mut self, state: T, wake_at: Timestamp, outputs: Vec<Outgoing>) -> Outcome {
        let mut record = Record { state, wake_at, outbox: outputs };
        self.write(&record).await?;
        self.empty_outbox(&mut record).await
    }

    /// Deletes the record as it was read. A newer one is left alone.
    pub async fn forget(self) -> Outcome {
        let stream = self.ledger.broker.stream(self.ledger.book.route().stream).await?;
        let purged = stream.purge().filter(&self.subject).sequence(self.sequence + 1).await;
        purged.map_err(BrokerError::at(format!("delete {}", self.subject)))?;
        Ok(())
    }

    async fn empty_outbox(&mut self, record: &mut Record<T>) -> Outcome {
        if record.outbox.is_empty() {
            return Ok(());
        }
        for outgoing in std::mem::take(&mut record.outbox) {
            self.ledger.broker.send(outgoing).await?;
        }
        self.write(record).await
    }

    async fn write(&mut self, record: &Record<T>) -> Outcome {
        let broker = &self.ledger.broker;
        let (mut headers, payload) = broker.pack(encode(record).into()).await?;
        let wake_at = if record.outbox.is_empty() { record.wake_at } else { Timestamp::now() + SECOND_TRY };
        headers.insert(WAKE_HEADER, wake_at.to_string());
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, self.sequence.to_string());
        self.sequence = broker.store(self.subject.clone(), headers, payload).await?;
        Ok(())
    }
}
