//! Hands a dead letter back to the consumer that parked it, when an operator asks.
//!
//! It is not published again, since other consumers of its stream have dealt with it, and a report goes out once.

use async_nats::jetstream::message::StreamMessage;
use futures::StreamExt;

use super::{Runner, retry_delay};
use crate::{BrokerError, Outcome, Setback, Stage, dead_letters::retry_subject, topology::DEAD};

/// Rides out a race with another replica, but not an outage.
const TRIES: usize = 5;

impl<S: Stage> Runner<S> {
    /// Answers each request with nothing, or with the reason why the letter is still parked.
    pub(super) async fn answer_retries(&self) -> Result<(), async_nats::Error> {
        let client = self.broker.jetstream().client();
        let mut requests = client.queue_subscribe(retry_subject(&self.name), self.name.clone()).await?;
        while let Some(request) = requests.next().await {
            let outcome = self.retry(&request.payload).await;
            let reason = outcome.err().map(|setback| setback.to_string()).unwrap_or_default();
            tracing::info!(stage = self.name, reason, "retried a dead letter");
            if let Some(reply) = request.reply {
                // If the operator has gone, the list still shows what became of the letter.
                let _ = client.publish(reply, reason.into()).await;
            }
        }
        Ok(())
    }

    async fn retry(&self, id: &[u8]) -> Outcome {
        let id = String::from_utf8_lossy(id).parse().map_err(Setback::retry)?;
        let dead = self.broker.stream(DEAD.stream).await?;
        let StreamMessage { headers, payload, .. } =
            dead.get_raw_message(id).await.map_err(BrokerError::at("read the dead letter"))?;
        for attempt in 1.. {
            match self.handle(Some(&headers), &payload, &mut None).await {
                Ok(()) => break,
                Err(Setback::Retry(_)) if attempt < TRIES => tokio::time::sleep(retry_delay(attempt)).await,
                failed => return failed,
            }
        }
        dead.delete_message(id).await.map_err(BrokerError::at("delete the dead letter"))?;
        Ok(())
    }
}
