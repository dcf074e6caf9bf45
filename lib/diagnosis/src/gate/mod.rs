//! Accepts a draft or says which rule it breaks. It never repairs one.

mod reading;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use inquest_schemas::{
    Cause, Context, Diagnosis, Draft, EvidenceId, Rejection, SCHEMA_VERSION, Verdict,
    validation::{self, Violation},
};

pub use self::reading::check_reading;
pub(crate) use self::reading::{is_open, is_supported};
use crate::{
    assessment::Assessment,
    causes::{self, Declaration},
    drafting::diagnose,
    graph::Links,
    snapshot::{Snapshot, same_object},
};

const CAUSE: &str = "/diagnosis/cause";

/// A rejection's detail never quotes the draft, which is unchecked text.
pub fn check(context: &Context, draft: &Draft) -> Result<(), Rejection> {
    validation::draft(draft).map_err(misfit)?;
    require(draft.schema_version == SCHEMA_VERSION, "schema", "/schema_version", "unknown version")?;
    require(
        draft.context_id == context.id,
        "wrong_context",
        "/context_id",
        "the draft is about another context",
    )?;
    unaltered(context)?;

    let diagnosis = &draft.diagnosis;
    let consistent = diagnosis.cause.is_none() == (diagnosis.verdict == Verdict::Abstain);
    require(
        consistent,
        "verdict_mismatch",
        "/diagnosis/verdict",
        "an abstention has no cause, and any other verdict has one",
    )?;
    check_citations(context, diagnosis)?;

    let snapshot = Snapshot::new(&context.scope, &context.evidence);
    let links = Links::new(&snapshot);
    let assessment = Assessment::new(&snapshot, &links);
    let ours = diagnose(&assessment, &context.sources);
    require(
        same_object(&diagnosis.subject, &ours.subject),
        "wrong_subject",
        "/diagnosis/subject",
        "this is not what was investigated",
    )?;
    for (index, other) in diagnosis.also_found.iter().enumerate() {
        declaration(other, &format!("/diagnosis/also_found/{index}"))?;
    }
    if let Some(cause) = &diagnosis.cause {
        check_cause(&assessment, cause, diagnosis.verdict)?;
    }
    let found = assessment.blamed.iter().flat_map(|judged| &judged.finding.steps);
    let registered: Vec<_> = ours.next_steps.iter().chain(found).map(|step| &step.command).collect();
    for (index, step) in diagnosis.next_steps.iter().enumerate() {
        let known = step.command.is_none() || registered.contains(&&step.command);
        require(
            known,
            "unregistered_command",
            &format!("/diagnosis/next_steps/{index}/command"),
            "no registered cause gives this command here",
        )?;
    }
    Ok(())
}

/// Every citation, wherever it stands, exists and touches the window.
fn check_citations(context: &Context, diagnosis: &Diagnosis) -> Result<(), Rejection> {
    let evidence: HashMap<_, _> = context.evidence.iter().map(|item| (&item.id, item)).collect();
    for (place, citations) in citation_lists(diagnosis) {
        for (index, id) in citations.iter().enumerate() {
            let path = format!("{place}/citations/{index}");
            let item = evidence.get(id).ok_or_else(|| {
                rejection("unknown_evidence", &path, format!("the context holds no evidence {id}"))
            })?;
            require(
                context.scope.covers(&item.during),
                "outside_window",
                &path,
                "the evidence lies outside the window",
            )?;
        }
    }
    Ok(())
}

