//! Evidence in files that people already have, found by content.

mod disk;
mod documents;
mod logs;

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use inquest_http::Failure;
use inquest_schemas::{Interval, ObjectRef, Span, cut};
use jiff::Timestamp;
use rayon::prelude::*;

use self::documents::Contents;
use crate::{
    hubble,
    kernel::{self, Kill},
    kubernetes::{
        Object, Past, RawLog, Saved, View,
        kinds::{EVENT, POD},
    },
    log_store,
    prometheus::{Metrics, span},
};

#[derive(Default)]
pub struct Files {
    /// Names the profiles by which saved series are read.
    pub(crate) metrics_settings: inquest_config::MetricsSettings,
    pub unused: Vec<Unused>,
    /// Alertmanager or Grafana bodies, as UTF-8.
    pub webhooks: Vec<(PathBuf, Vec<u8>)>,
    pub(crate) cluster: Option<Saved>,
    pub(crate) kills: Vec<Kill>,
    pub(crate) loki: log_store::Saved,
    pub(crate) opensearch: log_store::Saved,
    pub(crate) metrics: Vec<Metrics>,
    pub(crate) spans: Vec<Span>,
    pub(crate) flows: Vec<hubble::Event>,
}

/// A file that was of no use, or of which a part was not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unused {
    pub path: PathBuf,
    pub reason: String,
}

impl Files {
    /// Reads one file, or every file below a folder.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let (read, unreadable) = disk::read(path)?;
        let mut files = Self::from_memory(read);
        files.unused.extend(unreadable);
        files.unused.sort();
        Ok(files)
    }

    pub fn from_memory(mut files: Vec<(PathBuf, Vec<u8>)>) -> Self {
        files.sort_by(|a, b| a.0.cmp(&b.0));
        let recognise = |(path, bytes): (PathBuf, Vec<u8>)| {
            let (origin, text) = (Arc::from(format!("file {}", path.display())), decode(bytes));
            (Contents::read(&text, &origin), path, text, origin)
        };
        let recognised: Vec<_> = files.into_par_iter().map(recognise).collect();

        let (mut files, mut view, mut logs, mut others) =
            (Self::default(), View::default(), Vec::new(), Vec::new());
        for (contents, path, text, origin) in recognised {
            if contents.is_empty() {
                others.push((complaint(&contents), path, text, origin));
                continue;
            }
            if let Some(problem) = contents.problems.first() {
                files.reject(path.clone(), &format!("used in part: {problem}"));
            }
            contents.items.into_iter().for_each(|item| view.add(item));
            view.complete.extend(contents.complete);
            logs.extend(contents.logs);
            files.loki.0.extend(contents.loki);
            files.opensearch.0.extend(contents.opensearch);
            files.metrics.extend(contents.metrics);
            files.spans.extend(contents.spans);
            files.flows.extend(contents.flows);
            files.webhooks.extend(contents.webhooks.into_iter().map(|body| (path.clone(), body)));
        }
        let pods = logs::Pods::of(&view);
        let has_cluster = !(view.objects.is_empty() && view.events.is_empty() && logs.is_empty());
        for (complaint, path, text, origin) in others {
            let is_binary = text.iter().take(1024).any(|byte| *byte == 0);
            let is_blank = text.trim_ascii().is_empty();
            match pods.tie(&path, text.clone(), origin.clone()) {
                _ if is_binary => files.reject(path, "not text; unpack it first if it is an archive"),
                Ok(log) => logs.push(log),
                Err(_) if is_blank => files.reject(path, "empty"),
                Err(reason) => match kernel::read(str::from_utf8(&text).unwrap_or_default(), &origin) {
                    kills if kills.is_empty() => files.reject(path, &complaint.unwrap_or(reason)),
                    _ if !has_cluster => files.reject(
                        path,
                        "kernel OOM lines name pods by UID: save `kubectl get pods -o json` beside them",
                    ),
                    kills => files.kills.extend(kills),
                },
            }
        }
        files.cluster = has_cluster.then(|| saved(view, logs));
        files.unused.sort();
        files
    }

    fn reject(&mut self, path: PathBuf, reason: &str) {
        self.unused.push(Unused { path, reason: inquest_redact::text(&cut(reason, 300)).into_owned() });
    }

    /// Whether they hold no evidence at all.
    pub fn is_empty(&self) -> bool {
        self.cluster.is_none()
            && self.loki.0.is_empty()
            && self.opensearch.0.is_empty()
            && self.spans.is_empty()
            && self.flows.is_empty()
            && self.metrics.iter().all(|metrics| metrics.series.is_empty())
    }

    /// The newest moment that the files show to have happened: their "now".
    pub fn latest(&self) -> Option<Timestamp> {
        let sampled = self.metrics.iter().flat_map(|metrics| &metrics.series).filter_map(span);
        sampled
            .map(|span| span.to)
            .chain(self.kills.iter().filter_map(|kill| kill.report.at))
            .chain(self.loki.latest())
            .chain(self.opensearch.latest())
            .chain(self.spans.iter().map(|span| span.start))
            .chain(self.flows.iter().filter_map(hubble::Event::at))
            .chain(self.cluster.as_ref().and_then(|cluster| cluster.latest))
            .max()
    }

    /// The namespaces that hold workloads or pods.
    pub fn namespaces(&self) -> Vec<String> {
        let objects = self.cluster.iter().flat_map(|cluster| &cluster.view.objects);
        let namespaces = objects
            .filter(|object| object.kind.runs_pods())
            .filter_map(|object| object.id.namespace.as_ref());
        namespaces.collect::<BTreeSet<_>>().into_iter().cloned().collect()
    }
}

