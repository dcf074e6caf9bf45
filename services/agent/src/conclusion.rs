//! The final step: several samples of it, each put to the gate, and a vote among those accepted.

use std::cmp::Reverse;

use futures::future::join_all;
use inquest_diagnosis::{check_reading, misfit};
use inquest_model::{Answer, Expect};
use inquest_schemas::{
    Digest, EvidenceId, ObjectRef, Quotation, Reading, RejectedDraft, Rejection, StepKind, Verdict, Vote,
    cut, validation,
};
use serde::Deserialize;

use crate::{
    handles::{Handles, handle},
    meter::{Meter, Stop},
    prompts, repair,
    transcript::{Transcript, Turn},
};

/// A sample that is rejected is told why, and tried again this often.
const SECOND_TRIES: usize = 1;
const MAX_CULPRITS: usize = 8;

pub struct Jury<'a> {
    pub meter: &'a Meter<'a>,
    pub handles: &'a Handles<'a>,
    pub transcript: &'a Transcript,
    pub inspected: &'a [EvidenceId],
}

#[derive(Clone)]
pub struct Accepted {
    pub reading: Reading,
    /// Whether it would become the report's cause.
    pub is_adopted: bool,
}

#[derive(Default)]
pub struct Ballot {
    /// One for each sample that the gate accepted; null for one that abstains.
    pub accepted: Vec<Option<Accepted>>,
    pub rejected: Vec<RejectedDraft>,
    pub samples: u32,
    /// What kept a sample from being finished.
    pub stop: Option<Stop>,
    /// The samples that were cut short. Each counts against every reading.
    unfinished: usize,
}

#[derive(Deserialize)]
struct Conclusion {
    citations: Vec<Citation>,
    culprit: String,
    fault: String,
    summary: String,
    to_do: String,
    verdict: Verdict,
}

#[derive(Deserialize)]
struct Citation {
    evidence: String,
    quote: String,
}

