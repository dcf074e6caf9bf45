//! Inquest's own metrics.

use std::{sync::atomic::AtomicU64, time::Duration};

use inquest_schemas::{ModelOutcome, ModelUsage, Source, SourceStatus, Verdict};
use prometheus_client::{
    encoding::text::{encode, encode_registry},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::Survey;

const TOKEN_KINDS: [&str; 2] = ["prompt", "completion"];
const OUTCOMES: [&str; 3] = ["done", "retried", "rejected"];
/// Why a webhook was refused, and the HTTP statuses that say so.
const REFUSALS: [(&str, &[u16]); 4] =
    [("invalid", &[400]), ("unauthorized", &[401, 403]), ("too_large", &[413]), ("unavailable", &[503])];

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    registry: Registry,
    alerts: Counter,
    refusals: Family<Labels<1>, Counter>,
    sources: Family<Labels<2>, Counter>,
    messages: Family<Labels<2>, Counter>,
    redeliveries: Family<Labels<1>, Counter>,
    handling: Family<Labels<1>, Histogram, fn() -> Histogram>,
    reports: Family<Labels<1>, Counter>,
    notifications: Family<Labels<2>, Counter>,
    model_runs: Family<Labels<1>, Counter>,
    model_tokens: Family<Labels<1>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("inquest"),
            alerts: Counter::default(),
            refusals: Family::default(),
            sources: Family::default(),
            messages: Family::default(),
            redeliveries: Family::default(),
            handling: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 8))),
            reports: Family::default(),
            notifications: Family::default(),
            model_runs: Family::default(),
            model_tokens: Family::default(),
        };
        let Self { registry, alerts, messages, redeliveries, handling, reports, notifications, .. } =
            &mut metrics;
        registry.register("alerts", "Alerts stored and acknowledged", alerts.clone());
        registry.register("messages", "Messages handled, by consumer and outcome", messages.clone());
        registry.register("redeliveries", "Messages that came more than once", redeliveries.clone());
        registry.register("handling_seconds", "Time taken over one message", handling.clone());
        registry.register("reports", "Reports archived, by verdict", reports.clone());
        registry.register("notifications", "Attempts to notify, by sink and outcome", notifications.clone());
        metrics
    }
}

impl Metrics {
    /// Starts each counter at 0, since `increase()` misses the first count of a series that was absent.
    pub(crate) fn new(providers: &[&str]) -> Self {
        use SourceStatus::*;
        let mut metrics = Self::default();
        let Self { registry, refusals, sources, reports, model_runs, model_tokens, .. } = &mut metrics;
        registry.register("model_runs", "Runs of the model, by outcome", model_runs.clone());
        registry.register("model_tokens", "Tokens that the model has cost, by kind", model_tokens.clone());
        for outcome in ModelOutcome::ALL {
            model_runs.get_or_create(&[("outcome", outcome.as_str().to_owned())]).inc_by(0);
        }
        for kind in TOKEN_KINDS {
            model_tokens.get_or_create(&[("kind", kind.to_owned())]).inc_by(0);
        }
        registry.register("alerts_refused", "Webhooks refused, by reason", refusals.clone());
        registry.register("sources", "Sources in frozen contexts, by status", sources.clone());
        for (reason, _) in REFUSALS {
            refusals.get_or_create(&[("reason", reason.to_owned())]).inc_by(0);
        }
        for verdict in [Verdict::Proven, Verdict::Suspected, Verdict::Abstain] {
            reports.get_or_create(&[("verdict", verdict.as_str().to_owned())]).inc_by(0);
        }
        for provider in providers {
            for status in [Ok, Empty, Partial, Denied, TimedOut, Failed, NotConfigured] {
                metrics.source(provider, status).inc_by(0);
            }
        }
        metrics
    }

    /// Counts the answer to a webhook, if it is a refusal.
    pub fn webhook_answered(&self, status: u16) {
        if let Some((reason, _)) = REFUSALS.iter().find(|(_, statuses)| statuses.contains(&status)) {
            self.refusals.get_or_create(&[("reason", (*reason).to_owned())]).inc();
        }
    }

    pub fn frozen(&self, sources: &[Source]) {
        for source in sources {
            self.source(&source.name, source.status).inc();
        }
    }

