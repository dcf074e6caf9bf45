//! Words an assessment as a diagnosis.

mod abstention;
mod adoption;
mod managed;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use inquest_schemas::{
    Cause, Claim, Context, Diagnosis, Draft, ObjectRef, RelationKind, SCHEMA_VERSION, Source, Timing, Verdict,
};

pub(crate) use self::adoption::adopt;
use crate::{
    PROOFS_VERSION,
    assessment::{Assessment, Judged},
    changes::{self, History},
    finding::claim,
    graph::{Edge, Links},
    impact,
    snapshot::{Snapshot, key},
    steps,
    subject::is_broad,
    wording::short,
};

const MAX_ALSO_FOUND: usize = 10;
const MAX_IMPACT: usize = 4;

/// Diagnoses from the evidence alone, so that an old context is read by today's proofs.
pub fn draft(context: &Context) -> Draft {
    let snapshot = Snapshot::new(&context.scope, &context.evidence);
    let links = Links::new(&snapshot);
    sealed(context, diagnose(&Assessment::new(&snapshot, &links), &context.sources))
}

pub(crate) fn sealed(context: &Context, diagnosis: Diagnosis) -> Draft {
    Draft {
        schema_version: SCHEMA_VERSION,
        context_id: context.id.clone(),
        proofs_version: PROOFS_VERSION,
        diagnosis,
    }
}

pub(crate) fn diagnose(assessment: &Assessment, sources: &[Source]) -> Diagnosis {
    let Some(subject) = &assessment.subject else {
        return Diagnosis {
            also_found: also_found(assessment),
            ..abstention::not_found(assessment.snapshot, sources)
        };
    };
    let suspects = impact::suspects(assessment);
    let diagnosis = match assessment.blamed.first() {
        Some(best) => blame(assessment, subject, best),
        None => abstention::no_cause(assessment, subject, &suspects, sources),
    };
    Diagnosis { suspects, also_found: also_found(assessment), ..diagnosis }
}

fn blame(assessment: &Assessment, subject: &ObjectRef, best: &Judged) -> Diagnosis {
    let Judged { cause, finding, .. } = best;
    let provable = best.verdict == Verdict::Proven
        && cause.holds_on(assessment.snapshot, &finding.citations(), &finding.subject);
    let History { changes, undo } = changes::history(assessment.snapshot, finding);
    let writable: Vec<_> = finding.paths.iter().map(|(object, _)| object).chain([&finding.subject]).collect();
    let timing = timing(assessment.snapshot, best);
    // The remedies were written for a spec that is no longer there.
    let steps = if timing.self_healed == Some(false) {
        vec![steps::advice("Nothing needs fixing now: it has been changed since, and has recovered")]
    } else {
        undo.into_iter().chain(finding.steps.iter().cloned()).collect()
    };
    Diagnosis {
        verdict: if provable { Verdict::Proven } else { Verdict::Suspected },
        cause: Some(best.to_cause()),
        chain: chain(assessment, subject, best),
        impact: suffering(assessment, subject, best),
        timing: Some(timing),
        changes,
        next_steps: steps
            .into_iter()
            .map(|step| managed::with_warning(assessment.snapshot, &writable, step))
            .collect(),
        ruled_out: finding.ruled_out.clone(),
        ..Diagnosis::abstention(subject.clone(), finding.summary.clone())
    }
}

/// From the cause back to the subject. Steps within one workload go without saying.
fn links_along(assessment: &Assessment, subject: &ObjectRef, path: &[&Edge]) -> Vec<Claim> {
    let name = |position: usize| {
        let entity = assessment.snapshot.top_owner(&assessment.links.entities()[position]);
        label(&entity, subject)
    };
    let steps = path.iter().rev().filter_map(|edge| {
        let verb = match edge.kind {
            RelationKind::Owns => return None,
            RelationKind::Selects => "sends its traffic to",
            RelationKind::Mounts => "mounts",
            RelationKind::References => "refers to",
            RelationKind::RunsOn => "has a pod on",
            RelationKind::RoutesTo => "routes to",
            RelationKind::Calls => "calls",
        };
        Some(claim(format!("{} {verb} {}", name(edge.from), name(edge.to)), [edge.evidence]))
    });
    steps.collect()
}

