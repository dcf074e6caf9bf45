//! From a store's lines to evidence.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fmt::Write,
    sync::{Arc, LazyLock},
};

use async_trait::async_trait;
use inquest_config::LogNames;
use inquest_http::Failure;
use inquest_schemas::{Interval, Log, ObjectRef, Scope, messages::Request};
use jiff::Timestamp;
use regex::Regex;
use tokio::time::Instant;

use crate::{
    condense::condense,
    kernel::{self, Kill},
    provider::{Body, Findings, Observation, Opened, Provider},
};

const MAX_LOGS: usize = 100;

/// Who wrote a line.
#[derive(Debug)]
pub struct Writer {
    /// A pod, or else a service.
    subject: Option<ObjectRef>,
    container: Option<String>,
    /// The container's restart count, where the file's name gives it.
    run: Option<u32>,
    node: Option<String>,
}

impl Writer {
    pub fn of<'a>(names: &LogNames, label: impl Fn(&str) -> Option<&'a str>) -> Self {
        static POD_FILE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"/pods/[^/]+_([0-9a-f-]{32,36})/[^/]+/([0-9]+)\.log").expect("the pattern is valid")
        });
        let first =
            |names: &[String]| names.iter().find_map(|name| label(name).filter(|value| !value.is_empty()));
        let file = first(&names.file).and_then(|path| POD_FILE.captures(path));
        let namespace = first(&names.namespace);
        let pod = first(&names.pod).filter(|_| namespace.is_some()).map(|pod| ObjectRef {
            uid: first(&names.pod_uid).or(file.as_ref().map(|file| &file[1])).map(Into::into),
            ..ObjectRef::new("Pod", namespace, pod)
        });
        Self {
            subject: pod.or_else(|| Some(ObjectRef::new("Service", namespace, first(&names.service)?))),
            container: first(&names.container).map(Into::into),
            run: file.and_then(|file| file[2].parse().ok()),
            node: first(&names.node).map(Into::into),
        }
    }
}

#[derive(Debug)]
pub struct Record {
    pub writer: Arc<Writer>,
    pub at: Timestamp,
    pub text: String,
}

impl Record {
    /// A pod can print whatever it likes, so its lines never count as the kernel's.
    fn kill(&self, origin: &Arc<str>) -> Option<Kill> {
        if self.writer.subject.as_ref().is_some_and(|subject| subject.kind == "Pod") {
            return None;
        }
        let report = kernel::parse(&self.text, Some(self.at))?;
        Some(Kill { origin: origin.clone(), node: self.writer.node.clone(), report })
    }
}

/// The lines of one query or one file.
pub struct Batch {
    origin: Arc<str>,
    /// Oldest first, like `earlier_errors`.
    records: Vec<Record>,
    /// Found by a search for errors, so they must not be counted.
    earlier_errors: Vec<Record>,
    truncated: bool,
    /// Whether only kernel lines were asked for.
    pub is_of_kernel: bool,
    /// Why a saved answer is incomplete.
    pub warning: Option<String>,
}

/// One run's lines, in the form that `kubectl logs --timestamps` gives.
#[derive(Default)]
struct Texts {
    counted: String,
    earlier_errors: String,
}

impl Batch {
    /// Takes each list newest first.
    pub fn new(
        origin: Arc<str>,
        mut records: Vec<Record>,
        mut earlier_errors: Vec<Record>,
        truncated: bool,
    ) -> Self {
        records.reverse();
        earlier_errors.reverse();
        Self { origin, records, earlier_errors, truncated, is_of_kernel: false, warning: None }
    }

    /// A saved answer, or why it is of no use.
    pub fn saved(origin: &Arc<str>, page: super::Page) -> Result<Self, String> {
        let is_usable = |record: &Record| record.writer.subject.is_some() || record.kill(origin).is_some();
        match page.records.iter().filter(|record| is_usable(record)).count() {
            _ if page.records.is_empty() => Err("a log store's response that holds no lines".to_owned()),
            0 => Err("a log store's response whose lines name no pod or service".to_owned()),
            _ => Ok(Self {
                warning: page.warning,
                ..Self::new(origin.clone(), page.records, Vec::new(), false)
            }),
        }
    }

