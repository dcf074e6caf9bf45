//! What the tools take. The comments become the descriptions that a model reads.

use anyhow::anyhow;
use inquest_archive::Search;
use inquest_schemas::{IncidentState, Moment, Verdict};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListIncidents {
    namespace: Option<String>,
    verdict: Option<Verdict>,
    state: Option<IncidentState>,
    /// Words that must all occur in the id, subject, cause or summary.
    search: Option<String>,
    /// A cause's id such as container.oom_killed, or a family such as image.
    cause: Option<String>,
    /// Only incidents opened since: a time such as 2026-03-01T02:00Z, or an age such as 7d.
    since: Option<String>,
    /// Only incidents opened until then.
    until: Option<String>,
    /// 20 by default, and at most 50.
    pub limit: Option<usize>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
}

impl ListIncidents {
    pub fn search(&self) -> anyhow::Result<Search> {
        let moment = |name: &str, text: &Option<String>| {
            let moment = text.as_deref().map(str::parse::<Moment>).transpose();
            anyhow::Ok(
                moment.map_err(|error| anyhow!("{name}: {error}"))?.map(|at| at.resolve(Timestamp::now())),
            )
        };
        Ok(Search {
            namespace: self.namespace.clone(),
            verdict: self.verdict,
            state: self.state,
            text: self.search.clone(),
            cause: self.cause.clone(),
            since: moment("since", &self.since)?,
            until: moment("until", &self.until)?,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Revision {
    /// As list_incidents gives it.
    pub incident_id: String,
    /// The latest by default. Handles and offsets belong to one revision, so pass the one that you have read.
    pub revision: Option<u32>,
    /// The next_offset of the answer before, to read on.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
pub struct ReadReport {
    #[serde(flatten)]
    pub of: Revision,
    /// Gives every field as JSON, in place of the shorter text.
    #[serde(default)]
    pub json: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct ListEvidence {
    #[serde(flatten)]
    pub of: Revision,
    /// Only lines with this text, such as a pod's name or a kind: object, event, log, series, trace.
    pub containing: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ReadEvidence {
    #[serde(flatten)]
    pub of: Revision,
    /// A handle such as E1, or a hash, of which the first 8 characters are enough.
    pub evidence: String,
}
