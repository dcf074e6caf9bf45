//! The Loki provider.

use std::{
    cmp::Reverse,
    collections::HashSet,
    sync::{Arc, LazyLock},
};

use async_trait::async_trait;
use http::Method;
use inquest_config::{LogNames, LogStoreSettings};
use inquest_http::{Endpoint, Failure};
use inquest_schemas::{Interval, Labels, SourceStatus};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Batch, ERROR_WORDS, Lines, Live, Page, Store, known,
    records::{Record, Writer},
    wanted::{Wanted, pod_pattern},
};
use crate::{
    kernel,
    provider::{Provider, Registration},
};

pub const PROVIDER: Registration = Registration {
    name: "loki",
    live: |settings, _| {
        Box::pin(async {
            let endpoint = Endpoint::new("loki", &settings.loki)?;
            Ok(Box::new(Live(Loki { endpoint, settings: settings.logs.clone() })) as Box<dyn Provider>)
        })
    },
    from_files: |files| files.loki.open("Loki"),
};

struct Loki {
    endpoint: Endpoint,
    settings: LogStoreSettings,
}

#[derive(Deserialize)]
struct Answer<T> {
    /// Left out when there are no labels.
    data: Option<T>,
    #[serde(rename = "status")]
    _status: String,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Streams {
    result: Vec<Stream>,
}

#[derive(Deserialize)]
struct Stream {
    stream: Labels,
    values: Vec<Entry>,
}

/// Nanoseconds, the line, and with `categorize-labels` its structured metadata.
#[derive(Deserialize)]
struct Entry(String, String, #[serde(default)] Value);

impl Answer<Streams> {
    fn into_page(self, names: &LogNames) -> Result<Page, String> {
        let mut records = Vec::new();
        for Stream { stream, mut values } in self.data.ok_or("it has no data")?.result {
            let label = |name: &str| stream.get(name).map(String::as_str);
            let shared = Arc::new(Writer::of(names, label));
            // A saved answer may run forwards.
            if values.first().map(|entry| &entry.0) < values.last().map(|entry| &entry.0) {
                values.reverse();
            }
            for Entry(time, text, more) in values {
                let at =
                    time.parse::<i64>().ok().and_then(|time| Timestamp::from_nanosecond(time.into()).ok());
                let writer = match more.get("structuredMetadata") {
                    Some(more) => Arc::new(Writer::of(names, |name| label(name).or(more[name].as_str()))),
                    None => shared.clone(),
                };
                records.push(Record { writer, at: at.ok_or("a line's time is not in nanoseconds")?, text });
            }
        }
        // Loki orders only within a stream.
        records.sort_by_key(|record| Reverse(record.at));
        Ok(Page { records, warning: self.warnings.into_iter().next() })
    }
}

pub fn read(json: &[u8], origin: &Arc<str>) -> Result<Batch, String> {
    static NAMES: LazyLock<LogNames> = LazyLock::new(LogNames::default);
    let answer = serde_json::from_slice::<Answer<Streams>>(json).map_err(|error| error.to_string());
    let page = answer.and_then(|answer| answer.into_page(&NAMES));
    Batch::saved(origin, page.map_err(|error| format!("a Loki response that cannot be read: {error}"))?)
}

/// Loki leaves out the end of a range.
fn range(span: Interval) -> [(&'static str, String); 2] {
    // Padded, since up to ten digits are read as seconds.
    [("start", span.from.as_nanosecond()), ("end", span.to.as_nanosecond() + 1)]
        .map(|(name, nanoseconds)| (name, format!("{:011}", nanoseconds.max(0))))
}

/// A JSON string is also a LogQL string.
fn quoted(text: &str) -> Value {
    text.into()
}

#[async_trait]
impl Store for Loki {
    fn settings(&self) -> &LogStoreSettings {
        &self.settings
    }

    async fn indexed(&self, window: Interval) -> Result<HashSet<String>, Failure> {
        let request =
            self.endpoint.request(Method::GET, &["loki", "api", "v1", "labels"]).query(&range(window));
        Ok(self.endpoint.send(request).await?.json::<Answer<_>>()?.data.unwrap_or_default())
    }

    fn query(&self, wanted: &Wanted, lines: Lines, indexed: &HashSet<String>) -> Result<String, Failure> {
        let LogStoreSettings { names, only, kernel_streams, .. } = &self.settings;
        let matcher = |names: &[String], setting, operator: &str, value: &str| {
            Ok::<_, Failure>(format!("{}{operator}{}", known(names, setting, indexed)?[0], quoted(value)))
        };
        let in_namespace = |name: &String| matcher(&names.namespace, "namespace", "=", name);
        let mut matchers = match wanted {
            Wanted::Namespace(name) => vec![in_namespace(name)?],
            Wanted::Pods { namespace, workload, .. } => {
                vec![in_namespace(namespace)?, matcher(&names.pod, "pod", "=~", &pod_pattern(workload))?]
            }
            Wanted::Service { namespace, name } => {
                let service = matcher(&names.service, "service", "=", name);
                namespace.iter().map(in_namespace).chain([service]).collect::<Result<_, _>>()?
            }
            Wanted::Kernel => vec![kernel_streams.clone()],
        };
        matchers.extend(only.iter().map(|(name, value)| format!("{name}={}", quoted(value))));
        let filter = match (wanted, lines) {
            (Wanted::Kernel, _) => format!(" |~ {}", quoted(&kernel::PHRASES.join("|"))),
            (_, Lines::Errors) => format!(" |~ {}", quoted(&format!("(?i){}", ERROR_WORDS.join("|")))),
            (_, Lines::All) => String::new(),
        };
        Ok(format!("{{{}}}{filter}", matchers.join(",")))
    }

    async fn page(&self, query: &str, span: Interval, limit: usize) -> Result<Page, Failure> {
        let request = (self.endpoint.request(Method::GET, &["loki", "api", "v1", "query_range"]))
            .query(&[("query", query), ("direction", "backward"), ("limit", &limit.to_string())])
            .query(&range(span));
        let answer: Answer<Streams> = self.endpoint.send(request).await?.json()?;
        let unexpected =
            |error| Failure::new(SourceStatus::Failed, format!("not an answer of loki: {error}"));
        answer.into_page(&self.settings.names).map_err(unexpected)
    }
}
