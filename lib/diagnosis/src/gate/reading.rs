//! The gate for a model's draft.

#[cfg(test)]
mod tests;
mod words;

use inquest_schemas::{
    Context, Diagnosis, Draft, EvidenceId, EvidenceKind, ObjectRef, Quotation, Reading, Rejection, Verdict,
    validation,
};

pub use self::words::is_supported;
use super::{misfit, rejection, require, unaltered};
use crate::{
    assessment::Assessment,
    causes,
    drafting::{adopt, sealed},
    examination::{Examiner, Exhibit, Line, Tone},
    graph::Links,
    snapshot::{Snapshot, same_object},
    subject::is_broad,
};

/// Only an application's own words show these, and the proofs know only common wordings. Kubernetes states
/// every other cause outright, so a model may name one only where its proof found something.
const OPEN_CAUSES: [&str; 6] = ["app.", "dependency.", "network.", "config.wrong_", "runtime.", "other"];

pub fn is_open(cause: &str) -> bool {
    OPEN_CAUSES.iter().any(|prefix| cause.starts_with(prefix))
}

/// Gives the draft in which an accepted reading is the cause, or null where the rules' cause stands. A
/// rejection never quotes the reading.
pub fn check_reading(
    context: &Context,
    reading: &Reading,
    inspected: &[EvidenceId],
) -> Result<Option<Draft>, Rejection> {
    validation::reading(reading).map_err(misfit)?;
    require(
        reading.verdict != Verdict::Abstain,
        "verdict_mismatch",
        "/verdict",
        "an abstention has no cause",
    )?;
    unaltered(context)?;

    let snapshot = Snapshot::new(&context.scope, &context.evidence);
    let links = Links::new(&snapshot);
    let assessment = Assessment::new(&snapshot, &links);
    let examiner = Examiner::new(&assessment, context);
    let quoted = (reading.quotations.iter().enumerate())
        .map(|(index, quotation)| Quoted::find(&examiner, context, quotation, inspected, index))
        .collect::<Result<Vec<_>, _>>()?;
    check_subject(&examiner, &reading.subject, &quoted)?;
    check_cause(&examiner, reading, &quoted)?;
    words::check(reading, &quoted, &examiner.rules.subject, links.entities())?;
    let shows_fault = quoted.iter().any(|each| each.exhibit.shows_fault(&each.line));
    Ok((shows_fault && outranks(reading, &examiner.rules))
        .then(|| sealed(context, adopt(&examiner, reading))))
}

/// A quotation, found in its evidence.
struct Quoted {
    exhibit: Exhibit,
    line: Line,
}

impl Quoted {
    fn find(
        examiner: &Examiner,
        context: &Context,
        quotation: &Quotation,
        inspected: &[EvidenceId],
        index: usize,
    ) -> Result<Self, Rejection> {
        let place = format!("/quotations/{index}/evidence");
        let item = context.evidence.iter().find(|item| item.id == quotation.evidence);
        let item =
            item.ok_or_else(|| rejection("unknown_evidence", &place, "the context holds no such evidence"))?;
        require(
            context.scope.covers(&item.during),
            "outside_window",
            &place,
            "the evidence lies outside the window",
        )?;
        require(inspected.contains(&item.id), "not_inspected", &place, "the evidence was never inspected")?;
        let exhibit = examiner.exhibit(item);
        let holders = exhibit.lines.iter().filter(|line| words::occurs(&quotation.text, &line.text));
        let line = holders.max_by_key(|line| line.tone).filter(|line| line.tone != Tone::Withheld).cloned();
        let line = line.ok_or_else(|| {
            let detail = "no line of that evidence holds these exact words";
            rejection("false_quotation", &format!("/quotations/{index}/text"), detail)
        })?;
        Ok(Self { exhibit, line })
    }
}

