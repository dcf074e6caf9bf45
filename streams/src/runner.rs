//! The one loop behind every stage: pulling, progress acks, delayed retries, dead letters, tracing,
//! metrics and draining.

mod retries;

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use async_nats::{
    HeaderMap,
    jetstream::{self, AckKind, consumer::PullConsumer},
};
use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use futures::{FutureExt, StreamExt, future::join};
use inquest_schemas::messages::Case;
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::{Instrument, Span, field::Empty};

use crate::{Broker, BrokerError, Message, Outcome, Setback, Stage, topology::ACK_WAIT};

const PULL_EXPIRY: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(15);

/// Feeds `stage` until `stop`, then waits for the messages in hand.
pub async fn run<S: Stage>(broker: Broker, stage: S, stop: CancellationToken) {
    debug_assert_eq!(stage.consumer().route(), S::Input::ROUTE);
    let runner = Arc::new(Runner { name: stage.consumer().name(), broker, stage });
    runner.broker.metrics().consuming(&runner.name);
    let (slots, tasks) = (Arc::new(Semaphore::new(runner.stage.concurrency())), TaskTracker::new());
    let pull_forever = async {
        loop {
            let Err(error) = runner.pull(&slots, &tasks).await;
            tracing::warn!(stage = runner.name, %error, "waiting for the broker");
            tokio::time::sleep(Duration::from_secs(1)).await;
            // The broker may have come back without its streams. If this fails, so does the next pull.
            let _ = runner.broker.apply_topology().await;
        }
    };
    let retries = async {
        if let Err(error) = runner.answer_retries().await {
            tracing::warn!(stage = runner.name, %error, "dead letters cannot be retried");
        }
    };
    stop.run_until_cancelled(join(pull_forever, retries)).await;
    tasks.close();
    tasks.wait().await;
}

struct Runner<S> {
    name: String,
    broker: Broker,
    stage: S,
}

impl<S: Stage> Runner<S> {
    /// Asks only for as many messages as there are free slots, since a prefetched message's ack timer runs.
    async fn pull(
        self: &Arc<Self>,
        slots: &Arc<Semaphore>,
        tasks: &TaskTracker,
    ) -> Result<std::convert::Infallible, BrokerError> {
        let stream = self.broker.stream(S::Input::ROUTE.stream).await?;
        let consumer: PullConsumer =
            stream.get_consumer(&self.name).await.map_err(BrokerError::at("find the consumer"))?;
        loop {
            let free = slots.available_permits().max(1);
            let mut reserved =
                slots.clone().acquire_many_owned(free as u32).await.expect("the semaphore stays open");
            let batch = consumer.batch().max_messages(free).expires(PULL_EXPIRY).messages().await;
            let mut batch = batch.map_err(BrokerError::at("pull"))?;
            while let Some(message) = batch.next().await {
                let message = message.map_err(BrokerError::at("pull"))?;
                let (runner, slot) = (self.clone(), reserved.split(1));
                let span =
                    tracing::error_span!("stage", name = self.name, incident = Empty, revision = Empty);
                tasks.spawn(
                    async move {
                        runner.process(message).await;
                        drop(slot)
                    }
                    .instrument(span),
                );
            }
        }
    }

    async fn process(&self, message: jetstream::Message) {
        let started = Instant::now();
        let delivery = message.info().map_or(1, |info| info.delivered.max(1) as usize);
        let outcome = tokio::select! {
            outcome = self.settle(&message) => outcome,
            never = keep_alive(&message) => match never {},
        };
        let (label, answer) = match outcome {
            Ok(()) => {
                tracing::debug!(elapsed = ?started.elapsed(), "done");
                ("done", AckKind::Ack)
            }
            Err(Setback::Retry(reason)) => {
                // A first retry is routine: replicas race, and revisions overtake each other.
                if delivery == 1 {
                    tracing::debug!(reason, "will retry");
                } else {
                    tracing::warn!(reason, delivery, "will retry");
                }
                ("retried", AckKind::Nak(Some(retry_delay(delivery))))
            }
            Err(Setback::RetryAfter(reason, wait)) => {
                tracing::warn!(reason, ?wait, "will retry");
                ("retried", AckKind::Nak(Some(wait.max(retry_delay(delivery)))))
            }
            Err(Setback::Reject(reason)) => {
                tracing::error!(reason, "parked as a dead letter");
                ("rejected", AckKind::Ack)
            }
        };
        self.broker.metrics().handled(&self.name, label, delivery > 1, started.elapsed());
        if let Err(error) = message.ack_with(answer).await {
            tracing::warn!(%error, "cannot acknowledge, so the message will come again");
        }
    }

    /// Handles the message. A rejection that this returns has been parked.
    async fn settle(&self, message: &jetstream::Message) -> Outcome {
        let mut case = None;
        let outcome = self.handle(message.headers.as_ref(), &message.payload, &mut case).await;
        if let Err(Setback::Reject(reason)) = &outcome {
            self.broker.park(self.stage.consumer(), message, case, reason).await?;
        }
        outcome
    }

    /// A panic is a rejection.
    async fn handle(&self, headers: Option<&HeaderMap>, payload: &Bytes, case: &mut Option<Case>) -> Outcome {
        let outcome = AssertUnwindSafe(self.dispatch(headers, payload, case)).catch_unwind().await;
        outcome.unwrap_or_else(|_| Err(Setback::Reject("the handler panicked".to_owned())))
    }

    async fn dispatch(
        &self,
        headers: Option<&HeaderMap>,
        payload: &Bytes,
        case: &mut Option<Case>,
    ) -> Outcome {
        let input: S::Input = self.broker.unpack(headers, payload).await?;
        *case = input.case().cloned();
        if let Some(Case { revision, .. }) = case {
            Span::current()
                .record("incident", tracing::field::display(revision.incident))
                .record("revision", revision.number);
        }
        self.stage.handle(input).await
    }
}

async fn keep_alive(message: &jetstream::Message) -> std::convert::Infallible {
    loop {
        tokio::time::sleep(ACK_WAIT / 3).await;
        // If this is lost the message is delivered twice, which handlers allow for.
        let _ = message.ack_with(AckKind::Progress).await;
    }
}

fn retry_delay(delivery: usize) -> Duration {
    let backoff = ExponentialBuilder::new().with_min_delay(FIRST_RETRY).with_max_delay(LONGEST_RETRY);
    backoff.with_jitter().with_max_times(32).build().take(delivery).last().unwrap_or(LONGEST_RETRY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_slow_down_but_never_stop() {
        assert!(retry_delay(1) <= 2 * FIRST_RETRY);
        for delivery in [10, 33, 1_000_000] {
            assert!((LONGEST_RETRY..=2 * LONGEST_RETRY).contains(&retry_delay(delivery)));
        }
    }
}
