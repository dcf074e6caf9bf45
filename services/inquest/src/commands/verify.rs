//! `verify`.

use std::path::Path;

use anyhow::{Context as _, ensure};
use inquest_archive::Archive;
use inquest_config::Settings;
use inquest_diagnosis::PROOFS_VERSION;
use inquest_schemas::{
    Context, Draft, Export, IncidentState, ModelOutcome, ModelRun, ModelUsage, Report, parse_versioned,
    validation,
};
use serde::Serialize;

use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    /// An incident's id, or a file that `export` wrote
    #[arg(value_name = "ID-or-FILE")]
    target: String,
}

#[derive(Serialize)]
struct Checked {
    revision: u32,
    ok: bool,
    detail: String,
}

pub async fn run(args: Args, settings: &Settings, format: Format) -> anyhow::Result<()> {
    let export = match args.target.parse() {
        Ok(id) if !Path::new(&args.target).is_file() => Archive::open(settings)?.export(id).await?,
        _ => read(&args.target)?,
    };
    let incident = export.reports.first().context("the export holds no report")?.incident_id;
    let checked: Vec<_> = (export.reports.iter())
        .map(|report| {
            let outcome = verify(report, &export);
            Checked {
                revision: report.revision,
                ok: outcome.is_ok(),
                detail: outcome.unwrap_or_else(|e| format!("{e:#}")),
            }
        })
        .collect();
    let altered = export.contexts.iter().find_map(|context| context.check_hashes().err());
    let ok = altered.is_none() && checked.iter().all(|one| one.ok);
    if format == Format::Json {
        output::json(&serde_json::json!({"incident_id": incident, "ok": ok, "revisions": checked}))?;
    } else {
        let row = |one: Checked| {
            [one.revision.to_string(), if one.ok { "verified" } else { "FAILED" }.into(), one.detail]
        };
        output::table(["REVISION", "RESULT", "DETAIL"], checked.into_iter().map(row), format)?;
    }
    ensure!(
        ok,
        "incident {incident} does not verify{}",
        altered.map(|altered| format!(": {altered}")).unwrap_or_default()
    );
    Ok(())
}

fn read(path: &str) -> anyhow::Result<Export> {
    let bytes = std::fs::read(path)
        .with_context(|| format!("{path} is neither an incident's id nor a readable file"))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    parse_versioned(text.as_bytes())
        .with_context(|| format!("{path} is not a file that `inquest export` wrote"))
}

/// Says what was found to hold.
fn verify(report: &Report, Export { contexts, runs, .. }: &Export) -> anyhow::Result<String> {
    validation::report(report)?;
    let diagnosis = &report.diagnosis;
    if report.state == IncidentState::Failed && report.context_id.is_none() {
        let claims_nothing =
            diagnosis.cause.is_none() && diagnosis.verdict == inquest_schemas::Verdict::Abstain;
        ensure!(claims_nothing, "it names a cause but no context");
        return Ok("a failed incident, which claims nothing".into());
    }
    let is_its_context = |context: &&Context| Some(context.revision) == report.context_revision_id();
    let context = contexts.iter().find(is_its_context).context("its context is missing")?;
    let draft = Draft {
        schema_version: report.schema_version,
        context_id: report.context_id.clone().context("it names no context")?,
        proofs_version: report.proofs_version.context("it names no version of the proofs")?,
        diagnosis: diagnosis.clone(),
    };
    let same_proofs = draft.proofs_version == PROOFS_VERSION;
    let made_with =
        || format!("it was made with proofs version {}, and this is {PROOFS_VERSION}", draft.proofs_version);
    let check = || {
        let adopted =
            report.model.as_ref().map(|usage| adopted_draft(context, usage, runs)).transpose()?.flatten();
        if adopted.is_none() {
            inquest_diagnosis::check(context, &draft)?;
        }
        anyhow::Ok(adopted)
    };
    let adopted = if same_proofs { check() } else { check().with_context(made_with) }?;
    ensure!(
        report.sources == context.sources && report.cluster == context.scope.cluster,
        "its sources are not the context's"
    );
    // The gate checks what is claimed. The same proofs must also word it the same.
    let is_as_written = match adopted {
        _ if same_proofs => adopted.unwrap_or_else(|| inquest_diagnosis::draft(context)) == draft,
        Some(Draft { diagnosis: ours, .. }) => {
            (ours.verdict, &ours.cause) == (diagnosis.verdict, &diagnosis.cause)
        }
        None => true,
    };
    ensure!(is_as_written, "its text is not what the proofs write");

    let claim = diagnosis.cause.as_ref().map(|cause| format!(" {}", cause.id)).unwrap_or_default();
    Ok(format!(
        "{} evidence hashes match; {}{claim} holds on its citations",
        context.evidence.len(),
        diagnosis.verdict.as_str()
    ))
}

/// Checks a model's reading, and gives the draft that it makes if it was adopted.
fn adopted_draft(context: &Context, usage: &ModelUsage, runs: &[ModelRun]) -> anyhow::Result<Option<Draft>> {
    let Some(reading) = &usage.reading else { return Ok(None) };
    let run = runs.iter().find(|run| run.context_id == context.id).context("its model's run is missing")?;
    ensure!(run.usage.reading.as_ref() == Some(reading), "its reading is not that of the model's run");
    let draft = inquest_diagnosis::check_reading(context, reading, &run.inspected)?;
    Ok(draft.filter(|_| usage.outcome == ModelOutcome::Adopted))
}
