//! `inquest-eval quiet`: asks about the time just before each fault, when there should be nothing to find.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use inquest_diagnosis::draft;
use inquest_schemas::{Alert, Context, Interval, Verdict};

use super::predict::{Input, analyze};
use super::prediction::Prediction;
use super::score::share;
use super::{Benchmark, Case};

struct Window {
    during: Interval,
    prediction: Prediction,
    /// The verdict had an alert fired at the window's end.
    alerted: Verdict,
}

pub fn run(input: &Input) -> Result<()> {
    let work = |benchmark: &dyn Benchmark, case: &Case, _: Option<&Path>| {
        let window = |mut context: Context| {
            let prediction =
                Prediction::new(benchmark, &case.name, &draft(&context).diagnosis, &context.evidence);
            context.scope.alerts.push(false_alarm(&context));
            Window { during: context.scope.window, prediction, alerted: draft(&context).diagnosis.verdict }
        };
        Ok((context(benchmark, case)?.map(window), benchmark.injected(case)?))
    };
    let (mut all, mut faults) = (Vec::new(), Vec::new());
    input.each_case(work, |name, outcome| {
        let (window, fault) = outcome.with_context(|| name.to_owned())?;
        all.extend(window);
        faults.extend(fault.map(|during| (name.to_owned(), during)));
        Ok(())
    })?;
    let fault_in = |window: &Window| faults.iter().find(|(_, during)| during.overlaps(&window.during));
    let clear: Vec<&Window> = all.iter().filter(|window| fault_in(window).is_none()).collect();
    println!("| Windows before a fault | Abstained | Abstained under a false alert |\n|---|---|---|");
    for (name, windows) in [("All", all.iter().collect()), ("With no labelled fault in them", clear)] {
        let abstained = |verdict: fn(&Window) -> Verdict| {
            let count = windows.iter().filter(|window| verdict(window) == Verdict::Abstain).count();
            share(count as u32, windows.len() as u32)
        };
        println!("| {name} | {} | {} |", abstained(|it| it.prediction.verdict), abstained(|it| it.alerted));
    }
    println!();
    for window in all.iter().filter(|it| it.prediction.verdict.max(it.alerted) != Verdict::Abstain) {
        let Prediction { case, verdict, explanation, .. } = &window.prediction;
        let held = fault_in(window).map(|(name, _)| format!(", which holds the fault of {name}"));
        let explanation = explanation.as_deref().unwrap_or_default().escape_debug();
        println!("- {case}{}: {} {explanation}", held.unwrap_or_default(), verdict.as_str());
    }
    let is_proven = |window: &Window| window.prediction.verdict.max(window.alerted) == Verdict::Proven;
    ensure!(!all.iter().any(is_proven), "a cause was proven before its fault began");
    Ok(())
}

/// What the product freezes when it is asked about the time before the case's fault.
pub fn context(benchmark: &dyn Benchmark, case: &Case) -> Result<Option<Context>> {
    let Some((files, question)) = benchmark.quiet(case)? else { return Ok(None) };
    let scratch = tempfile::tempdir()?;
    files.write(scratch.path())?;
    Ok(Some(analyze(scratch.path(), question)?.context))
}

fn false_alarm(context: &Context) -> Alert {
    Alert {
        labels: Default::default(),
        annotations: Default::default(),
        starts_at: context.scope.window.to,
        resolved_at: None,
        fingerprint: None,
    }
}
