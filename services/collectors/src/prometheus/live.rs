//! Asks a server for whatever the profiles that apply to it describe.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use async_trait::async_trait;
use futures::{StreamExt, stream};
use inquest_config::{MetricsSettings, Settings};
use inquest_http::{Failure, MIB, by};
use inquest_schemas::{Gap, Interval, Series, SourceStatus, messages::Request};
use jiff::SignedDuration;
use tokio::{sync::Mutex, time::Instant};

use super::{
    Sourced,
    budget::Budget,
    client::Client,
    grid::Grid,
    load,
    profile::MetricName,
    profiles::Profiles,
    promql::Writer,
    signals::{self, Formula, Reading},
};
use crate::provider::{Findings, Provider};

/// How far a window may reach beyond the one whose metric names are remembered, and still use them.
const NAMES_LAST: SignedDuration = SignedDuration::from_secs(30);
/// Names are asked for a longer span than the window, so that they serve other incidents too.
const NAMES_REACH: SignedDuration = SignedDuration::from_hours(2);

type Names = Arc<HashSet<String>>;

pub struct Live {
    client: Client,
    profiles: Profiles,
    settings: MetricsSettings,
    names: Mutex<Option<(Interval, Names)>>,
}

struct Question<'a> {
    metric: &'a str,
    /// What to ask instead if the server finds the question too large.
    narrower: Option<String>,
    /// Whether the answer is evidence as it is.
    is_kept: bool,
}

/// What the questions of one round share.
struct Round {
    grid: Grid,
    deadline: Instant,
    bytes: AtomicUsize,
}

impl Live {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        Ok(Self {
            client: Client::new(&settings.prometheus)?,
            profiles: load(&settings.metrics)?,
            settings: settings.metrics.clone(),
            names: Mutex::default(),
        })
    }

    async fn metric_names(&self, window: Interval) -> Result<Names, Failure> {
        let mut known = self.names.lock().await;
        let serves =
            |span: &Interval| span.from <= window.from && window.to.duration_since(span.to) <= NAMES_LAST;
        if let Some((_, names)) = known.as_ref().filter(|(span, _)| serves(span)) {
            return Ok(names.clone());
        }
        let span = Interval { from: window.from.checked_sub(NAMES_REACH).unwrap_or(window.from), ..window };
        let names = Arc::new(self.client.metric_names(span).await?);
        *known = Some((span, names.clone()));
        Ok(names)
    }

    /// By their text, since two formulas can share a term.
    fn questions<'a>(
        &'a self,
        writer: &Writer,
        formulas: &'a [Formula],
        exists: impl Fn(&str) -> bool,
    ) -> BTreeMap<String, Question<'a>> {
        let narrow = Writer { narrow: true, ..*writer };
        let mut questions = BTreeMap::new();
        for term in formulas.iter().flat_map(Formula::terms) {
            let question = Question { metric: &term.metric, narrower: narrow.term(term), is_kept: false };
            questions.extend(writer.term(term).map(|query| (query, question)));
        }
        for keep in self.profiles.iter().flat_map(|(_, file)| &file.profile.kept) {
            for MetricName(metric) in keep.metrics.iter().filter(|metric| exists(&metric.0)) {
                let question = Question { metric, narrower: None, is_kept: true };
                questions.extend(writer.keep(keep, metric).map(|query| (query, question)));
            }
        }
        questions
    }

    async fn read(&self, query: &str, round: &Round) -> Result<(Reading, Option<Failure>), Failure> {
        let mib = self.settings.max_mib;
        if round.bytes.load(Ordering::Relaxed) >= usize::from(mib.get()) * MIB {
            return Err(Failure::partial(format!(
                "not asked, since other answers used up the budget of {mib} MiB"
            )));
        }
        let (answer, bytes) = by(round.deadline, self.client.range(query, round.grid)).await?;
        round.bytes.fetch_add(bytes, Ordering::Relaxed);
        let warning = answer.warning().map(Failure::partial);
        Ok((Reading { origin: query.into(), series: answer.into_series().collect() }, warning))
    }

    async fn ask(
        &self,
        query: &str,
        question: &Question<'_>,
        round: &Round,
    ) -> (Option<Reading>, Option<Gap>) {
        let (reading, failure) = match self.read(query, round).await {
            Ok((reading, warning)) => (Some(reading), warning),
            Err(failure) => {
                let narrower = question.narrower.as_ref().filter(|_| is_too_large(&failure));
                let again =
                    futures::future::OptionFuture::from(narrower.map(|query| self.read(query, round)));
                match again.await {
                    Some(Ok((reading, _))) => {
                        let detail = format!("only the subject's own series are kept: {}", failure.detail);
                        (Some(reading), Some(Failure::partial(detail)))
                    }
                    _ => (None, Some(failure)),
                }
            }
        };
        (reading, failure.map(|failure| failure.gap(question.metric)))
    }
}

