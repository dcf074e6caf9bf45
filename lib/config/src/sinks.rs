//! Where reports are sent. A sink is checked when it is opened, so that only the reporter needs its secrets.

use std::{path::PathBuf, time::Duration};

use secrecy::SecretString;
use serde::Deserialize;

use crate::values;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SinkSettings {
    pub kind: Option<SinkKind>,
    /// A webhook's address, which is its credential; or another address for Slack's or PagerDuty's API.
    pub url: Option<SecretString>,
    /// Slack's bot token, or PagerDuty's API key.
    pub token: Option<SecretString>,
    /// Signs a generic webhook. Several, with spaces between them, each sign.
    pub secret: Option<SecretString>,
    pub channel: Option<String>,
    /// The e-mail address of the PagerDuty user who writes the notes.
    pub from: Option<String>,
    /// The ids of the PagerDuty services that this cluster's alerts page. Empty means all.
    #[serde(deserialize_with = "values::list")]
    pub services: Vec<String>,
    pub ca_file: Option<PathBuf>,
    /// In this list and the next two, empty means all.
    #[serde(deserialize_with = "values::list")]
    pub namespaces: Vec<String>,
    #[serde(deserialize_with = "values::list")]
    pub severities: Vec<String>,
    #[serde(deserialize_with = "values::list")]
    pub verdicts: Vec<String>,
    /// How long a sink that cannot edit waits for more incidents with the same proven cause.
    #[serde(deserialize_with = "values::duration")]
    pub fold_wait: Duration,
}

impl Default for SinkSettings {
    fn default() -> Self {
        Self {
            kind: None,
            url: None,
            token: None,
            secret: None,
            channel: None,
            from: None,
            services: Vec::new(),
            ca_file: None,
            namespaces: Vec::new(),
            severities: Vec::new(),
            verdicts: Vec::new(),
            fold_wait: Duration::from_secs(10),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SinkKind {
    Slack,
    SlackWebhook,
    Teams,
    Pagerduty,
    Webhook,
}
