//! Spans from any tracing backend, condensed into bounded evidence.

mod attributes;
mod backend;
mod calls;
mod exemplars;
mod forest;
pub mod formats;
mod jaeger;
mod otlp;
mod sample;
mod skywalking;
mod tempo;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use inquest_config::{HttpSettings, Settings};
use inquest_http::{Endpoint, Failure};
use inquest_schemas::{Scope, Span, messages::Request, trace_id, trace_ids_in};
use tokio::time::Instant;

use self::{backend::Backend, forest::Forest, sample::Sampler};
use crate::{
    Files,
    provider::{Findings, Opened, Provider, Registration},
};

const MAX_NAMED_IDS: usize = 16;

/// Spans in files, whichever backend they came from.
pub const PROVIDER: Registration = Registration {
    name: "traces",
    live: |_, _| {
        Box::pin(async {
            Err(Failure::not_configured("live traces come from tempo.url, jaeger.url or skywalking.url"))
        })
    },
    from_files: |files| match std::mem::take(&mut files.spans) {
        spans if spans.is_empty() => Err(Failure::not_configured("the files hold no traces")),
        spans => Ok(Box::new(Saved(spans))),
    },
};

pub const TEMPO: Registration = Registration {
    name: "tempo",
    live: |settings, _| sampler("tempo", &settings.tempo, settings, tempo::Tempo),
    from_files: only_live,
};

pub const JAEGER: Registration = Registration {
    name: "jaeger",
    live: |settings, _| sampler("jaeger", &settings.jaeger, settings, jaeger::Jaeger),
    from_files: only_live,
};

pub const SKYWALKING: Registration = Registration {
    name: "skywalking",
    live: |settings, _| sampler("skywalking", &settings.skywalking, settings, skywalking::SkyWalking),
    from_files: only_live,
};

fn sampler<B: Backend + 'static>(
    name: &'static str,
    http: &HttpSettings,
    settings: &Settings,
    backend: fn(Endpoint) -> B,
) -> BoxFuture<'static, Opened> {
    let sampler = |endpoint| {
        Box::new(Sampler { backend: backend(endpoint), budget: settings.traces }) as Box<dyn Provider>
    };
    Box::pin(std::future::ready(Endpoint::new(name, http).map(sampler)))
}

fn only_live(_: &mut Files) -> Opened {
    Err(Failure::not_configured("spans in files count as the source \"traces\""))
}

/// The traces that the person or the alerts point to.
fn named_ids(scope: &Scope) -> Vec<String> {
    let given =
        scope.trace.iter().flat_map(|text| trace_id(text.trim()).into_iter().chain(trace_ids_in(text)));
    let noted = scope.note.iter().flat_map(|note| trace_ids_in(note));
    let pairs = scope.alerts.iter().flat_map(|alert| alert.labels.iter().chain(&alert.annotations));
    let alerted =
        pairs.flat_map(|(name, value)| trace_ids_in(&format!("{name} {value}")).collect::<Vec<_>>());
    let mut ids = Vec::new();
    for id in given.chain(noted).chain(alerted) {
        if ids.len() < MAX_NAMED_IDS && !ids.contains(&id) {
            ids.push(id);
        }
    }
    ids
}

/// Statistics of each kind of call, and a few whole traces. Spans outside the window become the baseline.
pub fn condense(spans: &[Span], scope: &Scope, query: &Arc<str>) -> Findings {
    let forest = Forest::new(spans);
    let mut findings = calls::observe(&forest, scope, query);
    findings.observations.extend(exemplars::observe(&forest, scope, query));
    findings
}

struct Saved(Vec<Span>);

#[async_trait]
impl Provider for Saved {
    async fn observe(&self, request: &Request, _: Instant) -> Findings {
        // The first round took all that there is.
        if request.round > 0 {
            return Findings::default();
        }
        condense(&self.0, &request.scope, &"spans in files".into())
    }
}