/// Servers answer 422 to a query that touches more samples or series than they allow.
fn is_too_large(failure: &Failure) -> bool {
    failure.status == SourceStatus::Failed
        && (failure.detail.starts_with("422") || failure.detail.contains("larger than"))
}

#[async_trait]
impl Provider for Live {
    async fn observe(&self, request: &Request, deadline: Instant) -> Findings {
        let window = request.scope.window;
        // Where the names cannot be had, every query is tried, and tells its own trouble.
        let patience = deadline.saturating_duration_since(Instant::now()) / 4;
        let names = by(Instant::now() + patience, self.metric_names(window)).await.ok();
        let exists = |metric: &str| names.as_ref().is_none_or(|names| names.contains(metric));

        let round =
            &Round { grid: Grid::over(window, self.settings.step), deadline, bytes: AtomicUsize::new(0) };
        let cluster_label = self.settings.cluster_label.as_deref();
        let writer = Writer { request, grid: round.grid, cluster_label, narrow: false };
        let formulas = signals::formulas(&self.profiles, exists);
        let mut questions = Vec::from_iter(self.questions(&writer, &formulas, exists));
        // If time or bytes run out, it is the costly quantiles that are missed, and not what proofs need.
        questions.sort_by_key(|(_, question)| (!question.is_kept, question.metric.ends_with("_bucket")));
        let asked: Vec<_> = (questions.iter())
            .map(|(query, question)| async move { (query, question, self.ask(query, question, round).await) })
            .collect();
        let mut answers = stream::iter(asked).buffer_unordered(self.settings.concurrent_queries.get());

        let (mut readings, mut all, mut gaps) = (HashMap::new(), Vec::new(), Vec::new());
        while let Some((query, question, (reading, gap))) = answers.next().await {
            gaps.extend(gap);
            match reading {
                Some(Reading { origin, series }) if question.is_kept => {
                    let named = |series| Series { metric: question.metric.to_owned(), ..series };
                    all.extend(
                        series
                            .into_iter()
                            .map(|series| Sourced { origin: origin.clone(), series: named(series) }),
                    );
                }
                reading => readings.extend(reading.map(|reading| (query, Arc::new(reading)))),
            }
        }
        all.extend(signals::evaluate(&formulas, |term| readings.get(&writer.term(term)?).cloned()));
        all.retain(|each| request.round == 0 || !came_first(&each.series, request));

        let budget =
            Budget { series: self.settings.max_series.get(), points: self.settings.max_points.get() };
        let mut findings = budget.spend(all, request);
        findings.gaps.extend(gaps);
        findings
    }
}

/// Whether the first round gave this series too, as it does the calls into and out of its namespace.
fn came_first(series: &Series, request: &Request) -> bool {
    let home = request.scope.subject.home_namespace();
    let is_home = |label| series.labels.get(label).is_some_and(|namespace| Some(namespace.as_str()) == home);
    series.labels.contains_key("profile") && (is_home("namespace") || is_home("client_namespace"))
}
