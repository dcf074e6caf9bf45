//! One run of a model on one context, from the first prompt to the record of it.

use std::time::Instant;

use inquest_archive::{Archive, ArchiveError};
use inquest_config::{ModelSettings, ModelTrigger, ToolMode};
use inquest_diagnosis::examination::Dossier;
use inquest_model::{Client, Embedder, ModelError};
use inquest_schemas::{
    Context, Diagnosis, ModelOutcome, ModelRun, ModelStep, ModelUsage, RevisionId, SCHEMA_VERSION, StepKind,
    Verdict,
};
use jiff::Timestamp;

use crate::{
    conclusion::{Ballot, Jury},
    controller::{Controller, Ending},
    handles::Handles,
    meter::{Meter, Stop},
    prompts, selector,
    tools::Desk,
    transcript::Transcript,
};

pub struct Consultant {
    pub(crate) client: Client,
    pub(crate) embedder: Option<Embedder>,
    pub(crate) settings: ModelSettings,
    pub techniques: Techniques,
    /// Where spending is counted, and answers are kept until their run is filed.
    pub(crate) ledger: Archive,
    /// Where earlier incidents are looked up.
    pub(crate) history: Archive,
}

/// All are on in the product. An evaluation turns them off to see what each is worth.
#[derive(Clone, Copy)]
pub struct Techniques {
    pub selector: bool,
    pub stabilisers: bool,
    pub experts: bool,
}

impl Consultant {
    /// Null when no model is configured.
    pub fn new(
        settings: &ModelSettings,
        ledger: Archive,
        history: Archive,
    ) -> Result<Option<Self>, ModelError> {
        let Some(client) = Client::new(settings)? else { return Ok(None) };
        for (key, folder) in [("references", &settings.references), ("code", &settings.code)] {
            if let Some(folder) = folder.as_ref().filter(|folder| !folder.is_dir()) {
                return Err(ModelError::Failed(format!("model.{key}: {} is not a folder", folder.display())));
            }
        }
        let techniques = Techniques { selector: true, stabilisers: true, experts: true };
        Ok(Some(Self {
            client,
            embedder: Embedder::new(settings)?,
            settings: settings.clone(),
            techniques,
            ledger,
            history,
        }))
    }

    pub fn name(&self) -> &str {
        self.client.name()
    }

    /// Whether the rules' diagnosis leaves the model anything to do.
    pub fn is_wanted(&self, context: &Context, rules: &Diagnosis) -> bool {
        let is_open = rules.verdict < Verdict::Proven || self.settings.when == ModelTrigger::Always;
        is_open && !context.evidence.is_empty() && rules.subject.kind != "Alert"
    }

    /// A spent budget or a failing server is an outcome like any other. Only the archive can make this fail.
    pub async fn consult(&self, context: &Context, may_collect: bool) -> Result<ModelRun, ArchiveError> {
        let (started_at, started) = (Timestamp::now(), Instant::now());
        let meter = Meter::start(self, context.revision).await?;
        let mut handles = Handles { context, dossier: Dossier::of(context) };
        let candidates = self.settings.budget.candidates.get().into();
        if self.techniques.selector {
            selector::select(&mut handles.dossier.exhibits, &context.scope, candidates);
        }
        let mut desk = Desk::open(&meter, &handles, may_collect).await?;
        let mut transcript = Transcript {
            opening: prompts::opening(
                &handles,
                if self.techniques.selector { candidates } else { usize::MAX },
                may_collect,
            ),
            tools: desk.tools.clone(),
            is_native: self.settings.tools != ToolMode::Schema,
            turns: Vec::new(),
            room: self.prompt_room(),
        };
        let controller =
            Controller { meter: &meter, desk: &mut desk, transcript: &mut transcript, made: Vec::new() };
        let (mut ballot, mut wanted) = (Ballot::default(), None);
        let (outcome, reason) = match controller.explore().await {
            Ok(Ending::Conclude) if desk.inspected.is_empty() => {
                (ModelOutcome::Abstained, Some("it inspected no evidence".to_owned()))
            }
            Ok(Ending::Conclude) => {
                let jury = Jury {
                    meter: &meter,
                    handles: &handles,
                    transcript: &transcript,
                    inspected: &desk.inspected,
                };
                ballot = jury.poll().await;
                decide(&mut ballot)?
            }
            Ok(Ending::Collect(target)) => {
                let reason = format!("it asked for a closer look at {target}");
                wanted = Some(target);
                (ModelOutcome::AskedForMore, Some(reason))
            }
            Ok(Ending::Unreadable) => {
                (ModelOutcome::Rejected, Some("its answers could not be read".to_owned()))
            }
            Err(stop) => stopped(stop)?,
        };
        let steps = std::mem::take(&mut *meter.steps());
        let sum = |tokens: fn(&ModelStep) -> u64| steps.iter().map(tokens).fold(0, u64::saturating_add);
        let is_call = |step: &&ModelStep| !matches!(step.kind, StepKind::Tool | StepKind::Feedback);
        let usage = ModelUsage {
            name: self.name().to_owned(),
            context_revision: context.revision.number,
            calls: steps.iter().filter(is_call).count() as u32,
            prompt_tokens: sum(|step| step.prompt_tokens),
            completion_tokens: sum(|step| step.completion_tokens),
            millis: started.elapsed().as_millis() as u64,
            reading: ballot.winner().filter(|_| reason.is_none()).map(|winner| winner.reading.clone()),
            samples: ballot.samples,
            votes: ballot.votes(),
            outcome,
            reason,
        };
        Ok(ModelRun {
            schema_version: SCHEMA_VERSION,
            revision: context.revision,
            context_id: context.id.clone(),
            started_at,
            usage,
            steps,
            inspected: desk.inspected,
            documents: desk.documents,
            rejected: ballot.rejected,
            wanted,
        })
    }

    /// Once a run is filed, a redelivery no longer needs its answers.
    pub async fn forget_answers(&self, run: RevisionId) -> Result<(), ArchiveError> {
        self.ledger.forget_answers(run).await
    }

    pub(crate) fn prompt_room(&self) -> usize {
        self.settings.context_tokens.get().saturating_sub(self.settings.answer_tokens.get()) as usize
    }
}

/// A vote that was cut short decides nothing, unless the missing samples could not have changed it.
fn decide(ballot: &mut Ballot) -> Result<(ModelOutcome, Option<String>), ArchiveError> {
    if let Some(stop) = ballot.stop.take().filter(|_| ballot.winner().is_none()) {
        return stopped(stop);
    }
    let abstained = |reason: &str| (ModelOutcome::Abstained, Some(reason.to_owned()));
    Ok(match (ballot.winner(), ballot.rejected.last()) {
        (Some(winner), _) => {
            (if winner.is_adopted { ModelOutcome::Adopted } else { ModelOutcome::Noted }, None)
        }
        (None, Some(last)) if ballot.accepted.is_empty() => (
            ModelOutcome::Rejected,
            Some(format!("the gate rejected each draft; the last for {}", last.rejection)),
        ),
        _ if ballot.accepted.iter().all(Option::is_none) => abstained("it found no cause"),
        _ => abstained("its samples disagree"),
    })
}

fn stopped(stop: Stop) -> Result<(ModelOutcome, Option<String>), ArchiveError> {
    match stop {
        Stop::Budget(reason) => Ok((ModelOutcome::BudgetSpent, Some(reason))),
        Stop::Server(error) => Ok((ModelOutcome::Unavailable, Some(error.to_string()))),
        Stop::Archive(error) => Err(error),
    }
}
