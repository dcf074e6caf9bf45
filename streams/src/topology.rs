//! Every stream and durable consumer, applied by each process before it does any work.

use std::time::Duration;

use async_nats::jetstream::{
    self,
    consumer::{AckPolicy, DeliverPolicy, pull},
    stream::{Config, DiscardPolicy, RetentionPolicy},
};
use futures::future::try_join_all;
use inquest_config::NatsSettings;

use crate::{BrokerError, stream_setup};

/// A stream and the subject that feeds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Route {
    pub stream: &'static str,
    pub subject: &'static str,
}

// A stream for each hop: in a shared one that filled up, no stage could hand its work on.
pub const ALERTS: Route = Route { stream: "INQUEST_ALERTS", subject: "inquest.alerts" };
pub const OVERDUE: Route = Route { stream: "INQUEST_OVERDUE", subject: "inquest.overdue" };
pub const COLLECT: Route = Route { stream: "INQUEST_COLLECT", subject: "inquest.collect" };
pub const COLLECTED: Route = Route { stream: "INQUEST_COLLECTED", subject: "inquest.collected" };
pub const PROJECTED: Route = Route { stream: "INQUEST_PROJECTED", subject: "inquest.projected" };
pub const FROZEN: Route = Route { stream: "INQUEST_FROZEN", subject: "inquest.frozen" };
pub const CONSULT: Route = Route { stream: "INQUEST_CONSULT", subject: "inquest.consult" };
pub const PROPOSED: Route = Route { stream: "INQUEST_PROPOSED", subject: "inquest.proposed" };
pub const DRAFTED: Route = Route { stream: "INQUEST_DRAFTED", subject: "inquest.drafted" };
pub const CONCLUDED: Route = Route { stream: "INQUEST_CONCLUDED", subject: "inquest.concluded" };
pub const NOTICES: Route = Route { stream: "INQUEST_NOTICES", subject: "inquest.notices" };
// These take further tokens after the subject.
pub const REPORTS: Route = Route { stream: "INQUEST_REPORTS", subject: "inquest.reports" };
pub const DEAD: Route = Route { stream: "INQUEST_DEAD", subject: "inquest.dead" };
const INCIDENTS: Route = Route { stream: "INQUEST_INCIDENTS", subject: "inquest.incidents" };
const JOINS: Route = Route { stream: "INQUEST_JOINS", subject: "inquest.joins" };
const NOTIFIED: Route = Route { stream: "INQUEST_NOTIFIED", subject: "inquest.notified" };

const WORK_QUEUES: [Route; 6] = [ALERTS, COLLECTED, PROJECTED, FROZEN, DRAFTED, CONCLUDED];

/// How soon work that a killed process held is handed to another.
pub const ACK_WAIT: Duration = Duration::from_secs(6);
/// Messages that wait for a retry count as unacknowledged, so this is far above any stage's concurrency.
const MAX_UNACKNOWLEDGED: i64 = 20_000;
pub const DUPLICATE_WINDOW: Duration = Duration::from_mins(2);
const MODEL_PATIENCE: Duration = Duration::from_hours(24);
const DEAD_LETTER_RETENTION: Duration = Duration::from_hours(14 * 24);
/// How long a sink remembers what it has sent, and its consumer outlives the last process that pulled.
const SINK_MEMORY: Duration = Duration::from_hours(30 * 24);
const MAX_NOTICES: i64 = 1_000_000;

