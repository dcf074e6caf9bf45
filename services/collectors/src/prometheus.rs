//! The Prometheus provider: profiles say what to read, from a server or from saved responses.

mod budget;
mod check;
mod client;
mod grid;
mod live;
mod parse;
mod profile;
mod profiles;
mod promql;
mod samples;
mod saved;
mod signals;

use std::sync::Arc;

use inquest_config::MetricsSettings;
use inquest_http::Failure;
use inquest_schemas::{ObjectRef, Series, SourceStatus, likely_owner, messages::Request};

pub use self::{
    check::check,
    parse::{Answer, span},
    profiles::Profiles,
};
use self::{live::Live, saved::Saved};
use crate::provider::{Provider, Registration};

pub const PROVIDER: Registration = Registration {
    name: "prometheus",
    live: |settings, _| Box::pin(async { Ok(Box::new(Live::new(settings)?) as Box<dyn Provider>) }),
    from_files: |files| match std::mem::take(&mut files.metrics) {
        saved if saved.is_empty() => Err(Failure::not_configured("the files hold no Prometheus responses")),
        saved => Ok(Box::new(Saved { files: saved, profiles: load(&files.metrics_settings)? })),
    },
};

/// The series of one saved response.
pub struct Metrics {
    origin: Arc<str>,
    warning: Option<String>,
    pub series: Vec<Series>,
}

impl Metrics {
    pub fn new(origin: Arc<str>, answer: Answer) -> Self {
        Self { origin, warning: answer.warning().map(Into::into), series: answer.into_series().collect() }
    }
}

/// A series, and the expression or the file that gave it.
struct Sourced {
    origin: Arc<str>,
    series: Series,
}

fn load(settings: &MetricsSettings) -> Result<Profiles, Failure> {
    Profiles::load(settings).map_err(|error| Failure::new(SourceStatus::Failed, format!("{error:#}")))
}

fn concerns_targets(series: &Series, request: &Request) -> bool {
    let mut names = request.targets.iter().map(workload_name);
    names.any(|name| series.labels.values().any(|value| value.starts_with(name)))
}

/// What the names of a target's pods begin with.
fn workload_name(target: &ObjectRef) -> &str {
    likely_owner(&target.name).filter(|_| target.kind == "Pod").map_or(&target.name, |owner| owner.name)
}
