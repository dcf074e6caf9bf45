//! The API-level drilldown of KRCA (Jiang et al., ASE 2026), kept as the baseline that the ranking is measured against.

use std::collections::{BTreeMap, BTreeSet};

use inquest_schemas::{Calls, Evidence, ObjectRef, Scope, Signal};

use super::{
    clock::{Clock, MINUTE, Period},
    rise::{self, Bar, Reading},
    services::{Service, Services},
};
use crate::{
    graph::Links,
    snapshot::{Seen, Snapshot},
};

const FOLLOWED: f64 = 0.8;
const KEPT: usize = 3;
const MAX_LAG: usize = 5;
/// The normal deviate at which p is 0.05.
const SIGNIFICANT: f64 = 1.96;
/// The least step at which spans give a series with few holes.
const SPAN_STEP: i64 = 15_000;
/// How far back the window reaches when the alerting API shows no turning point.
const DEFAULT_WINDOW: i64 = 10 * MINUTE;

type Samples = BTreeMap<i64, f64>;

/// An operation, or a whole service where only metrics are known.
#[derive(Default)]
struct Api {
    service: usize,
    rate: Samples,
    failures: Samples,
    latency: Samples,
    callees: BTreeSet<usize>,
}

/// The three services that score highest below the alerting API, or that API's own when none is followed.
pub fn drilldown(scope: &Scope, evidence: &[Evidence]) -> Vec<ObjectRef> {
    let snapshot = Snapshot::new(scope, evidence);
    let links = Links::new(&snapshot);
    let services = Services::new(&snapshot, &links, Default::default());
    let current = services.clock.current();
    let mut apis = traced(&services);
    if !apis.iter().any(|api| api.rate.range(current.from..).next().is_some()) {
        apis = services
            .all
            .iter()
            .enumerate()
            .map(|(place, service)| measured(&services, place, service))
            .collect();
    }
    let Some((alerting, window)) = alerting(&services, &apis) else { return Vec::new() };

    let (mut scores, mut waiting) = (BTreeMap::from([(alerting, 0.0)]), vec![alerting]);
    while let Some(caller) = waiting.pop() {
        for &callee in &apis[caller].callees {
            let score = score(&apis[caller], &apis[callee], window);
            if score >= FOLLOWED && !scores.contains_key(&callee) {
                scores.insert(callee, score);
                waiting.push(callee);
            }
        }
    }
    let mut scores: Vec<(usize, f64)> = scores.into_iter().collect();
    scores.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut seen = BTreeSet::new();
    let ranked = scores.into_iter().map(|(api, _)| apis[api].service).filter(|service| seen.insert(*service));
    ranked.take(KEPT).map(|service| services.all[service].id.clone()).collect()
}

/// The subject's API that slowed or failed most, with the time since it turned. Any entry stands for a namespace.
fn alerting(services: &Services, apis: &[Api]) -> Option<(usize, Period)> {
    let called: BTreeSet<usize> = apis.iter().flat_map(|api| api.callees.iter().copied()).collect();
    let candidates = apis.iter().enumerate().filter(|(place, api)| match services.subject {
        Some(subject) => api.service == subject,
        None => !called.contains(place) && !api.callees.is_empty(),
    });
    let clock = &services.clock;
    let turned = candidates.map(|(place, api)| {
        let turns =
            [&api.latency, &api.failures].into_iter().filter_map(|samples| turning_point(samples, clock));
        let (size, from) =
            turns.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, clock.window.to - DEFAULT_WINDOW));
        (size, api.rate.len(), place, Period { from, ..clock.window })
    });
    turned.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map(|(_, _, place, window)| (place, window))
}

/// How far it rose, and the last usual sample before it did.
fn turning_point(samples: &Samples, clock: &Clock) -> Option<(f64, i64)> {
    let readings: Vec<Reading> =
        samples.iter().map(|(&at, &value)| Reading { at, value, count: 1.0 }).collect();
    let rise = rise::find(&readings, None, Bar { factor: 1.5, margin: 0.01 }, clock)?;
    Some((
        rise.weight(0.01) * clock.timeliness(rise.period),
        *samples.range(..rise.period.from).next_back()?.0,
    ))
}

