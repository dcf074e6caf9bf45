//! Archives each revision's report, and then publishes it.

use std::time::Duration;

use futures::future::join3;
use inquest_archive::{Archive, ArchiveError};
use inquest_schemas::{
    IncidentSummary, Report, RevisionId, SCHEMA_VERSION,
    messages::{Case, Collect, Concluded, Overdue},
    validation,
};
use inquest_streams::{Broker, Consumer, Outcome, Setback, Stage};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::compose::{compose, may_fall_back, supersedes};

/// How long a revision waits for the one that it restates.
const PATIENCE: Duration = Duration::from_hours(3);
const SWEEP_EVERY: Duration = Duration::from_mins(15);

pub async fn run(broker: Broker, archive: Archive, stop: CancellationToken) {
    let reporter = Reporter { broker: broker.clone(), archive: archive.clone() };
    join3(
        inquest_streams::run(broker.clone(), reporter, stop.clone()),
        inquest_streams::run(broker.clone(), Openings(archive), stop.clone()),
        stop.run_until_cancelled(sweep_spool(&broker)),
    )
    .await;
}

struct Reporter {
    broker: Broker,
    archive: Archive,
}

impl Stage for Reporter {
    type Input = Concluded;

    fn consumer(&self) -> Consumer {
        Consumer::Reporter
    }

    async fn handle(&self, Concluded { case, conclusion }: Concluded) -> Outcome {
        let earlier = if may_fall_back(&conclusion) { self.earlier(&case).await? } else { None };
        let report = compose(case, conclusion, earlier, Timestamp::now());
        validation::report(&report)
            .map_err(|violation| Setback::Reject(format!("invalid report: {violation}")))?;
        let stored = self.archive.file_report(report.clone()).await?;
        if report.context_id != stored.report.context_id {
            self.revive(report).await?;
        }
        if stored.fresh {
            let diagnosis = &stored.report.diagnosis;
            self.broker.metrics().reported(diagnosis.verdict.as_str());
            let cause = diagnosis.cause.as_ref().map(|cause| cause.id.as_str());
            tracing::info!(
                verdict = diagnosis.verdict.as_str(),
                cause,
                state = stored.report.state.as_str(),
                "reported"
            );
        }
        self.broker.publish_report(&stored.report).await?;
        Ok(self.broker.announce(stored.report.revision_id()).await?)
    }
}

impl Reporter {
    /// Reports are never replaced, so one that lost to its revision's failure needs a revision of its own.
    async fn revive(&self, report: Report) -> Outcome {
        if supersedes(&report, &self.archive.latest_report(report.incident_id).await?) {
            self.broker.publish(&Overdue { report: Box::new(report) }).await?;
        }
        Ok(())
    }

    async fn earlier(&self, case: &Case) -> Result<Option<Report>, Setback> {
        for number in (1..case.revision.number).rev() {
            match self.archive.report(RevisionId { number, ..case.revision }).await {
                Ok(report) => return Ok(Some(report)),
                Err(ArchiveError::Missing(_)) if Timestamp::now() < case.begun_at + PATIENCE => {
                    return Err(Setback::retry(format!("revision {number} is not reported yet")));
                }
                Err(ArchiveError::Missing(_) | ArchiveError::Unreadable { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }
}

/// Lists an incident from the moment it opens, so that one whose report is held up can be seen.
struct Openings(Archive);

impl Stage for Openings {
    type Input = Collect;

    fn consumer(&self) -> Consumer {
        Consumer::ReporterOpenings
    }

    async fn handle(&self, Collect { case, request }: Collect) -> Outcome {
        if (case.revision.number, request.round) != (1, 0) {
            return Ok(());
        }
        let opening = IncidentSummary {
            schema_version: SCHEMA_VERSION,
            id: case.revision.incident,
            revision: 0,
            opened_at: case.revision.incident.opened_at(),
            state: case.state,
            subject: case.subject,
            verdict: None,
            cause: None,
            summary: None,
            blamed: None,
        };
        Ok(self.0.index(&opening).await?)
    }
}

async fn sweep_spool(broker: &Broker) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        if let Err(error) = broker.sweep_spool().await {
            tracing::warn!(%error, "cannot sweep the spool");
        }
    }
}