    fn observations(&self, scope: &Scope) -> Vec<Observation> {
        let all = || self.records.iter().filter(|_| !self.is_of_kernel).map(|record| (record, true));
        let all = || all().chain(self.earlier_errors.iter().map(|record| (record, false)));
        let mut latest_runs = BTreeMap::new();
        for (record, _) in all() {
            let latest = latest_runs.entry((&record.writer.subject, &record.writer.container)).or_default();
            *latest = record.writer.run.max(*latest);
        }
        let mut runs: BTreeMap<_, Texts> = BTreeMap::new();
        for (record, is_counted) in all() {
            let Writer { subject, container, run, .. } = &*record.writer;
            let previous = run.is_some() && *run < latest_runs[&(subject, container)];
            let Some(subject) = subject else { continue };
            let texts = runs.entry((subject, container, previous)).or_default();
            let text = if is_counted { &mut texts.counted } else { &mut texts.earlier_errors };
            for line in record.text.lines() {
                writeln!(text, "{} {line}", record.at).expect("a string takes any text");
            }
        }
        let observation =
            |((subject, container, previous), texts): ((&ObjectRef, &Option<String>, bool), Texts)| {
                let mut log = condense(&texts.counted, scope);
                log.lines.splice(..0, condense(&texts.earlier_errors, scope).lines);
                let during = Interval::between(log.lines.first()?.at?, log.lines.last()?.at?);
                let truncated = log.truncated || self.truncated;
                let body = Body::Log(Log { container: container.clone(), previous, truncated, ..log });
                Some(Observation { query: self.origin.clone(), subject: subject.clone(), during, body })
            };
        runs.into_iter().filter_map(observation).filter(|each| scope.covers(&each.during)).collect()
    }
}

pub fn findings<'a>(batches: impl Iterator<Item = &'a Batch>, request: &Request) -> Findings {
    let (mut logs, mut kills, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
    for batch in batches {
        logs.extend(batch.observations(&request.scope));
        kills.extend(batch.records.iter().filter_map(|record| record.kill(&batch.origin)));
        gaps.extend(batch.warning.iter().map(|warning| Failure::partial(warning).gap(&*batch.origin)));
    }
    if logs.len() > MAX_LOGS {
        gaps.push(Failure::partial(format!("only {MAX_LOGS} of {} logs are kept", logs.len())).gap("logs"));
        logs.sort_by_cached_key(|each| {
            let is_target = request.targets.iter().any(|target| each.subject.name.starts_with(&target.name));
            let Body::Log(log) = &each.body else { return Reverse((is_target, None)) };
            Reverse((is_target, log.templates.first().map(|template| template.severity)))
        });
        logs.truncate(MAX_LOGS);
    }
    let mut findings = Findings { observations: logs, gaps };
    findings.absorb(kernel::findings(kills, &request.scope));
    findings
}

/// One store's saved answers.
#[derive(Default)]
pub struct Saved(pub Vec<Batch>);

impl Saved {
    pub fn open(&mut self, store: &str) -> Opened {
        match std::mem::take(self) {
            saved if saved.0.is_empty() => {
                Err(Failure::not_configured(format!("the files hold no {store} responses")))
            }
            saved => Ok(Box::new(saved)),
        }
    }

    pub fn latest(&self) -> Option<Timestamp> {
        self.0.iter().filter_map(|batch| Some(batch.records.last()?.at)).max()
    }
}

#[async_trait]
impl Provider for Saved {
    async fn observe(&self, request: &Request, _: Instant) -> Findings {
        findings(self.0.iter(), request)
    }
}
