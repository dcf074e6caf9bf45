//! A bounded sample of a backend's traces.
//!
//! Each slice of the window is searched in the same three ways. Asking only the latest for its failures would
//! make a service that always fails a little look as if it had just begun to.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use futures::{FutureExt, StreamExt, future::join, stream};
use inquest_config::TraceSettings;
use inquest_http::{Failure, by};
use inquest_schemas::{Gap, Interval, ObjectRef, SourceStatus, Span, messages::Request, trace_id};
use tokio::time::Instant;

use super::{
    backend::{Backend, Found, Search, Selector, Sort},
    condense,
    forest::during,
    named_ids,
};
use crate::provider::{Body, Findings, Provider};

const CONCURRENT_SEARCHES: usize = 8;
const CONCURRENT_LOOKUPS: usize = 4;
const SORTS: usize = 3;
const FEWEST_SLICES: usize = 3;
const MOST_SLICES: usize = 8;
const MAX_SPANS: usize = 200_000;

pub struct Sampler<B> {
    pub backend: B,
    pub budget: TraceSettings,
}

struct Sampling<'a, B: Backend> {
    sampler: &'a Sampler<B>,
    dialect: B::Dialect,
    window: Interval,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    claimed: HashSet<String>,
    traces: BTreeMap<String, Vec<Span>>,
    spans: usize,
    /// Whether there were more traces than were taken.
    overflowed: bool,
    gaps: Vec<Gap>,
}

#[async_trait]
impl<B: Backend> Provider for Sampler<B> {
    async fn observe(&self, request: &Request, deadline: Instant) -> Findings {
        let Request { scope, leads, .. } = request;
        let targets: Vec<ObjectRef> = request.targets.iter().chain(&leads.workloads).cloned().collect();
        let (dialect, mut selectors) = match by(deadline, self.backend.open(&targets, scope.window)).await {
            Ok(opened) => opened,
            Err(failure) => return Findings { gaps: vec![failure.gap("traces")], ..Findings::default() },
        };
        let sampling = Sampling { sampler: self, dialect, window: scope.window, taken: Mutex::default() };
        let most = (usize::from(self.budget.max_searches.get()) / (SORTS * FEWEST_SLICES)).max(1);
        if selectors.len() > most {
            let detail = format!("traces.max_searches allows {most} of {} services", selectors.len());
            sampling.miss("traces of further services", &Failure::partial(detail));
            selectors.truncate(most);
        }
        let named = if request.round == 0 { named_ids(scope) } else { Vec::new() };
        let ids: Vec<String> = named.iter().chain(&leads.trace_ids).cloned().collect();
        join(sampling.look_up(&ids, deadline), sampling.search_all(&selectors, deadline)).await;

        let mut taken = std::mem::take(&mut *sampling.taken());
        // An id in a log is often of a trace that was never kept, but one that a person gave should be there.
        for id in &named {
            let detail = match taken.traces.get(id) {
                None => "it was not found",
                Some(spans) if spans.iter().any(|span| scope.covers(&during(span))) => continue,
                Some(_) => "it lies outside the window",
            };
            taken.gaps.push(
                Failure::new(SourceStatus::Empty, format!("trace {id}: {detail}")).gap(format!("trace {id}")),
            );
        }
        taken.traces.retain(|id, spans| ids.contains(id) || !is_elsewhere(spans, &targets));
        let names: BTreeSet<&str> = selectors.iter().map(|selector| selector.name.as_str()).collect();
        let query = format!("ordinary, failed and slow traces of {names:?}, and the traces {ids:?}");
        let spans: Vec<Span> = taken.traces.into_values().flatten().collect();
        let mut findings = condense(&spans, scope, &query.into());
        for observation in &mut findings.observations {
            if let Body::Calls(calls) = &mut observation.body {
                calls.sampled = true;
            }
        }
        // What went wrong says more than that a sample was taken.
        let has_failed = taken.gaps.iter().any(|gap| gap.status != SourceStatus::Empty);
        taken.gaps.retain(|gap| !(has_failed && gap.status == SourceStatus::Empty));
        findings.gaps.extend(taken.gaps);
        if taken.overflowed {
            let detail = "a search gives an unrepeatable sample, whose counts say nothing of rates";
            findings.gaps.push(Failure::partial(detail).gap("traces beyond the sample"));
        }
        findings
    }
}