fn traced(services: &Services) -> Vec<Api> {
    let mut groups: BTreeMap<(usize, &str), Vec<Seen<Calls>>> = BTreeMap::new();
    for (place, service) in services.all.iter().enumerate() {
        service
            .calls
            .iter()
            .for_each(|calls| groups.entry((place, &calls.body.operation)).or_default().push(*calls));
    }
    let places: BTreeMap<(usize, &str), usize> = groups.keys().copied().zip(0..).collect();
    let mut apis: Vec<Api> =
        groups.keys().map(|(service, _)| Api { service: *service, ..Api::default() }).collect();
    for (place, group) in groups.values().enumerate() {
        for calls in group {
            let api = &mut apis[place];
            for tally in &calls.buckets {
                let at = tally.at - tally.at.rem_euclid(SPAN_STEP);
                *api.rate.entry(at).or_default() += f64::from(tally.count);
                *api.failures.entry(at).or_default() += f64::from(tally.errors);
                *api.latency.entry(at).or_default() +=
                    f64::from(tally.count) * tally.duration.mean as f64 / 1e6;
            }
            let caller = services.caller(calls).zip(calls.body.caller.as_ref());
            if let Some(&caller) =
                caller.and_then(|(service, caller)| places.get(&(service, &caller.operation)))
            {
                apis[caller].callees.insert(place);
            }
        }
        let Api { rate, failures, latency, .. } = &mut apis[place];
        failures.iter_mut().chain(latency).for_each(|(at, total)| *total /= rate[at]);
    }
    apis
}

fn measured(services: &Services, place: usize, service: &Service) -> Api {
    let combine = |signal: Signal, with: fn(f64, f64) -> f64| {
        let mut samples = Samples::new();
        for reading in service.series(signal).flat_map(|series| services.readings(&series)) {
            samples
                .entry(reading.at)
                .and_modify(|value| *value = with(*value, reading.value))
                .or_insert(reading.value);
        }
        samples
    };
    let (rate, errors) =
        (combine(Signal::RequestsPerSecond, |a, b| a + b), combine(Signal::ErrorsPerSecond, |a, b| a + b));
    let failures = errors
        .iter()
        .filter_map(|(at, errors)| Some((*at, errors / rate.get(at).filter(|rate| **rate > 0.0)?)))
        .collect();
    Api {
        service: place,
        rate,
        failures,
        latency: combine(Signal::LatencySeconds, f64::max),
        callees: service.callees.clone(),
    }
}

fn score(caller: &Api, callee: &Api, window: Period) -> f64 {
    let paired = |of: fn(&Api) -> &Samples| -> (Vec<f64>, Vec<f64>) {
        of(caller).range(window.from..).filter_map(|(at, p)| Some((*p, *of(callee).get(at)?))).unzip()
    };
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let movement = |values: &[f64]| values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f64>();
    let clip = |value: f64| if value.is_nan() { 0.0 } else { value.clamp(0.0, 1.0) };

    let (p, c) = paired(|api| &api.failures);
    let failure = lagged_correlation(&p, &c);
    let (p_rate, c_rate) = paired(|api| &api.rate);
    let (p, c) = paired(|api| &api.latency);
    let baseline = mean(&callee.latency.range(..=window.from).map(|(_, value)| *value).collect::<Vec<_>>());
    let anomaly = clip(mean(&c.iter().map(|c| (c - baseline).abs() / c).collect::<Vec<_>>()));
    let fluctuation = clip(mean(&c_rate) / mean(&p_rate) * movement(&c) / movement(&p));
    failure.max(0.2 * anomaly + 0.5 * fluctuation + 0.3 * lagged_correlation(&p, &c))
}

/// The highest significant correlation with the callee leading by up to five samples, or 0.
fn lagged_correlation(caller: &[f64], callee: &[f64]) -> f64 {
    let at_lag = |lag: usize| {
        let count = caller.len().checked_sub(lag).filter(|count| *count > 3)?;
        let r = pearson(&caller[lag..], &callee[..count]).min(1.0);
        // Fisher's transformation.
        (r.atanh() * (count as f64 - 3.0).sqrt() >= SIGNIFICANT).then_some(r)
    };
    (0..=MAX_LAG).filter_map(at_lag).fold(0.0, f64::max)
}

/// 0 when either is constant.
fn pearson(a: &[f64], b: &[f64]) -> f64 {
    let centred = |values: &[f64]| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter().map(|value| value - mean).collect::<Vec<_>>()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (a, b) = (centred(a), centred(b));
    let scale = (dot(&a, &a) * dot(&b, &b)).sqrt();
    if scale > f64::EPSILON { dot(&a, &b) / scale } else { 0.0 }
}
