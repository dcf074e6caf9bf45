//! What a stage gives the runner.

use std::{fmt::Display, time::Duration};

use inquest_archive::ArchiveError;

use crate::{BrokerError, Consumer, Message};

pub trait Stage: Send + Sync + 'static {
    type Input: Message;

    /// Messages that one replica works on at once.
    fn concurrency(&self) -> usize {
        16
    }

    fn consumer(&self) -> Consumer;

    /// May be called again with the same input, so each effect must be idempotent.
    fn handle(&self, input: Self::Input) -> impl Future<Output = Outcome> + Send;
}

/// Done, retry later, or reject.
pub type Outcome = Result<(), Setback>;

#[derive(Debug, thiserror::Error)]
pub enum Setback {
    /// Something else is at fault. The message comes again for as long as it takes.
    #[error("{0}")]
    Retry(String),
    /// The same, when it has said how long to wait.
    #[error("{0}")]
    RetryAfter(String, Duration),
    /// The message can never succeed. It is parked, and its revision fails visibly.
    #[error("{0}")]
    Reject(String),
}

impl Setback {
    pub fn retry(reason: impl Display) -> Self {
        Self::Retry(reason.to_string())
    }
}

impl From<BrokerError> for Setback {
    fn from(error: BrokerError) -> Self {
        Self::retry(error)
    }
}

impl From<ArchiveError> for Setback {
    fn from(error: ArchiveError) -> Self {
        match error {
            ArchiveError::Unavailable(_) | ArchiveError::Settings(_) => Self::retry(error),
            ArchiveError::Missing(_) | ArchiveError::Unreadable { .. } => Self::Reject(error.to_string()),
        }
    }
}
