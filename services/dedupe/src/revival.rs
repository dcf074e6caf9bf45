//! Gives a new revision to a diagnosis that came after its own had been reported: a model's, or a retry's.

use inquest_schemas::{
    IncidentState, ModelOutcome, Report, RevisionId,
    messages::{Case, Concluded, Conclusion, Overdue},
};
use inquest_streams::{Broker, Consumer, Outcome, Outgoing, Stage};
use jiff::Timestamp;

use crate::{
    stage::{Dedupe, begin},
    subject::key,
};

pub(crate) struct Revival {
    pub dedupe: Dedupe,
    pub broker: Broker,
}

impl Stage for Revival {
    type Input = Overdue;

    fn consumer(&self) -> Consumer {
        Consumer::DedupeOverdue
    }

    async fn handle(&self, Overdue { report }: Overdue) -> Outcome {
        let Dedupe { incidents, archive, settings } = &self.dedupe;
        let Some(frozen) = report.context_revision_id() else { return Ok(()) };
        let (scope, now) = (archive.context(frozen).await?.scope, Timestamp::now());
        let cluster = scope.foreign_cluster.as_ref().unwrap_or(&scope.cluster);
        let wanted = match &report.model {
            Some(usage) if usage.outcome == ModelOutcome::AskedForMore => archive.run(frozen).await?.wanted,
            _ => None,
        };
        match incidents.open(&key(cluster, &scope.subject)).await? {
            (entry, Some(mut incident)) if incident.id() == frozen.incident => {
                let outgoing = if let Some(target) = wanted {
                    incident.collect_too(target);
                    incident.revise(now, settings).as_ref().map(begin)
                } else {
                    let case = incident.revive(&report, now, settings);
                    case.map(|case| {
                        Outgoing::new(&Concluded { case, conclusion: Conclusion::Revived { report } })
                    })
                };
                let wake_at = incident.wake_at();
                entry.commit(incident, wake_at, Vec::from_iter(outgoing)).await
            }
            // No alert can revise it any more. If two of these take one number, the loser is overdue again.
            _ => {
                let latest = archive.latest_report(frozen.incident).await?;
                if (&latest.context_id, &latest.model) == (&report.context_id, &report.model) {
                    return Ok(());
                }
                let case = after(latest, &report, now);
                Ok(self
                    .broker
                    .publish(&Concluded { case, conclusion: Conclusion::Revived { report } })
                    .await?)
            }
        }
    }
}

/// The next revision of an incident that is over.
fn after(latest: Report, overdue: &Report, now: Timestamp) -> Case {
    // A failed report does not say how the incident ended.
    let is_resolved = [latest.state, overdue.state].contains(&IncidentState::Resolved);
    Case {
        revision: RevisionId { incident: latest.incident_id, number: latest.revision + 1 },
        begun_at: now,
        cluster: latest.cluster,
        subject: latest.diagnosis.subject,
        state: if is_resolved { IncidentState::Resolved } else { IncidentState::Expired },
        alerts: latest.alerts,
    }
}
