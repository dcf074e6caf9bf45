//! A sign is a change that points at one service or node, and that no other change accounts for.

mod cpu;
mod failures;
mod latency;
mod logs;
mod network;
mod nodes;
mod steps;

use inquest_schemas::{Claim, Evidence, ObjectRef, Series, Signal, Spread, Tally, Verdict};

use self::latency::Slow;
use super::{
    clock::{MINUTE, Period},
    rise::{self, Bar, Reading, Rise},
    services::{Service, Services},
};
use crate::{
    finding::{Effect, Finding, claim},
    snapshot::Seen,
    wording::{count, seconds},
};

/// Times in seconds. Less than this is lost in scheduling noise.
const SLOWER: Bar = Bar { factor: 2.0, margin: 0.02 };
const MAX_IMPACT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Slow,
    Exception,
    WrongResult,
    Other,
    NetworkDelay,
    PacketLoss,
    CpuSaturated,
    CpuThrottled,
    NodeDelay,
    NodePacketLoss,
}

pub struct Sign {
    pub fault: Fault,
    /// Null for a node.
    service: Option<usize>,
    period: Period,
    /// About the logarithm of how far the measure moved, so that different measures compare.
    pub weight: f64,
    pub timeliness: f64,
    /// The seconds that it is seen to add to a call.
    lost: f64,
    pub finding: Finding,
}

impl Sign {
    fn new(
        services: &Services,
        subject: ObjectRef,
        fault: Fault,
        seen: When,
        weight: f64,
        summary: String,
    ) -> Self {
        let When { period, ended } = seen;
        let during = period.interval();
        let effect =
            if ended { Effect::ended(during) } else { Effect::since(services.snapshot, during.from) };
        let clock = &services.clock;
        let timeliness = if ended { clock.timeliness_of_ended(period) } else { clock.timeliness(period) };
        let finding = Finding::about(subject, summary, effect).proven_if(false);
        Self { fault, service: None, period, weight, timeliness, lost: 0.0, finding }
    }

    fn against(
        services: &Services,
        place: usize,
        fault: Fault,
        seen: When,
        weight: f64,
        summary: String,
    ) -> Self {
        Self {
            service: Some(place),
            ..Self::new(services, services.all[place].id.clone(), fault, seen, weight, summary)
        }
    }

    fn claim<'a>(self, text: String, evidence: impl IntoIterator<Item = &'a Evidence>) -> Self {
        Self { finding: self.finding.claim(text, evidence), ..self }
    }

    /// Proven to add so many seconds to a call, if that is given.
    fn proven_to_lose(mut self, seconds: Option<f64>) -> Self {
        self.finding.strength = if seconds.is_some() { Verdict::Proven } else { Verdict::Suspected };
        Self { lost: seconds.unwrap_or_default(), ..self }
    }

    /// Its main claim, for use in another suspect's finding.
    fn named_claim(&self) -> Claim {
        let Claim { text, citations } = self.finding.claims[0].clone();
        Claim { text: format!("{}: {text}", self.finding.subject.name), citations }
    }

    /// What keeps it from being named as the cause, if anything.
    pub fn shortfall(&self, services: &Services) -> Option<&'static str> {
        let clock = &services.clock;
        if self.weight < services.thresholds.stands_out {
            Some("slight")
        } else if clock.is_late(self.period) {
            Some("late")
        } else {
            // Among many measures, some always flare briefly. Only an alert says that one of them was felt.
            (!clock.has_alert() && self.period.length() < MINUTE).then_some("brief")
        }
    }

    /// A real fault in a dependency may still not be what the subject suffers from.
    fn accounts_for_symptom(&self, services: &Services, slow: &[Slow]) -> bool {
        let is_felt = |subject: usize| {
            slow.iter().any(|slow| {
                slow.service == subject
                    && slow.rise.period.meets(self.period)
                    && self.lost >= latency::ACCOUNTS_FOR * slow.rise.excess()
            })
        };
        (self.timeliness >= 1.0 || !services.clock.has_alert())
            && services.subject.is_none_or(|subject| {
                self.service == Some(subject) || !services.all[subject].is_timed() || is_felt(subject)
            })
    }

    pub fn score(&self) -> f64 {
        self.weight * self.timeliness
    }
}

#[derive(Clone, Copy)]
struct When {
    period: Period,
    ended: bool,
}

impl From<Rise> for When {
    fn from(Rise { period, ended, .. }: Rise) -> Self {
        Self { period, ended }
    }
}

pub fn all(services: &Services) -> Vec<Sign> {
    let slow = latency::slowness(services);
    let delays = network::signs(services);
    let mut signs = cpu::signs(services, &slow, &delays);
    signs.extend(delays);
    signs.extend(latency::signs(services, &slow));
    let steps = steps::signs(services);
    let logged = logs::signs(services, &steps);
    signs.extend(steps);
    signs.extend(failures::signs(services, &slow));
    signs.extend(logged);
    signs.retain(|sign| {
        sign.timeliness > 0.0 && sign.service.is_none_or(|place| services.all[place].in_reach)
    });
    let nodes = nodes::signs(services, &signs, &slow);
    signs.extend(nodes);
    signs
}

