//! Accepts a draft, or rejects it with an audit record. It never repairs or downgrades one.

mod model;

use futures::future::join;
use inquest_archive::Archive;
use inquest_schemas::{
    Audit, Context, Digest, Draft, RejectedDraft, SCHEMA_VERSION,
    messages::{Concluded, Conclusion, Drafted},
};
use inquest_streams::{Broker, Consumer, Outcome, Stage};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use self::model::ModelGate;
pub use self::model::{Review, review};

pub struct Judgement {
    pub conclusion: Conclusion,
    /// Present when the draft was rejected.
    pub audit: Option<Audit>,
}

pub fn judge(context: &Context, draft: Draft, now: Timestamp) -> Judgement {
    match inquest_diagnosis::check(context, &draft) {
        Ok(()) => {
            let conclusion =
                Conclusion::Accepted { draft: Box::new(draft), sources: context.sources.clone() };
            Judgement { conclusion, audit: None }
        }
        Err(rejection) => Judgement {
            conclusion: Conclusion::Failed { reason: format!("the gate rejected the draft: {rejection}") },
            audit: Some(audit(context, RejectedDraft { draft_hash: Digest::of(&draft), rejection }, now)),
        },
    }
}

fn audit(context: &Context, RejectedDraft { draft_hash, rejection }: RejectedDraft, at: Timestamp) -> Audit {
    let (revision, context_id) = (context.revision, context.id.clone());
    Audit { schema_version: SCHEMA_VERSION, revision, at, context_id, draft_hash, rejection }
}

pub async fn run(broker: Broker, archive: Archive, stop: CancellationToken) {
    let model = ModelGate { broker: broker.clone(), archive: archive.clone() };
    let models = inquest_streams::run(broker.clone(), model, stop.clone());
    join(inquest_streams::run(broker.clone(), Gate { broker, archive }, stop), models).await;
}

struct Gate {
    broker: Broker,
    archive: Archive,
}

impl Stage for Gate {
    type Input = Drafted;

    fn consumer(&self) -> Consumer {
        Consumer::Gate
    }

    async fn handle(&self, Drafted { case, draft }: Drafted) -> Outcome {
        // Read from the archive, so that nothing the agent sends is taken on trust.
        let context = self.archive.context(case.revision).await?;
        let Judgement { conclusion, audit } = judge(&context, draft, Timestamp::now());
        if let Some(audit) = audit {
            tracing::warn!(rule = audit.rejection.rule, path = audit.rejection.path, "draft rejected");
            self.archive.file_audit(&audit).await?;
        }
        Ok(self.broker.publish(&Concluded { case, conclusion }).await?)
    }
}
