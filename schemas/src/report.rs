//! The records that outlive an investigation.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Context, ContextId, Diagnosis, Digest, IncidentId, ModelOutcome, ModelRun, ModelUsage, ObjectRef,
    Rejection, RevisionId, Source, Verdict,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum IncidentState {
    Firing,
    Resolved,
    /// Its alerts fell silent without resolving.
    Expired,
    /// A person asked; no alert did.
    Requested,
    /// No acceptable report could be made.
    Failed,
}

impl IncidentState {
    pub const ALL: [Self; 5] = [Self::Firing, Self::Resolved, Self::Expired, Self::Requested, Self::Failed];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Firing => "firing",
            Self::Resolved => "resolved",
            Self::Expired => "expired",
            Self::Requested => "requested",
            Self::Failed => "failed",
        }
    }
}

/// The alerts folded into an incident.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FoldedAlerts {
    /// Distinct label sets.
    pub count: u64,
    pub names: Vec<String>,
    /// The gravest `severity` label.
    pub severity: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub schema_version: u32,
    pub incident_id: IncidentId,
    /// The highest stands.
    #[schemars(range(min = 1))]
    pub revision: u32,
    pub state: IncidentState,
    pub cluster: String,
    pub created_at: Timestamp,
    /// Null in a failed incident.
    pub context_id: Option<ContextId>,
    /// The revision that froze the context: an earlier one when only the state has changed since.
    pub context_revision: Option<u32>,
    pub proofs_version: Option<u32>,
    pub alerts: FoldedAlerts,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    pub sources: Vec<Source>,
    /// Null when no model ran.
    pub model: Option<ModelUsage>,
}

impl Report {
    pub fn revision_id(&self) -> RevisionId {
        RevisionId { incident: self.incident_id, number: self.revision }
    }

    /// Whether its cause is a model's reading.
    pub fn is_models(&self) -> bool {
        self.model.as_ref().is_some_and(|usage| usage.outcome == ModelOutcome::Adopted)
    }

    pub fn context_revision_id(&self) -> Option<RevisionId> {
        self.context_revision.map(|number| RevisionId { incident: self.incident_id, number })
    }
}

/// The record of a draft that the gate refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    pub schema_version: u32,
    pub revision: RevisionId,
    pub at: Timestamp,
    pub context_id: ContextId,
    /// The draft itself is not kept: it is unchecked text.
    pub draft_hash: Digest,
    pub rejection: Rejection,
}

/// An incident as lists show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IncidentSummary {
    pub schema_version: u32,
    pub id: IncidentId,
    /// 0 until the first report.
    pub revision: u32,
    pub opened_at: Timestamp,
    pub state: IncidentState,
    pub subject: ObjectRef,
    /// Null until the report can be fetched.
    pub verdict: Option<Verdict>,
    /// The cause's id.
    pub cause: Option<String>,
    pub summary: Option<String>,
    /// The cause's subject, which `summary` speaks of, when that is not `subject`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blamed: Option<ObjectRef>,
}

impl From<&Report> for IncidentSummary {
    fn from(report: &Report) -> Self {
        Self {
            schema_version: report.schema_version,
            id: report.incident_id,
            revision: report.revision,
            opened_at: report.incident_id.opened_at(),
            state: report.state,
            subject: report.diagnosis.subject.clone(),
            verdict: Some(report.diagnosis.verdict),
            cause: report.diagnosis.cause.as_ref().map(|cause| cause.id.clone()),
            summary: Some(report.diagnosis.summary.clone()),
            blamed: (report.diagnosis.cause.as_ref().map(|cause| cause.subject.clone()))
                .filter(|blamed| !blamed.same_name(&report.diagnosis.subject)),
        }
    }
}

/// One incident, whole, in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Export {
    pub schema_version: u32,
    /// Oldest first.
    pub reports: Vec<Report>,
    pub contexts: Vec<Context>,
    pub audits: Vec<Audit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<ModelRun>,
}