/// UTF-8, from UTF-8 or from the UTF-16 that a byte order mark announces.
fn decode(bytes: Vec<u8>) -> Bytes {
    let bytes = Bytes::from(bytes);
    match encoding_rs::UTF_8.decode(&bytes).0 {
        Cow::Borrowed(text) => bytes.slice_ref(text.as_bytes()),
        Cow::Owned(text) => text.into(),
    }
}

fn complaint(contents: &Contents) -> Option<String> {
    let kinds: Vec<&str> = contents.other_kinds.iter().map(String::as_str).collect();
    let unread =
        (!kinds.is_empty()).then(|| format!("holds only kinds that are not read: {}", kinds.join(", ")));
    contents.problems.first().cloned().or(unread)
}

fn saved(mut view: View, tied: Vec<(ObjectRef, RawLog)>) -> Saved {
    keep_newest(&mut view);
    place_empty_lists(&mut view);
    let has_pods = view.objects.iter().any(|object| object.kind == POD);
    for (kind, is_there) in [(POD, has_pods), (EVENT, !view.events.is_empty())] {
        if !is_there && !view.complete.iter().any(|list| list.kind == kind) {
            view.gaps.push(Failure::not_configured("not in the files").gap(kind.plural));
        }
    }
    let latest = (view.objects.iter().filter_map(|object| object.latest))
        .chain(view.events.iter().map(|event| event.during.to))
        .chain(tied.iter().filter_map(|(_, log)| log.last_moment()))
        .max();
    let mut logs: BTreeMap<ObjectRef, Vec<RawLog>> = BTreeMap::new();
    for (pod, log) in tied {
        logs.entry(pod).or_default().push(log);
    }
    view.logged = logs.keys().cloned().collect();
    Saved { view: Arc::new(view), logs, latest }
}

/// Files made at different times may show one object twice, or two objects under one name.
fn keep_newest(view: &mut View) {
    fn order(object: &Object) -> impl Ord + '_ {
        let age = Reverse((object.id.uid.is_some(), object.created, object.version, object.latest));
        (&object.id.namespace, object.kind.name, &object.id.name, age)
    }
    view.objects.par_sort_by(|a, b| order(a).cmp(&order(b)));
    view.objects.dedup_by(|older, newer| older.id == newer.id);
    view.objects.dedup_by(|older, newer| {
        let is_replaced = older.id.same_name(&newer.id);
        if let (true, Some(_), Some(from), Some(to)) =
            (is_replaced, &older.id.uid, older.created, newer.created)
        {
            view.past.push(Past { object: older.clone(), during: Interval::between(from, to) });
        }
        is_replaced
    });
}

/// An empty list is of the namespace that its folder is named after, or else of the only one there is.
fn place_empty_lists(view: &mut View) {
    let in_use = view.objects.iter().filter(|object| object.kind.name != "Lease");
    let namespaces: BTreeSet<&str> = in_use.filter_map(|object| object.id.namespace.as_deref()).collect();
    view.complete.retain_mut(|list| {
        if list.kind.namespaced && list.namespace.is_none() {
            let folder = list.origin.trim_start_matches("file ").rsplit('/').nth(1);
            let only = namespaces.first().filter(|_| namespaces.len() == 1 && folder.is_none());
            list.namespace =
                folder.filter(|folder| namespaces.contains(folder)).or(only.copied()).map(Into::into);
        }
        !list.kind.namespaced || list.namespace.is_some()
    });
}
