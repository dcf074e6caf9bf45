//! Every request of one run goes through here: to be budgeted, paid for once, and recorded.

use std::sync::{Mutex, MutexGuard};

use inquest_archive::{Account, ArchiveError};
use inquest_model::{Answer, Billed, Embedder, ModelError, Prompt, Usage};
use inquest_schemas::{Digest, EvidenceId, ModelStep, RevisionId, StepKind, cut};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::time::{Instant, timeout_at};

use crate::{Consultant, tokens};

/// Why a run cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("{0}")]
    Budget(String),
    #[error(transparent)]
    Server(#[from] ModelError),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
}

pub struct Meter<'a> {
    pub consultant: &'a Consultant,
    run: RevisionId,
    deadline: Instant,
    /// The incident's, and the day's.
    accounts: tokio::sync::Mutex<[Account; 2]>,
    steps: Mutex<Vec<ModelStep>>,
}

#[derive(Serialize, Deserialize)]
struct Paid<T> {
    answer: T,
    usage: Usage,
    millis: u64,
}

impl<'a> Meter<'a> {
    pub async fn start(consultant: &'a Consultant, run: RevisionId) -> Result<Self, ArchiveError> {
        let (ledger, day) = (&consultant.ledger, Timestamp::now().strftime("%F").to_string());
        let accounts = [ledger.account(&run.incident.to_string()).await?, ledger.account(&day).await?];
        let deadline = Instant::now() + consultant.settings.budget.time;
        Ok(Self { consultant, run, deadline, accounts: accounts.into(), steps: Mutex::default() })
    }

    pub async fn ask(&self, kind: StepKind, what: &str, prompt: &Prompt) -> Result<Answer, Stop> {
        let Consultant { client, settings, .. } = self.consultant;
        let expected = Usage {
            prompt_tokens: tokens::in_prompt(prompt) as u64,
            completion_tokens: settings.answer_tokens.get().into(),
        };
        let request = Digest::of(&(client.name(), prompt));
        self.pay(kind, what, &request, expected, client.ask(prompt)).await
    }

    pub async fn embed(&self, embedder: &Embedder, texts: &[&str]) -> Result<Vec<Vec<f32>>, Stop> {
        let prompt_tokens = texts.iter().map(|text| tokens::estimate(text) as u64).sum();
        let expected = Usage { prompt_tokens, completion_tokens: 0 };
        self.pay(
            StepKind::Expert,
            "embeds a log's lines",
            &Digest::of(&texts),
            expected,
            embedder.embed(texts),
        )
        .await
    }

    async fn pay<T: Serialize + DeserializeOwned + Sync>(
        &self,
        kind: StepKind,
        what: &str,
        request: &Digest,
        expected: Usage,
        send: impl Future<Output = Result<Billed<T>, ModelError>>,
    ) -> Result<T, Stop> {
        let ledger = &self.consultant.ledger;
        let Paid { answer, usage, millis } = match ledger.kept_answer(self.run, request).await? {
            Some(kept) => kept,
            None => {
                let started = Instant::now();
                self.in_time(async {}).await?;
                self.reserve(total(expected)).await?;
                // A request that is cut short may be billed all the same, so its reservation stands.
                let paid = self.in_time(send).await?.map(|(answer, usage)| Paid {
                    answer,
                    usage: usage.filter(|usage| total(*usage) > 0).unwrap_or(expected),
                    millis: started.elapsed().as_millis() as u64,
                });
                if let Ok(paid) = &paid {
                    ledger.keep_answer(self.run, request, paid).await?;
                }
                let spent = paid.as_ref().map_or(0, |paid| total(paid.usage));
                for account in self.accounts.lock().await.iter_mut() {
                    account.settle(total(expected), spent).await?;
                }
                paid?
            }
        };
        let Usage { prompt_tokens, completion_tokens } = usage;
        self.steps().push(ModelStep { prompt_tokens, completion_tokens, millis, ..step(kind, what) });
        Ok(answer)
    }

    async fn reserve(&self, tokens: u64) -> Result<(), Stop> {
        let budget = &self.consultant.settings.budget;
        let [incident, day] = &mut *self.accounts.lock().await;
        let spent =
            |what: &str, cap| Stop::Budget(format!("its {cap} tokens are spent (model.budget.{what})"));
        if !incident.reserve(tokens, budget.incident_tokens).await? {
            return Err(spent("incident_tokens", budget.incident_tokens));
        }
        if !day.reserve(tokens, budget.daily_tokens).await? {
            incident.settle(tokens, 0).await?;
            return Err(spent("daily_tokens", budget.daily_tokens));
        }
        Ok(())
    }

    pub async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let allowed = self.consultant.settings.budget.time;
        let late = || Stop::Budget(format!("its {allowed:?} are up (model.budget.time)"));
        if Instant::now() >= self.deadline {
            return Err(late());
        }
        timeout_at(self.deadline, work).await.map_err(|_| late())
    }

    /// Records a step that cost no tokens.
    pub fn note(&self, kind: StepKind, what: &str, evidence: Vec<EvidenceId>) {
        self.steps().push(ModelStep { evidence, ..step(kind, what) });
    }

    pub fn steps(&self) -> MutexGuard<'_, Vec<ModelStep>> {
        self.steps.lock().expect("nothing panics while it is held")
    }
}

fn step(kind: StepKind, what: &str) -> ModelStep {
    let what = cut(&inquest_redact::text(what), 200).into_owned();
    ModelStep { kind, what, evidence: Vec::new(), prompt_tokens: 0, completion_tokens: 0, millis: 0 }
}

fn total(usage: Usage) -> u64 {
    usage.prompt_tokens.saturating_add(usage.completion_tokens)
}
