//! Lists incidents newest first without scanning the archive.
//!
//! Each revision adds one small entry at `index/AAAAA/BB/ULID-REVISION.json`. The two folders are
//! the ULID's leading characters, and span about nine hours and half a minute, so a page of the list
//! reads only the newest few.

mod disk;

use std::collections::BinaryHeap;

use futures::{Stream, StreamExt, TryStreamExt, future::ready, stream};
use inquest_schemas::{IncidentId, IncidentSummary};
use object_store::{ObjectStoreExt, path::Path};

use crate::{Archive, ArchiveError, incidents::INCIDENTS, objects::to_json};

pub(crate) const INDEX: &str = "index";
/// How many of an id's characters the outer folder's name holds, and both folders' together.
const OUTER: usize = 5;
const INNER: usize = 7;
const ENTRY_NAME: usize = "01KJKH6TG0ZQ4M8V3N5XW2B7CD-000001.json".len();
const LISTINGS_AT_ONCE: usize = 8;
const READS_AT_ONCE: usize = 32;

impl Archive {
    pub async fn index(&self, summary: &IncidentSummary) -> Result<(), ArchiveError> {
        self.create_json(&entry_path(summary), summary).await.map(drop)
    }

    /// Each incident older than `before`, as its highest revision shows it, newest first.
    pub fn incidents(
        &self,
        before: Option<IncidentId>,
    ) -> impl Stream<Item = Result<IncidentSummary, ArchiveError>> + Send + '_ {
        if let Some(folder) = &self.folder {
            return disk::incidents(folder.join(INDEX), before).boxed();
        }
        let entries = stream::once(self.below(Path::from(INDEX), before))
            .try_flatten()
            .and_then(move |folder| self.below(folder, before))
            .try_flatten()
            .map_ok(move |leaf| self.below(leaf, before))
            .try_buffered(LISTINGS_AT_ONCE)
            .try_flatten();
        let read = entries.map_ok(move |path| async move { self.entry(&path).await });
        read.try_buffered(READS_AT_ONCE).try_filter_map(|entry| ready(Ok(entry))).boxed()
    }

    /// The entry that an incident has from its opening, before any report.
    pub async fn opening(&self, incident: IncidentId) -> Result<Option<IncidentSummary>, ArchiveError> {
        self.entry(&leaf_folder(incident).join(entry_name(incident, 0))).await
    }

    /// Writes each incident's entry anew, from its report. Returns the number of incidents.
    pub async fn rebuild_index(&self) -> Result<usize, ArchiveError> {
        let folders = self.children(&Path::from(INCIDENTS)).await?.common_prefixes;
        let incidents = folders.iter().filter_map(|folder| folder.filename()?.parse().ok());
        let index_one = |incident| async move {
            match self.latest_report(incident).await {
                Ok(report) => {
                    let summary = IncidentSummary::from(&report);
                    self.store.put(&entry_path(&summary), to_json(&summary).into()).await?;
                    Ok(1)
                }
                Err(ArchiveError::Missing(_)) => Ok(0),
                Err(error) => Err(error),
            }
        };
        let indexed = stream::iter(incidents).map(index_one).buffer_unordered(READS_AT_ONCE);
        indexed.try_fold(0, |sum, one| ready(Ok(sum + one))).await
    }

    /// Null if it was deleted after it was listed.
    async fn entry(&self, path: &Path) -> Result<Option<IncidentSummary>, ArchiveError> {
        match self.read_json(path).await {
            Err(ArchiveError::Missing(_)) => Ok(None),
            entry => entry.map(Some),
        }
    }

    async fn below(&self, folder: Path, before: Option<IncidentId>) -> Result<Paths, ArchiveError> {
        let listed = self.children(&folder).await?;
        let paths = listed.common_prefixes.iter().chain(listed.objects.iter().map(|object| &object.location));
        let names = paths.filter_map(Path::filename).map(str::to_owned).collect();
        let prefix: String = folder.as_ref().split('/').skip(1).collect();
        let paths = to_visit(&prefix, names, before).map(|name| Ok(folder.clone().join(name)));
        Ok(stream::iter(paths.collect::<Vec<_>>()))
    }
}

type Paths = stream::Iter<std::vec::IntoIter<Result<Path, ArchiveError>>>;

/// Of the names in the folder of the ids that start with `prefix`, those that lead to an incident older than
/// `before`, newest first. Of an incident's entries, only the highest revision's.
fn to_visit(
    prefix: &str,
    mut names: Vec<String>,
    before: Option<IncidentId>,
) -> impl Iterator<Item = String> + use<> {
    let before = before.map(|id| id.to_string()).filter(|id| id.starts_with(prefix));
    let width = match prefix.len() {
        0 => OUTER,
        OUTER => INNER - OUTER,
        _ => ENTRY_NAME,
    };
    let bound = before.as_deref().map(|id| if width == ENTRY_NAME { id } else { &id[prefix.len()..] });
    // A folder's name sorts before each id that it holds, and an entry's name after its own id.
    names.retain(|name| name.len() == width && bound.is_none_or(|bound| name.as_str() < bound));
    // A storm puts tens of thousands of entries in one folder, and a page needs only the first few in order.
    let (mut names, mut last) = (BinaryHeap::from(names), None::<String>);
    std::iter::from_fn(move || names.pop()).filter(move |name| {
        let incident = name.split('-').next().map(str::to_owned);
        std::mem::replace(&mut last, incident) != last
    })
}

fn entry_path(summary: &IncidentSummary) -> Path {
    leaf_folder(summary.id).join(entry_name(summary.id, summary.revision))
}

fn entry_name(incident: IncidentId, revision: u32) -> String {
    format!("{incident}-{revision:06}.json")
}

fn leaf_folder(incident: IncidentId) -> Path {
    let id = incident.to_string();
    Path::from_iter([INDEX, &id[..OUTER], &id[OUTER..INNER]])
}
