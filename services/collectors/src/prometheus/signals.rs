//! Turns a profile's measures into terms to read, and the terms' readings into signals. Only the reading
//! differs between a server and saved responses.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use inquest_schemas::{Labels, Series, Signal};

use super::{
    Sourced,
    profile::{Combine, Form, Measure, MetricName},
    profiles::Profiles,
};

/// The quantile that is taken from histograms, beside the mean.
pub const QUANTILE: f64 = 0.99;
/// The label that a reading of failed requests carries.
pub const FAILED: &str = "inquest_failed";

pub type Points = Vec<(i64, f64)>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Rate,
    Value,
    Quantile,
    Promql,
}

/// One thing to read: an operation on a metric, under a measure's matchers and labels.
pub struct Term<'a> {
    pub measure: &'a Measure,
    pub metric: String,
    pub operation: Operation,
    /// Set when `metric` is a native histogram: `count`, `sum` or `bucket`, as a classic one's series are named.
    pub native_part: Option<String>,
}

/// A term's series, which still have the exporter's labels.
pub struct Reading {
    pub origin: Arc<str>,
    pub series: Vec<Series>,
}

/// A term, or one term divided by another.
pub struct Formula<'a> {
    pub profile: &'a str,
    term: Term<'a>,
    divisor: Option<Term<'a>>,
}

impl<'a> Formula<'a> {
    pub fn terms(&self) -> impl Iterator<Item = &Term<'a>> {
        std::iter::once(&self.term).chain(&self.divisor)
    }
}

/// The formulas whose metrics all exist.
pub fn formulas<'a>(profiles: &'a Profiles, exists: impl Fn(&str) -> bool) -> Vec<Formula<'a>> {
    let mut all = Vec::new();
    for (profile, file) in profiles.iter() {
        for measure in &file.profile.measures {
            let term = |operation, metric: &str| {
                // A classic histogram or a summary has a `_count`. A native one has only its own name.
                let native = metric.rsplit_once('_').filter(|(name, part)| {
                    matches!(operation, Operation::Rate | Operation::Quantile)
                        && matches!(*part, "count" | "sum" | "bucket")
                        && exists(name)
                        && !exists(metric)
                        && !exists(&format!("{name}_count"))
                });
                let (metric, native_part) = native.map_or((metric, None), |(name, part)| (name, Some(part)));
                Term {
                    measure,
                    metric: metric.to_owned(),
                    operation,
                    native_part: native_part.map(Into::into),
                }
            };
            let mut add = |term, divisor| all.push(Formula { profile, term, divisor });
            for MetricName(name) in &measure.metrics {
                match measure.form {
                    Form::Gauge => add(term(Operation::Value, name), None),
                    Form::Promql => add(term(Operation::Promql, name), None),
                    Form::Counter => {
                        let divisor = measure.per.as_ref().map(|per| term(Operation::Rate, &per.0));
                        add(term(Operation::Rate, name), divisor);
                    }
                    Form::Histogram => {
                        let count = term(Operation::Rate, &format!("{name}_count"));
                        add(term(Operation::Rate, &format!("{name}_sum")), Some(count));
                        add(term(Operation::Quantile, &format!("{name}_bucket")), None);
                    }
                }
            }
        }
    }
    all.retain(|formula| formula.terms().all(|term| exists(&term.metric)));
    all
}

type Key = (Signal, Labels);

/// `read` gives nothing for a term that could not be read.
pub fn evaluate(formulas: &[Formula], read: impl Fn(&Term) -> Option<Arc<Reading>>) -> Vec<Sourced> {
    let mut signals: BTreeMap<Key, (Arc<str>, Points)> = BTreeMap::new();
    for of_measure in formulas.chunk_by(|a, b| std::ptr::eq(a.term.measure, b.term.measure)) {
        let mut first = BTreeMap::new();
        for formula in of_measure {
            let Some((origin, found)) = formula.evaluate(&read) else { continue };
            for (key, points) in found {
                first.entry(key).or_insert((origin.clone(), points));
            }
        }
        for (key, (origin, points)) in first {
            match signals.entry(key) {
                Entry::Vacant(free) => drop(free.insert((origin, points))),
                Entry::Occupied(mut taken) => {
                    let (origins, known) = taken.get_mut();
                    *origins = format!("{origins}; {origin}").into();
                    merge(known, points, of_measure[0].term.combine_results());
                }
            }
        }
    }
    fill_errors(&mut signals);
    let sourced = signals.into_iter().map(|((signal, labels), (origin, points))| {
        let points = points.into_iter().map(|(at, value)| (at, rounded(value))).collect();
        Sourced { origin, series: Series { metric: signal.metric().to_owned(), labels, points } }
    });
    sourced.filter(|each| !each.series.points.is_empty()).collect()
}

