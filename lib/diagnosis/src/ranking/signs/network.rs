//! Time lost between a caller's measurement and its callee's, and packets lost at a pod.

use std::collections::{BTreeMap, HashMap};

use inquest_schemas::{Evidence, Series, Signal};

use super::{Fault, SLOWER, Sign, When, calm_cpu, highest, slower, span_rise};
use crate::{
    ranking::{
        clock::Period,
        rise::{self, Bar, Reading, Rise},
        services::{Service, Services},
    },
    snapshot::Seen,
    wording::{list, seconds},
};

/// Quantiles from two histograms differ by a bucket's width for no reason.
const METRIC_GAP: Bar = Bar { factor: 3.0, margin: 0.05 };
/// Packets a second.
pub const LOSSY: Bar = Bar { factor: 5.0, margin: 2.0 };

/// What is known of the way from one service to another.
#[derive(Default)]
struct Link<'a> {
    /// When it was measured.
    moments: Vec<i64>,
    rises: Vec<(Rise, &'a Evidence)>,
    is_traced: bool,
}

struct Delay<'a> {
    caller: usize,
    callee: usize,
    rise: Rise,
    evidence: &'a Evidence,
    is_traced: bool,
}

pub fn signs(services: &Services) -> Vec<Sign> {
    let links = links(services);
    let weigh = |rise: &Rise| rise.weight(SLOWER.margin) * services.clock.timeliness(rise.period);
    let mut delays: Vec<Delay> = (links.iter())
        .filter_map(|(&(caller, callee), link)| {
            let (rise, evidence) =
                *link.rises.iter().max_by(|(a, _), (b, _)| weigh(a).total_cmp(&weigh(b)))?;
            Some(Delay { caller, callee, rise, evidence, is_traced: link.is_traced })
        })
        .collect();
    delays.sort_by(|a, b| weigh(&b.rise).total_cmp(&weigh(&a.rise)));

    let mut signs: Vec<Sign> =
        (0..services.all.len()).filter_map(|place| packet_loss(services, place)).collect();
    while let Some(&Delay { caller, callee, rise, .. }) = delays.first() {
        let is_alike =
            |other: &Delay| other.rise.period.meets(rise.period) && other.rise.excess() > rise.excess() / 4.0;
        // The fault is at the end whose other links are slow too. With nothing between them, it is the callee's.
        let support = |end: usize, direction: fn(&(usize, usize)) -> usize| {
            let slow =
                delays.iter().filter(|other| is_alike(other) && (other.caller == end || other.callee == end));
            let is_well = |(ends, link): &(&(usize, usize), &Link)| {
                direction(ends) == end
                    && link.rises.is_empty()
                    && link.moments.iter().any(|at| rise.period.contains(*at))
            };
            slow.count() as i64 - links.iter().filter(is_well).count() as i64
        };
        let end =
            if support(caller, |ends| ends.0) > support(callee, |ends| ends.1) { caller } else { callee };
        let first = delays.remove(0);
        let touches = |other: &mut Delay| {
            other.rise.period.meets(rise.period) && (other.caller == end || other.callee == end)
        };
        let explained: Vec<Delay> = [first].into_iter().chain(delays.extract_if(.., touches)).collect();
        signs.push(delay(services, end, &explained));
    }
    signs
}

fn links<'a>(services: &Services<'a>) -> BTreeMap<(usize, usize), Link<'a>> {
    let mut links: BTreeMap<(usize, usize), Link> = BTreeMap::new();
    for (callee, service) in services.all.iter().enumerate() {
        for calls in &service.calls {
            let Some(caller) = services.caller(calls) else { continue };
            let link = links.entry((caller, callee)).or_default();
            link.moments
                .extend(calls.buckets.iter().filter(|tally| tally.gap.is_some()).map(|tally| tally.at));
            link.rises
                .extend(span_rise(services, calls, |tally| tally.gap).map(|rise| (rise, calls.evidence)));
            link.is_traced |= !link.rises.is_empty();
        }
        for seen in service.series(Signal::ClientLatencySeconds) {
            let label = |name: &str| seen.labels.get(name).map(String::as_str);
            let caller = label("client")
                .and_then(|name| services.named(label("client_namespace").or(label("namespace")), name));
            let Some((caller, gaps)) = caller.zip(metric_gaps(services, service, &seen)) else { continue };
            let link = links.entry((caller, callee)).or_default();
            let rise = rise::find(&gaps, None, METRIC_GAP, &services.clock);
            let is_new = |rise: &Rise| !link.moments.iter().any(|at| rise.period.contains(*at));
            link.rises.extend(rise.filter(is_new).map(|rise| (rise, seen.evidence)));
            link.moments.extend(gaps.iter().map(|gap| gap.at).filter(|_| service.calls.is_empty()));
        }
    }
    links
}

