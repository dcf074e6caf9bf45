//! The sinks' queue. It is a stream of its own, since subscribers may delete consumers on the reports'.

use futures::TryStreamExt;
use inquest_schemas::{RevisionId, messages::Case};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Broker, BrokerError, Consumer, Message,
    topology::{NOTICES, Route},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    /// reporter → every sink. The report is in the archive.
    Reported(RevisionId),
    /// A sink → itself: a notification that was to be sent `at` this time.
    Due { sink: String, notification: String, at: Timestamp },
}

impl Message for Notice {
    const ROUTE: Route = NOTICES;

    fn case(&self) -> Option<&Case> {
        None
    }

    fn id(&self) -> Option<String> {
        Some(match self {
            Self::Reported(revision) => revision.to_string(),
            Self::Due { sink, notification, at } => format!("{sink}.{notification}.{at}"),
        })
    }
}

impl Broker {
    /// Gives each of these sinks a consumer, which starts at the next report, and deletes every other's.
    pub async fn enrol_sinks(&self, names: &[&'static str]) -> Result<(), BrokerError> {
        names.iter().for_each(|name| self.metrics().notifying(name));
        let sinks = self.sinks.get_or_init(|| names.iter().copied().map(Consumer::Sink).collect());
        if !sinks.is_empty() {
            self.apply_topology().await?;
        }
        let stream = self.stream(NOTICES.stream).await?;
        let known: Result<Vec<_>, _> = stream.consumers().try_collect().await;
        for known in known.map_err(BrokerError::at("list the sinks' consumers"))? {
            if !sinks.iter().any(|sink| sink.name() == known.name) {
                let deleted = stream.delete_consumer(&known.name).await;
                deleted.map_err(BrokerError::at(format!("delete {}", known.name)))?;
                tracing::info!(consumer = known.name, undelivered = known.num_pending, "removed a sink");
            }
        }
        Ok(())
    }

    /// Tells the sinks, if there are any, of an archived report.
    pub async fn announce(&self, revision: RevisionId) -> Result<(), BrokerError> {
        if self.sinks.get().is_none_or(Vec::is_empty) {
            return Ok(());
        }
        self.publish(&Notice::Reported(revision)).await
    }
}
