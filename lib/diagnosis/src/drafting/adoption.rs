//! Makes a model's accepted reading the cause. All else, commands above all, still comes from the rules.

use inquest_schemas::{Cause, Claim, Diagnosis, Reading, Verdict};

use super::{abstention::look_closer, label, links_along};
use crate::{examination::Examiner, snapshot::same_object};

pub fn adopt(examiner: &Examiner, reading: &Reading) -> Diagnosis {
    let (assessment, mut rules) = (examiner.assessment, examiner.rules.clone());
    let summary = format!("{} (a model's reading)", reading.summary.trim_end_matches('.'));
    let mut citations = Vec::new();
    let mut proof = Vec::new();
    for quotation in &reading.quotations {
        if !citations.contains(&quotation.evidence) {
            citations.push(quotation.evidence.clone());
        }
        proof.push(Claim {
            text: format!("“{}”", quotation.text),
            citations: vec![quotation.evidence.clone()],
        });
    }
    let path = examiner.reached(&reading.subject).and_then(|entity| assessment.reach.path(entity));
    let mut chain = links_along(assessment, &rules.subject, &path.unwrap_or_default());
    if let Some(symptom) = &rules.cause {
        let text = format!("{}: {}", label(&symptom.subject, &rules.subject), symptom.summary);
        chain.push(Claim { text, citations: symptom.citations.clone() });
    }
    let had_steps =
        rules.cause.as_ref().is_some_and(|symptom| same_object(&symptom.subject, &reading.subject));
    let step = assessment.snapshot.find(&reading.subject).map(|object| look_closer(object.id()));
    if let Some(step) = step.filter(|step| !had_steps && !rules.next_steps.contains(step)) {
        rules.next_steps.insert(0, step);
    }
    let (id, subject) = (reading.cause.clone(), reading.subject.clone());
    let cause = Cause { id, subject, summary: summary.clone(), citations, proof };
    Diagnosis { verdict: Verdict::Suspected, summary, cause: Some(cause), chain, ..rules }
}
