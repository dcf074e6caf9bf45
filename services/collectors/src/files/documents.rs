//! Recognises what one file holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use inquest_schemas::{ObjectRef, Span};
use rayon::prelude::*;
use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::logs;
use crate::{
    hubble,
    kubernetes::{Complete, Item, RawLog, kinds::Kind},
    log_store::{Batch, loki, opensearch},
    prometheus::Metrics,
    traces::formats,
};

#[derive(Default)]
pub struct Contents {
    pub items: Vec<Item>,
    /// An empty list of a namespaced kind does not say which namespace it is of, and has none here.
    pub complete: Vec<Complete>,
    pub logs: Vec<(ObjectRef, RawLog)>,
    pub loki: Vec<Batch>,
    pub opensearch: Vec<Batch>,
    pub metrics: Vec<Metrics>,
    pub spans: Vec<Span>,
    pub flows: Vec<hubble::Event>,
    pub webhooks: Vec<Vec<u8>>,
    /// Why the file, or a part of it, is of no use.
    pub problems: BTreeSet<String>,
    /// Kinds that were passed over.
    pub other_kinds: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    kind: Option<String>,
    api_version: Option<String>,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
    metadata: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
    alerts: Option<&'a RawValue>,
    hits: Option<&'a RawValue>,
    flow: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Marks {
    kind: Option<String>,
    api_version: Option<String>,
    r#continue: Option<String>,
    result_type: Option<String>,
}

impl Marks {
    fn of(json: Option<&RawValue>) -> Self {
        json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }
}

enum Skipped {
    Kind(String),
    Problem(String),
}

impl Contents {
    /// `text` is UTF-8.
    pub fn read(text: &Bytes, origin: &Arc<str>) -> Self {
        static YAML_OBJECT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m-u)^(- )?(apiVersion|kind): ").expect("the pattern is valid"));
        let mut contents = Self::default();
        let (logs, rest) = logs::split_dump(text, origin);
        contents.logs = logs;
        for part in rest {
            if matches!(part.trim_ascii_start().first(), Some(b'{' | b'[')) {
                contents.read_json(&part, origin);
            } else if YAML_OBJECT.is_match(&part) {
                contents.read_yaml(&part, origin);
            }
        }
        contents
    }

    pub fn is_empty(&self) -> bool {
        self.items.len()
            + self.complete.len()
            + self.logs.len()
            + self.loki.len()
            + self.opensearch.len()
            + self.metrics.len()
            + self.spans.len()
            + self.flows.len()
            + self.webhooks.len()
            == 0
    }

    fn read_yaml(&mut self, text: &[u8], origin: &Arc<str>) {
        // The default budget is for settings files; aliases have limits of their own.
        let options = serde_saphyr::options! { budget: None, strict_booleans: true, with_snippet: false };
        match serde_saphyr::from_slice_multiple_with_options::<Value>(text, options) {
            Ok(documents) => {
                documents.iter().for_each(|each| self.read_json(&each.to_string().into(), origin))
            }
            Err(error) => self.problems.extend([format!("not valid YAML: {error}")]),
        }
    }

