//! `show`.

use anyhow::Context as _;
use inquest_archive::Archive;
use inquest_config::Settings;
use inquest_render::{handles, printable};
use inquest_schemas::{Evidence, IncidentId, RevisionId};

use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    id: IncidentId,
    /// An earlier revision [default: the latest]
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
    /// Print a piece of cited evidence, such as E1, in place of the report
    #[arg(long, value_name = "HANDLE")]
    evidence: Option<String>,
}

pub async fn run(args: Args, settings: &Settings, format: Format) -> anyhow::Result<()> {
    let archive = Archive::open(settings)?;
    let report = match args.revision {
        Some(number) => archive.report(RevisionId { incident: args.id, number }).await?,
        None => archive.latest_report(args.id).await?,
    };
    let Some(handle) = args.evidence else {
        return Ok(output::report(&report, format)?);
    };
    let context =
        archive.context(report.context_revision_id().context("a failed incident has no evidence")?).await?;
    let cited = handles(&report);
    let number = handle.trim_start_matches(['E', 'e']).parse::<usize>().ok();
    let id = number.and_then(|number| cited.get(number.checked_sub(1)?)).map_or(handle.as_str(), |id| &id.0);
    let evidence = context.evidence.iter().find(|item| item.id.0 == id);
    let evidence = evidence
        .with_context(|| format!("no evidence {handle}: the report cites {} items, from E1", cited.len()))?;
    match format {
        Format::Json => output::json(evidence)?,
        Format::Text => output::print(&describe(evidence, "")?)?,
        Format::Markdown => output::print(&describe(evidence, "    ")?)?,
    }
    Ok(())
}

fn describe(evidence: &Evidence, indent: &str) -> anyhow::Result<String> {
    let Evidence { id, kind, source, query, subject, during, body } = evidence;
    let head = [
        format!("{} about {subject}, {} to {}", kind.as_str(), during.from, during.to),
        format!("from {source}: {query}"),
        format!("sha256 {id}"),
    ];
    let body = serde_json::to_string_pretty(&body.parse::<serde_json::Value>()?)?;
    Ok(head
        .iter()
        .map(String::as_str)
        .chain(body.lines())
        .map(|line| format!("{indent}{}\n", printable(line)))
        .collect())
}