fn citation_lists(diagnosis: &Diagnosis) -> Vec<(String, &[EvidenceId])> {
    let Diagnosis { cause, suspects, chain, impact, changes, ruled_out, also_found, .. } = diagnosis;
    let mut lists = Vec::new();
    let others =
        also_found.iter().enumerate().map(|(index, other)| (format!("/diagnosis/also_found/{index}"), other));
    for (place, cause) in cause.iter().map(|cause| (CAUSE.to_owned(), cause)).chain(others) {
        lists.push((place.clone(), &cause.citations[..]));
        lists.extend(
            cause
                .proof
                .iter()
                .enumerate()
                .map(|(index, claim)| (format!("{place}/proof/{index}"), &claim.citations[..])),
        );
    }
    let place = |field: &str, index: usize| format!("/diagnosis/{field}/{index}");
    for (field, claims) in [("chain", chain), ("impact", impact), ("ruled_out", ruled_out)] {
        lists.extend(
            claims.iter().enumerate().map(|(index, claim)| (place(field, index), &claim.citations[..])),
        );
    }
    lists.extend(
        suspects
            .iter()
            .enumerate()
            .map(|(index, suspect)| (place("suspects", index), &suspect.citations[..])),
    );
    lists.extend(
        changes.iter().enumerate().map(|(index, change)| (place("changes", index), &change.citations[..])),
    );
    lists
}

fn declaration(cause: &Cause, place: &str) -> Result<&'static Declaration, Rejection> {
    causes::find(&cause.id)
        .ok_or_else(|| rejection("unknown_cause", &format!("{place}/id"), "no such cause is registered"))
}

fn check_cause(assessment: &Assessment, cause: &Cause, verdict: Verdict) -> Result<(), Rejection> {
    let snapshot = assessment.snapshot;
    let declared = declaration(cause, CAUSE)?;
    require(
        verdict <= declared.strongest,
        "verdict_too_strong",
        "/diagnosis/verdict",
        "this cause is at most suspected",
    )?;
    let listed = cause.proof.iter().flat_map(|claim| &claim.citations).all(|id| cause.citations.contains(id));
    require(
        listed,
        "unlisted_citation",
        &format!("{CAUSE}/proof"),
        "a claim cites evidence that the cause does not list",
    )?;

    let findings = declared
        .findings(snapshot)
        .into_iter()
        .filter(|finding| same_object(&finding.subject, &cause.subject));
    let used: HashSet<_> = findings.flat_map(|finding| finding.citations()).collect();
    for (index, id) in cause.citations.iter().enumerate() {
        let belongs = used.contains(id)
            || snapshot.evidence(id).is_some_and(|item| {
                let owners = snapshot
                    .find(&item.subject)
                    .map(|object| snapshot.lineage(object).owners)
                    .unwrap_or_default();
                let subject = snapshot.find(&cause.subject).map_or(&cause.subject, |subject| subject.id());
                owners.iter().chain([&item.subject]).any(|owner| same_object(owner, subject))
            });
        require(
            belongs,
            "foreign_evidence",
            &format!("{CAUSE}/citations/{index}"),
            "the evidence is about another object than the cause's subject",
        )?;
    }

    let mut blamed =
        assessment.blamed.iter().filter(|judged| same_object(&judged.finding.subject, &cause.subject));
    let linked = if verdict == Verdict::Proven {
        let holds = declared.holds_on(snapshot, &cause.citations, &cause.subject);
        require(holds, "proof_fails", CAUSE, "the registered proof does not hold on the cited evidence")?;
        blamed.any(|judged| judged.cause.id == declared.id && judged.verdict == Verdict::Proven)
    } else {
        blamed.next().is_some()
            || assessment.reach.entities().any(|entity| same_object(entity, &cause.subject))
    };
    require(
        linked,
        "not_linked",
        &format!("{CAUSE}/subject"),
        "nothing ties this fault to the subject at the time",
    )
}

fn unaltered(context: &Context) -> Result<(), Rejection> {
    context.check_hashes().map_err(|altered| rejection("altered_context", "/context_id", altered.to_string()))
}

pub fn misfit(violation: Violation) -> Rejection {
    Rejection { keyword: Some(violation.keyword), ..rejection("schema", &violation.path, violation.message) }
}

fn require(holds: bool, rule: &str, path: &str, detail: &str) -> Result<(), Rejection> {
    if holds { Ok(()) } else { Err(rejection(rule, path, detail)) }
}

fn rejection(rule: &str, path: &str, detail: impl Into<String>) -> Rejection {
    Rejection { rule: rule.to_owned(), path: path.to_owned(), keyword: None, detail: detail.into() }
}
