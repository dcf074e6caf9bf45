//! Saved responses, and the signals that the profiles find in them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use inquest_http::Failure;
use inquest_schemas::{Interval, Labels, Series, messages::Request};
use tokio::time::Instant;

use super::{
    Metrics, Sourced,
    budget::Budget,
    concerns_targets,
    grid::Grid,
    profile::Combine,
    profiles::Profiles,
    samples,
    signals::{self, FAILED, Operation, Points, QUANTILE, Reading, Term, merge},
    span,
};
use crate::provider::{Findings, Provider};

/// Files cost no server anything, so their budget only bounds the context.
const BUDGET: Budget = Budget { series: 50_000, points: 10_000_000 };

pub struct Saved {
    pub files: Vec<Metrics>,
    pub profiles: Profiles,
}

/// The samples of each metric by labels, so that files that overlap count nothing twice.
#[derive(Default)]
struct Held<'a> {
    origins: BTreeSet<&'a str>,
    series: BTreeMap<&'a Labels, Points>,
}

impl Saved {
    fn signals(&self, window: Interval) -> Vec<Sourced> {
        let names: BTreeSet<&str> =
            self.files.iter().flat_map(|file| &file.series).map(|series| series.metric.as_str()).collect();
        let formulas = signals::formulas(&self.profiles, |metric| names.contains(metric));
        let terms = formulas.iter().flat_map(|formula| formula.terms());
        let mut held: HashMap<&str, Held> =
            terms.map(|term| (term.metric.as_str(), Held::default())).collect();
        let (mut sampled, mut spacings) = (None::<Interval>, Vec::new());
        for file in &self.files {
            for series in &file.series {
                let Some((held, span)) = held.get_mut(series.metric.as_str()).zip(span(series)) else {
                    continue;
                };
                held.origins.insert(&file.origin);
                merge(held.series.entry(&series.labels).or_default(), series.points.clone(), Combine::Max);
                sampled = Some(sampled.map_or(span, |sampled| sampled.hull(&span)));
                spacings.extend(samples::spacing(&series.points));
            }
        }
        let Some(sampled) = sampled.filter(|sampled| sampled.overlaps(&window)) else { return Vec::new() };
        let shown = Interval { from: sampled.from.max(window.from), to: sampled.to.min(window.to) };
        let grid =
            Grid::over(shown, Duration::from_millis(samples::median(spacings).unwrap_or(0).unsigned_abs()));
        signals::evaluate(&formulas, |term| held[term.metric.as_str()].read(term, grid).map(Arc::new))
    }
}

impl Held<'_> {
    /// What the query for this term would give.
    fn read(&self, term: &Term, grid: Grid) -> Option<Reading> {
        let measure = term.measure;
        let selected = || self.series.iter().filter(|(labels, _)| measure.selects(labels));
        let target = |labels: &Labels| ["job", "instance"].map(|label| labels.get(label).cloned());
        let mut first_seen = HashMap::new();
        for (labels, points) in selected() {
            let first = first_seen.entry(target(labels)).or_insert(i64::MAX);
            *first = points[0].0.min(*first);
        }
        let series = selected().map(|(&labels, points)| {
            let is_born = !measure.is_resource() && first_seen[&target(labels)] + grid.step <= points[0].0;
            let points = match term.operation {
                Operation::Value => samples::values(points, grid),
                _ => samples::rates(points, is_born, grid),
            };
            let mut labels = labels.clone();
            labels.extend(measure.has_failed(&labels).then(|| (FAILED.to_owned(), "1".to_owned())));
            Series { metric: String::new(), labels, points }
        });
        let series = match term.operation {
            Operation::Promql => return None,
            _ if term.native_part.is_some() => return None,
            Operation::Quantile => quantiles(series, term),
            Operation::Rate | Operation::Value => series.collect(),
        };
        let origins = Vec::from_iter(self.origins.iter().copied()).join(", ");
        Some(Reading { origin: format!("{} in {origins}", term.metric).into(), series })
    }
}

fn quantiles(buckets: impl Iterator<Item = Series>, term: &Term) -> Vec<Series> {
    let by: BTreeSet<&str> = term.measure.labels.values().flatten().map(|label| label.0.as_str()).collect();
    let mut histograms = BTreeMap::<Labels, BTreeMap<i64, Vec<(f64, f64)>>>::new();
    for Series { mut labels, points, .. } in buckets {
        // As a number, since Prometheus 3 writes "1.0" where 2 wrote "1".
        let Some(bound) = labels.get("le").and_then(|bound| bound.parse().ok()) else { continue };
        labels.retain(|name, _| by.contains(name.as_str()));
        let histogram = histograms.entry(labels).or_default();
        points.into_iter().for_each(|(at, rate)| histogram.entry(at).or_default().push((bound, rate)));
    }
    let series = histograms.into_iter().map(|(labels, moments)| {
        let points =
            moments.into_iter().filter_map(|(at, buckets)| Some((at, samples::quantile(QUANTILE, buckets)?)));
        Series { metric: String::new(), labels, points: points.collect() }
    });
    series.collect()
}

#[async_trait]
impl Provider for Saved {
    async fn observe(&self, request: &Request, _: Instant) -> Findings {
        let mut all = self.signals(request.scope.window);
        let mut gaps = Vec::new();
        for Metrics { origin, warning, series } in &self.files {
            gaps.extend(warning.iter().map(|warning| Failure::partial(warning).gap(origin.as_ref())));
            all.extend(
                series.iter().map(|series| Sourced { origin: origin.clone(), series: series.clone() }),
            );
        }
        all.retain(|each| request.round == 0 || concerns_targets(&each.series, request));
        let mut findings = BUDGET.spend(all, request);
        findings.gaps.extend(gaps);
        findings
    }
}
