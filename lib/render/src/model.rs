//! What a model added, always said to be a model's.

use inquest_schemas::{EvidenceId, ModelOutcome, ModelUsage, Vote};

use crate::name;

pub fn lines(usage: &ModelUsage, cite: impl Fn(&[EvidenceId]) -> String) -> Vec<String> {
    let ModelUsage { name: model, samples, votes, .. } = usage;
    let mut lines = Vec::new();
    let mut others: Vec<_> = votes.iter().collect();
    if let Some(reading) = &usage.reading {
        let is_its = |vote: &Vote| {
            vote.subject.as_ref() == Some(&reading.subject) && vote.cause.as_ref() == Some(&reading.cause)
        };
        let agreed = votes.iter().find(|vote| is_its(vote)).map_or(0, |vote| vote.count);
        let agreement = format!("{agreed} of {samples} samples");
        others.retain(|vote| !is_its(vote));
        if usage.outcome == ModelOutcome::Adopted {
            lines.push(format!("The cause is the reading of {model} ({agreement}): its quotations are checked, its reasoning is not"));
        } else {
            lines.push(format!(
                "{model} suspects {}: {} ({agreement})",
                name(&reading.subject),
                reading.summary
            ));
            let quoted = reading.quotations.iter();
            lines.extend(
                quoted.map(|each| format!("{} “{}”", cite(std::slice::from_ref(&each.evidence)), each.text)),
            );
        }
        lines.extend(reading.advice.iter().map(|advice| format!("The model's advice, unchecked: {advice}")));
    } else {
        lines.push(format!(
            "{model} added nothing: {}",
            usage.reason.as_deref().unwrap_or(usage.outcome.as_str())
        ));
    }
    if usage.reading.is_some() && !others.is_empty() || others.len() > 1 {
        let said = |Vote { subject, cause, count }: &Vote| match subject.as_ref().zip(cause.as_ref()) {
            Some((subject, cause)) => format!("{count} for {cause} in {}", name(subject)),
            None => format!("{count} for no cause"),
        };
        lines.push(format!(
            "Samples that disagree: {}",
            others.into_iter().map(said).collect::<Vec<_>>().join("; ")
        ));
    }
    lines
}
