//! SkyWalking's spans. They are numbered within a segment, which is one thread's part of a trace.

use inquest_schemas::{Span, SpanKind};
use jiff::Timestamp;
use serde::Deserialize;

use crate::traces::{attributes, backend::split_name};

pub const FIELDS: &str = "spans { traceId segmentId spanId parentSpanId refs { traceId parentSegmentId parentSpanId } \
    serviceCode startTime endTime endpointName type peer isError layer tags { key value } logs { data { key value } } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    trace_id: String,
    segment_id: String,
    span_id: i64,
    parent_span_id: i64,
    #[serde(default)]
    refs: Vec<Reference>,
    service_code: String,
    start_time: i64,
    end_time: i64,
    endpoint_name: Option<String>,
    r#type: String,
    peer: Option<String>,
    is_error: Option<bool>,
    layer: Option<String>,
    #[serde(default)]
    tags: Vec<Pair>,
    #[serde(default)]
    logs: Vec<Log>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    trace_id: String,
    parent_segment_id: String,
    parent_span_id: i64,
}

#[derive(Deserialize)]
struct Log {
    data: Option<Vec<Pair>>,
}

#[derive(Deserialize)]
struct Pair {
    key: String,
    value: Option<String>,
}

/// Reads a trace's `spans`.
pub fn read(spans: &str) -> anyhow::Result<Vec<Span>> {
    serde_json::from_str::<Vec<Written>>(spans)?.iter().map(span).collect()
}

fn span(written: &Written) -> anyhow::Result<Span> {
    let id = |segment: &str, number: i64| format!("{segment}-{number}");
    let parent = if written.parent_span_id >= 0 {
        Some(id(&written.segment_id, written.parent_span_id))
    } else {
        let reference = written.refs.iter().find(|reference| reference.trace_id == written.trace_id);
        reference.map(|reference| id(&reference.parent_segment_id, reference.parent_span_id))
    };
    let (service, namespace) = split_name(&written.service_code);
    let millis = u64::try_from(written.end_time.saturating_sub(written.start_time)).unwrap_or(0);
    let mut span = Span {
        trace_id: written.trace_id.clone(),
        id: id(&written.segment_id, written.span_id),
        parent,
        service: service.to_owned(),
        namespace: namespace.map(Into::into),
        operation: written.endpoint_name.clone().unwrap_or_default(),
        kind: match (written.r#type.as_str(), written.layer.as_deref()) {
            ("Entry", Some("MQ")) => SpanKind::Consumer,
            ("Exit", Some("MQ")) => SpanKind::Producer,
            ("Entry", _) => SpanKind::Server,
            ("Exit", _) => SpanKind::Client,
            _ => SpanKind::Internal,
        },
        start: Timestamp::from_millisecond(written.start_time)?,
        duration_micros: millis.saturating_mul(1000),
        error: written.is_error == Some(true),
        ..Span::default()
    };
    let logged = written.logs.iter().flat_map(|log| log.data.iter().flatten());
    let pairs = written.tags.iter().chain(logged).filter_map(|Pair { key, value }| {
        let key = match key.as_str() {
            "message" if written.is_error == Some(true) => "exception.message",
            "status_code" => "http.status_code",
            other => other,
        };
        Some((key, value.as_deref()?))
    });
    let host = written.peer.as_deref().map(|peer| peer.rsplit_once(':').map_or(peer, |(host, _)| host));
    attributes::apply(&mut span, pairs.chain(host.map(|host| ("server.address", host))));
    for log in &written.logs {
        let fields = log.data.iter().flatten().filter_map(|pair| Some((&*pair.key, pair.value.as_deref()?)));
        attributes::add_log(&mut span, &Vec::from_iter(fields));
    }
    Ok(span)
}
