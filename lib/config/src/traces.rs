//! Traces and flows.

use std::{num::NonZeroU16, path::PathBuf};

use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::values;

/// The budget of each tracing backend, for one round.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TraceSettings {
    pub max_traces: NonZeroU16,
    pub max_searches: NonZeroU16,
}

impl Default for TraceSettings {
    fn default() -> Self {
        Self {
            max_traces: const { NonZeroU16::new(240).unwrap() },
            max_searches: const { NonZeroU16::new(72).unwrap() },
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HubbleSettings {
    /// Hubble Relay's gRPC address.
    #[serde(deserialize_with = "values::http_url")]
    pub url: Option<Url>,
    /// For a proxy in front of the relay, which itself checks only certificates.
    pub token: Option<SecretString>,
    /// Read again at each request, since such tokens rotate.
    pub token_file: Option<PathBuf>,
    /// PEM certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// The client's certificate and key. They are read again at each request, since they rotate.
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    /// The name in the relay's certificate, if not the address's host.
    pub server_name: Option<String>,
    /// For dropped flows and for the others, each.
    pub max_flows: usize,
}

impl Default for HubbleSettings {
    fn default() -> Self {
        Self {
            url: None,
            token: None,
            token_file: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
            server_name: None,
            max_flows: 20_000,
        }
    }
}
