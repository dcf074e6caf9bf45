//! Spans in Jaeger's internal form, which is also what its interface downloads.

use std::{borrow::Cow, collections::HashMap};

use inquest_schemas::{Span, SpanKind};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::traces::attributes;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    #[serde(rename = "traceID")]
    trace_id: String,
    #[serde(rename = "spanID")]
    id: String,
    #[serde(rename = "processID")]
    process: String,
    operation_name: String,
    references: Option<Vec<Reference>>,
    start_time: i64,
    duration: u64,
    tags: Option<Vec<Tag>>,
    logs: Option<Vec<Log>>,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "refType")]
    kind: String,
    #[serde(rename = "traceID")]
    trace_id: String,
    #[serde(rename = "spanID")]
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Process {
    service_name: String,
    tags: Option<Vec<Tag>>,
}

#[derive(Deserialize)]
struct Log {
    fields: Option<Vec<Tag>>,
}

#[derive(Deserialize)]
struct Tag {
    key: String,
    #[serde(default)]
    value: Value,
}

impl Tag {
    fn pair(&self) -> (&str, Cow<'_, str>) {
        (&self.key, self.value.as_str().map_or_else(|| self.value.to_string().into(), Into::into))
    }
}

/// Reads a trace's `spans` and `processes`.
pub fn read(spans: &str, processes: &str) -> anyhow::Result<Vec<Span>> {
    let processes: HashMap<String, Process> = serde_json::from_str(processes)?;
    serde_json::from_str::<Vec<Written>>(spans)?
        .into_iter()
        .map(|written| span(written, &processes))
        .collect()
}

fn span(written: Written, processes: &HashMap<String, Process>) -> anyhow::Result<Span> {
    let process = processes.get(&written.process);
    let logged = written.logs.iter().flatten().flat_map(|log| log.fields.iter().flatten());
    let shared = process.into_iter().flat_map(|process| process.tags.iter().flatten());
    let tags: Vec<_> = written.tags.iter().flatten().chain(logged).chain(shared).map(Tag::pair).collect();
    let get = |wanted: &str| tags.iter().find(|(key, _)| *key == wanted).map(|(_, value)| &**value);
    let references = written.references.into_iter().flatten();
    let parent = references
        .filter(|reference| reference.trace_id == written.trace_id)
        .min_by_key(|reference| reference.kind != "CHILD_OF");
    let mut span = Span {
        trace_id: written.trace_id,
        id: written.id,
        parent: parent.map(|parent| parent.id),
        service: process.map_or("unknown_service", |process| &process.service_name).to_owned(),
        operation: written.operation_name,
        kind: match get("span.kind") {
            Some("server") => SpanKind::Server,
            Some("client") => SpanKind::Client,
            Some("producer") => SpanKind::Producer,
            Some("consumer") => SpanKind::Consumer,
            Some("internal") => SpanKind::Internal,
            _ => SpanKind::Unspecified,
        },
        start: Timestamp::from_microsecond(written.start_time)?,
        duration_micros: written.duration,
        error: get("otel.status_code") == Some("ERROR"),
        exception: get("otel.status_description").map(Into::into),
        ..Span::default()
    };
    attributes::apply(&mut span, tags.iter().map(|(key, value)| (*key, &**value)));
    for log in written.logs.iter().flatten() {
        let fields = log.fields.iter().flatten().filter_map(|tag| Some((&*tag.key, tag.value.as_str()?)));
        attributes::add_log(&mut span, &Vec::from_iter(fields));
    }
    Ok(span)
}