impl<B: Backend> Sampling<'_, B> {
    fn taken(&self) -> MutexGuard<'_, Taken> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn miss(&self, what: &str, failure: &Failure) {
        let gaps = &mut self.taken().gaps;
        if !gaps.iter().any(|gap| gap.what == what) {
            gaps.push(failure.gap(what));
        }
    }

    async fn look_up(&self, ids: &[String], deadline: Instant) {
        let lookups: Vec<_> = ids.iter().map(|id| self.fetch(id, deadline).boxed()).collect();
        stream::iter(lookups).buffer_unordered(CONCURRENT_LOOKUPS).count().await;
    }

    async fn search_all(&self, selectors: &[Selector], deadline: Instant) {
        let budget = self.sampler.budget;
        let count = usize::from(budget.max_searches.get()) / (SORTS * selectors.len().max(1));
        let slices = slices(self.window, count.clamp(1, MOST_SLICES));
        // Half of the traces are ordinary ones, a quarter failed and a quarter slow.
        let share = usize::from(budget.max_traces.get()) / (4 * slices.len() * selectors.len().max(1));
        let plan = |sorts: &dyn Fn(&Selector) -> Vec<Sort>| {
            let mut searches = Vec::new();
            for (during, selector) in
                slices.iter().flat_map(|during| selectors.iter().map(move |one| (*during, one)))
            {
                searches.extend(sorts(selector).into_iter().map(|sort| {
                    let limit = share.max(1) * if sort == Sort::Ordinary { 2 } else { 1 };
                    Search { selector: selector.clone(), during, sort, limit }
                }));
            }
            searches
        };
        // What is slow is known only from the ordinary traces, so those searches must leave time for these.
        let now = Instant::now();
        let halfway = now + deadline.saturating_duration_since(now).mul_f32(0.65);
        let first = plan(&|_| vec![Sort::Failed, Sort::Ordinary]);
        self.run(first, halfway).await;
        let second = plan(&|selector| self.slow(selector).map(Sort::SlowerThan).into_iter().collect());
        self.run(second, deadline).await;
    }

    async fn run(&self, searches: Vec<Search>, deadline: Instant) {
        let searches: Vec<_> = searches.iter().map(|search| self.search(search, deadline).boxed()).collect();
        stream::iter(searches).buffer_unordered(CONCURRENT_SEARCHES).count().await;
    }

    async fn search(&self, search: &Search, deadline: Instant) {
        let what = match search.sort {
            Sort::Ordinary => "ordinary traces",
            Sort::Failed => "failed traces",
            Sort::SlowerThan(_) => "slow traces",
        };
        let Found { ids, spans, shortfall } =
            match in_time(deadline, self.sampler.backend.search(&self.dialect, search)).await {
                Ok(found) => found,
                Err(failure) => return self.miss(what, &failure),
            };
        if let Some(shortfall) = shortfall {
            self.miss(what, &Failure::partial(shortfall));
        }
        let mut whole: BTreeMap<String, Vec<Span>> = BTreeMap::new();
        for span in spans {
            whole.entry(canonical(&span.trace_id)).or_default().push(span);
        }
        self.taken().overflowed |= ids.len() + whole.len() >= search.limit;
        // Some of Jaeger's stores ignore the limit.
        for (id, spans) in whole.into_iter().take(search.limit) {
            if self.claim(&id) {
                self.keep(id, spans);
            }
        }
        for id in ids.iter().take(search.limit) {
            self.fetch(id, deadline).await;
        }
    }

    async fn fetch(&self, id: &str, deadline: Instant) {
        if !self.claim(&canonical(id)) {
            return;
        }
        match in_time(deadline, self.sampler.backend.trace(&self.dialect, id, self.window)).await {
            Ok(Found { spans, shortfall, .. }) => {
                if let Some(shortfall) = shortfall {
                    self.miss("parts of traces", &Failure::partial(shortfall));
                }
                self.keep(canonical(id), spans);
            }
            Err(failure) => self.miss("some traces", &failure),
        }
    }

    /// Whether this trace is new, and within the budget.
    fn claim(&self, id: &str) -> bool {
        let mut taken = self.taken();
        let is_spent = taken.claimed.len() >= usize::from(self.sampler.budget.max_traces.get())
            || taken.spans >= MAX_SPANS;
        taken.overflowed |= is_spent;
        !is_spent && taken.claimed.insert(id.to_owned())
    }

    fn keep(&self, id: String, spans: Vec<Span>) {
        let mut taken = self.taken();
        taken.spans += spans.len();
        taken.traces.extend((!spans.is_empty()).then_some((id, spans)));
    }

    /// Twice what nine in ten of the earlier half of the service's sound traces took.
    fn slow(&self, selector: &Selector) -> Option<Duration> {
        let taken = self.taken();
        let longest = |spans: &Vec<Span>| {
            let weight = |span: &&Span| (span.service == selector.name, span.duration_micros);
            let span = spans.iter().max_by_key(weight).filter(|span| !span.error)?;
            Some((span.service == selector.name, span.start, span.duration_micros))
        };
        let mut calls: Vec<_> = taken.traces.values().filter_map(longest).collect();
        // A namespace's name is no service's, and then every trace counts.
        let is_service = calls.iter().any(|(own, ..)| *own);
        calls.retain(|(own, ..)| *own == is_service);
        calls.sort_unstable();
        let mut micros: Vec<u64> =
            calls.iter().take(calls.len().div_ceil(2)).map(|(.., micros)| *micros).collect();
        micros.sort_unstable();
        let usual = micros.get(micros.len().checked_sub(1)? * 9 / 10)?;
        Some(Duration::from_millis((usual / 500).max(1)))
    }
}

/// Unlike `by` alone, sends nothing once the time is up.
async fn in_time(
    deadline: Instant,
    work: impl Future<Output = Result<Found, Failure>>,
) -> Result<Found, Failure> {
    if Instant::now() < deadline {
        by(deadline, work).await
    } else {
        by(deadline, std::future::pending()).await
    }
}

fn canonical(id: &str) -> String {
    trace_id(id).unwrap_or_else(|| id.to_owned())
}

/// Newest first. Each is twice as long as the one after it in time, so that the recent past is seen best.
fn slices(window: Interval, count: usize) -> Vec<Interval> {
    let mut slices = Vec::new();
    let mut rest = window;
    while slices.len() + 1 < count && rest.to.duration_since(rest.from).as_secs() >= 20 {
        let middle = rest.from + rest.to.duration_since(rest.from) / 2;
        slices.push(Interval { from: rest.from, to: middle });
        rest.from = middle;
    }
    slices.push(rest);
    slices.reverse();
    slices
}

/// Whether a trace is of a namesake: every span says that it ran in another namespace.
fn is_elsewhere(spans: &[Span], targets: &[ObjectRef]) -> bool {
    let is_foreign = |namespace: &String| {
        targets.iter().all(|target| target.home_namespace().is_some_and(|home| home != namespace))
    };
    spans.iter().all(|span| span.namespace.as_ref().is_some_and(is_foreign))
}