    fn source(&self, name: &str, status: SourceStatus) -> Counter {
        self.sources
            .get_or_create_owned(&[("source", name.to_owned()), ("status", status.as_str().to_owned())])
    }

    pub fn alerts_accepted(&self, count: usize) {
        self.alerts.inc_by(count as u64);
    }

    pub fn reported(&self, verdict: &str) {
        self.reports.get_or_create(&[("verdict", verdict.to_owned())]).inc();
    }

    pub fn consulted(&self, usage: &ModelUsage) {
        self.model_runs.get_or_create(&[("outcome", usage.outcome.as_str().to_owned())]).inc();
        for (kind, tokens) in TOKEN_KINDS.into_iter().zip([usage.prompt_tokens, usage.completion_tokens]) {
            self.model_tokens.get_or_create(&[("kind", kind.to_owned())]).inc_by(tokens);
        }
    }

    /// `outcome` is `sent`, `failed` or `refused`.
    pub fn notified(&self, sink: &str, outcome: &str) {
        self.notifications(sink, outcome).inc();
    }

    pub(crate) fn notifying(&self, sink: &str) {
        for outcome in ["sent", "failed", "refused"] {
            self.notifications(sink, outcome).inc_by(0);
        }
    }

    fn notifications(&self, sink: &str, outcome: &str) -> Counter {
        self.notifications.get_or_create_owned(&[("sink", sink.to_owned()), ("outcome", outcome.to_owned())])
    }

    pub(crate) fn consuming(&self, consumer: &str) {
        let consumer = [("consumer", consumer.to_owned())];
        for outcome in OUTCOMES {
            self.messages.get_or_create(&[consumer[0].clone(), ("outcome", outcome.to_owned())]).inc_by(0);
        }
        self.redeliveries.get_or_create(&consumer).inc_by(0);
    }

    pub(crate) fn handled(&self, consumer: &str, outcome: &str, redelivered: bool, took: Duration) {
        let consumer = [("consumer", consumer.to_owned())];
        self.messages.get_or_create(&[consumer[0].clone(), ("outcome", outcome.to_owned())]).inc();
        self.redeliveries.get_or_create(&consumer).inc_by(redelivered.into());
        self.handling.get_or_create(&consumer).observe(took.as_secs_f64());
    }

    /// In the OpenMetrics text format. There is no survey when the broker did not answer.
    pub fn render(&self, survey: Option<Survey>) -> String {
        let mut text = String::new();
        (encode_registry(&mut text, &gauges(survey)).and_then(|()| encode(&mut text, &self.registry)))
            .expect("writing to a string cannot fail");
        text
    }
}

/// Made anew for each scrape, so that what cannot be seen is absent rather than stale.
fn gauges(survey: Option<Survey>) -> Registry {
    let mut registry = Registry::with_prefix("inquest");
    let version = [("version", env!("CARGO_PKG_VERSION").to_owned(), 1.0)];
    registry.register("build_info", "Inquest's version", family(version));
    registry.register(
        "broker_up",
        "Whether the broker answered",
        ConstGauge::new(i64::from(survey.is_some())),
    );
    let Some(Survey { backlogs, fill, dead_letters, .. }) = survey else {
        return registry;
    };
    registry.register("dead_letters", "Messages that are parked", ConstGauge::new(dead_letters as i64));
    let pending = backlogs.iter().map(|(name, backlog)| ("consumer", name.clone(), backlog.pending as f64));
    registry.register("consumer_pending", "Messages not delivered yet", family(pending));
    let held = backlogs.into_iter().map(|(name, backlog)| ("consumer", name, backlog.unacknowledged as f64));
    registry.register("consumer_unacknowledged", "Messages in hand or waiting for a retry", family(held));
    let fill = fill.into_iter().map(|(name, ratio)| ("stream", name, ratio));
    registry.register("stream_fill_ratio", "A stream's size over its limit", family(fill));
    registry
}

fn family(
    samples: impl IntoIterator<Item = (&'static str, String, f64)>,
) -> Family<Labels<1>, Gauge<f64, AtomicU64>> {
    let family = Family::<_, Gauge<f64, AtomicU64>>::default();
    for (label, name, value) in samples {
        family.get_or_create(&[(label, name)]).set(value);
    }
    family
}
