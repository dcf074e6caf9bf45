//! Gathers evidence from Kubernetes, Prometheus and files.

mod builder;
mod checkup;
mod condense;

mod files;
mod hubble;
mod kernel;
mod kubernetes;
mod log_store;
mod prometheus;
mod provider;

mod stage;
#[cfg(test)]
mod tests;
mod traces;

use std::time::Duration;

use inquest_config::Settings;
use inquest_http::Failure;
use inquest_schemas::{
    Source, SourceStatus, TRACING_BACKENDS,
    messages::{Collection, Request},
};
use inquest_streams::{Broker, Journal};
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::provider::{Findings, Opened, Registration, Watching};
pub use self::{
    checkup::{Check, Health, check_sources},
    condense::condense,
    files::{Files, Unused},
    prometheus::Profiles,
    stage::run,
};

const PROVIDERS: &[Registration] = &[
    kubernetes::PROVIDER,
    prometheus::PROVIDER,
    log_store::loki::PROVIDER,
    log_store::opensearch::PROVIDER,
    traces::PROVIDER,
    traces::TEMPO,
    traces::JAEGER,
    traces::SKYWALKING,
    hubble::PROVIDER,
];

pub fn provider_names() -> Vec<&'static str> {
    PROVIDERS.iter().map(|provider| provider.name).collect()
}

/// Every provider, opened on live sources or on files.
pub struct Collectors {
    providers: Vec<(&'static str, Opened)>,
    timeout: Duration,
    tasks: TaskTracker,
}

impl Collectors {
    /// Asks the live sources anew at each request.
    pub async fn direct(settings: &Settings) -> Self {
        Self::live(settings, None).await
    }

    /// Watches the cluster and journals what would otherwise be lost, until `stop`.
    pub async fn watching(
        settings: &Settings,
        broker: &Broker,
        stop: CancellationToken,
    ) -> anyhow::Result<Self> {
        let limits = &settings.kubernetes;
        let journal =
            Journal::open(broker, &settings.cluster, limits.journal_retention, limits.journal_bytes())
                .await?;
        let watching = Watching { journal, stop, tasks: TaskTracker::new() };
        Ok(Self { tasks: watching.tasks.clone(), ..Self::live(settings, Some(&watching)).await })
    }

    pub fn from_files(settings: &Settings, mut files: Files) -> Self {
        files.metrics_settings = settings.metrics.clone();
        let providers = PROVIDERS.iter().map(|each| (each.name, (each.from_files)(&mut files))).collect();
        Self::new(providers, settings.collect.timeout)
    }

    async fn live(settings: &Settings, watching: Option<&Watching>) -> Self {
        let mut providers = Vec::new();
        for each in PROVIDERS {
            providers.push((each.name, (each.live)(settings, watching).await));
        }
        Self::new(providers, settings.collect.timeout)
    }

    fn new(providers: Vec<(&'static str, Opened)>, timeout: Duration) -> Self {
        Self { providers, timeout, tasks: TaskTracker::new() }
    }

    /// After `stop`, waits for the journal's last writes.
    async fn finish(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Whether each cache is filled, or its source is known to be dead or denied.
    pub fn is_ready(&self) -> bool {
        self.providers
            .iter()
            .filter_map(|(_, opened)| opened.as_ref().ok())
            .all(|provider| provider.is_ready())
    }

    /// The providers whose answers this one's collector sends. The first also speaks for all that could not
    /// be opened, most of which are simply not configured, and so saves each of them two durable writes.
    fn spoken_for_by(&self, provider: &str) -> Vec<&'static str> {
        let first = self.providers[0].0;
        let speaker = |(name, opened): &(&'static str, Opened)| if opened.is_ok() { *name } else { first };
        self.providers.iter().filter(|each| speaker(each) == provider).map(|(name, _)| *name).collect()
    }

    /// Whatever goes wrong becomes the source's status.
    pub async fn collect(&self, provider: &str, request: &Request) -> Collection {
        let deadline = Instant::now() + self.timeout;
        let opened = self.providers.iter().find(|(name, _)| *name == provider).map(|(_, opened)| opened);
        let failure = match (opened, &request.scope.foreign_cluster) {
            (None, _) => Failure::not_configured("no provider has this name"),
            (Some(Err(failure)), _) => failure.clone(),
            (_, Some(other)) => Failure::not_configured(format!("the alert is about cluster {other:?}")),
            // A round without targets only follows leads.
            _ if request.targets.is_empty() && !TRACING_BACKENDS.contains(&provider) => {
                return builder::build(provider, &request.scope, Findings::default());
            }
            (Some(Ok(opened)), None) => {
                let findings = opened.observe(request, deadline).await;
                let (name, scope) = (provider.to_owned(), request.scope.clone());
                match tokio::task::spawn_blocking(move || builder::build(&name, &scope, findings)).await {
                    Ok(collection) => return collection,
                    Err(error) => Failure::new(SourceStatus::Failed, error.to_string()),
                }
            }
        };
        let detail = inquest_redact::text(&failure.detail).into_owned();
        Collection { source: Source::new(provider, failure.status, Some(detail)), evidence: Vec::new() }
    }
}