fn check_subject(examiner: &Examiner, subject: &ObjectRef, quoted: &[Quoted]) -> Result<(), Rejection> {
    let is_it = |object: &ObjectRef| same_object(object, subject);
    let is_suspect = is_suspect(&examiner.rules, subject);
    let is_linked = !is_broad(subject) && (is_suspect || examiner.reached(subject).is_some());
    require(
        is_linked,
        "not_linked",
        "/subject",
        "the culprit is neither the subject nor something that it depends on",
    )?;

    // A caller's complaint is evidence about what it names. A pod's trouble says nothing of its node.
    let is_about_it = |Quoted { exhibit, line }: &Quoted| {
        let is_complaint = exhibit.distance.is_some() && exhibit.kind != EvidenceKind::Object;
        is_it(&exhibit.owner) || is_complaint && words::names(&line.text, &subject.name)
    };
    for (index, each) in quoted.iter().enumerate() {
        let is_symptom = same_object(&each.exhibit.owner, &examiner.rules.subject);
        let place = format!("/quotations/{index}/evidence");
        let detail = "the evidence is about neither the culprit nor the subject";
        require(is_about_it(each) || is_symptom, "foreign_evidence", &place, detail)?;
    }
    let tone = quoted.iter().filter(|each| is_about_it(each)).map(|each| each.line.tone).max();
    require(tone.is_some(), "foreign_evidence", "/quotations", "no quotation is about the culprit")?;
    let troubled = is_suspect || tone == Some(Tone::Trouble);
    require(
        tone != Some(Tone::Past),
        "wrong_time",
        "/quotations",
        "the quoted trouble was over well before the alert began",
    )?;
    require(troubled, "no_trouble", "/quotations", "no quotation shows anything newly wrong with the culprit")
}

fn check_cause(examiner: &Examiner, reading: &Reading, quoted: &[Quoted]) -> Result<(), Rejection> {
    let declared = causes::find(&reading.cause)
        .ok_or_else(|| rejection("unknown_cause", "/cause", "no such cause is registered"))?;
    let found = (examiner.assessment.blamed.iter()).any(|judged| {
        judged.cause.id == declared.id && same_object(&judged.finding.subject, &reading.subject)
    });
    require(
        found || is_open(declared.id),
        "unsupported_cause",
        "/cause",
        "the cluster shows no such fault of the culprit",
    )?;
    let faults = quoted.iter().filter(|each| each.exhibit.shows_fault(&each.line));
    let faults = faults.map(|each| each.line.text.as_str()).collect::<Vec<_>>().join("\n");
    require(
        found || is_supported(declared.id, &faults),
        "unsupported_cause",
        "/cause",
        "the quotations do not show that kind of fault",
    )?;
    let rules = &examiner.rules;
    let holds = rules.verdict == Verdict::Proven
        && (rules.cause.iter())
            .any(|cause| cause.id == declared.id && same_object(&cause.subject, &reading.subject));
    require(
        reading.verdict < Verdict::Proven || holds,
        "proof_fails",
        "/verdict",
        "no registered proof holds, so it is at most suspected",
    )
}

/// A reading fills a gap, or says what is behind a mere symptom. It never displaces a cause of the rules.
fn outranks(reading: &Reading, rules: &Diagnosis) -> bool {
    let Some(cause) = &rules.cause else { return true };
    let is_vague = reading.cause == "other" || reading.cause.starts_with("app.") || reading.cause == cause.id;
    // The rules have weighed their other suspects already.
    let is_news = if same_object(&cause.subject, &reading.subject) {
        !is_vague
    } else {
        !is_suspect(rules, &reading.subject)
    };
    rules.verdict < Verdict::Proven
        && causes::find(&cause.id).is_some_and(|declared| declared.symptom)
        && is_news
}

fn is_suspect(rules: &Diagnosis, subject: &ObjectRef) -> bool {
    rules.suspects.iter().any(|suspect| same_object(&suspect.subject, subject))
}