fn chain(assessment: &Assessment, subject: &ObjectRef, best: &Judged) -> Vec<Claim> {
    let consequences =
        assessment.blamed.iter().filter(|judged| judged.explained && judged.finding.subject == *subject);
    let consequences = consequences.filter(|_| best.finding.subject != *subject).take(1).map(
        |Judged { finding, .. }| Claim {
            text: format!("{}: {}", short(subject), finding.summary),
            citations: finding.citations(),
        },
    );
    links_along(assessment, subject, &best.path).into_iter().chain(consequences).collect()
}

/// An object's name, with its namespace if that is not the subject's.
fn label(object: &ObjectRef, subject: &ObjectRef) -> String {
    if object.home_namespace() == subject.home_namespace() { short(object) } else { object.to_string() }
}

fn suffering(assessment: &Assessment, subject: &ObjectRef, best: &Judged) -> Vec<Claim> {
    let snapshot = assessment.snapshot;
    let bitten = best.finding.bites.iter().map(|bitten| snapshot.top_owner(bitten));
    let mut seen = HashSet::new();
    let owners =
        bitten.chain((!is_broad(subject)).then(|| subject.clone())).filter(|owner| seen.insert(key(owner)));
    let claims = owners.filter_map(|owner| {
        let mut claim = impact::availability(snapshot, &owner)?;
        // A crash loop is ready between crashes, and a slow service is ready throughout.
        if snapshot
            .readiness(&owner)
            .is_some_and(|pods| pods.desired > 0 && pods.ready >= pods.desired.max(pods.existing))
        {
            claim.text += " now, but affected";
        }
        let named = || format!("{}: {}", label(&owner, subject), claim.text);
        Some(if owner == best.finding.subject {
            claim
        } else {
            Claim { text: named(), citations: claim.citations.clone() }
        })
    });
    best.finding.impact.iter().cloned().chain(claims).take(MAX_IMPACT).collect()
}

fn timing<'a>(snapshot: &'a Snapshot<'a>, best: &Judged) -> Timing {
    let effect = best.finding.effect;
    let recovered = effect.recovered && impact::trouble(snapshot, &best.finding.subject).is_none();
    let end = if effect.recovered { effect.during.to } else { snapshot.now() };
    let survived = || {
        best.finding.bites.iter().filter_map(|bitten| snapshot.find(bitten)).all(|bitten| !bitten.is_gone())
    };
    let changed = || changes::changed_since(snapshot, &best.finding.subject, effect.during.from);
    let self_healed = match recovered {
        true if changed() => Some(false),
        true if survived() => Some(true),
        _ => None,
    };
    Timing {
        onset: effect.during.from,
        duration_seconds: end.duration_since(effect.during.from).as_secs().max(0) as u64,
        recovered,
        self_healed,
    }
}

/// Proven faults, and crash loops that go on, which the cause does not account for.
fn also_found(assessment: &Assessment) -> Vec<Cause> {
    let others = assessment.blamed.iter().skip(1).chain(&assessment.bystanders).filter(|judged| {
        let Judged { cause, finding, .. } = judged;
        let notable = finding.strength == Verdict::Proven
            || cause.id == "container.crashed" && !finding.effect.recovered;
        notable && !judged.explained
    });
    let identity = |judged: &Judged| (judged.cause.id, key(&judged.finding.subject));
    let mut seen: HashSet<_> = assessment.blamed.first().map(identity).into_iter().collect();
    others.filter(|judged| seen.insert(identity(judged))).take(MAX_ALSO_FOUND).map(Judged::to_cause).collect()
}
