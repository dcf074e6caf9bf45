//! Walks the index on local disk.
//!
//! `object_store` asks for the metadata of each file that it lists, and changes threads for each that it reads.
//! That takes several times as long as the reading.

use std::{
    fs, io, iter,
    path::{Path, PathBuf},
};

use futures::{Stream, StreamExt, stream};
use inquest_schemas::{IncidentId, IncidentSummary, parse_versioned};

use super::{INNER, to_visit};
use crate::ArchiveError;

const BATCH: usize = 64;

type Entry = Result<IncidentSummary, ArchiveError>;

pub fn incidents(index: PathBuf, before: Option<IncidentId>) -> impl Stream<Item = Entry> + Send {
    let entries = iter::once_with(move || walk(index, String::new(), before)).flatten();
    let batches = stream::unfold(entries, async |mut entries| {
        let read =
            tokio::task::spawn_blocking(move || (Vec::from_iter(entries.by_ref().take(BATCH)), entries));
        let (batch, entries) = read.await.ok()?;
        (!batch.is_empty()).then(|| (stream::iter(batch), entries))
    });
    batches.flatten()
}

fn walk(
    folder: PathBuf,
    prefix: String,
    before: Option<IncidentId>,
) -> Box<dyn Iterator<Item = Entry> + Send> {
    let names = match unless_gone(names_in(&folder)) {
        Ok(names) => to_visit(&prefix, names.unwrap_or_default(), before),
        Err(error) => return Box::new(iter::once(Err(error))),
    };
    if prefix.len() == INNER {
        Box::new(names.filter_map(move |name| entry(&folder.join(name)).transpose()))
    } else {
        Box::new(names.flat_map(move |name| walk(folder.join(&name), format!("{prefix}{name}"), before)))
    }
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().into_string().unwrap_or_default());
    }
    Ok(names)
}

fn entry(path: &Path) -> Result<Option<IncidentSummary>, ArchiveError> {
    let entry = unless_gone(fs::read(path))?.map(|json| parse_versioned(&json)).transpose();
    entry.map_err(|error| ArchiveError::Unreadable {
        path: path.display().to_string(),
        reason: error.to_string(),
    })
}

/// Incidents can be pruned during a walk, and stray files are no part of the index.
fn unless_gone<T>(outcome: io::Result<T>) -> Result<Option<T>, ArchiveError> {
    match outcome {
        Ok(found) => Ok(Some(found)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(object_store::Error::Generic { store: "local disk", source: error.into() }.into()),
    }
}
