//! Contexts, reports, audits and their index, on object storage. docs/archive.md gives the layout.
//!
//! Every object is written once and never replaced, which is all that local disk and each cloud
//! have in common, and makes a repeated write harmless.

mod error;
mod incidents;
mod index;
mod location;
mod objects;
mod probe;
mod prune;
mod search;
mod spending;
mod spool;
mod table;
#[cfg(test)]
mod tests;

use std::{path::PathBuf, sync::Arc};

use inquest_config::Settings;
use object_store::ObjectStore;

pub use self::{
    error::ArchiveError,
    incidents::Stored,
    probe::ProbeError,
    prune::{Candidate, Fate, Kept, Pruning},
    search::{PASSED_OVER, Page, Search},
    spending::Account,
};

#[derive(Clone)]
pub struct Archive {
    store: Arc<dyn ObjectStore>,
    location: String,
    /// Set when the archive is on local disk.
    folder: Option<PathBuf>,
}

impl Archive {
    pub fn open(settings: &Settings) -> Result<Self, ArchiveError> {
        let (store, location, folder) = location::open(settings)?;
        Ok(Self { store, location, folder })
    }

    /// One that lasts as long as the process.
    pub fn in_memory() -> Self {
        Self {
            store: Arc::new(object_store::memory::InMemory::new()),
            location: "memory://".into(),
            folder: None,
        }
    }

    /// The folder or URL, for messages.
    pub fn location(&self) -> &str {
        &self.location
    }
}
