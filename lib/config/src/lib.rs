//! Settings, from `inquest.toml` and `INQUEST_SECTION__KEY` variables. docs/settings.md explains each.

mod alerts;
mod load;
mod logs;
mod metrics;
mod model;
mod sinks;
mod sources;
mod storage;
mod traces;
mod values;

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf};

pub use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

pub use self::{
    alerts::*, load::SettingsError, logs::*, metrics::*, model::*, sinks::*, sources::*, storage::*,
    traces::*,
};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// This cluster's name in reports, and in alerts' `cluster` label.
    pub cluster: String,
    pub data_dir: PathBuf,
    pub listen: SocketAddr,
    /// Where people reach the viewer, for links to it.
    #[serde(deserialize_with = "values::http_url")]
    pub public_url: Option<url::Url>,
    pub log: LogSettings,
    pub auth: AuthSettings,
    pub nats: NatsSettings,
    pub archive: ArchiveSettings,
    pub alerts: AlertSettings,
    pub collect: CollectSettings,
    pub kubernetes: KubernetesSettings,
    pub loki: HttpSettings,
    pub opensearch: HttpSettings,
    pub logs: LogStoreSettings,
    pub prometheus: HttpSettings,
    pub metrics: MetricsSettings,
    pub tempo: HttpSettings,
    pub jaeger: HttpSettings,
    pub skywalking: HttpSettings,
    pub traces: TraceSettings,
    pub hubble: HubbleSettings,
    pub model: ModelSettings,
    pub sinks: BTreeMap<String, SinkSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cluster: "default".to_owned(),
            data_dir: default_data_dir(),
            listen: SocketAddr::from(([127, 0, 0, 1], 8480)),
            public_url: None,
            log: LogSettings::default(),
            auth: AuthSettings::default(),
            nats: NatsSettings::default(),
            archive: ArchiveSettings::default(),
            alerts: AlertSettings::default(),
            collect: CollectSettings::default(),
            kubernetes: KubernetesSettings::default(),
            loki: HttpSettings::default(),
            opensearch: HttpSettings::default(),
            logs: LogStoreSettings::default(),
            prometheus: HttpSettings::default(),
            metrics: MetricsSettings::default(),
            tempo: HttpSettings::default(),
            jaeger: HttpSettings::default(),
            skywalking: HttpSettings::default(),
            traces: TraceSettings::default(),
            hubble: HubbleSettings::default(),
            model: ModelSettings::default(),
            sinks: BTreeMap::new(),
        }
    }
}

fn default_data_dir() -> PathBuf {
    let shared = std::env::var_os("XDG_DATA_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let shared = shared.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    shared.unwrap_or_default().join("inquest")
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    /// A `tracing` filter. Unset, it depends on the command.
    pub level: Option<String>,
    pub json: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuthSettings {
    pub ingest_token: Option<SecretString>,
    pub read_token: Option<SecretString>,
}
