//! Makes a revision's report from how it ended.

use inquest_schemas::{
    Diagnosis, IncidentState, NextStep, Report, SCHEMA_VERSION, Verdict,
    messages::{Case, Conclusion},
};
use jiff::Timestamp;

/// Whether the report that stood before could stand again.
pub(crate) fn may_fall_back(conclusion: &Conclusion) -> bool {
    match conclusion {
        Conclusion::Accepted { draft, .. } => draft.diagnosis.verdict < Verdict::Proven,
        Conclusion::Unchanged | Conclusion::Failed { .. } | Conclusion::Revived { .. } => true,
    }
}

/// Whether a report that came too late would be standing now, had it been in time.
pub(crate) fn supersedes(overdue: &Report, standing: &Report) -> bool {
    if overdue.model.is_some() {
        let weight = |report: &Report| (report.diagnosis.verdict, report.context_revision);
        let is_current = overdue.context_revision >= standing.context_revision;
        return (is_current || overdue.is_models()) && weight(overdue) >= weight(standing);
    }
    let outlasts_resolve =
        standing.state == IncidentState::Resolved && overdue.diagnosis.verdict > standing.diagnosis.verdict;
    overdue.context_revision > standing.context_revision || outlasts_resolve
}

/// `earlier` is the report that stood before this revision.
pub fn compose(case: Case, conclusion: Conclusion, earlier: Option<Report>, now: Timestamp) -> Report {
    let earlier = earlier.filter(|_| may_fall_back(&conclusion));
    let blank = Report {
        schema_version: SCHEMA_VERSION,
        incident_id: case.revision.incident,
        revision: case.revision.number,
        state: case.state,
        cluster: case.cluster,
        created_at: now,
        context_id: None,
        context_revision: None,
        proofs_version: None,
        alerts: case.alerts,
        diagnosis: Diagnosis::abstention(case.subject, String::new()),
        sources: Vec::new(),
        model: None,
    };
    match (conclusion, earlier) {
        (Conclusion::Accepted { draft, .. }, Some(earlier))
            if outlasts(&earlier, &draft.diagnosis, blank.state) =>
        {
            restated(earlier, blank)
        }
        (Conclusion::Accepted { draft, sources }, _) => Report {
            context_id: Some(draft.context_id),
            context_revision: Some(case.revision.number),
            proofs_version: Some(draft.proofs_version),
            diagnosis: draft.diagnosis,
            sources,
            ..blank
        },
        (Conclusion::Revived { report }, earlier) => {
            restated(earlier.filter(|earlier| !supersedes(&report, earlier)).unwrap_or(*report), blank)
        }
        (_, Some(earlier)) if earlier.state != IncidentState::Failed => restated(earlier, blank),
        (Conclusion::Failed { reason }, _) => failed(blank, reason),
        (Conclusion::Unchanged, Some(earlier)) => failed(blank, earlier.diagnosis.summary),
        (Conclusion::Unchanged, None) => failed(blank, "its first revision was never reported".to_owned()),
    }
}

/// Once a fault is mended its traces may be gone, so a resolve takes back nothing that was shown while it lasted.
/// Nor do the rules take back a model's reading by saying again what it was there to explain.
fn outlasts(earlier: &Report, later: &Diagnosis, state: IncidentState) -> bool {
    let is_weaker = later.verdict < earlier.diagnosis.verdict;
    let first_suspect = earlier.diagnosis.suspects.first().map(|suspect| &suspect.subject);
    let is_repeat = later.cause.as_ref().is_some_and(|cause| Some(&cause.subject) == first_suspect);
    is_weaker && state == IncidentState::Resolved || earlier.is_models() && (is_weaker || is_repeat)
}

fn restated(earlier: Report, Report { revision, state, created_at, alerts, .. }: Report) -> Report {
    Report { revision, state, created_at, alerts, ..earlier }
}

fn failed(mut report: Report, reason: String) -> Report {
    report.state = IncidentState::Failed;
    report.diagnosis.summary = reason;
    let purpose = format!("Investigate by hand, and search Inquest's log for {}", report.incident_id);
    report.diagnosis.next_steps.push(NextStep { purpose, command: None, warning: None });
    report
}

#[cfg(test)]
mod tests {
    use inquest_schemas::{Digest, Draft, IncidentId, ObjectRef, RevisionId};