/// A durable consumer. Replicas of a stage share it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Consumer {
    Dedupe,
    /// Numbers a revision for a diagnosis that a model or a retry gave.
    DedupeOverdue,
    Collector(&'static str),
    /// Starts a round's deadline.
    ProjectorRequests,
    ProjectorAnswers,
    Freezer,
    Agent,
    Model,
    Gate,
    /// Checks what the model proposes.
    GateModel,
    /// Lists an incident before it has a report.
    ReporterOpenings,
    Reporter,
    /// Hands out one message at a time, over all replicas. So a sink's changes do not race, and a pause
    /// or a delayed retry holds for the whole sink.
    Sink(&'static str),
}

impl Consumer {
    pub fn name(self) -> String {
        match self {
            Self::Dedupe => "dedupe".into(),
            Self::DedupeOverdue => "dedupe-overdue".into(),
            Self::Collector(provider) => format!("collector-{provider}"),
            Self::ProjectorRequests => "projector-requests".into(),
            Self::ProjectorAnswers => "projector-answers".into(),
            Self::Freezer => "freezer".into(),
            Self::Agent => "agent".into(),
            Self::Model => "agent-model".into(),
            Self::Gate => "gate".into(),
            Self::GateModel => "gate-model".into(),
            Self::ReporterOpenings => "reporter-openings".into(),
            Self::Reporter => "reporter".into(),
            Self::Sink(name) => format!("sink-{name}"),
        }
    }

    pub(crate) fn route(self) -> Route {
        match self {
            Self::Dedupe => ALERTS,
            Self::DedupeOverdue => OVERDUE,
            Self::Collector(_) | Self::ProjectorRequests | Self::ReporterOpenings => COLLECT,
            Self::ProjectorAnswers => COLLECTED,
            Self::Freezer => PROJECTED,
            Self::Agent => FROZEN,
            Self::Model => CONSULT,
            Self::Gate => DRAFTED,
            Self::GateModel => PROPOSED,
            Self::Reporter => CONCLUDED,
            Self::Sink(_) => NOTICES,
        }
    }

    fn all(providers: &[&'static str]) -> impl Iterator<Item = Self> {
        use Consumer::*;
        let fixed = [
            Dedupe,
            DedupeOverdue,
            ProjectorRequests,
            ProjectorAnswers,
            Freezer,
            Agent,
            Model,
            Gate,
            GateModel,
            ReporterOpenings,
            Reporter,
        ];
        fixed.into_iter().chain(providers.iter().copied().map(Collector))
    }
}

/// A stream that keeps the latest record under each key.
#[derive(Clone, Copy, Debug)]
pub enum Book {
    Incidents,
    Joins,
    /// Its records expire, and are too small to be spooled.
    Notified,
}

impl Book {
    pub(crate) fn route(self) -> Route {
        match self {
            Self::Incidents => INCIDENTS,
            Self::Joins => JOINS,
            Self::Notified => NOTIFIED,
        }
    }
}

/// The streams whose messages may refer to the spool.
pub fn spooling_routes() -> impl Iterator<Item = Route> {
    WORK_QUEUES.into_iter().chain([COLLECT, OVERDUE, INCIDENTS, JOINS, DEAD])
}

pub async fn apply(
    jetstream: &jetstream::Context,
    settings: &NatsSettings,
    providers: &[&'static str],
    sinks: &[Consumer],
) -> Result<(), BrokerError> {
    try_join_all(streams(settings).into_iter().map(|config| stream_setup::ensure(jetstream, config))).await?;

    let consumers = Consumer::all(providers).chain(sinks.iter().copied()).map(|consumer| async move {
        let mut config = pull::Config {
            durable_name: Some(consumer.name()),
            ack_policy: AckPolicy::Explicit,
            ack_wait: ACK_WAIT,
            max_ack_pending: MAX_UNACKNOWLEDGED,
            ..Default::default()
        };
        if let Consumer::Sink(_) = consumer {
            config.deliver_policy = DeliverPolicy::New;
            config.max_ack_pending = 1;
            config.inactive_threshold = SINK_MEMORY;
        }
        let created = jetstream.create_consumer_on_stream(config, consumer.route().stream).await;
        created.map_err(BrokerError::at(format!("set up the consumer {}", consumer.name())))
    });
    try_join_all(consumers).await.map(drop)
}

pub fn streams(settings: &NatsSettings) -> Vec<Config> {
    let max_bytes = i64::from(settings.max_stream_mib) << 20;
    let stream = |route: Route, tokens: &str| Config {
        name: route.stream.to_owned(),
        subjects: vec![format!("{}{tokens}", route.subject)],
        num_replicas: settings.replicas,
        duplicate_window: DUPLICATE_WINDOW,
        ..Default::default()
    };
    let history = |route, max_age: Duration| Config {
        max_bytes,
        max_age: max_age.max(DUPLICATE_WINDOW),
        ..stream(route, ".>")
    };

    let mut streams = Vec::from(WORK_QUEUES.map(|route| Config {
        retention: RetentionPolicy::WorkQueue,
        discard: DiscardPolicy::New,
        max_bytes,
        ..stream(route, "")
    }));
    // Without a size, so that a slow model never holds up the rules.
    streams.extend([CONSULT, PROPOSED].map(|route| Config {
        retention: RetentionPolicy::WorkQueue,
        max_age: MODEL_PATIENCE,
        ..stream(route, "")
    }));
    // Without a limit, since it leads back to the reporter that feeds it.
    streams.push(Config { retention: RetentionPolicy::WorkQueue, ..stream(OVERDUE, "") });
    // Without a limit, since the projector both feeds it and drains what the collectors answer.
    streams.push(Config { retention: RetentionPolicy::Interest, ..stream(COLLECT, "") });
    streams.extend(
        [INCIDENTS, JOINS].map(|route| Config { max_messages_per_subject: 1, ..stream(route, ".>") }),
    );
    streams.push(Config {
        retention: RetentionPolicy::Interest,
        max_messages: MAX_NOTICES,
        max_age: SINK_MEMORY,
        ..stream(NOTICES, "")
    });
    streams.push(Config { max_messages_per_subject: 1, max_age: SINK_MEMORY, ..stream(NOTIFIED, ".>") });
    streams.extend([history(REPORTS, settings.report_retention), history(DEAD, DEAD_LETTER_RETENTION)]);
    streams
}