/// The first sign's finding, with the others as further claims, where it bites, and who suffered.
pub fn complete(services: &Services, signs: &[Sign]) -> Finding {
    let (sign, mut finding) = (&signs[0], signs[0].finding.clone());
    let others = signs[1..].iter().filter(|other| other.period.meets(sign.period)).take(2);
    finding.claims.extend(others.map(|other| other.finding.claims[0].clone()));
    let hosted = |place: &usize| services.all[*place].nodes.contains(finding.subject.name.as_str());
    let struck: Vec<usize> =
        sign.service.map_or_else(|| (0..services.all.len()).filter(hosted).collect(), |place| vec![place]);
    finding.bites.extend(struck.iter().flat_map(|place| services.fronts(&services.all[*place])));
    let snapshot = services.snapshot;
    let objects = snapshot
        .pods_of(&finding.subject)
        .take(1)
        .map(|pod| pod.object)
        .chain(snapshot.find(&finding.subject));
    finding.lineage =
        objects.flat_map(|object| snapshot.lineage(object).evidence).map(|item| item.id.clone()).collect();

    let depends = |place: usize| services.below([place]).iter().any(|below| struck.contains(below));
    let mut slow = latency::slowness(services);
    if !sign.accounts_for_symptom(services, &slow) {
        finding.strength = Verdict::Suspected;
    }
    slow.retain(|slow| {
        slow.rise.period.meets(sign.period) && services.all[slow.service].in_reach && depends(slow.service)
    });
    slow.sort_by(|a, b| b.rise.excess().total_cmp(&a.rise.excess()));
    slow.sort_by_key(|slow| Some(slow.service) != services.subject);
    finding.impact = slow.iter().take(MAX_IMPACT).map(|slow| slow.claim(services)).collect();
    finding
}

/// Of these series' rises, the one that best fits the alert.
fn highest<'a>(
    services: &Services,
    series: impl Iterator<Item = Seen<'a, Series>>,
    bar: Bar,
) -> Option<(Rise, Seen<'a, Series>)> {
    let rises = series.filter_map(|series| {
        Some((rise::find(&services.readings(&series), None, bar, &services.clock)?, series))
    });
    rises.max_by(|(a, _), (b, _)| fit(services, a).total_cmp(&fit(services, b)))
}

fn fit(services: &Services, rise: &Rise) -> f64 {
    services.clock.timeliness(rise.period) * rise.excess() * rise.confidence()
}

/// The rise of one of the times that spans give.
fn span_rise(
    services: &Services,
    calls: &inquest_schemas::Calls,
    time: fn(&Tally) -> Option<Spread>,
) -> Option<Rise> {
    let reading = |tally: &Tally| {
        Some(Reading { at: tally.at, value: time(tally)?.median as f64 / 1e6, count: tally.count.into() })
    };
    let readings: Vec<Reading> = calls.buckets.iter().filter_map(reading).collect();
    let outside = calls.outside.as_ref().and_then(reading).map(|reading| reading.value);
    let mut rise = rise::find(&readings, outside, SLOWER, &services.clock)?;
    rise.period.to += i64::from(calls.bucket_seconds) * 1000;
    Some(rise)
}

/// The series that show a service's CPU was no busier than usual in a period. None when that is unknown.
fn calm_cpu<'a>(services: &Services, service: &Service<'a>, period: Period) -> Vec<&'a Evidence> {
    let is_calm = |series: &Seen<Series>| {
        let readings = services.readings(series);
        let median = |inside: bool| {
            rise::quantile(
                readings.iter().filter(|each| period.contains(each.at) == inside).map(|each| each.value),
                0.5,
            )
        };
        median(true)
            .zip(median(false))
            .is_some_and(|(during, usual)| during <= (2.0 * usual).max(usual + 0.1))
    };
    let signals = [Signal::CpuCores, Signal::CpuLimitRatio, Signal::CpuThrottledRatio];
    let all: Vec<_> = signals.into_iter().flat_map(|signal| service.series(signal)).collect();
    if all.iter().all(is_calm) { all.iter().map(|series| series.evidence).collect() } else { Vec::new() }
}

/// `from 12 ms to 2.8 s`.
fn slower(rise: &Rise) -> String {
    format!("from {} to {}", seconds(rise.usual), seconds(rise.level))
}

fn over_calls(rise: &Rise) -> String {
    format!("{} over {}", slower(rise), count(rise.count as u64, "call"))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

impl Slow<'_> {
    fn claim(&self, services: &Services) -> Claim {
        let name = &services.all[self.service].id.name;
        claim(format!("{name}: {} went {}", self.measure, slower(&self.rise)), [self.evidence])
    }
}
