//! Nezha (Yu et al., FSE 2023). docs/evaluation.md describes the conversion.

mod metrics;
#[cfg(test)]
mod tests;
mod traces;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use inquest::{Moment, Question};
use inquest_schemas::{Interval, likely_owner};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use walkdir::WalkDir;

use crate::benchmark::{Benchmark, Case, Files, Label, series};

/// The data names none.
const NAMESPACE: &str = "default";
const ALERT_DELAY: SignedDuration = SignedDuration::from_mins(3);
const LOOK_BACK: SignedDuration = SignedDuration::from_hours(1);
/// Faults come minutes apart, so a longer time before one would seldom be fault-free.
const QUIET: SignedDuration = SignedDuration::from_mins(3);

pub struct Nezha;

impl Benchmark for Nezha {
    fn cases(&self, dir: &Path) -> Result<Vec<Case>> {
        /// The only field of a label that a prediction may see.
        #[derive(Deserialize)]
        struct Injection {
            inject_time: String,
        }
        let mut cases = Vec::new();
        // PARENT/ROOT/rca_data/DAY/FILE is as deep as a list can lie.
        for entry in WalkDir::new(dir).follow_links(true).max_depth(4).sort_by_file_name() {
            let path =
                std::path::absolute(entry.with_context(|| format!("cannot list {}", dir.display()))?.path())?;
            if let Some(day) = path.parent().filter(|day| fault_list(day) == path) {
                let case = |injection: Injection| Case { name: injection.inject_time, dir: day.to_owned() };
                cases.extend(faults(day)?.map(case));
            }
        }
        cases.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(cases)
    }

    fn import(&self, case: &Case) -> Result<Files> {
        let window = window(case)?;
        let mut files = telemetry(case, window)?;
        let labels = json!({"alertname": "ServicesDegraded", "namespace": NAMESPACE});
        let alert = json!({"status": "firing", "labels": labels, "startsAt": window.to});
        files.add_json("alert.json", &json!({"version": "4", "status": "firing", "alerts": [alert]}));
        Ok(files)
    }

    fn question(&self, case: &Case) -> Result<Question> {
        Ok(about(window(case)?))
    }

    fn quiet(&self, case: &Case) -> Result<Option<(Files, Question)>> {
        // Some faults show most of a minute before their labelled time.
        let to = utc(&case.name)? - SignedDuration::from_mins(1);
        let files = telemetry(case, Interval { from: to - LOOK_BACK, to })?;
        Ok(Some((files, about(Interval { from: to - QUIET, to }))))
    }

    fn injected(&self, case: &Case) -> Result<Option<Interval>> {
        Ok(Some(Interval { from: utc(&case.name)?, to: window(case)?.to }))
    }

    fn cause_label(&self, _: &str) -> Option<&'static str> {
        None
    }

    fn label(&self, case: &Case) -> Result<Label> {
        #[derive(Deserialize)]
        struct Fault {
            inject_time: String,
            inject_pod: String,
            inject_type: String,
        }
        let fault: Fault = faults(&case.dir)?
            .find(|fault: &Fault| fault.inject_time == case.name)
            .context("no such fault")?;
        let system = if fault.inject_pod.starts_with("ts-") { "trainticket" } else { "boutique" };
        Ok(Label {
            system: system.to_owned(),
            object: format!("app/{}", service_of(&fault.inject_pod)),
            cause: None,
            performance: !["return", "exception"].contains(&fault.inject_type.as_str()),
        })
    }
}

fn telemetry(case: &Case, window: Interval) -> Result<Files> {
    let mut files = Files::default();
    series::add_to(&mut files, metrics::series(&case.dir.join("metric"), window)?);
    traces::add_to(&mut files, "traces", &case.dir, Some(window))?;
    if let Some(baseline) = baseline(&case.dir)? {
        traces::add_to(&mut files, "traces/baseline", &baseline, None)?;
    }
    Ok(files)
}

fn about(window: Interval) -> Question {
    let (from, to) = (Some(Moment::At(window.from)), Some(Moment::At(window.to)));
    Question { namespace: Some(NAMESPACE.to_owned()), from, to, ..Question::default() }
}

fn window(case: &Case) -> Result<Interval> {
    let to = utc(&case.name)? + ALERT_DELAY;
    Ok(Interval { from: to - LOOK_BACK, to })
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn fault_list(day: &Path) -> PathBuf {
    day.join(format!("{}-fault_list.json", name(day)))
}

fn faults<T: DeserializeOwned>(day: &Path) -> Result<impl Iterator<Item = T> + use<T>> {
    let path = fault_list(day);
    let read = || -> Result<BTreeMap<String, Vec<T>>> { Ok(serde_json::from_slice(&fs::read(&path)?)?) };
    Ok(read().with_context(|| format!("cannot read {}", path.display()))?.into_values().flatten())
}

/// The fault-free recording of this day, or else of another day of the month, when the same system ran.
fn baseline(day: &Path) -> Result<Option<PathBuf>> {
    let days = list(&day.join("../../construct_data"))?.into_iter();
    let of_month = days.filter(|other| name(other).get(..7) == name(day).get(..7));
    Ok(of_month.max_by_key(|other| name(other) == name(day)))
}

/// A folder that is absent holds nothing.
fn list(dir: &Path) -> Result<Vec<PathBuf>> {
    if !dir.is_dir() {
        return Ok(Vec::new());
    }
    let mut paths = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Reads the date and time with which the text starts.
fn utc(text: &str) -> Result<Timestamp> {
    let time = text.get(..19).and_then(|start| start.parse::<DateTime>().ok());
    Ok(Offset::UTC.to_timestamp(time.with_context(|| format!("{text:?} is not a time"))?)?)
}

fn service_of(pod: &str) -> &str {
    likely_owner(pod).map_or(pod, |owner| owner.name)
}
