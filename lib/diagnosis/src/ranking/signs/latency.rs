//! Services that are slow by themselves, and not because of what they call.

use inquest_schemas::{Evidence, EvidenceKind, Signal, Spread, Tally};

use super::{Fault, SLOWER, Sign, calm_cpu, fit, highest, over_calls, slower, span_rise};
use crate::{
    ranking::{
        clock::{MINUTE, Period},
        rise::Rise,
        services::{Service, Services},
    },
    wording::{excerpt, list, seconds},
};

/// A request may call a callee several times, so one that lost this share of its caller's time accounts for it.
pub const ACCOUNTS_FOR: f64 = 0.22;
/// Beside unsampled spans, which tell a service's own time from the rest, latency metrics count for this much.
const BESIDE_SPANS: f64 = 0.3;
/// A caller whose requests arrive slowly makes its callees look slow too.
const BELOW_WORST: f64 = 0.5;
const PROXIES: [&str; 3] = ["istio-proxy", "linkerd-proxy", "envoy"];

/// A service whose calls took longer in all, whoever is to blame.
pub struct Slow<'a> {
    pub service: usize,
    pub rise: Rise,
    pub measure: String,
    pub evidence: &'a Evidence,
}

pub fn slowness<'a>(services: &Services<'a>) -> Vec<Slow<'a>> {
    let slowest = |(place, service): (usize, &Service<'a>)| {
        let traced = service.calls.iter().filter_map(|calls| {
            let rise = span_rise(services, calls, |tally| Some(tally.duration))?;
            Some((rise, format!("the median time of {}", excerpt(&calls.operation)), calls.evidence))
        });
        let measured =
            highest(services, service.series(Signal::LatencySeconds), SLOWER).map(|(rise, series)| {
                let quantile =
                    series.labels.get("quantile").and_then(|quantile| quantile.parse::<f64>().ok());
                let statistic =
                    quantile.map_or("mean".to_owned(), |share| format!("p{}", (share * 1e3).round() / 10.0));
                let operation = series.labels.get("operation").map(|name| format!(" of {}", excerpt(name)));
                (rise, format!("{statistic} latency{}", operation.unwrap_or_default()), series.evidence)
            });
        let (rise, measure, evidence) =
            traced.chain(measured).max_by(|a, b| fit(services, &a.0).total_cmp(&fit(services, &b.0)))?;
        Some(Slow { service: place, rise, measure, evidence })
    };
    services.all.iter().enumerate().filter_map(slowest).collect()
}

pub fn signs(services: &Services, slow: &[Slow]) -> Vec<Sign> {
    let mut signs: Vec<Sign> =
        (0..services.all.len()).filter_map(|place| own_time(services, place)).collect();
    let untraced = slow.iter().filter(|each| !is_left_to_spans(services, each));
    let origins: Vec<&Slow> = untraced.filter(|each| !is_accounted_for(services, each, slow)).collect();
    signs.extend(origins.iter().map(|origin| {
        let (rise, mut sign) = (origin.rise, from_metrics(services, origin, slow));
        let beside =
            origins.iter().filter(|other| other.rise.period.interval().overlaps(&rise.period.interval()));
        let Some(worst) = beside.max_by(|a, b| fit(services, &a.rise).total_cmp(&fit(services, &b.rise)))
        else {
            return sign;
        };
        // A tiny time grows by a large factor easily, so the time lost counts too.
        sign.weight *= (fit(services, &rise) / fit(services, &worst.rise)).sqrt();
        if worst.service != origin.service && services.below([worst.service]).contains(&origin.service) {
            sign.weight *= BELOW_WORST;
        }
        sign
    }));
    signs
}

/// Spans say more than metrics do. But a sample can miss a short fault, so it overrules them only
/// where it shows the fault clearly, or that the time went elsewhere.
fn is_left_to_spans(services: &Services, slow: &Slow) -> bool {
    let (all, period) = (&services.all[slow.service].calls, slow.rise.period);
    let heaviest = |time: fn(&Tally) -> Option<Spread>| {
        let rises = all.iter().filter_map(|calls| span_rise(services, calls, time));
        rises.filter(|rise| rise.period.meets(period)).map(|rise| rise.weight(SLOWER.margin)).reduce(f64::max)
    };
    let mut complete = all.iter().filter(|calls| !calls.sampled).flat_map(|calls| &calls.buckets);
    slow.evidence.kind == EvidenceKind::Calls
        || complete.any(|tally| period.meets(Period { from: tally.at, to: tally.at }))
        || match heaviest(|tally| Some(tally.own)) {
            Some(weight) => weight >= services.thresholds.stands_out,
            None => heaviest(|tally| Some(tally.duration)).is_some(),
        }
}

