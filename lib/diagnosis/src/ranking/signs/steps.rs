//! Operations whose spans show that they fail, log new errors, or skip what they usually do.

use std::collections::{BTreeMap, BTreeSet};

use inquest_schemas::{Calls, Step, Tally};

use super::{Fault, Sign, When};
use crate::{
    ranking::{
        clock::MINUTE,
        services::Services,
        shift::{self, Share, Shift},
    },
    snapshot::Seen,
    wording::excerpt,
};

/// A share says that something changed but not how badly, so its weight levels off here.
const MOST_WEIGHT: f64 = 3.5;
/// The surprise that gives half of that.
const HALF_SURPRISE: f64 = 15.0;
/// A callee accounts for its caller's change when this share of as many calls changed in it.
const ACCOUNTS_FOR: f64 = 0.2;

/// One operation of a service, whoever calls it.
struct Operation<'a> {
    service: usize,
    calls: Vec<Seen<'a, Calls>>,
    /// Most surprising first. No step stands for the call's own failure.
    changes: Vec<(Option<Step<'a>>, Shift)>,
}

pub fn signs(services: &Services) -> Vec<Sign> {
    let mut operations = Vec::new();
    for (place, service) in services.all.iter().enumerate() {
        let mut by_name: BTreeMap<&str, Vec<Seen<Calls>>> = BTreeMap::new();
        service.calls.iter().for_each(|calls| by_name.entry(&calls.body.operation).or_default().push(*calls));
        operations.extend(by_name.into_values().map(|calls| Operation::new(services, place, calls)));
    }
    operations.retain(|operation| !operation.changes.is_empty());

    // Blame passes down to a callee that changed too, unless that has only been sent other requests.
    let blames = |effect: &Operation, cause: &Operation| {
        let (ours, theirs) = (effect.shift(), cause.shift());
        let is_enough = theirs.during.hits >= ACCOUNTS_FOR * ours.during.hits;
        ours.period.meets(theirs.period)
            && services.clock.timeliness(theirs.period) >= services.clock.timeliness(ours.period)
            && (effect.is_caller_of(cause) && is_enough && !cause.only_branches()
                || cause.is_caller_of(effect) && effect.only_branches())
    };
    let origins = operations
        .iter()
        .filter(|each| !operations.iter().any(|deep| blames(each, deep) && !blames(deep, each)));
    let sign = |origin: &Operation| {
        let effects = operations.iter().filter(|effect| blames(effect, origin));
        origin.sign(
            services,
            origin.shift().surprise + effects.map(|effect| effect.shift().surprise).sum::<f64>(),
        )
    };
    origins.map(sign).collect()
}

