//! Keeps the series that matter most, and names what is left out.

use std::collections::BTreeMap;

use inquest_http::Failure;
use inquest_schemas::{Labels, Series, Signal, messages::Request};

use super::{Sourced, concerns_targets, parse};
use crate::provider::Findings;

pub struct Budget {
    pub series: usize,
    pub points: usize,
}

impl Budget {
    pub fn spend(&self, all: Vec<Sourced>, request: &Request) -> Findings {
        let (mut kept, mut dropped) = (all, Vec::new());
        if kept.len() > self.series
            || kept.iter().map(|each| each.series.points.len()).sum::<usize>() > self.points
        {
            kept = by_worth(kept, request);
            let mut points = 0;
            let affordable = kept.iter().take(self.series).take_while(|each| {
                points += each.series.points.len();
                points <= self.points
            });
            dropped = kept.split_off(affordable.count());
        }
        let mut counts = BTreeMap::<&str, usize>::new();
        dropped.iter().for_each(|each| *counts.entry(&each.series.metric).or_default() += 1);
        let gaps = counts.into_iter().map(|(metric, count)| {
            let limits = format!("{} series and {} points", self.series, self.points);
            Failure::partial(format!(
                "the {count} steadiest series are left out, over the budget of {limits}"
            ))
            .gap(metric)
        });
        let observation =
            |each: Sourced| parse::observation(each.series, &each.origin, &request.scope.cluster);
        Findings { gaps: gaps.collect(), observations: kept.into_iter().filter_map(observation).collect() }
    }
}

/// The targets' own come first, then those that moved most. The signals of one operation or container stay
/// together, since errors say little without their requests.
fn by_worth(all: Vec<Sourced>, request: &Request) -> Vec<Sourced> {
    let mut families = BTreeMap::<Labels, Vec<Sourced>>::new();
    for each in all {
        let mut labels = each.series.labels.clone();
        labels.remove("quantile");
        families.entry(labels).or_default().push(each);
    }
    let worth = |family: &[Sourced]| {
        let own = f64::from(concerns_targets(&family[0].series, request));
        2.0 * own + family.iter().map(|each| movement(&each.series)).fold(0.0, f64::max)
    };
    let mut families: Vec<_> = families.into_values().map(|family| (worth(&family), family)).collect();
    families.sort_by(|a, b| b.0.total_cmp(&a.0));
    families.into_iter().flat_map(|(_, family)| family).collect()
}

/// From 0 for a flat series to 1 for one that leaves or reaches zero.
fn movement(series: &Series) -> f64 {
    let values = || series.points.iter().map(|(_, value)| value.abs());
    let (least, most) = (values().fold(f64::MAX, f64::min), values().fold(0.0, f64::max));
    // A check that fails throughout is flat too.
    if matches!(series.metric.as_str(), "up" | "probe_success") {
        return f64::from(least == 0.0);
    }
    // Idle containers and rare operations come and go between zero and next to nothing.
    let slight = match Signal::of_metric(&series.metric) {
        Some(Signal::RequestsPerSecond) => 1.0,
        Some(Signal::ReceivedBytesPerSecond | Signal::SentBytesPerSecond) => 1e5,
        _ => 0.05,
    };
    (most - least) / (most + slight)
}
