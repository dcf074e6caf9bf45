//! The OpenSearch provider, which also speaks to Elasticsearch.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::{Arc, LazyLock},
};

use async_trait::async_trait;
use http::Method;
use inquest_config::LogStoreSettings;
use inquest_http::{Endpoint, Failure};
use inquest_schemas::{Interval, SourceStatus};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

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
    name: "opensearch",
    live: |settings, _| {
        Box::pin(async {
            let endpoint = Endpoint::new("opensearch", &settings.opensearch)?;
            Ok(Box::new(Live(OpenSearch { endpoint, settings: settings.logs.clone() })) as Box<dyn Provider>)
        })
    },
    from_files: |files| files.opensearch.open("OpenSearch"),
};

/// Dynamic mapping makes a string a text field, with the exact value under this suffix.
const KEYWORD: &str = ".keyword";

struct OpenSearch {
    endpoint: Endpoint,
    settings: LogStoreSettings,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    timed_out: bool,
    #[serde(default, rename = "_shards")]
    shards: Shards,
    hits: Hits,
}

#[derive(Default, Deserialize)]
struct Shards {
    total: u64,
    failed: u64,
}

#[derive(Deserialize)]
struct Hits {
    hits: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    #[serde(default, rename = "_source")]
    source: Value,
    #[serde(default)]
    sort: Value,
}

/// A dotted name may be one key, or nested keys, or some of each.
fn field<'a>(document: &'a Value, name: &str) -> Option<&'a Value> {
    let nested = |(dot, _)| field(document.get(&name[..dot])?, &name[dot + 1..]);
    document.get(name).or_else(|| name.match_indices('.').find_map(nested))
}

impl Answer {
    fn into_page(
        self,
        settings: &LogStoreSettings,
        time: impl Fn(&Hit) -> Option<Timestamp>,
    ) -> Result<Page, String> {
        let mut has_message = self.hits.hits.is_empty();
        let record = |hit: &Hit| {
            let text = |name: &str| field(&hit.source, name)?.as_str();
            let message = settings.names.message.iter().find_map(|name| text(name));
            has_message |= message.is_some();
            Some(Record {
                writer: Arc::new(Writer::of(&settings.names, text)),
                at: time(hit)?,
                text: message.unwrap_or_default().to_owned(),
            })
        };
        let records: Option<Vec<Record>> = self.hits.hits.iter().map(record).collect();
        let mut records = records.ok_or_else(|| format!("a hit has no time in {}", settings.time_field))?;
        if records.first().map(|record| record.at) < records.last().map(|record| record.at) {
            records.reverse();
        }
        records.sort_by_key(|record| Reverse(record.at));
        let warning = match self.shards {
            _ if self.timed_out => Some("the search timed out on some shards".to_owned()),
            Shards { failed: failed @ 1.., total } => Some(format!("{failed} of {total} shards failed")),
            _ => (!has_message).then(|| "no hit has any of the fields in logs.names.message".to_owned()),
        };
        Ok(Page { records, warning })
    }
}

pub fn read(json: &[u8], origin: &Arc<str>) -> Result<Batch, String> {
    static SETTINGS: LazyLock<LogStoreSettings> = LazyLock::new(LogStoreSettings::default);
    let time = |hit: &Hit| match field(&hit.source, &SETTINGS.time_field)? {
        Value::String(text) => text.parse().ok(),
        number => Timestamp::from_millisecond(number.as_i64()?).ok(),
    };
    let answer = serde_json::from_slice::<Answer>(json).map_err(|error| error.to_string());
    let page = answer.and_then(|answer| answer.into_page(&SETTINGS, time));
    Batch::saved(origin, page.map_err(|error| format!("a search response that cannot be read: {error}"))?)
}

fn any(clauses: impl IntoIterator<Item = Value>) -> Value {
    json!({"bool": {"should": Vec::from_iter(clauses), "minimum_should_match": 1}})
}

fn with_keywords<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    names.into_iter().flat_map(|name| [name.clone(), format!("{name}{KEYWORD}")]).collect()
}

impl OpenSearch {
    fn request(&self, method: Method, action: &str) -> reqwest::RequestBuilder {
        self.endpoint.request(method, &[&self.settings.indices.join(","), action])
    }
}

