//! A running process: its broker, its stages and its HTTP listener.

mod access;
mod http;
mod openapi;
mod private_nats;
mod session;

use std::{
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context as _, anyhow};
use inquest_agent::Consultant;
use inquest_archive::Archive;
use inquest_collectors::{Collectors, provider_names};
use inquest_config::Settings;
use inquest_freezer::Freezer;

use inquest_sinks::Sinks;
use inquest_streams::Broker;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

pub use self::{
    access::require_tokens,
    private_nats::{PrivateNats, is_new_enough, require_server, running_private_broker},
};

/// A broker that answers within this is ready before the first request is.
const START_PATIENCE: Duration = Duration::from_secs(3);
/// Work that takes longer is left for redelivery.
const DRAIN_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum StageName {
    Ingest,
    Dedupe,
    Collectors,
    Projector,
    Freezer,
    Agent,
    Gate,
    Reporter,
    /// Only the routes that read, which every process serves
    Viewer,
}

pub struct Server {
    address: SocketAddr,
    shared: Shared,
    tasks: JoinSet<anyhow::Result<()>>,
    private_nats: Option<PrivateNats>,
}

#[derive(Clone)]
struct Shared {
    settings: Arc<Settings>,
    stages: Arc<[StageName]>,
    archive: Archive,
    broker: Broker,
    collectors: Arc<OnceLock<Arc<Collectors>>>,
    stop: CancellationToken,
}

impl Server {
    /// `collectors` stands in for the live sources.
    pub async fn start(
        mut settings: Settings,
        stages: &[StageName],
        collectors: Option<Collectors>,
    ) -> anyhow::Result<Self> {
        access::require_tokens(&settings, stages.contains(&StageName::Ingest))?;
        let listener = TcpListener::bind(settings.listen).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {}; set INQUEST_LISTEN", settings.listen))?;
        let address = listener.local_addr()?;
        let archive = Archive::open(&settings)?;
        let private_nats = match settings.nats.url {
            Some(_) => None,
            None => Some(PrivateNats::start(&settings.data_dir.join("nats")).await?),
        };
        settings.nats.url = settings.nats.url.or_else(|| private_nats.as_ref().map(PrivateNats::url));
        let shared = Shared {
            broker: Broker::connect(&settings.nats, archive.clone(), &provider_names()).await?,
            archive,
            settings: Arc::new(settings),
            stages: stages.into(),
            collectors: Arc::new(collectors.map(Arc::new).map_or_else(OnceLock::new, OnceLock::from)),
            stop: CancellationToken::new(),
        };
        // Past this, /readyz and /v1/alerts answer 503 until the broker appears.
        let _ = tokio::time::timeout(START_PATIENCE, shared.broker.prepare()).await;

        let mut tasks = JoinSet::new();
        tasks.spawn(shared.clone().run_stages());
        let http = axum::serve(listener, http::router(&shared))
            .with_graceful_shutdown(shared.stop.clone().cancelled_owned());
        tasks.spawn(async { Ok(http.await?) });
        tracing::info!(%address, archive = shared.archive.location(), ?stages, "listening");
        Ok(Self { address, shared, tasks, private_nats })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `work` ends, and then finishes the messages in hand.
    pub async fn run_while(mut self, work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
        let outcome = tokio::select! {
            outcome = work => outcome,
            Some(ended) = self.tasks.join_next() => ended?.and(Err(anyhow!("a stage stopped by itself"))),
        };
        self.shared.stop.cancel();
        let drain = async { while self.tasks.join_next().await.is_some() {} };
        if tokio::time::timeout(DRAIN_PATIENCE, drain).await.is_err() {
            tracing::warn!("stopping with work in hand, which the broker will deliver again");
        }
        self.shared.broker.close().await;
        if let Some(private_nats) = self.private_nats {
            private_nats.stop().await;
        }
        outcome
    }
}

impl Shared {
    async fn run_stages(self) -> anyhow::Result<()> {
        if self.stop.run_until_cancelled(self.broker.prepare()).await.is_none() {
            return Ok(());
        }
        let mut stages: JoinSet<_> = self.stages.iter().map(|stage| self.clone().run_stage(*stage)).collect();
        while let Some(ended) = stages.join_next().await {
            ended??;
        }
        Ok(())
    }

    async fn run_stage(self, stage: StageName) -> anyhow::Result<()> {
        let Self { settings, archive, broker, collectors, stop, .. } = self;
        match stage {
            StageName::Ingest | StageName::Viewer => stop.cancelled().await,
            StageName::Dedupe => inquest_dedupe::run(broker, archive, settings, stop).await,
            StageName::Collectors => {
                let collectors = match collectors.get() {
                    Some(given) => given,
                    None => {
                        let live = Arc::new(Collectors::watching(&settings, &broker, stop.clone()).await?);
                        collectors.get_or_init(|| live)
                    }
                };
                inquest_collectors::run(broker, collectors.clone(), &settings.cluster, stop).await
            }
            StageName::Projector => inquest_projector::run(broker, settings.collect.deadline, stop).await,
            StageName::Freezer => {
                inquest_streams::run(broker.clone(), Freezer { broker, archive }, stop).await
            }
            StageName::Agent => {
                let consultant = Consultant::new(&settings.model, archive.clone(), archive.clone())?;
                inquest_agent::run(broker, archive, consultant, stop).await
            }
            StageName::Gate => inquest_gate::run(broker, archive, stop).await,
            StageName::Reporter => {
                let sinks = Sinks::open(&settings, &broker, &archive).map_err(anyhow::Error::msg)?;
                // A report that came before a sink's consumer would never reach it.
                if stop.run_until_cancelled(sinks.enrol()).await.is_some() {
                    tokio::join!(sinks.run(stop.clone()), inquest_reporter::run(broker, archive, stop));
                }
            }
        }
        Ok(())
    }
}

/// Listens from now on, so that a signal during start-up is not missed.
pub fn until_signalled() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