/// The caller's latency less the same statistic of the callee's.
fn metric_gaps(services: &Services, service: &Service, client: &Series) -> Option<Vec<Reading>> {
    let agrees = |server: &Seen<Series>, label: &str| server.labels.get(label) == client.labels.get(label);
    let alike = service
        .series(Signal::LatencySeconds)
        .filter(|server| agrees(server, "quantile") && agrees(server, "operation"));
    let server =
        alike.max_by_key(|server| (agrees(server, "client"), !server.labels.contains_key("client")))?;
    let served: HashMap<i64, f64> = server.points.iter().copied().collect();
    let gap = |seen: Reading| Some(Reading { value: (seen.value - served.get(&seen.at)?).max(0.0), ..seen });
    Some(services.readings(client).into_iter().filter_map(gap).collect())
}

fn delay(services: &Services, place: usize, delays: &[Delay]) -> Sign {
    let name = |place: usize| &services.all[place].id.name;
    let alike = || {
        delays.iter().map(|delay| delay.rise).filter(|rise| rise.excess() >= delays[0].rise.excess() / 4.0)
    };
    let period = alike().map(|rise| rise.period).fold(delays[0].rise.period, Period::hull);
    let rise = Rise { period, count: alike().map(|rise| rise.count).sum(), ..delays[0].rise };
    let peers = list(
        delays.iter().map(|delay| name(if delay.callee == place { delay.caller } else { delay.callee })),
    );
    let summary = format!("calls between it and {peers} lose {} on the way", seconds(rise.excess()));
    let weight =
        rise.weight(SLOWER.margin) * if delays[0].is_traced { services.thresholds.gap_weight } else { 1.0 };
    let when = When { period, ended: delays.iter().all(|delay| delay.rise.ended) };
    let mut sign = Sign::against(services, place, Fault::NetworkDelay, when, weight, summary);
    for Delay { caller, callee, rise, evidence, .. } in delays.iter().take(4) {
        let text = format!(
            "the time that {} waited beyond what {} took went {}",
            name(*caller),
            name(*callee),
            slower(rise)
        );
        sign = sign.claim(text, [*evidence]);
    }
    // A busy or paused process leaves requests queued, which looks the same from outside.
    let service = &services.all[place];
    let calm = calm_cpu(services, service, period);
    let is_prompt =
        service.calls.iter().all(|calls| span_rise(services, calls, |tally| Some(tally.own)).is_none());
    let is_biased = service.calls.iter().any(|calls| calls.sampled);
    let is_paused =
        highest(services, service.series(Signal::GcPauseRatio), Bar { factor: 2.0, margin: 0.05 }).is_some();
    let witnesses = delays.iter().take(4).filter(|delay| delay.is_traced && delay.rise.count >= 10.0).count();
    if calm.is_empty() {
        return sign;
    }
    sign.claim("its CPU was no busier than usual".to_owned(), calm)
        .proven_to_lose((witnesses >= 2 && is_prompt && !is_paused && !is_biased).then_some(rise.excess()))
}

fn packet_loss(services: &Services, place: usize) -> Option<Sign> {
    let service = &services.all[place];
    let series =
        service.series(Signal::RetransmitsPerSecond).chain(service.series(Signal::DroppedPacketsPerSecond));
    let (rise, series) = highest(services, series, LOSSY)?;
    let summary = format!("loses {:.1} packets a second", rise.level);
    // Loss delays calls too, so it must outweigh the gap that it causes.
    let sign = Sign::against(
        services,
        place,
        Fault::PacketLoss,
        rise.into(),
        2.0 * services.thresholds.gap_weight * rise.weight(0.5),
        summary,
    );
    Some(sign.claim(lost_packets(&rise), [series.evidence]))
}

pub fn lost_packets(rise: &Rise) -> String {
    format!("packets dropped or sent again rose from {:.1} to {:.1} a second", rise.usual, rise.level)
}