impl Jury<'_> {
    pub async fn poll(&self) -> Ballot {
        let samples = 0..u32::from(self.meter.consultant.settings.samples.get());
        let mut ballot = Ballot::default();
        // The first is the likeliest answer, and so breaks ties.
        for one in join_all(samples.map(|number| self.sample((number > 0).then_some(number)))).await {
            ballot.accepted.extend(one.accepted);
            ballot.rejected.extend(one.rejected);
            ballot.samples += one.samples;
            ballot.unfinished += usize::from(one.stop.is_some());
            ballot.stop = one.stop.or(ballot.stop);
        }
        ballot
    }

    async fn sample(&self, seed: Option<u32>) -> Ballot {
        let stabilised = self.meter.consultant.techniques.stabilisers;
        let (question, expect) = self.question();
        let (mut ballot, mut tries) = (Ballot::default(), Vec::new());
        while tries.len() <= if stabilised { SECOND_TRIES } else { 0 } {
            let prompt = self.transcript.prompt(expect.clone(), Some(&question), &tries, seed);
            let answer = match self.meter.ask(StepKind::Sample, "concludes", &prompt).await {
                Ok(answer) => answer,
                Err(stop) => return Ballot { stop: Some(stop), ..ballot },
            };
            ballot.samples = 1;
            let rejection = match self.judge(&answer, stabilised) {
                Ok(accepted) => return Ballot { accepted: vec![accepted], ..ballot },
                Err(rejection) => rejection,
            };
            self.meter.note(StepKind::Feedback, &format!("rejected: {rejection}"), Vec::new());
            let feedback =
                format!("Rejected: {} ({}). Answer again, or abstain.", rejection.detail, field(&rejection));
            tries.push(Turn::Corrected(cut(&answer.text, 1_000).into(), feedback));
            ballot.rejected.push(RejectedDraft { draft_hash: Digest::of(&answer), rejection });
        }
        ballot
    }

    fn question(&self) -> (String, Expect) {
        let (handles, rules) = (self.handles, &self.handles.dossier.rules);
        let seen =
            handles.exhibits().iter().enumerate().filter(|(_, exhibit)| self.inspected.contains(&exhibit.id));
        let evidence: Vec<_> = seen.clone().map(|(position, _)| handle(position)).collect();
        let owners =
            seen.filter(|(_, exhibit)| exhibit.distance.is_some()).map(|(_, exhibit)| &exhibit.owner);
        let suspects = rules.suspects.iter().map(|suspect| &suspect.subject).take(3);
        let objects = suspects.chain(owners).chain(handles.workloads());
        let mut culprits = Vec::new();
        for name in objects
            .filter(|object| !["Namespace", "Cluster"].contains(&object.kind.as_str()))
            .map(|object| handles.name(object))
        {
            if culprits.len() < MAX_CULPRITS && !culprits.contains(&name) {
                culprits.push(name);
            }
        }
        let causes = &handles.dossier.nameable_causes(self.inspected);
        let schema = prompts::conclusion_schema(&evidence, &culprits, causes, &["suspected", "abstain"]);
        (prompts::conclude(&culprits, causes), Expect::Json(schema))
    }

    fn judge(&self, answer: &Answer, lenient: bool) -> Result<Option<Accepted>, Rejection> {
        let malformed = |detail: &str| Rejection {
            rule: "schema".into(),
            path: String::new(),
            keyword: Some("type".into()),
            detail: detail.into(),
        };
        let value = repair::object(&answer.text, lenient).ok_or_else(|| match answer.is_cut_off {
            true => malformed("it ran past model.answer_tokens"),
            false => malformed("it is not a JSON object"),
        })?;
        if value["verdict"] == "abstain" {
            return Ok(None);
        }
        // The gate, and not the schema, says what is wrong with a handle, a name or a verdict.
        let schema = prompts::conclusion_schema(&[], &[], &[], &["suspected", "proven"]);
        // The validator's own message can name the model's keys.
        validation::against(&schema, &value).map_err(|violation| Rejection {
            detail: "it does not fit the schema".into(),
            ..misfit(violation)
        })?;
        let reading = self.resolve(serde_json::from_value(value).expect("it fits the schema"));
        let is_adopted = check_reading(self.handles.context, &reading, self.inspected)?.is_some();
        Ok(Some(Accepted { reading, is_adopted }))
    }

    /// A handle or a name that means nothing becomes an id or an object that the gate will not find.
    fn resolve(
        &self,
        Conclusion { citations, culprit, fault, summary, to_do, verdict }: Conclusion,
    ) -> Reading {
        let quotation = |Citation { evidence, quote }| Quotation {
            evidence: (self.handles.exhibit(&evidence))
                .map_or_else(|| Digest::of(&evidence), |(_, exhibit)| exhibit.id.clone()),
            text: quote.split_whitespace().collect::<Vec<_>>().join(" "),
        };
        Reading {
            verdict,
            cause: fault,
            subject: self
                .handles
                .object(&culprit)
                .cloned()
                .unwrap_or_else(|| ObjectRef::new("Unknown", None, "")),
            summary: self.handles.without_handles(&summary),
            quotations: citations.into_iter().map(quotation).collect(),
            advice: Some(self.handles.without_handles(&to_do)).filter(|advice| !advice.is_empty()),
        }
    }
}

/// The model's own name for the field that was rejected.
fn field(rejection: &Rejection) -> &str {
    match rejection.path.split('/').nth(1) {
        Some("quotations") => "citations",
        Some("subject") => "culprit",
        Some("cause") => "fault",
        Some("advice") => "to_do",
        other => other.unwrap_or("all of it"),
    }
}

impl Ballot {
    pub fn votes(&self) -> Vec<Vote> {
        let mut votes: Vec<Vote> = Vec::new();
        for accepted in &self.accepted {
            let (subject, cause) = accepted
                .as_ref()
                .map(|each| (each.reading.subject.clone(), each.reading.cause.clone()))
                .unzip();
            match votes.iter_mut().find(|vote| (&vote.subject, &vote.cause) == (&subject, &cause)) {
                Some(vote) => vote.count += 1,
                None => votes.push(Vote { subject, cause, count: 1 }),
            }
        }
        votes.sort_by_key(|vote| Reverse(vote.count));
        votes
    }

    /// The commonest reading of the culprit that more than half of the accepted samples name.
    pub fn winner(&self) -> Option<&Accepted> {
        let readings = || self.accepted.iter().flatten();
        let has_majority = |subject: &ObjectRef| {
            readings().filter(|each| each.reading.subject == *subject).count() * 2
                > self.accepted.len() + self.unfinished
        };
        let vote = self.votes().into_iter().find(|vote| vote.subject.as_ref().is_some_and(has_majority))?;
        readings().find(|Accepted { reading, .. }| {
            (Some(&reading.subject), Some(&reading.cause)) == (vote.subject.as_ref(), vote.cause.as_ref())
        })
    }
}