fn own_time(services: &Services, place: usize) -> Option<Sign> {
    let rises = (services.all[place].calls.iter())
        .filter_map(|calls| Some((span_rise(services, calls, |tally| Some(tally.own))?, calls)));
    let weigh = |rise: &Rise| rise.weight(SLOWER.margin) * services.clock.timeliness(rise.period);
    let (rise, calls) = rises.max_by(|(a, _), (b, _)| weigh(a).total_cmp(&weigh(b)))?;
    let (operation, lost) = (excerpt(&calls.operation), seconds(rise.excess()));
    let (summary, measure) = if calls.unanswered {
        (
            format!("takes {lost} longer to answer {operation}, as its callers see it"),
            "the time that callers waited",
        )
    } else {
        (
            format!("spends {lost} longer in its own code on {operation}"),
            "its own time, without that of its calls,",
        )
    };
    let sign = Sign::against(services, place, Fault::Slow, rise.into(), rise.weight(SLOWER.margin), summary);
    Some(sign.claim(format!("{measure} went {}", over_calls(&rise)), [calls.evidence]))
}

fn slow_below<'s, 'a>(services: &Services, caller: &Slow, slow: &'s [Slow<'a>]) -> Vec<&'s Slow<'a>> {
    let below = services.below([caller.service]);
    let is_below = |other: &&Slow| other.service != caller.service && below.contains(&other.service);
    slow.iter().filter(is_below).filter(|other| other.rise.period.meets(caller.rise.period)).collect()
}

fn is_accounted_for(services: &Services, caller: &Slow, slow: &[Slow]) -> bool {
    slow_below(services, caller, slow).iter().any(|callee| {
        // Of two that call each other, the slower is blamed.
        let is_mutual = services.below([callee.service]).contains(&caller.service);
        let (ours, theirs) = (caller.rise.period, callee.rise.period);
        let is_throughout =
            theirs.from <= ours.from + MINUTE && 3 * (theirs.length() + MINUTE / 2) >= ours.length();
        is_throughout
            && callee.rise.excess() > caller.rise.excess() * if is_mutual { 1.0 } else { ACCOUNTS_FOR }
    })
}

fn from_metrics(services: &Services, origin: &Slow, slow: &[Slow]) -> Sign {
    let (service, rise) = (&services.all[origin.service], origin.rise);
    let calm = calm_cpu(services, service, rise.period);
    // A proxy's clock runs while bytes are on their way; a process's own does not.
    let is_proxied = (services.snapshot.pods_of(&service.id))
        .any(|pod| pod.spec.all_containers().any(|container| PROXIES.contains(&container.name.as_str())));
    let (fault, summary) = if is_proxied
        && !calm.is_empty()
        && !service.calls.iter().any(|calls| calls.sampled)
    {
        let lost = seconds(rise.excess());
        (
            Fault::NetworkDelay,
            format!("answers {lost} later with its CPU no busier: it waits, perhaps for the network"),
        )
    } else {
        (
            Fault::Slow,
            format!("answers {} later, and nothing that it calls accounts for that", seconds(rise.excess())),
        )
    };
    let has_spans = services.all.iter().flat_map(|other| &other.calls).any(|calls| !calls.sampled);
    let lost = rise.excess().ln_1p() * rise.confidence();
    let weight = (rise.weight(SLOWER.margin) + lost) * if has_spans { BESIDE_SPANS } else { 1.0 };
    let mut sign = Sign::against(services, origin.service, fault, rise.into(), weight, summary)
        .claim(format!("its {} went {}", origin.measure, slower(&rise)), [origin.evidence]);
    if !calm.is_empty() {
        sign = sign.claim("its CPU was no busier than usual".to_owned(), calm);
    }
    let lesser = slow_below(services, origin, slow);
    if lesser.is_empty() {
        return sign;
    }
    let names = list(lesser.iter().map(|callee| &services.all[callee.service].id.name));
    sign.claim(
        format!("of what it calls, {names} slowed too, but by much less"),
        lesser.iter().map(|callee| callee.evidence),
    )
}
