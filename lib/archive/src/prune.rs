//! Deletes whole incidents, in an order that can be interrupted: the report that stands goes last, so a
//! second run comes to the same decision.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, ErrorKind},
};

use futures::{StreamExt, TryStreamExt, future::ready};
use inquest_schemas::{IncidentId, IncidentState, Report};
use jiff::{SignedDuration, Timestamp};
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, path::Path};
use serde::Serialize;

use crate::{
    Archive, ArchiveError,
    incidents::{INCIDENTS, folder},
    index::INDEX,
    spending::{ANSWERS, MODEL, TOKENS, is_spending},
};

/// The daily budget is counted from these records, on clocks that may differ.
const SPENDING_KEPT: SignedDuration = SignedDuration::from_hours(48);
/// Within this of its resolve, an alert reopens the incident.
const MAY_REOPEN: SignedDuration = SignedDuration::from_mins(30);
/// A live incident's first window ends within this of its opening.
const AT_OPENING: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Pruning {
    pub now: Timestamp,
    /// What was revised after this stays.
    pub before: Timestamp,
    /// Whether failed incidents go too. Their reports do not say whether they still fire.
    pub failed: bool,
    pub dry_run: bool,
}

/// An incident that opened long enough ago, with its index entries.
pub struct Candidate {
    id: IncidentId,
    entries: Vec<ObjectMeta>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kept {
    Firing,
    RevisedRecently,
    MayReopen,
    Failed,
    Unreadable,
}

pub enum Fate {
    Deleted { bytes: u64 },
    Kept(Kept),
}

impl Archive {
    /// Oldest first. It takes them from the folders and the index alike, since either may lack one.
    pub async fn prune_candidates(&self, pruning: Pruning) -> Result<Vec<Candidate>, ArchiveError> {
        let folders = self.children(&Path::from(INCIDENTS)).await?.common_prefixes;
        let ids = folders.iter().filter_map(|folder| folder.filename()?.parse().ok());
        let mut all: BTreeMap<IncidentId, Vec<ObjectMeta>> = ids.map(|id| (id, Vec::new())).collect();
        for entry in self.everything_under(&Path::from(INDEX)).await? {
            if let Some(id) = entry.location.filename().and_then(|name| name.split_once('-')?.0.parse().ok())
            {
                all.entry(id).or_default().push(entry);
            }
        }
        let old = all.into_iter().filter(|(id, _)| id.opened_at() < pruning.before);
        Ok(old.map(|(id, entries)| Candidate { id, entries }).collect())
    }

    pub async fn prune(
        &self,
        candidate: Candidate,
        pruning: Pruning,
    ) -> Result<(IncidentId, Fate), ArchiveError> {
        let id = candidate.id;
        let mut files = self.everything_under(&folder(id)).await?;
        if let Some(kept) = self.reason_to_keep(&candidate, &files, pruning).await? {
            return Ok((id, Fate::Kept(kept)));
        }
        files.sort_by_key(is_report);
        let doomed = [candidate.entries, files].concat();
        if !pruning.dry_run {
            for object in &doomed {
                self.delete(&object.location).await?;
            }
            // A writer that was killed leaves a staged file, which the store does not list.
            self.on_disk(&folder(id), |path| fs::remove_dir_all(path))?;
        }
        Ok((id, Fate::Deleted { bytes: doomed.iter().map(|object| object.size).sum() }))
    }

    /// Returns the number of the model's spending records that are old enough to go.
    pub async fn prune_spending(&self, pruning: Pruning) -> Result<usize, ArchiveError> {
        let before = pruning.before.min(pruning.now - SPENDING_KEPT);
        let mut records = self.everything_under(&Path::from(MODEL)).await?;
        records.retain(|record| is_spending(&record.location) && written_before(record, before));
        let count = records.len();
        if !pruning.dry_run {
            let paths = futures::stream::iter(records).map(|record| Ok(record.location));
            self.store.delete_stream(paths.boxed()).try_for_each(|_| ready(Ok(()))).await?;
        }
        Ok(count)
    }

