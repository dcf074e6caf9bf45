//! `replay`.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::ensure;
use futures::{StreamExt, TryStreamExt, future::ready, stream};
use indicatif::{ProgressBar, ProgressStyle};
use inquest_agent::Consultant;
use inquest_archive::{Archive, ArchiveError};
use inquest_config::Settings;
use inquest_schemas::{Diagnosis, IncidentId, ModelOutcome, ModelUsage, ObjectRef, RevisionId, Verdict};
use jiff::Timestamp;
use serde::Serialize;

use super::filter::Filter;
use crate::output::{self, Format};

const AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// Incidents to rerun [default: all that pass the filters]
    #[arg(value_name = "ID")]
    ids: Vec<IncidentId>,
    #[command(flatten)]
    filter: Filter,
    /// Only this many, newest first
    #[arg(long)]
    limit: Option<usize>,
    /// Use the proofs alone, even if a model is configured
    #[arg(long)]
    no_model: bool,
}

#[derive(Default, Serialize)]
struct Summary {
    replayed: usize,
    unchanged: usize,
    /// Incidents that failed before any evidence was frozen.
    skipped: usize,
    changed: Vec<Changed>,
    errors: Vec<Failure>,
    /// How the model's runs ended.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    model_runs: BTreeMap<&'static str, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_tokens: Option<u64>,
}

impl Summary {
    fn count(&mut self, incident: IncidentId, usage: &ModelUsage) {
        let runs = self.model_runs.entry(usage.outcome.as_str()).or_default();
        *runs += 1;
        if let (1, ModelOutcome::BudgetSpent | ModelOutcome::Unavailable, Some(reason)) =
            (*runs, usage.outcome, &usage.reason)
        {
            output::remark(&format!("{incident}: {} added nothing: {reason}", usage.name));
        }
        let tokens = self.model_tokens.get_or_insert(0);
        *tokens = tokens.saturating_add(usage.prompt_tokens).saturating_add(usage.completion_tokens);
    }
}

#[derive(Serialize)]
struct Changed {
    incident_id: IncidentId,
    subject: ObjectRef,
    before: Answer,
    after: Answer,
    #[serde(skip)]
    model: Option<ModelUsage>,
}

#[derive(Serialize)]
struct Failure {
    incident_id: IncidentId,
    error: String,
}

/// What must stay the same for an incident to count as unchanged.
#[derive(PartialEq, Serialize)]
struct Answer {
    verdict: Verdict,
    cause: Option<String>,
    subject: Option<ObjectRef>,
}

impl Answer {
    fn of(diagnosis: Diagnosis) -> Self {
        let (cause, subject) = diagnosis.cause.map(|cause| (cause.id, cause.subject)).unzip();
        Self { verdict: diagnosis.verdict, cause, subject }
    }

    fn words(&self) -> String {
        let blame = self
            .cause
            .as_ref()
            .zip(self.subject.as_ref())
            .map(|(cause, subject)| format!(" {cause} on {subject}"));
        format!("{}{}", self.verdict.as_str(), blame.unwrap_or_default())
    }
}

