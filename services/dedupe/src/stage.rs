//! Keeps incidents in the ledger, and feeds them alerts and the time.

use std::sync::Arc;

use futures::{StreamExt, future::join3, stream};
use inquest_archive::{Archive, ArchiveError};
use inquest_config::Settings;
use inquest_schemas::{IncidentId, Verdict, messages::AlertBatch};
use inquest_streams::{Book, Broker, Consumer, Ledger, Outcome, Outgoing, Setback, Stage};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::{Incident, Located, Revision, group, revival::Revival};

const SUBJECTS_AT_ONCE: usize = 16;

pub async fn run(broker: Broker, archive: Archive, settings: Arc<Settings>, stop: CancellationToken) {
    let dedupe =
        Dedupe { incidents: Arc::new(Ledger::new(broker.clone(), Book::Incidents)), archive, settings };
    let timers = dedupe.incidents.keep_time(&stop, |key| dedupe.wake(key));
    let revival = Revival { dedupe: dedupe.clone(), broker: broker.clone() };
    let revivals = inquest_streams::run(broker.clone(), revival, stop.clone());
    join3(inquest_streams::run(broker, dedupe.clone(), stop.clone()), timers, revivals).await;
}

#[derive(Clone)]
pub(crate) struct Dedupe {
    pub incidents: Arc<Ledger<Incident>>,
    pub archive: Archive,
    pub settings: Arc<Settings>,
}

impl Stage for Dedupe {
    type Input = AlertBatch;

    fn consumer(&self) -> Consumer {
        Consumer::Dedupe
    }

    async fn handle(&self, batch: AlertBatch) -> Outcome {
        let groups = stream::iter(group(batch.alerts, &batch.cluster, &self.settings));
        let folds = groups.map(|(key, alerts)| self.fold(key, alerts, batch.received_at));
        // One subject's setback does not hold up the others.
        folds.buffer_unordered(SUBJECTS_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
    }
}

impl Dedupe {
    async fn fold(&self, key: String, alerts: Vec<Located>, received_at: Timestamp) -> Outcome {
        let (entry, stored) = self.incidents.open(&key).await?;
        let now = Timestamp::now();
        let mut revisions = Vec::new();
        let mut incident = match stored.clone() {
            Some(mut incident) if incident.takes(&alerts, received_at) => {
                incident.hear(&alerts, received_at);
                incident
            }
            superseded => {
                revisions.extend(superseded.and_then(|mut incident| incident.revise(now, &self.settings)));
                Incident::open(IncidentId::generate(), &alerts, received_at)
            }
        };
        revisions.extend(incident.revise(now, &self.settings));
        if stored.as_ref() == Some(&incident) {
            return Ok(());
        }
        let wake_at = incident.wake_at();
        entry.commit(incident, wake_at, revisions.iter().map(begin).collect()).await
    }

    async fn wake(&self, key: String) -> Outcome {
        let (entry, Some(mut incident)) = self.incidents.open(&key).await? else {
            return Ok(());
        };
        let now = Timestamp::now();
        if incident.is_spent(now) {
            return entry.forget().await;
        }
        if incident.wake_at() > now {
            return Ok(());
        }
        if let Some(revision) = incident.recheck_due(now) {
            match self.archive.report(revision).await {
                Ok(report) => incident.recheck(report.diagnosis.verdict != Verdict::Proven, now),
                // Still under way, or held up. Another revision would only join the queue.
                Err(ArchiveError::Missing(_) | ArchiveError::Unavailable(_)) => {}
                Err(_) => incident.recheck(true, now),
            }
        }
        let revision = incident.revise(now, &self.settings);
        if revision.is_none() && incident.recheck_due(now).is_some() {
            return Err(Setback::retry("the recheck waits for the last report"));
        }
        let wake_at = incident.wake_at();
        entry.commit(incident, wake_at, revision.iter().map(begin).collect()).await
    }
}

pub(crate) fn begin(revision: &Revision) -> Outgoing {
    let (case, outgoing) = match revision {
        Revision::Collect(collect) => (&collect.case, Outgoing::new(&**collect)),
        Revision::Restate(concluded) => (&concluded.case, Outgoing::new(&**concluded)),
    };
    let (incident, subject) = (case.revision.incident, case.subject.to_string());
    tracing::info!(%incident, revision = case.revision.number, subject, state = case.state.as_str(), "revision begun");
    outgoing
}
