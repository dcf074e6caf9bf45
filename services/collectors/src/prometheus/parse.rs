//! Prometheus query responses, and the objects that their series name.

use std::sync::{Arc, LazyLock};

use inquest_http::Failure;
use inquest_schemas::{Interval, Labels, ObjectRef, Series, Signal};
use jiff::Timestamp;
use regex::Regex;
use serde::Deserialize;

use crate::provider::{Body, Observation};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer<T = Data> {
    data: T,
    #[serde(default)]
    warnings: Vec<String>,
    /// VictoriaMetrics' way of warning.
    #[serde(default)]
    is_partial: bool,
}

#[derive(Deserialize)]
pub struct Data {
    result: Vec<Sampled>,
}

/// A matrix has `values`, and a vector one `value`. A native histogram has `histograms`.
#[derive(Deserialize)]
struct Sampled {
    metric: Labels,
    #[serde(default)]
    values: Vec<(f64, String)>,
    value: Option<(f64, String)>,
    #[serde(default)]
    histograms: Vec<(f64, Histogram)>,
}

#[derive(Deserialize)]
struct Histogram {
    count: String,
    sum: String,
}

impl Sampled {
    /// Itself, and a native histogram's count and sum under a classic one's names.
    fn with_parts(mut self) -> impl Iterator<Item = Self> {
        let histograms = std::mem::take(&mut self.histograms).into_iter();
        let (counts, sums): (Vec<_>, Vec<_>) =
            histograms.map(|(at, each)| ((at, each.count), (at, each.sum))).unzip();
        let parts = [("_count", counts), ("_sum", sums)].map(|(suffix, values)| {
            let mut metric = (!values.is_empty()).then(|| self.metric.clone())?;
            metric.get_mut("__name__")?.push_str(suffix);
            Some(Self { metric, values, value: None, histograms: Vec::new() })
        });
        parts.into_iter().flatten().chain([self])
    }
}

impl<T> Answer<T> {
    pub fn warning(&self) -> Option<&str> {
        // Some releases put their advice, as on a counter that is not named `_total`, among the warnings.
        let warning = self.warnings.iter().find(|warning| !warning.starts_with("PromQL info:"));
        warning.map(String::as_str).or(self.is_partial.then_some("the answer is partial"))
    }

    pub fn whole(self) -> Result<T, Failure> {
        self.warning().map(Failure::partial).map_or(Ok(self.data), Err)
    }
}

impl Answer {
    /// The series that have a finite value.
    pub fn into_series(self) -> impl Iterator<Item = Series> {
        let sampled = self.data.result.into_iter().flat_map(Sampled::with_parts);
        sampled.filter_map(|Sampled { mut metric, values, value, .. }| {
            let point = |(seconds, value): (f64, String)| {
                let at = Timestamp::from_millisecond((seconds * 1000.0).round() as i64).ok()?;
                Some((at.as_millisecond(), value.parse().ok().filter(|value: &f64| value.is_finite())?))
            };
            let mut points: Vec<(i64, f64)> = values.into_iter().chain(value).filter_map(point).collect();
            points.sort_by_key(|(at, _)| *at);
            // An empty label is an absent one, but VictoriaMetrics sends it.
            metric.retain(|_, value| !value.is_empty());
            let name = metric.remove("__name__").unwrap_or_default();
            (!points.is_empty()).then_some(Series { metric: name, labels: metric, points })
        })
    }
}

pub fn span(series: &Series) -> Option<Interval> {
    let moment = |point: Option<&(i64, f64)>| Timestamp::from_millisecond(point?.0).ok();
    Some(Interval::between(moment(series.points.first())?, moment(series.points.last())?))
}

pub fn observation(series: Series, query: &Arc<str>, cluster: &str) -> Option<Observation> {
    let subject = subject(&series).unwrap_or_else(|| ObjectRef::new("Cluster", None, cluster));
    Some(Observation { query: query.clone(), subject, during: span(&series)?, body: Body::Series(series) })
}

pub fn subject(series: &Series) -> Option<ObjectRef> {
    static POD_CGROUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})").expect("the pattern is valid")
    });
    let label = |name: &str| series.labels.get(name).map(String::as_str);
    let namespace = label("exported_namespace").or(label("namespace"));
    let node = label("node").map(|name| ObjectRef::new("Node", None, name));
    // The pod on these is only the exporter.
    if node.is_some() && (series.metric.starts_with("node_") || series.metric.starts_with("kube_node_")) {
        return node;
    }
    if let (Some(_), Some(name)) = (namespace, label("exported_pod").or(label("pod"))) {
        let in_cgroup = || Some(POD_CGROUP.captures(label("id")?)?[1].replace('_', "-"));
        let uid = label("uid").map(str::to_owned).or_else(in_cgroup);
        return Some(ObjectRef { uid, ..ObjectRef::new("Pod", namespace, name) });
    }
    if let (Some(_), Some(name)) = (Signal::of_metric(&series.metric), label("service")) {
        return Some(ObjectRef::new("Service", namespace, name));
    }
    let namespace = namespace.map(|name| ObjectRef::new("Namespace", None, name));
    if label("persistentvolumeclaim").is_some() { namespace.or(node) } else { node.or(namespace) }
}
