//! Recognises the backends' answers, from a server or in a file.

use anyhow::{Context, ensure};
use inquest_http::{Failure, Reply, refusal};
use inquest_schemas::{SourceStatus, Span, cut};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{backend::Found, jaeger, otlp, skywalking};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wrapping<'a> {
    /// Tempo's first version names it `batches`.
    #[serde(borrow, alias = "batches")]
    resource_spans: Option<&'a RawValue>,
    /// Tempo's second version, and SkyWalking's queries.
    #[serde(alias = "queryTrace", alias = "queryTraces")]
    trace: Option<&'a RawValue>,
    /// Jaeger's third version.
    result: Option<&'a RawValue>,
    /// GraphQL's answer, or a list in Jaeger's internal form.
    data: Option<&'a RawValue>,
    traces: Option<&'a RawValue>,
    spans: Option<&'a RawValue>,
    processes: Option<&'a RawValue>,
    status: Option<&'a RawValue>,
    root_service_name: Option<&'a RawValue>,
}

/// `data.queryTraces.traces[]`, which is the deepest.
const MAX_DEPTH: usize = 4;

/// The spans in one JSON document, which may hold none.
pub fn read(json: &[u8]) -> anyhow::Result<Vec<Span>> {
    let mut found = Found::default();
    unwrap(str::from_utf8(json)?, &mut found, MAX_DEPTH)?;
    Ok(found.spans)
}

fn unwrap(json: &str, found: &mut Found, depth: usize) -> anyhow::Result<()> {
    let parts: Vec<&RawValue> = if json.trim_start().starts_with('[') {
        serde_json::from_str(json)?
    } else {
        let wrapping: Wrapping = serde_json::from_str(json).unwrap_or_default();
        ensure!(
            wrapping.root_service_name.is_none(),
            "a Tempo search result holds no whole traces: save /api/traces/ID"
        );
        if wrapping.status.is_some_and(|status| status.get() == "\"PARTIAL\"") {
            found.shortfall = Some("a trace was larger than Tempo's limit".into());
        }
        match (wrapping.resource_spans, wrapping.spans, wrapping.processes) {
            (Some(spans), ..) => {
                found.spans.extend(otlp::read(spans.get()).context("OTLP spans cannot be read")?)
            }
            (_, Some(spans), Some(processes)) => found
                .spans
                .extend(jaeger::read(spans.get(), processes.get()).context("Jaeger's spans cannot be read")?),
            (_, Some(spans), None) if spans.get().contains("\"segmentId\"") => found
                .spans
                .extend(skywalking::read(spans.get()).context("SkyWalking's spans cannot be read")?),
            _ => {}
        }
        [wrapping.trace, wrapping.result, wrapping.data, wrapping.traces].into_iter().flatten().collect()
    };
    parts.iter().filter(|_| depth > 0).try_for_each(|part| unwrap(part.get(), found, depth - 1))
}

/// A server may stream its answer as several documents.
pub fn answer(reply: &Reply) -> Result<Found, Failure> {
    if !reply.code.is_success() {
        return Err(refusal(reply.code, &reply.body));
    }
    let mut found = Found::default();
    let mut documents = serde_json::Deserializer::from_slice(&reply.body).into_iter::<&RawValue>();
    documents.try_for_each(|document| unwrap(document?.get(), &mut found, MAX_DEPTH)).map_err(|error| {
        Failure::new(
            SourceStatus::Failed,
            format!("not an answer with traces: {}", cut(&format!("{error:#}"), 200)),
        )
    })?;
    Ok(found)
}
