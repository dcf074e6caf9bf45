//! Why an outside service gave no usable answer.

use inquest_schemas::{Gap, SourceStatus};
use tokio::time::Instant;

/// Why something was not seen.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub status: SourceStatus,
    pub detail: String,
}

impl Failure {
    pub fn new(status: SourceStatus, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    pub fn not_configured(detail: impl Into<String>) -> Self {
        Self::new(SourceStatus::NotConfigured, detail)
    }

    pub fn partial(detail: impl Into<String>) -> Self {
        Self::new(SourceStatus::Partial, detail)
    }

    /// Names the error and its deepest cause, which is where "connection refused" is.
    pub fn of(error: &dyn std::error::Error) -> Self {
        let mut detail = error.to_string();
        let cause = std::iter::successors(error.source(), |cause| cause.source()).last();
        if let Some(cause) = cause.map(ToString::to_string).filter(|cause| !detail.contains(cause)) {
            detail = format!("{detail}: {cause}");
        }
        Self::new(SourceStatus::Failed, detail)
    }

    pub fn gap(&self, what: impl Into<String>) -> Gap {
        Gap { what: what.into(), status: self.status, detail: Some(self.detail.clone()), during: None }
    }
}

/// Gives up on `work` at the deadline.
pub async fn by<T>(deadline: Instant, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| Failure::new(SourceStatus::TimedOut, "no answer in time");
    tokio::time::timeout_at(deadline, work).await.map_err(late)?
}
