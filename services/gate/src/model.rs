//! Checks a model's run again from the archive, and makes the report that it leads to.

use inquest_archive::{Archive, ArchiveError};
use inquest_schemas::{
    Audit, Context, Digest, ModelOutcome, ModelRun, RejectedDraft, Report,
    messages::{Conclusion, Overdue, Proposed},
};
use inquest_streams::{Broker, Consumer, Outcome, Setback, Stage};
use jiff::Timestamp;

use crate::{audit, judge};

pub struct Review {
    /// Still under the number of the rules' report. Null if the rules' own draft is rejected.
    pub report: Option<Report>,
    pub audits: Vec<Audit>,
}

/// `reported` is what the revision that froze the context reported.
pub fn review(context: &Context, run: &ModelRun, reported: Report, now: Timestamp) -> Review {
    let (mut usage, mut rejected, mut adopted) = (run.usage.clone(), run.rejected.clone(), None);
    if let Some(reading) = usage.reading.take() {
        match inquest_diagnosis::check_reading(context, &reading, &run.inspected) {
            Ok(draft) => {
                usage.outcome = if draft.is_some() { ModelOutcome::Adopted } else { ModelOutcome::Noted };
                (usage.reading, adopted) = (Some(reading), draft);
            }
            Err(rejection) => {
                usage.outcome = ModelOutcome::Rejected;
                usage.reason = Some(format!("the gate rejected its draft for {rejection}"));
                rejected.push(RejectedDraft { draft_hash: Digest::of(&reading), rejection });
            }
        }
    }
    let rules = || match judge(context, inquest_diagnosis::draft(context), now).conclusion {
        Conclusion::Accepted { draft, .. } => Some(*draft),
        _ => None,
    };
    let report = adopted.or_else(rules).map(|draft| Report {
        context_id: Some(draft.context_id),
        context_revision: Some(context.revision.number),
        proofs_version: Some(draft.proofs_version),
        diagnosis: draft.diagnosis,
        sources: context.sources.clone(),
        model: Some(usage),
        ..reported
    });
    Review { report, audits: rejected.into_iter().map(|draft| audit(context, draft, now)).collect() }
}

pub(crate) struct ModelGate {
    pub broker: Broker,
    pub archive: Archive,
}

impl Stage for ModelGate {
    type Input = Proposed;

    fn consumer(&self) -> Consumer {
        Consumer::GateModel
    }

    async fn handle(&self, Proposed { case }: Proposed) -> Outcome {
        let (context, run) =
            (self.archive.context(case.revision).await?, self.archive.run(case.revision).await?);
        let reported = match self.archive.report(case.revision).await {
            Err(ArchiveError::Missing(_)) => return Err(Setback::retry("the rules' report goes out first")),
            reported => reported?,
        };
        let Review { report, audits } = review(&context, &run, reported, Timestamp::now());
        for audit in &audits {
            self.archive.file_audit(audit).await?;
        }
        let Some(report) = report else { return Ok(()) };
        Ok(self.broker.publish(&Overdue { report: Box::new(report) }).await?)
    }
}