impl Formula<'_> {
    fn evaluate(
        &self,
        read: impl Fn(&Term) -> Option<Arc<Reading>>,
    ) -> Option<(Arc<str>, BTreeMap<Key, Points>)> {
        let reading = read(&self.term)?;
        let (mut origin, mut found) = (reading.origin.clone(), self.gather(&self.term, &reading));
        if let Some(term) = &self.divisor {
            let reading = read(term)?;
            origin = format!("{origin} / {}", reading.origin).into();
            let divisors = self.gather(term, &reading);
            for (key, points) in &mut found {
                *points = divided(points, divisors.get(key).map_or(&[], Vec::as_slice));
            }
        }
        let scale = self.term.measure.scale.unwrap_or(1.0);
        found.values_mut().flatten().for_each(|(_, value)| *value *= scale);
        Some((origin, found))
    }

    fn gather(&self, term: &Term, reading: &Reading) -> BTreeMap<Key, Points> {
        let (measure, mut gathered) = (term.measure, BTreeMap::<Key, Points>::new());
        for series in &reading.series {
            let Some(mut labels) = measure.map(&series.labels) else { continue };
            labels.insert("profile".to_owned(), self.profile.to_owned());
            if term.operation == Operation::Quantile {
                labels.insert("quantile".to_owned(), QUANTILE.to_string());
            }
            if !measure.errors.is_empty() {
                let errors = gathered.entry((Signal::ErrorsPerSecond, labels.clone())).or_default();
                if series.labels.contains_key(FAILED) {
                    merge(errors, series.points.clone(), term.combine());
                }
            }
            merge(
                gathered.entry((measure.signal, labels)).or_default(),
                series.points.clone(),
                term.combine(),
            );
        }
        gathered
    }
}

impl Term<'_> {
    pub fn combine(&self) -> Combine {
        if self.operation == Operation::Quantile { Combine::Max } else { self.measure.combine() }
    }

    /// Means and shares do not add up.
    fn combine_results(&self) -> Combine {
        let divides = self.measure.form == Form::Histogram || self.measure.per.is_some();
        if divides { Combine::Max } else { self.combine() }
    }
}

pub fn merge(into: &mut Points, more: Points, how: Combine) {
    into.extend(more);
    into.sort_by_key(|(at, _)| *at);
    into.dedup_by(|(at, value), (kept_at, kept)| {
        if at == kept_at {
            *kept = if how == Combine::Sum { *kept + *value } else { kept.max(*value) };
        }
        at == kept_at
    });
}

/// With no requests there is no latency, rather than one of zero.
fn divided(points: &Points, divisors: &[(i64, f64)]) -> Points {
    let quotient = |&(at, value): &(i64, f64)| {
        let (_, divisor) = divisors[divisors.binary_search_by_key(&at, |(at, _)| *at).ok()?];
        (divisor > 0.0).then(|| (at, value / divisor))
    };
    points.iter().filter_map(quotient).collect()
}

/// A counter of errors exists only from the first error on, so it reads 0 wherever requests were counted.
fn fill_errors(signals: &mut BTreeMap<Key, (Arc<str>, Points)>) {
    let requests = signals.iter().filter(|((signal, _), _)| *signal == Signal::RequestsPerSecond);
    let zeros: Vec<(Labels, Points)> = requests
        .map(|((_, labels), (_, points))| (labels.clone(), points.iter().map(|(at, _)| (*at, 0.0)).collect()))
        .collect();
    for (labels, zeros) in zeros {
        if let Some((_, errors)) = signals.get_mut(&(Signal::ErrorsPerSecond, labels)) {
            merge(errors, zeros, Combine::Sum);
        }
    }
}

/// Six significant digits: more would double the size of the evidence.
fn rounded(value: f64) -> f64 {
    let factor = 10f64.powi(5 - value.abs().log10().floor().clamp(-20.0, 5.0) as i32);
    (value * factor).round() / factor
}
