//! `inquest-eval compare`: Inquest beside other methods, all given the same frozen evidence.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use inquest_diagnosis::{draft, ranking};
use inquest_schemas::{
    Calls, Context, Evidence, EvidenceKind, JsonText, ObjectRef, Scope, Series, Signal, Step,
};
use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::json;

use super::Label;
use super::predict::Input;
use super::prediction::spell;
use super::score::{labels, share};

const BARO: &str = include_str!("../../peers/baro_peer.py");
const TIMED_RUNS: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// A Python interpreter that has `fse-baro` installed. Without it, BARO is left out
    #[arg(long, value_name = "PYTHON")]
    baro: Option<PathBuf>,
    /// How long before the alert BARO is told that the fault began
    #[arg(long, value_name = "TIME", default_value = "3m")]
    onset: SignedDuration,
}

/// What each method answered for one case, most suspect first.
struct Answers {
    by_method: Vec<(&'static str, Vec<String>)>,
    /// The signals alone, for the methods that are timed.
    metrics: (Scope, Vec<Evidence>),
}

pub fn run(args: &Args) -> Result<()> {
    let labels = labels(&args.input.selection)?;
    let mut cases = Vec::new();
    let work = |benchmark: &dyn super::Benchmark, case: &super::Case, imported: Option<&Path>| {
        let found = super::predict::investigate(benchmark, case, imported, &[])?;
        Ok(answers(&found.context))
    };
    args.input.each_case(work, |name, answers| {
        cases.push((name.to_owned(), answers.with_context(|| name.to_owned())?));
        Ok(())
    })?;

    // Timed one at a time, with nothing else of ours running.
    let ours: f64 = cases.iter().map(|(_, answers)| time_ranking(&answers.metrics)).sum();
    let theirs = args.baro.as_deref().map(|python| baro(python, args.onset, &mut cases)).transpose()?;
    println!("{}\n", table(&labels, &cases));
    let each = |seconds: f64| seconds * 1e3 / cases.len() as f64;
    println!("Ranking the metrics takes {:.1} ms a case.", each(ours));
    if let Some(theirs) = theirs {
        println!("BARO takes {:.1} ms, which is {:.0} times as long.", each(theirs), theirs / ours);
    }
    Ok(())
}

fn answers(context: &Context) -> Answers {
    let spelled =
        |subjects: Vec<ObjectRef>| subjects.iter().map(|subject| spell(subject, &context.evidence)).collect();
    let inquest = |change: &dyn Fn(&mut Context)| {
        let mut context = context.clone();
        change(&mut context);
        spelled(draft(&context).diagnosis.suspects.into_iter().map(|suspect| suspect.subject).collect())
    };
    let alert_moved = |minutes: i64| {
        inquest(&|context| {
            context
                .scope
                .alerts
                .iter_mut()
                .for_each(|alert| alert.starts_at += SignedDuration::from_mins(minutes))
        })
    };
    // An id is a hash of the content, so this draw is arbitrary and repeatable.
    let is_dropped = |item: &Evidence| {
        matches!(item.kind, EvidenceKind::Series | EvidenceKind::Calls)
            && item.id.to_string().bytes().map(u32::from).sum::<u32>().is_multiple_of(3)
    };
    let by_method = vec![
        ("Inquest", inquest(&|_| {})),
        ("Inquest, alert a minute earlier", alert_moved(-1)),
        ("Inquest, alert a minute later", alert_moved(1)),
        (
            "Inquest, a third of the series dropped",
            inquest(&|context| context.evidence.retain(|item| !is_dropped(item))),
        ),
        (
            "Inquest, without span events",
            inquest(&|context| context.evidence.iter_mut().for_each(drop_events)),
        ),
        (
            "Inquest, without spans",
            inquest(&|context| context.evidence.retain(|item| item.kind != EvidenceKind::Calls)),
        ),
        ("KRCA drilldown alone", spelled(ranking::drilldown(&context.scope, &context.evidence))),
    ];
    let signals = context.evidence.iter().filter(|item| signal(item).is_some());
    Answers { by_method, metrics: (context.scope.clone(), signals.cloned().collect()) }
}

/// As in an installation whose logs are not attached to its spans.
fn drop_events(item: &mut Evidence) {
    let calls = (item.kind == EvidenceKind::Calls).then(|| item.body.parse::<Calls>().ok()).flatten();
    let Some(mut calls) = calls else { return };
    let is_event = |step: &String| matches!(Step::read(step), Step::Event(_) | Step::Error(_));
    for tally in calls.buckets.iter_mut().chain(&mut calls.outside) {
        let mut steps = calls.steps.iter();
        tally.steps.retain(|_| !steps.next().is_some_and(is_event));
    }
    calls.steps.retain(|step| !is_event(step));
    item.body = JsonText::new(&json!(calls));
}

fn signal(item: &Evidence) -> Option<Series> {
    let series = (item.kind == EvidenceKind::Series).then(|| item.body.parse::<Series>().ok())??;
    Signal::of_metric(&series.metric).map(|_| series)
}

/// The best of a few runs, in seconds, reading the evidence's JSON included.
fn time_ranking((scope, evidence): &(Scope, Vec<Evidence>)) -> f64 {
    let once = |_| {
        let start = Instant::now();
        std::hint::black_box(ranking::rank(scope, evidence));
        start.elapsed().as_secs_f64()
    };
    (0..TIMED_RUNS).map(once).fold(f64::MAX, f64::min)
}

/// Adds BARO's answers, and gives the seconds that it took in all.
fn baro(python: &Path, onset: SignedDuration, cases: &mut [(String, Answers)]) -> Result<f64> {
    #[derive(Deserialize)]
    struct Ranked {
        objects: Vec<String>,
        seconds: f64,
    }
    let problems = cases.iter().map(|(_, Answers { metrics: (scope, evidence), .. })| {
        let columns = evidence.iter().filter_map(signal).filter_map(|series| {
            let named = |label: &str, kind: &str| Some(format!("{kind}/{}", series.labels.get(label)?));
            Some(json!({"object": named("service", "app").or(named("node", "node"))?, "points": series.points}))
        });
        let alert = scope.alerts.iter().map(|alert| alert.starts_at).min().unwrap_or(scope.window.to);
        json!({"onset": (alert - onset).as_millisecond(), "columns": columns.collect::<Vec<_>>()})
    });
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, serde_json::to_vec(&problems.collect::<Vec<_>>())?)?;
    let output =
        Command::new(python).args(["-c", BARO]).arg(file.path()).arg(TIMED_RUNS.to_string()).output();
    let output = output.with_context(|| format!("cannot run {}", python.display()))?;
    ensure!(output.status.success(), "BARO failed: {}", String::from_utf8_lossy(&output.stderr));
    let ranked: Vec<Ranked> = serde_json::from_slice(&output.stdout).context("BARO's answer")?;
    let seconds = ranked.iter().map(|ranked| ranked.seconds).sum();
    for ((_, answers), ranked) in cases.iter_mut().zip(ranked) {
        answers.by_method.push(("BARO", ranked.objects));
    }
    Ok(seconds)
}

fn table(labels: &BTreeMap<String, Label>, cases: &[(String, Answers)]) -> String {
    let systems: BTreeSet<&str> = labels.values().map(|label| label.system.as_str()).collect();
    let headings: String =
        systems.iter().map(|system| format!(" {system}, first | {system}, in first five |")).collect();
    let mut rows =
        vec![format!("| Method |{headings}"), format!("{}|", "|---".repeat(1 + 2 * systems.len()))];
    for (method, (name, _)) in
        cases.iter().take(1).flat_map(|(_, answers)| answers.by_method.iter().enumerate())
    {
        let cell = |system: &str, places: usize| {
            let of_system = || cases.iter().filter(|(case, _)| labels[case].system == system);
            let right = of_system().filter(|(case, answers)| {
                answers.by_method[method].1.iter().take(places).any(|object| *object == labels[case].object)
            });
            share(right.count() as u32, of_system().count() as u32)
        };
        let cells: String =
            systems.iter().map(|system| format!(" {} | {} |", cell(system, 1), cell(system, 5))).collect();
        rows.push(format!("| {name} |{cells}"));
    }
    rows.join("\n")
}