impl<'a> Operation<'a> {
    fn new(services: &Services, service: usize, calls: Vec<Seen<'a, Calls>>) -> Self {
        let names: BTreeSet<&str> =
            calls.iter().flat_map(|calls| &calls.body.steps).map(String::as_str).collect();
        let change = |name: Option<&'a str>| {
            let step = name.map(Step::read);
            let (mut shares, mut outside) = (BTreeMap::<i64, Share>::new(), Vec::new());
            for calls in &calls {
                let place = calls.steps.iter().position(|each| Some(each.as_str()) == name);
                // A caller that never needed the step does not skip it, however its share of the calls grows.
                if place.is_none() && !is_error(step) && has_past(services, calls) {
                    continue;
                }
                outside.extend(calls.outside.iter().map(|tally| share(tally, step, place)));
                for tally in &calls.buckets {
                    let sum = shares.entry(tally.at).or_default();
                    *sum = [*sum, share(tally, step, place)].into_iter().sum();
                }
            }
            let shares: Vec<_> = shares.into_iter().filter(|(_, share)| share.count > 0.0).collect();
            let odds_ratio = services.thresholds.odds_ratio;
            let shift = shift::find(&shares, outside.into_iter().sum(), odds_ratio, &services.clock)?;
            // A sample favours failed traces, so a steady trickle of them can fill whole buckets.
            (shift.is_new() || calls.iter().all(|calls| !calls.sampled)).then_some((step, shift))
        };
        let mut changes: Vec<_> = names.into_iter().map(Some).chain([None]).filter_map(change).collect();
        let fit = |shift: &Shift| shift.surprise.ln() * services.clock.timeliness(shift.period);
        changes.sort_by(|(_, a), (_, b)| fit(b).total_cmp(&fit(a)));
        if let Some((_, first)) = changes.first().copied() {
            changes.retain(|(_, shift)| shift.period.meets(first.period));
        }
        Self { service, calls, changes }
    }

    fn shift(&self) -> &Shift {
        &self.changes[0].1
    }

    fn is_caller_of(&self, callee: &Self) -> bool {
        let mut callers = callee.calls.iter().filter_map(|calls| calls.caller.as_ref());
        callers.any(|caller| {
            caller.service == self.calls[0].service && caller.operation == self.calls[0].operation
        })
    }

    fn only_branches(&self) -> bool {
        self.changes.iter().all(|(step, shift)| shift.is_branch && !is_error(*step))
    }

    /// When it has given up calling all services but one, that one and its operation: its answer is what stops it.
    fn last_callee(&self, services: &Services) -> Option<(usize, &'a str)> {
        self.changes.iter().find(|(step, _)| matches!(step, Some(Step::Call { .. })))?;
        let (mut taken, mut all) = (BTreeMap::<(&str, &str), u32>::new(), 0);
        for calls in &self.calls {
            for tally in calls.body.buckets.iter().filter(|tally| self.shift().period.contains(tally.at)) {
                all += tally.count;
                for (step, count) in calls.body.steps.iter().zip(&tally.steps) {
                    if let Step::Call { service, operation } = Step::read(step) {
                        *taken.entry((service, operation)).or_default() += count;
                    }
                }
            }
        }
        let mut kept = taken.into_iter().filter(|(_, count)| count * 2 >= all).map(|(call, _)| call);
        let (service, operation) = kept.next()?;
        let callee = services.named(self.calls[0].evidence.subject.namespace.as_deref(), service)?;
        kept.all(|(other, _)| other == service).then_some((callee, operation))
    }

    fn sign(&self, services: &Services, surprise: f64) -> Sign {
        let error = self.changes.iter().find(|(step, _)| is_error(*step));
        let (step, shift) = error.unwrap_or(&self.changes[0]);
        let operation = excerpt(&self.calls[0].operation);
        let thrown = self.calls.iter().flat_map(|calls| calls.exceptions.first()).next();
        let thrown = thrown.map(|text| format!(": {}", excerpt(text))).unwrap_or_default();
        let did = match step {
            None => "failed by themselves".to_owned(),
            Some(step @ Step::Error(_)) => format!("logged {}", excerpt(&step.to_string())),
            Some(step) => format!("went without the usual {}", excerpt(&step.to_string())),
        };
        let (fault, summary) = match error {
            Some(_) => (Fault::Exception, format!("fails in {operation}{thrown}")),
            None => {
                (Fault::WrongResult, format!("answers {operation} without doing all that it usually does"))
            }
        };
        let Shift { usual, during, .. } = shift;
        let text = format!(
            "{} of {} calls to {operation} {did}, against {} of {} at other times",
            during.hits, during.count, usual.hits, usual.count
        );
        let when = When { period: self.shift().period, ended: shift.ended };
        let weight = MOST_WEIGHT * surprise / (surprise + HALF_SURPRISE);
        if let Some((callee, name)) = self.last_callee(services).filter(|_| error.is_none()) {
            let caller = &services.all[self.service].id.name;
            let summary =
                format!("answers {} without an error, and {caller} then stops short", excerpt(name));
            return Sign::against(services, callee, Fault::WrongResult, when, weight, summary)
                .claim(format!("{caller}: {text}"), self.calls.iter().take(4).map(|calls| calls.evidence));
        }
        Sign::against(services, self.service, fault, when, weight, summary)
            .claim(text, self.calls.iter().take(4).map(|calls| calls.evidence))
    }
}

/// Whether some of these calls are from well before the symptom.
fn has_past(services: &Services, calls: &Calls) -> bool {
    let is_early = |tally: &Tally| tally.at < services.clock.current().from - 5 * MINUTE;
    calls.outside.is_some() || calls.buckets.first().is_some_and(is_early)
}

fn is_error(step: Option<Step>) -> bool {
    matches!(step, None | Some(Step::Error(_)))
}

/// The calls that went wrong in this respect. `place` is the step's among those of the tally.
fn share(tally: &Tally, step: Option<Step>, place: Option<usize>) -> Share {
    let taken = place.and_then(|place| tally.steps.get(place)).copied().unwrap_or(0);
    let (hits, count) = match step {
        None => (tally.own_errors, tally.count),
        Some(Step::Error(_)) => (taken, tally.with_events),
        Some(Step::Event(_)) => (tally.with_events.saturating_sub(taken), tally.with_events),
        Some(Step::Call { .. } | Step::Span(_)) => (tally.count.saturating_sub(taken), tally.count),
    };
    Share { hits: hits.into(), count: count.into() }
}
