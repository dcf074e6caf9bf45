//! `show`.

use anyhow::{Context as _, bail};
use inquest_archive::Archive;
use inquest_config::Settings;
use inquest_render::{handles, printable};
use inquest_schemas::{Context, Evidence, IncidentId, Report, RevisionId};

use crate::output::{self, Format};

const SHORTEST_HASH: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    id: IncidentId,
    /// An earlier revision [default: the latest]
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
    /// Print a piece of cited evidence, such as E1, in place of the report
    #[arg(long, value_name = "HANDLE")]
    evidence: Option<String>,
    /// Print only the model's runs: their steps, tokens and time
    #[arg(long, conflicts_with = "evidence")]
    steps: bool,
}

pub async fn run(args: Args, settings: &Settings, format: Format) -> anyhow::Result<()> {
    let archive = Archive::open(settings)?;
    let report = report(&archive, args.id, args.revision).await?;
    let Some(handle) = args.evidence else {
        let mut runs = archive.runs(args.id).await?;
        runs.retain(|run| run.revision.number <= report.revision);
        if !args.steps {
            output::report(&report, format)?;
        } else if runs.is_empty() {
            output::remark("No model has run on this incident.");
        }
        return Ok(match format {
            Format::Json if args.steps => output::json(&runs),
            Format::Json => Ok(()),
            _ => runs.iter().try_for_each(|run| super::steps::print(run, format)),
        }?);
    };
    let evidence = evidence(&archive, &report, &handle).await?;
    match format {
        Format::Json => output::json(&evidence)?,
        _ => output::print(&output::verbatim(&describe(&evidence)?, format))?,
    }
    Ok(())
}

pub async fn report(
    archive: &Archive,
    incident: IncidentId,
    revision: Option<u32>,
) -> anyhow::Result<Report> {
    Ok(match revision {
        Some(number) => archive.report(RevisionId { incident, number }).await?,
        None => archive.latest_report(incident).await?,
    })
}

pub async fn context(archive: &Archive, report: &Report) -> anyhow::Result<Context> {
    Ok(archive.context(report.context_revision_id().context("a failed incident has no evidence")?).await?)
}

/// By its handle in the report, its hash, or the start of its hash.
pub async fn evidence(archive: &Archive, report: &Report, handle: &str) -> anyhow::Result<Evidence> {
    let (cited, wanted) = (handles(report), handle.trim().to_lowercase());
    let number =
        wanted.trim_start_matches('e').parse::<usize>().ok().filter(|_| wanted.len() < SHORTEST_HASH);
    let hash = number.and_then(|number| cited.get(number.checked_sub(1)?)).map_or(&wanted, |id| &id.0);
    let mut found = context(archive, report).await?.evidence;
    found.retain(|item| hash.len() >= SHORTEST_HASH && item.id.0.starts_with(hash));
    match found.pop() {
        Some(evidence) if found.is_empty() => Ok(evidence),
        Some(_) => bail!("several hashes start with {handle}"),
        None => bail!("no evidence {handle}: the report cites {} items, from E1", cited.len()),
    }
}

fn describe(evidence: &Evidence) -> anyhow::Result<String> {
    let Evidence { id, kind, source, query, subject, during, body } = evidence;
    let head = [
        format!("{} about {subject}, {} to {}", kind.as_str(), during.from, during.to),
        format!("from {source}: {query}"),
        format!("sha256 {id}"),
    ];
    let body = serde_json::to_string_pretty(&body.parse::<serde_json::Value>()?)?;
    Ok(head.map(|line| printable(&line) + "\n").concat() + &body)
}
