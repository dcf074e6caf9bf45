//! Statistics over time of each caller's calls to each operation.

mod served;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use inquest_http::Failure;
use inquest_schemas::{Caller, Calls, Interval, Scope, Spread, Step, Tally, cut};

use self::served::{Kind, Served};
use super::forest::{Forest, during, service};
use crate::provider::{Body, Findings, Observation};

const MAX_KINDS: usize = 2000;
const MAX_BUCKETS: i64 = 240;
const SHORTEST_BUCKET_SECONDS: i64 = 5;
const MAX_STEPS: usize = 64;
const MAX_PODS: usize = 8;
const MAX_EXCEPTIONS: usize = 3;
const MAX_NAME_BYTES: usize = 200;

pub fn observe(forest: &Forest, scope: &Scope, query: &Arc<str>) -> Findings {
    let mut kinds: HashMap<Kind, Vec<Served>> = HashMap::new();
    for (kind, served) in served::all(forest) {
        kinds.entry(kind).or_default().push(served);
    }
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.retain(|(_, calls)| calls.iter().any(|call| scope.covers(&during(call.span))));
    // The time that a kind takes in all keeps both the busy and the slow.
    kinds.sort_by_cached_key(|(kind, calls)| {
        (Reverse(calls.iter().map(|call| u128::from(call.span.duration_micros)).sum::<u128>()), *kind)
    });
    let mut findings = Findings::default();
    if kinds.len() > MAX_KINDS {
        let detail = format!("only {MAX_KINDS} of {} kinds of call are kept", kinds.len());
        findings.gaps.push(Failure::partial(detail).gap("calls"));
    }
    let kept = kinds.iter().take(MAX_KINDS);
    findings.observations.extend(kept.filter_map(|(kind, calls)| observation(kind, calls, scope, query)));
    findings
}

fn observation(kind: &Kind, calls: &[Served], scope: &Scope, query: &Arc<str>) -> Option<Observation> {
    let (inside, outside): (Vec<&Served>, Vec<&Served>) =
        calls.iter().partition(|call| scope.covers(&during(call.span)));
    let seconds = (scope.window.to.duration_since(scope.window.from).as_secs() / MAX_BUCKETS)
        .max(SHORTEST_BUCKET_SECONDS);
    let mut buckets: BTreeMap<i64, Vec<&Served>> = BTreeMap::new();
    for call in &inside {
        let at = call.span.start.max(scope.window.from).as_millisecond();
        buckets.entry(at - at.rem_euclid(seconds * 1000)).or_default().push(call);
    }
    let steps = commonest(calls.iter().flat_map(|call| call.steps.iter().copied()), MAX_STEPS);
    let exceptions = commonest(inside.iter().filter_map(|call| call.exception), MAX_EXCEPTIONS);
    let pods: BTreeSet<&str> = inside.iter().filter_map(|call| call.pod).collect();
    let name = |text: &str| cut(text, MAX_NAME_BYTES).into_owned();
    let body = Calls {
        service: name(kind.service),
        operation: name(kind.operation),
        caller: kind.caller.map(|(namespace, service, operation)| Caller {
            namespace: namespace.map(name),
            service: name(service),
            operation: name(operation),
        }),
        unanswered: kind.unanswered,
        pods: pods.into_iter().take(MAX_PODS).map(name).collect(),
        steps: steps.iter().map(|step| name(&step.to_string())).collect(),
        exceptions: exceptions.into_iter().map(name).collect(),
        bucket_seconds: seconds.try_into().unwrap_or(u32::MAX),
        buckets: buckets.iter().map(|(at, calls)| tally(*at, calls, &steps)).collect(),
        outside: (outside.iter().map(|call| call.span.start.as_millisecond()).min())
            .map(|at| tally(at, &outside, &steps)),
        sampled: false,
    };
    Some(Observation {
        query: query.clone(),
        subject: service(kind.namespace, &body.service),
        during: inside.iter().map(|call| during(call.span)).reduce(|a, b| Interval::hull(&a, &b))?,
        body: Body::Calls(Box::new(body)),
    })
}

fn commonest<T: Copy + Ord>(items: impl Iterator<Item = T>, limit: usize) -> Vec<T> {
    let mut counts: BTreeMap<T, usize> = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.into_iter().take(limit).map(|(item, _)| item).collect()
}

fn tally(at: i64, calls: &[&Served], steps: &[Step]) -> Tally {
    let count = |test: &dyn Fn(&Served) -> bool| calls.iter().filter(|call| test(call)).count() as u32;
    Tally {
        at,
        count: count(&|_| true),
        errors: count(&|call| call.failed),
        own_errors: count(&|call| call.failed && !call.callee_failed),
        duration: spread(calls.iter().map(|call| call.span.duration_micros)).unwrap_or_default(),
        own: spread(calls.iter().map(|call| call.own)).unwrap_or_default(),
        gap: spread(calls.iter().filter_map(|call| call.gap)),
        paused: calls.iter().map(|call| call.paused).fold(0, u64::saturating_add),
        with_events: count(&|call| call.with_events),
        steps: steps.iter().map(|step| count(&|call| call.steps.binary_search(step).is_ok())).collect(),
    }
}

fn spread(micros: impl Iterator<Item = u64>) -> Option<Spread> {
    let mut micros: Vec<u64> = micros.collect();
    micros.sort_unstable();
    let max = *micros.last()?;
    let total = micros.iter().copied().fold(0, u64::saturating_add);
    Some(Spread { mean: total / micros.len() as u64, median: micros[(micros.len() - 1) / 2], max })
}
