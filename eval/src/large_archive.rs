//! Writes a local archive of any size, for timing `inquest list` and the viewer.
//!
//! It writes the files itself, since the archive would sync each to disk. Each copy has its own report and index
//! entries, but its context is a hard link to the original's, so `inquest verify` refuses it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use inquest_schemas::{IncidentId, IncidentSummary, Moment, Report};
use jiff::Timestamp;

#[derive(clap::Args)]
pub struct Args {
    /// An archive's folder, with a few incidents in it
    from: PathBuf,
    /// A new folder on the same file system
    to: PathBuf,
    #[arg(long, default_value_t = 100_000)]
    incidents: u32,
    /// When the first opened, such as 365d or 5m. The others follow evenly until now.
    #[arg(long, value_name = "TIME", default_value = "365d")]
    since: Moment,
}

struct Original {
    folder: PathBuf,
    json: String,
    summary: IncidentSummary,
}

pub fn run(args: &Args) -> Result<()> {
    let mut originals = Vec::new();
    for folder in fs::read_dir(args.from.join("incidents"))? {
        let folder = folder?.path();
        let json = fs::read_to_string(folder.join("report-000001.json"))?;
        originals.push(Original { folder, summary: (&serde_json::from_str::<Report>(&json)?).into(), json });
    }
    ensure!(!originals.is_empty(), "{} holds no incident", args.from.display());
    fs::create_dir(&args.to)?;
    let now = Timestamp::now();
    let step = now.duration_since(args.since.resolve(now)).unsigned_abs() / args.incidents.max(1);
    for (serial, original) in (0..args.incidents).zip(originals.iter().cycle()) {
        original.copy(IncidentId::at(now - step * serial, rand::random()), &args.to)?;
    }
    Ok(())
}

impl Original {
    fn copy(&self, id: IncidentId, archive: &Path) -> Result<()> {
        let name = id.to_string();
        let folder = archive.join("incidents").join(&name);
        let leaf = archive.join("index").join(&name[..5]).join(&name[5..7]);
        fs::create_dir_all(&folder)?;
        fs::create_dir_all(&leaf)?;
        fs::write(folder.join("report-000001.json"), self.json.replace(&self.summary.id.to_string(), &name))?;
        fs::hard_link(self.folder.join("context-000001.parquet"), folder.join("context-000001.parquet"))?;
        let reported = IncidentSummary { id, opened_at: id.opened_at(), ..self.summary.clone() };
        let opened = IncidentSummary {
            revision: 0,
            verdict: None,
            cause: None,
            summary: None,
            blamed: None,
            ..reported.clone()
        };
        for entry in [opened, reported] {
            fs::write(leaf.join(format!("{name}-{:06}.json", entry.revision)), serde_json::to_vec(&entry)?)?;
        }
        Ok(())
    }
}