    fn read_json(&mut self, text: &Bytes, origin: &Arc<str>) {
        if let Ok(items) = serde_json::from_slice::<Vec<&RawValue>>(text) {
            if Marks::of(items.first().copied()).kind.is_none() {
                // `jq` makes lists of flows and of traces too.
                for item in items.iter().map(|item| item.get()).filter(|item| item.starts_with('{')) {
                    self.read_json(&text.slice_ref(item.as_bytes()), origin);
                }
                if !self.is_empty() {
                    return;
                }
            }
            return self.read_items(&items, &Marks::default(), text, origin);
        }
        // Exporters write other things between flows and spans, and may begin with those.
        static EXPORTED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"^\s*\{\s*"(agent_event|debug_event|resourceLogs|resourceMetrics)""#)
                .expect("the pattern is valid")
        });
        let mut documents = serde_json::Deserializer::from_slice(text).into_iter::<Envelope>();
        let mut start = 0;
        while let Some(document) = documents.next() {
            let whole = text.slice(start..documents.byte_offset().max(start));
            start += whole.len();
            let is_known = match document {
                Ok(envelope) => self.read_document(envelope, whole.clone(), origin),
                Err(error) if error.is_data() => false,
                Err(error) => return self.problems.extend([format!("not valid JSON: {error}")]),
            };
            // A log of JSON lines need not be read to its end.
            if !is_known && self.is_empty() && !EXPORTED.is_match(&whole) {
                return;
            }
        }
    }

    fn read_document(&mut self, envelope: Envelope, text: Bytes, origin: &Arc<str>) -> bool {
        let Envelope { kind, api_version, items, metadata, data, alerts, hits, flow } = envelope;
        if items.is_some() || kind.as_ref().is_some_and(|kind| kind.ends_with("List")) {
            let kind = kind.and_then(|kind| Some(kind.strip_suffix("List")?.to_owned()));
            let list =
                Marks { kind: kind.filter(|kind| !kind.is_empty()), api_version, ..Marks::of(metadata) };
            self.read_list(&items.unwrap_or_default(), &list, &text, origin);
        } else if kind.is_some() && metadata.is_some() {
            self.keep(item(Marks { kind, api_version, ..Marks::default() }, text, origin));
        } else if alerts.is_some_and(|alerts| alerts.get().starts_with('[')) {
            self.webhooks.push(text.to_vec());
        } else if hits.is_some_and(|hits| hits.get().starts_with('{')) {
            keep_batch(opensearch::read(&text, origin), &mut self.opensearch, &mut self.problems);
        } else if Marks::of(data).result_type.is_some_and(|shape| shape == "streams") {
            keep_batch(loki::read(&text, origin), &mut self.loki, &mut self.problems);
        } else if let Some(shape) = Marks::of(data).result_type {
            match serde_json::from_slice(&text) {
                Ok(answer) => self.metrics.push(Metrics::new(origin.clone(), answer)),
                Err(_) => {
                    self.problems.extend([format!("a {shape:?} response that holds no Prometheus series")])
                }
            }
        } else if let Some(event) = hubble::Event::read(&text) {
            self.flows.push(event);
        } else if flow.is_some_and(|flow| flow.get().contains("\"verdict\"")) {
            self.problems.extend(["a Hubble flow has a field of the wrong type".to_owned()]);
        } else {
            match formats::read(&text) {
                Ok(spans) if spans.is_empty() => return false,
                Ok(spans) => self.spans.extend(spans),
                Err(error) => self.problems.extend([format!("{error:#}")]),
            }
        }
        true
    }

    fn read_list(&mut self, items: &[&RawValue], list: &Marks, text: &Bytes, origin: &Arc<str>) {
        let (known, problems) = (self.items.len(), self.problems.len());
        self.read_items(items, list, text, origin);
        if self.problems.len() > problems || list.r#continue.as_ref().is_some_and(|token| !token.is_empty()) {
            return;
        }
        let mut listed = BTreeMap::new();
        for item in &self.items[known..] {
            if let Item::Object(object) = item {
                listed.insert((object.kind.name, object.id.namespace.as_ref()), object.kind);
            }
        }
        if let Some(kind) = list.kind.as_deref().and_then(Kind::named).filter(|_| items.is_empty()) {
            listed.insert((kind.name, None), kind);
        }
        let complete = listed.into_iter().map(|((_, namespace), kind)| (kind, namespace.cloned()));
        self.complete.extend(complete.map(|(kind, namespace)| Complete {
            kind,
            namespace,
            origin: origin.clone(),
        }));
    }

    fn read_items(&mut self, items: &[&RawValue], list: &Marks, text: &Bytes, origin: &Arc<str>) {
        let read = |json: &&RawValue| {
            let marks = match &list.kind {
                Some(kind) => Marks {
                    kind: Some(kind.clone()),
                    api_version: list.api_version.clone(),
                    ..Marks::default()
                },
                None => Marks::of(Some(json)),
            };
            item(marks, text.slice_ref(json.get().as_bytes()), origin)
        };
        let items: Vec<_> = items.par_iter().map(read).collect();
        items.into_iter().for_each(|item| self.keep(item));
    }

    fn keep(&mut self, item: Result<Item, Skipped>) {
        match item {
            Ok(item) => self.items.push(item),
            Err(Skipped::Kind(kind)) => self.other_kinds.extend([kind]),
            Err(Skipped::Problem(problem)) => self.problems.extend([problem]),
        }
    }
}

fn keep_batch(read: Result<Batch, String>, batches: &mut Vec<Batch>, problems: &mut BTreeSet<String>) {
    match read {
        Ok(batch) => batches.push(batch),
        Err(problem) => problems.extend([problem]),
    }
}

fn item(marks: Marks, text: Bytes, origin: &Arc<str>) -> Result<Item, Skipped> {
    let name = marks.kind.ok_or_else(|| Skipped::Problem("an item names no Kubernetes kind".to_owned()))?;
    let kind = Kind::named(&name).filter(|kind| marks.api_version.is_none_or(|version| kind.is_in(&version)));
    let kind = kind.ok_or(Skipped::Kind(name))?;
    match Item::parse(kind, text, origin) {
        Ok(Item::Object(object)) if kind.namespaced && object.id.namespace.is_none() => {
            Err(Skipped::Problem(format!(
                "a {} has no namespace, so it is a manifest and not the cluster's state",
                kind.name
            )))
        }
        Ok(item) => Ok(item),
        Err(error) => Err(Skipped::Problem(format!("a {} cannot be read: {error}", kind.name))),
    }
}
