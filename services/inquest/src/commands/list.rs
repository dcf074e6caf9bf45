//! `list` and `reindex`.

use std::num::NonZeroUsize;

use inquest_archive::{Archive, PASSED_OVER};
use inquest_config::Settings;
use inquest_schemas::{IncidentId, Verdict};

use super::filter::Filter;
use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// The most incidents to list
    #[arg(long, default_value = "50")]
    limit: NonZeroUsize,
    /// Go on from the end of an earlier list
    #[arg(long, value_name = "ID")]
    cursor: Option<IncidentId>,
    /// Search the whole archive, and do not stop after 500 incidents that do not match
    #[arg(long)]
    all: bool,
}

pub async fn run(args: Args, settings: &Settings, format: Format) -> anyhow::Result<()> {
    let (archive, scan) = (Archive::open(settings)?, if args.all { usize::MAX } else { PASSED_OVER });
    let page = archive.page(&args.filter.search(), args.cursor, args.limit.get(), scan).await?;
    if let Some((reached, cursor)) = page.searched_back_to.zip(page.next_cursor) {
        output::remark(&format!(
            "Searched only back to {} UTC: add --all, or --cursor {cursor}",
            reached.strftime("%Y-%m-%d %H:%M:%S")
        ));
    }
    if format == Format::Json {
        return Ok(output::json(&page)?);
    }
    if page.incidents.is_empty() {
        if page.next_cursor.is_none() {
            output::remark(&format!("No incidents to list in {}", archive.location()));
        }
        return Ok(());
    }
    let rows = page.incidents.iter().map(|incident| {
        [
            incident.id.to_string(),
            incident.opened_at.strftime("%Y-%m-%d %H:%M").to_string(),
            incident.state.as_str().to_owned(),
            incident.verdict.map_or("pending", Verdict::as_str).to_owned(),
            incident.subject.to_string(),
            incident.cause.clone().unwrap_or_default(),
        ]
    });
    output::table(["ID", "OPENED (UTC)", "STATE", "VERDICT", "SUBJECT", "CAUSE"], rows, format)?;
    if let Some(cursor) = page.next_cursor.filter(|_| page.searched_back_to.is_none()) {
        output::remark(&format!("There are more: add --cursor {cursor}"));
    }
    Ok(())
}

pub async fn reindex(settings: &Settings) -> anyhow::Result<()> {
    let count = Archive::open(settings)?.rebuild_index().await?;
    Ok(output::print(&format!("{count} incidents are indexed\n"))?)
}
