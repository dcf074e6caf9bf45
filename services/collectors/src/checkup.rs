//! Tries each live source as an investigation would, for `inquest doctor`.

use futures::{FutureExt, future::join_all};
use inquest_config::Settings;
use inquest_http::Failure;
use inquest_schemas::{Interval, ObjectRef, Scope, SourceStatus, messages::Request};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use tokio::time::Instant;

use crate::{PROVIDERS, kubernetes, prometheus, provider::Registration, traces};

const WINDOW: SignedDuration = SignedDuration::from_mins(15);

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub status: Health,
    /// What was verified, or what is wrong.
    pub detail: String,
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Failed,
    NotConfigured,
}

impl Check {
    pub fn new(name: &str, status: Health, detail: impl ToString) -> Self {
        Self { name: name.to_owned(), status, detail: detail.to_string(), remedy: None }
    }

    pub fn remedy(self, remedy: impl ToString) -> Self {
        Self { remedy: Some(remedy.to_string()), ..self }
    }

    /// For a source whose settings are in the section `name`.
    pub(crate) fn unreachable(name: &str, Failure { status, detail }: Failure) -> Self {
        let remedy = match status {
            SourceStatus::NotConfigured => return Self::new(name, Health::NotConfigured, detail),
            SourceStatus::TimedOut => {
                format!("Check that {name}.url can be reached from here, or raise collect.timeout")
            }
            _ if name == "hubble" => {
                "hubble.url must be Hubble Relay's gRPC address. For TLS, set hubble.ca_file, \
                hubble.server_name, hubble.cert_file and hubble.key_file"
                    .to_owned()
            }
            SourceStatus::Denied => format!(
                "Set {name}.token, {name}.token_file, or {name}.username and {name}.password; and {name}.tenant if it has tenants"
            ),
            _ if detail.contains("certificate") => {
                format!("Set {name}.ca_file to the PEM file of the server's CA")
            }
            _ => format!(
                "Check the [{name}] settings: {name}.url is the server's base address, with any path prefix"
            ),
        };
        Self::new(name, Health::Failed, detail).remedy(remedy)
    }
}

/// All at once, each within `collect.timeout`.
pub async fn check_sources(settings: &Settings) -> Vec<Check> {
    let (now, deadline) = (Timestamp::now(), Instant::now() + settings.collect.timeout);
    let window = Interval::between(now - WINDOW, now);
    // The other one stands for spans in files.
    let live = PROVIDERS.iter().filter(|provider| provider.name != traces::PROVIDER.name);
    let checks = live.map(|provider| match provider.name {
        name if name == kubernetes::PROVIDER.name => {
            kubernetes::check(&settings.kubernetes, deadline).boxed()
        }
        name if name == prometheus::PROVIDER.name => {
            prometheus::check(settings, window, deadline).map(|check| vec![check]).boxed()
        }
        _ => sample(provider, settings, window, deadline).map(|check| vec![check]).boxed(),
    });
    join_all(checks).await.into_iter().flatten().collect()
}

/// Asks about one namespace.
async fn sample(provider: &Registration, settings: &Settings, window: Interval, deadline: Instant) -> Check {
    let name = provider.name;
    let opened = match (provider.live)(settings, None).await {
        Ok(opened) => opened,
        Err(failure) => return Check::unreachable(name, failure),
    };
    let namespace = settings.kubernetes.namespaces.first().map_or("kube-system", String::as_str);
    let scope = Scope::new(&settings.cluster, ObjectRef::new("Namespace", None, namespace), window);
    let findings = opened.observe(&Request::first(scope), deadline).await;
    let asked = format!("namespace {namespace} in the last {} minutes", WINDOW.as_mins());
    let gap = |statuses: &[SourceStatus]| {
        let gap = findings.gaps.iter().find(|gap| statuses.contains(&gap.status))?;
        Some(Failure::new(gap.status, gap.detail.clone().unwrap_or_default()))
    };
    let trouble = gap(&[SourceStatus::Denied, SourceStatus::TimedOut, SourceStatus::Failed]);
    match (findings.observations.len(), trouble) {
        (0, Some(failure)) => Check::unreachable(name, failure),
        (_, Some(failure)) => Check { status: Health::Warning, ..Check::unreachable(name, failure) },
        (0, None) => match findings
            .gaps
            .iter()
            .find(|gap| gap.status == SourceStatus::NotConfigured && gap.what.contains(namespace))
        {
            Some(gap) => Check::new(name, Health::Warning, gap.detail.as_deref().unwrap_or(&gap.what))
                .remedy(format!(
                    "Set logs.names to the names that your log shipper uses, and check {name}.tenant"
                )),
            None => Check::new(name, Health::Ok, format!("answers, and has nothing about {asked}")),
        },
        (_, None) => Check::new(name, Health::Ok, format!("gives evidence about {asked}")),
    }
}