pub async fn run(args: Args, settings: &Settings, format: Format) -> anyhow::Result<()> {
    let archive = Archive::open(settings)?;
    // A replay writes nothing, so its spending is counted in memory.
    let consultant = Consultant::new(&settings.model, Archive::in_memory(), archive.clone())?
        .filter(|_| !args.no_model)
        .map(Arc::new);
    let at_once = if consultant.is_some() { settings.model.concurrency.get().into() } else { AT_ONCE };
    let chosen = choose(&args, &archive).await?;
    let style = ProgressStyle::with_template("replaying {wide_bar} {pos}/{len} {per_sec}")?;
    let progress = ProgressBar::new(chosen.len() as u64).with_style(style);
    let rerun = |revision: RevisionId| {
        let task = tokio::spawn(replay(archive.clone(), consultant.clone(), revision));
        async move { (revision.incident, task.await.map_err(anyhow::Error::from).flatten()) }
    };
    let mut outcomes = stream::iter(chosen).map(rerun).buffered(at_once);
    let mut summary = Summary::default();
    while let Some((incident_id, outcome)) = outcomes.next().await {
        if let Ok(Some(Changed { model: Some(usage), .. })) = &outcome {
            summary.count(incident_id, usage);
        }
        match outcome {
            Ok(Some(one)) if one.before == one.after => summary.unchanged += 1,
            Ok(Some(one)) => summary.changed.push(one),
            Ok(None) => summary.skipped += 1,
            Err(error) => summary.errors.push(Failure { incident_id, error: format!("{error:#}") }),
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    summary.replayed = summary.unchanged + summary.changed.len();
    print(&summary, format)?;
    ensure!(summary.errors.is_empty(), "{} incidents could not be replayed", summary.errors.len());
    Ok(())
}

async fn choose(args: &Args, archive: &Archive) -> anyhow::Result<Vec<RevisionId>> {
    let search = args.filter.search();
    let incidents = if args.ids.is_empty() {
        archive.matching(search).left_stream()
    } else {
        let reports = stream::iter(&args.ids).then(|id| archive.latest_report(*id));
        reports
            .map_ok(|report| (&report).into())
            .try_filter(move |one| ready(search.admits(one)))
            .right_stream()
    };
    let reported = incidents.try_filter(|one| ready(one.revision > 0)).take(args.limit.unwrap_or(usize::MAX));
    Ok(reported.map_ok(|one| RevisionId { incident: one.id, number: one.revision }).try_collect().await?)
}

async fn replay(
    archive: Archive,
    consultant: Option<Arc<Consultant>>,
    revision: RevisionId,
) -> anyhow::Result<Option<Changed>> {
    let report = archive.report(revision).await?;
    // A draft that the gate rejected leaves a context too, which today's proofs may do better with.
    let context = match archive.context(report.context_revision_id().unwrap_or(revision)).await {
        Err(ArchiveError::Missing(_)) if report.context_id.is_none() => return Ok(None),
        context => context?,
    };
    ensure!(report.context_id.as_ref().is_none_or(|id| *id == context.id), "its context has been replaced");
    let draft = inquest_diagnosis::draft(&context);
    inquest_diagnosis::check(&context, &draft)?;
    let (mut diagnosis, mut model) = (draft.diagnosis, None);
    if let Some(consultant) = consultant.filter(|model| model.is_wanted(&context, &diagnosis)) {
        let run = consultant.consult(&context, false).await?;
        consultant.forget_answers(run.revision).await?;
        if let Some(reviewed) = inquest_gate::review(&context, &run, report.clone(), Timestamp::now()).report
        {
            (diagnosis, model) = (reviewed.diagnosis, reviewed.model);
        }
    }
    Ok(Some(Changed {
        incident_id: revision.incident,
        subject: report.diagnosis.subject.clone(),
        before: Answer::of(report.diagnosis),
        after: Answer::of(diagnosis),
        model,
    }))
}

fn print(summary: &Summary, format: Format) -> std::io::Result<()> {
    if format == Format::Json {
        return output::json(summary);
    }
    let Summary { replayed, unchanged, skipped, changed, errors, model_runs, model_tokens } = summary;
    if !changed.is_empty() {
        let row = |one: &Changed| {
            [one.incident_id.to_string(), one.subject.to_string(), one.before.words(), one.after.words()]
        };
        output::table(["ID", "SUBJECT", "BEFORE", "NOW"], changed.iter().map(row), format)?;
        output::print("\n")?;
    }
    errors.iter().for_each(|failure| output::remark(&format!("{}: {}", failure.incident_id, failure.error)));
    if let Some(tokens) = model_tokens {
        let runs: Vec<_> = model_runs
            .iter()
            .map(|(outcome, runs)| format!("{runs} {}", outcome.replace('_', " ")))
            .collect();
        output::print(&format!("The model used {tokens} tokens: {}\n", runs.join(", ")))?;
    }
    let skipped =
        if *skipped > 0 { format!("; {skipped} skipped, having no evidence") } else { String::new() };
    output::print(&format!(
        "{replayed} replayed: {unchanged} unchanged, {} changed{skipped}\n",
        changed.len()
    ))
}
