//! Parks a message that can never succeed, so that it blocks nothing and is not lost.

use async_nats::{
    header::NATS_MESSAGE_ID,
    jetstream::{self, message::StreamMessage},
};
use bytes::Bytes;
use inquest_archive::{Archive, ArchiveError};
use inquest_schemas::messages::{Case, Concluded, Conclusion};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::{
    Broker, BrokerError, Consumer,
    message::decode,
    spool::{SPOOL_HEADER, envelope},
    topology::DEAD,
};

const REASON_HEADER: &str = "Inquest-Reason";
const REVISION_HEADER: &str = "Inquest-Revision";
const LONGEST_REASON: usize = 500;

#[derive(Serialize)]
pub struct DeadLetter {
    /// Its sequence in the stream.
    pub id: u64,
    pub parked_at: Timestamp,
    pub consumer: String,
    /// `INCIDENT.NUMBER`, if it belongs to one.
    pub revision: Option<String>,
    pub reason: String,
    #[serde(skip)]
    spooled: Option<String>,
    #[serde(skip)]
    payload: Bytes,
}

impl From<StreamMessage> for DeadLetter {
    fn from(message: StreamMessage) -> Self {
        let header = |name: &'static str| message.headers.get(name).map(ToString::to_string);
        Self {
            id: message.sequence,
            parked_at: Timestamp::try_from(std::time::SystemTime::from(message.time)).unwrap_or_default(),
            consumer: message.subject[DEAD.subject.len() + 1..].to_owned(),
            revision: header(REVISION_HEADER),
            reason: header(REASON_HEADER).unwrap_or_default(),
            spooled: header(SPOOL_HEADER),
            payload: message.payload,
        }
    }
}

impl DeadLetter {
    /// Its fields, or its bytes if it has none.
    pub async fn message(&self, archive: &Archive) -> Result<Result<Value, Bytes>, ArchiveError> {
        let payload = match &self.spooled {
            Some(key) => archive.spooled(key).await?,
            None => self.payload.clone(),
        };
        Ok(decode(&payload).ok().filter(Value::is_object).ok_or(payload))
    }
}

/// Where a consumer's replicas take requests to handle a dead letter again.
pub(crate) fn retry_subject(consumer: &str) -> String {
    format!("inquest.retry.{consumer}")
}

impl Broker {
    pub(crate) async fn park(
        &self,
        consumer: Consumer,
        message: &jetstream::Message,
        case: Option<Case>,
        reason: &str,
    ) -> Result<(), BrokerError> {
        let reason: String = reason.chars().filter(|c| !c.is_control()).take(LONGEST_REASON).collect();
        let (mut headers, payload) = if message.payload.len() > self.payload_limit() {
            self.pack(message.payload.clone()).await?
        } else {
            (envelope(message.headers.as_ref()), message.payload.clone())
        };
        headers.insert(REASON_HEADER, reason.as_str());
        if let Some(case) = &case {
            headers.insert(REVISION_HEADER, case.revision.to_string());
        }
        if let Ok(info) = message.info() {
            headers.insert(NATS_MESSAGE_ID, format!("{}.{}", info.consumer, info.stream_sequence));
        }
        self.store(format!("{}.{}", DEAD.subject, consumer.name()), headers, payload).await?;

        // The reporter's own failure cannot be handed to the reporter, and the model's leaves the rules' report.
        use Consumer::{GateModel, Model, Reporter, ReporterOpenings};
        let Some(case) =
            case.filter(|_| !matches!(consumer, Reporter | ReporterOpenings | Model | GateModel))
        else {
            return Ok(());
        };
        let reason = format!("the {} stage failed: {reason}", consumer.name());
        self.publish(&Concluded { case, conclusion: Conclusion::Failed { reason } }).await
    }
}
