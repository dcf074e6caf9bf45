//! Finds the guilty service when no object is visibly broken. docs/ranking.md gives the method.
//!
//! Telemetry is sorted by service, each measure is searched for a change, and each change that no
//! other accounts for becomes a sign against one service or node. The heaviest sign comes first.

mod clock;
mod krca;
mod rise;
mod services;
mod shift;
mod signs;
#[cfg(test)]
mod tests;
mod thresholds;

use std::collections::BTreeMap;

use inquest_schemas::{Evidence, ObjectRef, Scope, Suspect};

pub use self::{krca::drilldown, signs::Fault, thresholds::Thresholds};
use self::{services::Services, signs::Sign};
use crate::{changes, finding::Finding, graph::Links, snapshot::Snapshot, wording::short};

const MAX_RANKED: usize = 5;
/// What each further sign against a suspect adds, as a share of its weight.
const CORROBORATION: f64 = 0.2;
/// How much more a suspect weighs when it was changed just before.
const CHANGED: f64 = 1.5;

#[derive(Default)]
pub struct Ranking {
    /// Most suspect first.
    pub suspects: Vec<Suspect>,
    /// The first suspect's fault, when it stands out.
    pub best: Option<(Fault, Finding)>,
}

/// The ranking alone, without the proofs.
pub fn rank(scope: &Scope, evidence: &[Evidence]) -> Vec<Suspect> {
    let snapshot = Snapshot::new(scope, evidence);
    snapshot.ranking().suspects.clone()
}

/// One suspect's signs, heaviest first.
struct Case {
    signs: Vec<Sign>,
    changed: bool,
}

impl Case {
    fn score(&self) -> f64 {
        let further: f64 = self.signs[1..].iter().take(2).map(Sign::score).sum();
        (self.signs[0].score() + CORROBORATION * further) * if self.changed { CHANGED } else { 1.0 }
    }

    fn suspect(&self, services: &Services, first: Option<&ObjectRef>) -> Suspect {
        let shown = || self.signs.iter().take(2).map(|sign| &sign.finding);
        let mut reasons: Vec<String> = shown().map(|finding| finding.summary.clone()).collect();
        reasons.extend(self.changed.then(|| "it was changed shortly before".to_owned()));
        reasons.extend(match first {
            _ if self.signs[0].timeliness < 1.0 => {
                Some("placed lower because it was at another time".to_owned())
            }
            Some(first) => Some(format!("a weaker sign than that of {}", short(first))),
            None => self.signs[0].shortfall(services).map(|what| format!("too {what} to name as the cause")),
        });
        let mut citations: Vec<_> = shown().flat_map(Finding::citations).collect();
        citations.sort();
        citations.dedup();
        Suspect { subject: self.signs[0].finding.subject.clone(), reason: reasons.join("; "), citations }
    }
}

impl Ranking {
    pub(crate) fn new<'a>(snapshot: &'a Snapshot<'a>) -> Self {
        Self::with(snapshot, Thresholds::default())
    }

    pub fn with<'a>(snapshot: &'a Snapshot<'a>, thresholds: Thresholds) -> Self {
        if !snapshot.has_telemetry() {
            return Self::default();
        }
        let links = Links::new(snapshot);
        let services = Services::new(snapshot, &links, thresholds);
        let mut by_subject: BTreeMap<ObjectRef, Vec<Sign>> = BTreeMap::new();
        for sign in signs::all(&services) {
            by_subject.entry(sign.finding.subject.clone()).or_default().push(sign);
        }
        let case = |(subject, mut signs): (ObjectRef, Vec<Sign>)| {
            signs.sort_by(|a, b| b.score().total_cmp(&a.score()));
            let changed = changes::changed_before(snapshot, &subject, signs[0].finding.effect.during.from);
            Case { signs, changed }
        };
        let mut cases: Vec<Case> = by_subject.into_iter().map(case).collect();
        cases.sort_by(|a, b| b.score().total_cmp(&a.score()));
        cases.truncate(MAX_RANKED);

        let Some(first) = cases.first() else { return Self::default() };
        let sign = &first.signs[0];
        let places = (0..).zip(&cases);
        Self {
            suspects: places
                .map(|(place, case)| case.suspect(&services, (place > 0).then_some(&sign.finding.subject)))
                .collect(),
            best: sign
                .shortfall(&services)
                .is_none()
                .then(|| (sign.fault, signs::complete(&services, &first.signs))),
        }
    }
}
