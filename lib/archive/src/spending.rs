//! What models have cost, and the answers already paid for, shared by every process on the archive.

use futures::future::try_join_all;
use inquest_schemas::{Digest, RevisionId, SCHEMA_VERSION};
use object_store::path::Path;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Archive, ArchiveError};

pub(crate) const MODEL: &str = "model";
pub(crate) const TOKENS: &str = "tokens";
pub(crate) const ANSWERS: &str = "answers";

/// A running total of tokens. Each change creates the next numbered entry, so of two racing writers one
/// finds its number taken, and reads on.
pub struct Account {
    archive: Archive,
    folder: Path,
    entries: u64,
    total: u64,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    schema_version: u32,
    value: T,
}

impl Archive {
    pub async fn account(&self, name: &str) -> Result<Account, ArchiveError> {
        let folder = Path::from_iter([MODEL, TOKENS, name]);
        let listed = self.children(&folder).await?.objects;
        let last = listed.iter().filter_map(|entry| entry.location.filename()?.parse().ok()).max();
        Ok(Account { archive: self.clone(), folder, entries: last.unwrap_or(0), total: 0 })
    }

    pub async fn keep_answer(
        &self,
        run: RevisionId,
        request: &Digest,
        answer: &impl Serialize,
    ) -> Result<(), ArchiveError> {
        self.create_versioned(&answers(run).join(request.0.as_str()), answer).await.map(drop)
    }

    pub async fn kept_answer<T: DeserializeOwned>(
        &self,
        run: RevisionId,
        request: &Digest,
    ) -> Result<Option<T>, ArchiveError> {
        self.read_versioned(&answers(run).join(request.0.as_str())).await
    }

    /// Answers are unchecked text, and are of no use once their run is filed.
    pub async fn forget_answers(&self, run: RevisionId) -> Result<(), ArchiveError> {
        let kept = self.children(&answers(run)).await?.objects;
        try_join_all(kept.iter().map(|answer| self.delete(&answer.location))).await?;
        Ok(())
    }

    async fn create_versioned(&self, path: &Path, value: &impl Serialize) -> Result<bool, ArchiveError> {
        self.create_json(path, &Versioned { schema_version: SCHEMA_VERSION, value }).await
    }

    async fn read_versioned<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>, ArchiveError> {
        match self.read_json::<Versioned<T>>(path).await {
            Err(ArchiveError::Missing(_)) => Ok(None),
            found => Ok(Some(found?.value)),
        }
    }
}

impl Account {
    /// False, and nothing is charged, if the total would pass `cap`.
    pub async fn reserve(&mut self, tokens: u64, cap: u64) -> Result<bool, ArchiveError> {
        self.change(|total| total.checked_add(tokens).filter(|total| *total <= cap)).await
    }

    /// Replaces what was reserved with what was spent.
    pub async fn settle(&mut self, reserved: u64, spent: u64) -> Result<(), ArchiveError> {
        self.change(|total| Some(total.saturating_sub(reserved).saturating_add(spent))).await.map(drop)
    }

    async fn change(&mut self, change: impl Fn(u64) -> Option<u64>) -> Result<bool, ArchiveError> {
        loop {
            while let Some(total) = self.archive.read_versioned(&self.next_entry()).await? {
                (self.entries, self.total) = (self.entries + 1, total);
            }
            let Some(total) = change(self.total) else { return Ok(false) };
            if self.archive.create_versioned(&self.next_entry(), &total).await? {
                (self.entries, self.total) = (self.entries + 1, total);
                return Ok(true);
            }
        }
    }

    fn next_entry(&self) -> Path {
        self.folder.clone().join(format!("{:09}", self.entries))
    }
}

/// Whether Inquest wrote this. A shared bucket may have a `model/` folder of someone else's.
pub(crate) fn is_spending(path: &Path) -> bool {
    let is_hex =
        |name: &str, length| name.len() == length && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    match path.as_ref().split('/').collect::<Vec<_>>()[..] {
        [MODEL, TOKENS, _, entry] => is_hex(entry, 9),
        [MODEL, ANSWERS, _, request] => is_hex(request, 64),
        _ => false,
    }
}

fn answers(run: RevisionId) -> Path {
    Path::from_iter([MODEL, ANSWERS, &run.to_string()])
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use inquest_config::Settings;

    use super::*;

    #[tokio::test]
    async fn racing_replicas_fill_a_cap_and_never_pass_it() {
        let dir = tempfile::tempdir().unwrap();
        let archive =
            Archive::open(&Settings { data_dir: dir.path().into(), ..Settings::default() }).unwrap();
        let reserve = async |_| archive.account("day").await.unwrap().reserve(30, 100).await.unwrap();
        assert_eq!(join_all((0..8).map(reserve)).await.into_iter().filter(|granted| *granted).count(), 3);

        archive.account("day").await.unwrap().settle(30, 10).await.unwrap();
        assert_eq!((reserve(0).await, reserve(0).await), (true, false));
    }
}
