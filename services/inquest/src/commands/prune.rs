//! `prune`.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use indicatif::{HumanBytes, ProgressBar};
use inquest_archive::{Archive, Fate, Kept, Pruning};
use inquest_config::Settings;
use inquest_schemas::{IncidentId, Moment};
use jiff::Timestamp;
use serde::Serialize;

use crate::output::{self, Format};

const INCIDENTS_AT_ONCE: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    /// Delete incidents last revised longer ago than this, such as 90d
    #[arg(long, value_name = "DURATION", value_parser = age)]
    older_than: Moment,
    /// List what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
    /// Delete failed incidents too, although their alerts may still fire
    #[arg(long)]
    include_failed: bool,
}

fn age(text: &str) -> Result<Moment, &'static str> {
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit.eq_ignore_ascii_case("m")) {
        return Err("m could mean minutes or months: write 6min, or 180d");
    }
    let age =
        text.parse().ok().filter(|age| matches!(age, Moment::Ago(_)) && text.contains(char::is_numeric));
    age.ok_or("expected a duration in weeks, days, hours, minutes or seconds, such as 90d or 12h")
}

#[derive(Default, Serialize)]
struct Pruned {
    dry_run: bool,
    before: Timestamp,
    deleted: Vec<IncidentId>,
    bytes: u64,
    spending_records: usize,
    /// Incidents that opened before then and stay, by reason.
    kept: BTreeMap<Kept, usize>,
}

pub async fn run(args: Args, settings: &Settings, format: Format) -> anyhow::Result<()> {
    let (archive, now, dry_run) = (Archive::open(settings)?, Timestamp::now(), args.dry_run);
    let before = args.older_than.resolve(now);
    let pruning = Pruning { now, before, failed: args.include_failed, dry_run };
    let candidates = archive.prune_candidates(pruning).await?;
    let progress = ProgressBar::new(candidates.len() as u64);
    let mut pruned = Pruned { dry_run, before, ..Pruned::default() };
    let mut fates =
        stream::iter(candidates).map(|one| archive.prune(one, pruning)).buffered(INCIDENTS_AT_ONCE);
    while let Some((id, fate)) = fates.try_next().await? {
        match fate {
            Fate::Deleted { bytes } => {
                pruned.deleted.push(id);
                pruned.bytes += bytes;
            }
            Fate::Kept(reason) => *pruned.kept.entry(reason).or_default() += 1,
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    pruned.spending_records = archive.prune_spending(pruning).await?;
    if !dry_run {
        archive.remove_empty_folders()?;
    }
    if format == Format::Json {
        return Ok(output::json(&pruned)?);
    }
    let bullet = if format == Format::Markdown { "- " } else { "" };
    Ok(output::print(&pruned.lines().iter().map(|line| format!("{bullet}{line}\n")).collect::<String>())?)
}

impl Pruned {
    fn lines(&self) -> Vec<String> {
        let verb = if self.dry_run { "Would delete" } else { "Deleted" };
        let mut lines: Vec<_> =
            self.deleted.iter().filter(|_| self.dry_run).map(ToString::to_string).collect();
        let (incidents, size) = (output::count(self.deleted.len(), "incident"), HumanBytes(self.bytes));
        let before = self.before.strftime("%Y-%m-%d %H:%M UTC");
        lines.push(format!("{verb} {incidents} ({size}) last revised before {before}"));
        if self.spending_records > 0 {
            lines.push(format!(
                "{verb} {} of the model's spending",
                output::count(self.spending_records, "record")
            ));
        }
        lines.extend(self.kept.iter().map(|(reason, count)| {
            let reason = match reason {
                Kept::Firing => "still firing",
                Kept::RevisedRecently => "revised since then",
                Kept::MayReopen => "resolved within 30 minutes, and may reopen",
                Kept::Failed => "failed, and may still fire; --include-failed deletes these too",
                Kept::Unreadable => "the latest report is damaged, or from a later version",
            };
            format!("Kept {count}: {reason}")
        }));
        lines
    }
}