    /// Only a local archive has folders.
    pub fn remove_empty_folders(&self) -> Result<(), ArchiveError> {
        let ours: [&[&str]; 4] = [&[INCIDENTS], &[INDEX], &[MODEL, TOKENS], &[MODEL, ANSWERS]];
        ours.iter().try_for_each(|top| self.on_disk(&Path::from_iter(top.iter().copied()), remove_if_empty))
    }

    async fn reason_to_keep(
        &self,
        Candidate { id, entries }: &Candidate,
        files: &[ObjectMeta],
        pruning: Pruning,
    ) -> Result<Option<Kept>, ArchiveError> {
        let report = match self.latest_report(*id).await {
            Ok(report) => Some(report),
            Err(ArchiveError::Missing(_)) => None,
            Err(ArchiveError::Unreadable { .. }) => return Ok(Some(Kept::Unreadable)),
            Err(error) => return Err(error),
        };
        // A restored archive's files are all new, so only those that no report dates yet are judged by their age.
        let reported = report.as_ref().map(|report| report.revision);
        let under_way =
            files.iter().any(|file| revision(file) > reported && !written_before(file, pruning.before));
        let Some(report) = report else {
            let only_opened = entries.last().is_some_and(|entry| revision(entry) == Some(0));
            return Ok(only_opened.then_some(Kept::Firing).or(under_way.then_some(Kept::RevisedRecently)));
        };
        Ok(match report.state {
            IncidentState::Firing if !self.is_from_files(&report, entries).await? => Some(Kept::Firing),
            _ if under_way || report.created_at >= pruning.before => Some(Kept::RevisedRecently),
            IncidentState::Resolved if report.created_at > pruning.now - MAY_REOPEN => Some(Kept::MayReopen),
            IncidentState::Failed if !pruning.failed => Some(Kept::Failed),
            _ => None,
        })
    }

    /// `analyze` takes its state from a saved webhook, and no resolve will ever come. Such an incident never
    /// had an opening entry, but a rebuilt index has none either, so its window must be of another time too.
    async fn is_from_files(&self, report: &Report, entries: &[ObjectMeta]) -> Result<bool, ArchiveError> {
        if report.revision > 1 || entries.iter().any(|entry| revision(entry) == Some(0)) {
            return Ok(false);
        }
        match self.context(report.revision_id()).await {
            Ok(context) => {
                Ok(report.incident_id.opened_at().duration_since(context.scope.window.to).abs() > AT_OPENING)
            }
            // An earlier run got this far.
            Err(ArchiveError::Missing(_)) => Ok(entries.is_empty()),
            Err(ArchiveError::Unreadable { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// In order of name, and so of revision.
    async fn everything_under(&self, prefix: &Path) -> Result<Vec<ObjectMeta>, ArchiveError> {
        let mut objects: Vec<_> = self.store.list(Some(prefix)).try_collect().await?;
        objects.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(objects)
    }

    pub(crate) async fn delete(&self, path: &Path) -> Result<(), ArchiveError> {
        match self.store.delete(path).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn on_disk(
        &self,
        folder: &Path,
        act: impl FnOnce(&std::path::Path) -> io::Result<()>,
    ) -> Result<(), ArchiveError> {
        let Some(root) = &self.folder else { return Ok(()) };
        match act(&root.join(folder.as_ref())) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(object_store::Error::Generic { store: "local", source: error.into() }.into())
            }
            _ => Ok(()),
        }
    }
}

fn remove_if_empty(folder: &std::path::Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_if_empty(&entry.path())?;
        }
    }
    // This fails for a folder that holds anything, and for one that is a mount point or a link.
    let _ = fs::remove_dir(folder);
    Ok(())
}

fn is_report(file: &ObjectMeta) -> bool {
    file.location.filename().is_some_and(|name| name.starts_with("report-"))
}

/// The number in `NAME-000001…`.
fn revision(file: &ObjectMeta) -> Option<u32> {
    file.location.filename()?.split(['-', '.']).nth(1)?.parse().ok()
}

fn written_before(object: &ObjectMeta, moment: Timestamp) -> bool {
    object.last_modified.timestamp_millis() < moment.as_millisecond()
}