    use super::*;

    fn report(number: u32, state: IncidentState, conclusion: Conclusion, earlier: Option<Report>) -> Report {
        let incident = earlier.as_ref().map_or_else(IncidentId::generate, |earlier| earlier.incident_id);
        let case = Case {
            revision: RevisionId { incident, number },
            begun_at: Timestamp::UNIX_EPOCH,
            cluster: "prod".into(),
            subject: ObjectRef::new("Node", None, "a"),
            state,
            alerts: Default::default(),
        };
        compose(case, conclusion, earlier, Timestamp::UNIX_EPOCH)
    }

    fn rejected() -> Conclusion {
        Conclusion::Failed { reason: "rejected".into() }
    }

    fn accepted(verdict: Verdict) -> Conclusion {
        let diagnosis =
            Diagnosis { verdict, ..Diagnosis::abstention(ObjectRef::new("Node", None, "a"), String::new()) };
        let draft =
            Draft { schema_version: 1, context_id: Digest::of(&verdict), proofs_version: 1, diagnosis };
        Conclusion::Accepted { draft: Box::new(draft), sources: Vec::new() }
    }

    #[test]
    fn a_later_look_stands_if_it_is_as_strong_or_the_alert_still_fires() {
        let first = report(1, IncidentState::Firing, accepted(Verdict::Suspected), None);
        for (state, verdict) in
            [(IncidentState::Resolved, Verdict::Suspected), (IncidentState::Firing, Verdict::Abstain)]
        {
            assert_eq!(report(2, state, accepted(verdict), Some(first.clone())).context_revision, Some(2));
        }
    }

    #[test]
    fn an_earlier_diagnosis_stands_through_a_rejection_and_a_resolve() {
        let first = report(1, IncidentState::Firing, accepted(Verdict::Proven), None);
        let second = report(2, IncidentState::Firing, rejected(), Some(first.clone()));
        let third = report(3, IncidentState::Resolved, accepted(Verdict::Abstain), Some(second));
        assert_eq!(third, Report { revision: 3, state: IncidentState::Resolved, ..first });
    }

    #[test]
    fn a_retry_replaces_a_failure_and_outlasts_a_resolve_but_not_a_later_look() {
        let overdue = Box::new(report(1, IncidentState::Firing, accepted(Verdict::Proven), None));
        for (state, second, stands) in [
            (IncidentState::Firing, rejected(), 1),
            (IncidentState::Resolved, accepted(Verdict::Abstain), 1),
            (IncidentState::Firing, accepted(Verdict::Abstain), 2),
        ] {
            let revived = Conclusion::Revived { report: overdue.clone() };
            let third = report(3, state, revived, Some(report(2, state, second, None)));
            assert_eq!((third.revision, third.state, third.context_revision), (3, state, Some(stands)));
        }
    }

    #[test]
    fn a_late_reading_outranks_an_abstention_and_nothing_else() {
        let usage = serde_json::json!({"name": "m", "context_revision": 1, "calls": 1, "prompt_tokens": 1, "completion_tokens": 1,
    "millis": 1, "outcome": "adopted", "samples": 1, "votes": []});
        let model = Some(serde_json::from_value(usage).unwrap());
        let reading = Box::new(Report {
            model,
            ..report(1, IncidentState::Firing, accepted(Verdict::Suspected), None)
        });
        for (verdict, stands) in
            [(Verdict::Abstain, true), (Verdict::Suspected, false), (Verdict::Proven, false)]
        {
            let look = |number, earlier| report(number, IncidentState::Firing, accepted(verdict), earlier);
            let late = report(
                3,
                IncidentState::Firing,
                Conclusion::Revived { report: reading.clone() },
                Some(look(2, None)),
            );
            assert_eq!((late.is_models(), look(3, Some(*reading.clone())).is_models()), (stands, stands));
        }
    }

    #[test]
    fn an_incident_with_no_acceptable_report_stays_failed() {
        let first = report(1, IncidentState::Firing, rejected(), None);
        let second = report(2, IncidentState::Resolved, Conclusion::Unchanged, Some(first));
        assert_eq!((second.state, second.diagnosis.summary.as_str()), (IncidentState::Failed, "rejected"));
    }
}
