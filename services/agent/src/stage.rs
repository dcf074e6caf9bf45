//! The agent's two consumers. The model has its own, so that it never delays the rules' reports.

use std::sync::Arc;

use futures::future::{OptionFuture, join};
use inquest_archive::{Archive, ArchiveError};
use inquest_schemas::{
    IncidentState, ModelOutcome, Verdict,
    messages::{Consult, Drafted, Frozen, Proposed},
};
use inquest_streams::{Broker, Consumer, Outcome, Setback, Stage};
use tokio_util::sync::CancellationToken;

use crate::Consultant;

pub async fn run(broker: Broker, archive: Archive, consultant: Option<Consultant>, stop: CancellationToken) {
    let consultant = consultant.map(Arc::new);
    let model = consultant.clone().map(|consultant| {
        let model = Model { broker: broker.clone(), archive: archive.clone(), consultant };
        inquest_streams::run(broker.clone(), model, stop.clone())
    });
    let rules = inquest_streams::run(broker.clone(), Rules { broker, archive, consultant }, stop);
    join(rules, OptionFuture::from(model)).await;
}

struct Rules {
    broker: Broker,
    archive: Archive,
    consultant: Option<Arc<Consultant>>,
}

impl Stage for Rules {
    type Input = Frozen;

    fn consumer(&self) -> Consumer {
        Consumer::Agent
    }

    async fn handle(&self, Frozen { case, context_id }: Frozen) -> Outcome {
        let context = self.archive.context(case.revision).await?;
        if context.id != context_id {
            return Err(Setback::Reject(format!("the archive holds another context than {context_id}")));
        }
        let draft = inquest_diagnosis::draft(&context);
        let is_wanted =
            self.consultant.as_ref().is_some_and(|model| model.is_wanted(&context, &draft.diagnosis));
        self.broker.publish(&Drafted { case: case.clone(), draft }).await?;
        if is_wanted {
            self.broker.publish(&Consult { case }).await?;
        }
        Ok(())
    }
}

struct Model {
    broker: Broker,
    archive: Archive,
    consultant: Arc<Consultant>,
}

impl Stage for Model {
    type Input = Consult;

    fn concurrency(&self) -> usize {
        self.consultant.settings.concurrency.get().into()
    }

    fn consumer(&self) -> Consumer {
        Consumer::Model
    }

    async fn handle(&self, Consult { case }: Consult) -> Outcome {
        let incident = case.revision.incident;
        let runs = self.archive.runs(incident).await?;
        if !runs.iter().any(|run| run.revision == case.revision) {
            let has_concluded = runs.iter().any(|run| run.usage.outcome != ModelOutcome::AskedForMore);
            let standing = match self.archive.latest_report(incident).await {
                Err(ArchiveError::Missing(_)) => None,
                standing => Some(standing?),
            };
            // A later context gets the model itself, if it needs it. Once a fault is mended, its traces are gone.
            let is_overtaken =
                standing.as_ref().is_some_and(|report| report.context_revision > Some(case.revision.number));
            let is_settled =
                has_concluded || standing.is_some_and(|report| report.diagnosis.verdict == Verdict::Proven);
            if is_overtaken || case.state != IncidentState::Firing && is_settled {
                return Ok(());
            }
            let context = self.archive.context(case.revision).await?;
            let may_collect = runs.iter().all(|run| run.wanted.is_none());
            let run = self.archive.file_run(self.consultant.consult(&context, may_collect).await?).await?;
            self.broker.metrics().consulted(&run.usage);
            let (outcome, reason) = (run.usage.outcome.as_str(), run.usage.reason);
            tracing::info!(outcome, reason, calls = run.usage.calls, "the model ran");
        }
        self.consultant.forget_answers(case.revision).await?;
        Ok(self.broker.publish(&Proposed { case }).await?)
    }
}
