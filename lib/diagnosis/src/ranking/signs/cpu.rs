//! A service that ran out of the CPU it may use.

use std::collections::HashSet;

use inquest_schemas::{Evidence, Series, Signal};

use super::{Fault, Sign, Slow, fit, highest, percent};
use crate::{
    ranking::{
        clock::MINUTE,
        rise::{self, Bar, Reading, Rise},
        services::{Service, Services},
    },
    snapshot::Seen,
};

const BUSIER: Bar = Bar { factor: 1.0, margin: 0.25 };
/// Averages over a minute hide the bursts that reach the limit.
const NEAR_LIMIT: f64 = 0.7;
const MUCH_THROTTLED: f64 = 0.4;
/// Cores.
const IDLE: f64 = 0.01;
/// What the sign counts for in a dependency whose calls are measured to take no longer.
const UNFELT: f64 = 0.2;
/// Without a limit to hold it against, more use may be only more work.
const MUCH_MORE: Bar = Bar { factor: 4.0, margin: 0.5 };

pub fn signs(services: &Services, slow: &[Slow], delays: &[Sign]) -> Vec<Sign> {
    let sign = |(place, service): (usize, &Service)| {
        let throttled = throttling(services, service).filter(|(rise, _)| rise.level >= MUCH_THROTTLED);
        let saturated = use_of_limit(services, service).filter(|(rise, _)| rise.level >= NEAR_LIMIT);
        let (fault, rise, evidence, what) = match (saturated, throttled) {
            (Some((rise, evidence)), _) => (Fault::CpuSaturated, rise, evidence, "CPU use against its limit"),
            (None, Some((rise, evidence))) => (Fault::CpuThrottled, rise, evidence, "CPU throttling"),
            (None, None) => return unlimited(services, place),
        };
        let summary = match fault {
            Fault::CpuSaturated => format!("uses {} of its CPU limit", percent(rise.level)),
            _ => format!("is held back by its CPU limit {} of the time", percent(rise.level)),
        };
        let is_unfelt = services.subject.is_some_and(|subject| subject != place)
            && service.is_timed()
            && !slow.iter().any(|slow| slow.service == place && slow.rise.period.meets(rise.period))
            && !delays.iter().any(|delay| delay.service == Some(place) && delay.period.meets(rise.period));
        let most = services.thresholds.cpu_weight * if is_unfelt { UNFELT } else { 1.0 };
        let weight = most * rise.level.min(1.0) * rise.excess().min(1.0) * rise.confidence();
        let mut sign = Sign::against(services, place, fault, rise.into(), weight, summary)
            .claim(format!("{what} rose from {} to {}", percent(rise.usual), percent(rise.level)), evidence);
        let began_with_it = |slow: &&Slow| {
            slow.service == place && (slow.rise.period.from - rise.period.from).abs() <= 2 * MINUTE
        };
        let effect = slow.iter().find(began_with_it).filter(|slow| slow.rise.period.meets(rise.period));
        sign.finding.claims.extend(effect.map(|slow| slow.claim(services)));
        let certain = effect.filter(|slow| slow.rise.count >= 3.0 && rise.count >= 3.0);
        Some(sign.proven_to_lose(certain.map(|slow| slow.rise.excess())))
    };
    services.all.iter().enumerate().filter_map(sign).collect()
}

/// A container that does not run has no ratio, so its idle moments are read as unthrottled.
fn throttling<'a>(services: &Services<'a>, service: &Service<'a>) -> Option<(Rise, Vec<&'a Evidence>)> {
    let rises = service.series(Signal::CpuThrottledRatio).filter_map(|series| {
        let (mut readings, mut evidence) = (services.readings(&series), vec![series.evidence]);
        let measured: HashSet<i64> = readings.iter().map(|reading| reading.at).collect();
        if let Some(cores) = service.series(Signal::CpuCores).find(|cores| cores.labels == series.labels) {
            let mut idle = services.readings(&cores);
            idle.retain(|used| used.value < IDLE && !measured.contains(&used.at));
            evidence.extend((!idle.is_empty()).then_some(cores.evidence));
            readings.extend(idle.into_iter().map(|used| Reading { value: 0.0, ..used }));
            readings.sort_by_key(|reading| reading.at);
        }
        Some((rise::find(&readings, None, BUSIER, &services.clock)?, evidence))
    });
    rises.max_by(|(a, _), (b, _)| fit(services, a).total_cmp(&fit(services, b)))
}

fn use_of_limit<'a>(services: &Services<'a>, service: &Service<'a>) -> Option<(Rise, Vec<&'a Evidence>)> {
    if let Some((rise, series)) = highest(services, service.series(Signal::CpuLimitRatio), BUSIER) {
        return Some((rise, vec![series.evidence]));
    }
    let against_limit = |series: Seen<'a, Series>| {
        let name = series.labels.get("pod")?;
        let pod = services.snapshot.pods_of(&service.id).find(|pod| pod.object.name() == name)?;
        let measured = (pod.view.spec.containers.iter())
            .filter(|container| series.labels.get("container").is_none_or(|name| *name == container.name));
        let limit: f64 =
            measured.map(|container| container.resources.limits.get("cpu")?.value()).sum::<Option<_>>()?;
        let (rise, _) =
            highest(services, [series].into_iter(), Bar { margin: BUSIER.margin * limit, ..BUSIER })?;
        let rise = Rise { usual: rise.usual / limit, level: rise.level / limit, ..rise };
        (limit > 0.0).then(|| (rise, vec![series.evidence, pod.object.evidence]))
    };
    service
        .series(Signal::CpuCores)
        .filter_map(against_limit)
        .max_by(|(a, _), (b, _)| a.level.total_cmp(&b.level))
}

fn unlimited(services: &Services, place: usize) -> Option<Sign> {
    let (rise, series) = highest(services, services.all[place].series(Signal::CpuCores), MUCH_MORE)?;
    let text = format!("its CPU use rose from {:.2} to {:.2} cores", rise.usual, rise.level);
    let sign = Sign::against(
        services,
        place,
        Fault::Other,
        rise.into(),
        rise.weight(MUCH_MORE.margin),
        text.clone(),
    );
    Some(sign.claim(text, [series.evidence]))
}