#[async_trait]
impl Store for OpenSearch {
    fn settings(&self) -> &LogStoreSettings {
        &self.settings
    }

    async fn indexed(&self, _: Interval) -> Result<HashSet<String>, Failure> {
        #[derive(Deserialize)]
        struct Capabilities {
            /// By name, and then by type.
            fields: HashMap<String, HashMap<String, Value>>,
        }
        let LogStoreSettings { names, only, time_field, indices, .. } = &self.settings;
        let asked = with_keywords(names.all().chain(only.keys()).chain([time_field])).join(",");
        let request = self.request(Method::GET, "_field_caps").query(&[("fields", asked)]);
        let Capabilities { mut fields } = self.endpoint.send(request).await?.json()?;
        // A pattern that matches no index is answered as a success.
        if !fields.contains_key(time_field) {
            let detail = format!("no index in {} has the field {time_field}", indices.join(", "));
            return Err(Failure::new(SourceStatus::Failed, detail));
        }
        fields.retain(|_, types| types.keys().any(|kind| kind.ends_with("keyword") || kind == "wildcard"));
        Ok(fields.into_keys().collect())
    }

    fn query(&self, wanted: &Wanted, lines: Lines, indexed: &HashSet<String>) -> Result<String, Failure> {
        let LogStoreSettings { names, only, .. } = &self.settings;
        let matching = |names: &[String], setting, kind: &str, value: &str| {
            let names = with_keywords(names);
            let clauses =
                known(&names, setting, indexed)?.into_iter().map(|name| json!({kind: {name: value}}));
            Ok::<_, Failure>(any(clauses))
        };
        let in_namespace = |name: &String| matching(&names.namespace, "namespace", "term", name);
        let says = |kind: &str, text: &str| any(names.message.iter().map(|name| json!({kind: {name: text}})));
        let mut filters = match wanted {
            Wanted::Namespace(name) => vec![in_namespace(name)?],
            Wanted::Pods { namespace, workload, .. } => {
                vec![in_namespace(namespace)?, matching(&names.pod, "pod", "regexp", &pod_pattern(workload))?]
            }
            Wanted::Service { namespace, name } => {
                let service = matching(&names.service, "service", "term", name);
                namespace.iter().map(in_namespace).chain([service]).collect::<Result<_, _>>()?
            }
            Wanted::Kernel => vec![any(kernel::PHRASES.map(|phrase| says("match_phrase", phrase)))],
        };
        for (name, value) in only {
            let missing =
                |_| Failure::not_configured(format!("logs.only names {name}, which is no keyword field"));
            filters.push(matching(std::slice::from_ref(name), "", "term", value).map_err(missing)?);
        }
        if lines == Lines::Errors {
            filters.push(says("match", &ERROR_WORDS.join(" ")));
        }
        Ok(json!({"bool": {"filter": filters}}).to_string())
    }

    async fn page(&self, query: &str, span: Interval, limit: usize) -> Result<Page, Failure> {
        let LogStoreSettings { names, time_field, .. } = &self.settings;
        let query: Value = serde_json::from_str(query).map_err(|error| Failure::of(&error))?;
        let [from, to] = [span.from, span.to].map(|moment| format!("{moment:.9}"));
        let range = json!({"gte": from, "lte": to, "format": "strict_date_optional_time_nanos"});
        let by_time = json!({"order": "desc", "numeric_type": "date_nanos", "unmapped_type": "date_nanos"});
        let search = json!({
            "query": {"bool": {"filter": [query, {"range": {time_field: range}}]}},
            // Within a shard, the lines of one instant keep the order in which they came.
            "sort": [{time_field: by_time}, {"_doc": "desc"}],
            "size": limit,
            "track_total_hits": false,
            "_source": Vec::from_iter(names.all()),
        });
        let answer: Answer =
            self.endpoint.send(self.request(Method::POST, "_search").json(&search)).await?.json()?;
        let time = |hit: &Hit| Timestamp::from_nanosecond(hit.sort[0].as_i64()?.into()).ok();
        answer.into_page(&self.settings, time).map_err(|error| Failure::new(SourceStatus::Failed, error))
    }
}
