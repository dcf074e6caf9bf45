//! Tries everything that Inquest asks of a store.

use bytes::Bytes;
use inquest_schemas::IncidentId;
use object_store::{ObjectStoreExt, path::Path};

use crate::{Archive, ArchiveError, index::INDEX};

#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    #[error("cannot {0}: {1}")]
    Refused(&'static str, ArchiveError),
    #[error("a create-only write replaced an object that was there")]
    Overwrites,
}

impl Archive {
    /// Writes one small object, and deletes it.
    pub async fn probe(&self) -> Result<(), ProbeError> {
        let at = |step| move |error| ProbeError::Refused(step, error);
        let (path, first) = (Path::from(format!("probe-{}", IncidentId::generate())), Bytes::from("first"));
        self.create(&path, first.clone()).await.map_err(at("write"))?;
        let tried = async {
            let replaced = self.create(&path, "second".into()).await.map_err(at("repeat a write"))?;
            if replaced || self.read(&path).await.map_err(at("read"))? != first {
                return Err(ProbeError::Overwrites);
            }
            self.children(&Path::from(INDEX)).await.map(drop).map_err(at("list"))
        };
        let tried = tried.await;
        tried.and(self.store.delete(&path).await.map_err(ArchiveError::from).map_err(at("delete")))
    }
}
