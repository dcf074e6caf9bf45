//! Writes the queries for a request.

use std::collections::BTreeSet;

use inquest_schemas::{ObjectRef, Signal, messages::Request};

use super::{
    grid::Grid,
    profile::{Combine, Keep, LabelName, Measure, Patterns, Role},
    signals::{FAILED, Operation, QUANTILE, Term},
    workload_name,
};

/// Holds two samples of a target that is scraped once a minute.
const SLOW_SCRAPES: &str = "150s";

pub struct Writer<'a> {
    pub request: &'a Request,
    pub grid: Grid,
    pub cluster_label: Option<&'a str>,
    /// Asks only for the targets' own series, not for all in their namespaces.
    pub narrow: bool,
}

/// Matchers that must all hold.
type Place = Vec<String>;

impl Writer<'_> {
    /// Null when the request has no use for the term.
    pub fn term(&self, term: &Term) -> Option<String> {
        let measure = term.measure;
        let filters: Place =
            matchers(&measure.r#match, "=~").chain(matchers(&measure.except, "!~")).collect();
        let each = self.places(measure).into_iter().map(|place| {
            let matchers = self.joined(&place, &filters);
            let selector = format!("{}{{{matchers}}}", term.metric);
            match term.operation {
                Operation::Value => selector,
                Operation::Rate => self.rate_of(term, &selector),
                Operation::Quantile => self.rate(term, &selector),
                Operation::Promql => {
                    let written = measure.promql.as_deref().unwrap_or_default();
                    format!("({})", written.replace("$range", &self.range()).replace("$scope", &matchers))
                }
            }
        });
        let mut series = any(each)?;
        let mut by: BTreeSet<&str> =
            measure.labels.values().flatten().map(|label| label.0.as_str()).collect();
        for (LabelName(label), pattern) in &measure.errors {
            series =
                format!(r#"label_replace({series}, "{FAILED}", "1", "{label}", {})"#, quoted(&pattern.text));
            by.insert(FAILED);
        }
        let by = Vec::from_iter(by).join(",");
        Some(match (term.operation, term.combine()) {
            (Operation::Quantile, _) => {
                format!("histogram_quantile({QUANTILE}, sum by (le,{by}) ({series}))")
            }
            (_, Combine::Sum) => format!("sum by ({by}) ({series})"),
            (_, Combine::Max) => format!("max by ({by}) ({series})"),
        })
    }

    pub fn keep(&self, keep: &Keep, metric: &str) -> Option<String> {
        let places = match keep.namespace.as_slice() {
            _ if self.narrow => Vec::new(),
            [] => Vec::from_iter((self.request.round == 0).then(Place::new)),
            sources => one_of(sources, self.namespaces()),
        };
        let filters: Place = matchers(&keep.r#match, "=~").collect();
        let series = any(places.iter().map(|place| format!("{metric}{{{}}}", self.joined(place, &filters))))?;
        let by: Vec<&str> = keep.by.iter().map(|label| label.0.as_str()).collect();
        Some(if by.is_empty() { series } else { format!("sum by ({}) ({series})", by.join(",")) })
    }

    /// The first round gave the whole of the subject's namespace.
    fn targets(&self) -> impl Iterator<Item = &ObjectRef> {
        let Request { scope, round, targets, .. } = self.request;
        targets
            .iter()
            .filter(move |target| *round == 0 || target.home_namespace() != scope.subject.home_namespace())
    }

    fn namespaces(&self) -> impl Iterator<Item = String> {
        self.targets().filter_map(ObjectRef::home_namespace).map(regex::escape)
    }

    fn named(&self, kind: &str) -> impl Iterator<Item = String> {
        let named = self.targets().filter(move |target| target.kind == kind && target.namespace.is_none());
        named.map(|target| regex::escape(&target.name))
    }

    fn places(&self, measure: &Measure) -> Vec<Place> {
        let (namespace, service) = (measure.sources(Role::Namespace), measure.sources(Role::Service));
        let is_first = self.request.round == 0;
        let subject = &self.request.scope.subject;
        let mut places = one_of(namespace, self.namespaces());
        places.extend(one_of(measure.sources(Role::ClientNamespace), self.namespaces()));
        let of_nodes =
            one_of(measure.sources(Role::Node), self.named("Node").map(|name| format!("{name}(:.*)?")));
        let is_outside = subject.home_namespace().is_none() && subject.kind != "Node";
        let is_everywhere = if service.is_empty() { namespace.is_empty() } else { subject.kind == "Cluster" };
        if is_first && is_everywhere && of_nodes.is_empty() {
            places = vec![Place::new()];
        } else if is_first
            && !service.is_empty()
            && (is_outside || measure.namespace_optional || namespace.is_empty())
        {
            places.push(lacking(namespace));
        }
        if self.narrow {
            places = self.narrowed(measure, &places);
        }
        places.extend(of_nodes);
        places.extend(one_of(service, self.named("Service")));
        places
    }

    fn narrowed(&self, measure: &Measure, places: &[Place]) -> Vec<Place> {
        let names = || self.targets().map(|target| format!("{}(-.*)?", regex::escape(workload_name(target))));
        let roles = measure.owner_role().into_iter().chain([Role::Client]);
        let own: Vec<Place> = roles.flat_map(|role| one_of(measure.sources(role), names())).collect();
        places.iter().flat_map(|place| own.iter().map(|own| [place.as_slice(), own].concat())).collect()
    }

    fn joined(&self, place: &[String], filters: &[String]) -> String {
        let cluster =
            self.cluster_label.map(|label| format!("{label}={}", quoted(&self.request.scope.cluster)));
        [place, filters, cluster.as_slice()].concat().join(",")
    }

    /// Two steps, so that no increase falls between one point's range and the next's.
    fn range(&self) -> String {
        format!("{}s", self.range_seconds())
    }

    fn range_seconds(&self) -> i64 {
        2 * self.grid.step / 1000
    }

    /// `rate` needs two samples in its range. Where scrapes are rarer, the latest two stand in.
    fn rate(&self, term: &Term, selector: &str) -> String {
        // Before Prometheus 3, `irate` passes over native histograms.
        let latest = if term.native_part.is_some() { "rate" } else { "irate" };
        let usual = number(term, &format!("rate({selector}[{}])", self.range()));
        format!(
            "{usual} or ({} and {selector})",
            number(term, &format!("{latest}({selector}[{SLOW_SCRAPES}])"))
        )
    }

    fn rate_of(&self, term: &Term, selector: &str) -> String {
        if term.measure.is_resource() {
            return self.rate(term, selector);
        }
        let (seconds, now) = (self.range_seconds(), number(term, selector));
        let before = number(term, &format!("{selector} offset {}", self.range()));
        // `rate` misses what a counter is born with, such as the first errors or the first full collection.
        // A series is newborn only if its target had others before; if not, the scraping is what is new.
        let born = format!("({now} unless {before} and on (job,instance) {before}) / {seconds}");
        if term.measure.signal == Signal::GcPauseRatio {
            // `rate` extrapolates, which would misstate the length of a single pause.
            return format!("{born} or ({now} - {before} >= 0) / {seconds}");
        }
        format!("{born} or {}", self.rate(term, selector))
    }
}

/// Takes the count or the sum out of a native histogram.
fn number(term: &Term, expression: &str) -> String {
    match term.native_part.as_deref() {
        Some(part @ ("count" | "sum")) => format!("histogram_{part}({expression})"),
        _ => expression.to_owned(),
    }
}

/// Where the first of `sources` that a series has matches one of the patterns.
fn one_of(sources: &[LabelName], patterns: impl Iterator<Item = String>) -> Vec<Place> {
    let patterns = Vec::from_iter(patterns.collect::<BTreeSet<_>>());
    let place = |position: usize| {
        let mut place = lacking(&sources[..position]);
        place.push(format!("{}=~{}", sources[position].0, quoted(&patterns.join("|"))));
        place
    };
    (0..sources.len()).filter(|_| !patterns.is_empty()).map(place).collect()
}

fn lacking(labels: &[LabelName]) -> Place {
    labels.iter().map(|LabelName(label)| format!(r#"{label}="""#)).collect()
}

fn matchers<'a>(patterns: &'a Patterns, operator: &'a str) -> impl Iterator<Item = String> {
    patterns
        .iter()
        .map(move |(LabelName(label), pattern)| format!("{label}{operator}{}", quoted(&pattern.text)))
}

fn any(alternatives: impl Iterator<Item = String>) -> Option<String> {
    alternatives.reduce(|all, next| format!("{all} or {next}"))
}

/// A JSON string is also a PromQL string.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
