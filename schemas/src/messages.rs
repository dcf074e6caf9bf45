//! What the stages send each other.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Alert, Context, ContextId, Draft, Evidence, FoldedAlerts, IncidentState, ObjectRef, Report, RevisionId,
    Scope, Source,
};

/// ingest → dedupe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlertBatch {
    pub received_at: Timestamp,
    /// The cluster whose Inquest received them.
    pub cluster: String,
    pub alerts: Vec<Alert>,
}

/// The incident as dedupe saw it when it began a revision. It travels with every later message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub revision: RevisionId,
    pub begun_at: Timestamp,
    pub cluster: String,
    pub subject: ObjectRef,
    pub state: IncidentState,
    pub alerts: FoldedAlerts,
}

/// What one round of collection is to look at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub scope: Scope,
    /// Counts from 0.
    pub round: u32,
    /// The scope's subject at first; later, what the projector wants a closer look at.
    pub targets: Vec<ObjectRef>,
    #[serde(default)]
    pub leads: Leads,
}

/// What other sources' evidence tells the tracing backends, since no collector sees another's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Leads {
    /// From errors in logs.
    pub trace_ids: Vec<String>,
    /// Those of a namespace whose name alone found no spans.
    pub workloads: Vec<ObjectRef>,
}

impl Request {
    pub fn first(scope: Scope) -> Self {
        Self { round: 0, targets: vec![scope.subject.clone()], leads: Leads::default(), scope }
    }
}

/// One provider's answer to a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    pub source: Source,
    pub evidence: Vec<Evidence>,
}

/// dedupe or projector → every collector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collect {
    pub case: Case,
    pub request: Request,
}

/// collector → projector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collected {
    pub case: Case,
    pub request: Request,
    /// The collector's own, and then any that it gives on others' behalf.
    pub collections: Vec<Collection>,
}

/// projector → freezer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Projected {
    pub case: Case,
    pub context: Context,
}

/// freezer → agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub case: Case,
    pub context_id: ContextId,
}

/// agent → the model's consumer: the rules left this revision's context open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Consult {
    pub case: Case,
}

/// The model's consumer → gate: the run on this revision's context is in the archive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposed {
    pub case: Case,
}

/// agent → gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drafted {
    pub case: Case,
    pub draft: Draft,
}

/// To dedupe: a report that needs a revision of its own, since its context's has been reported. It is a model's, or
/// what a retry gave after a failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overdue {
    pub report: Box<Report>,
}

/// How a revision ended: any stage → reporter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Concluded {
    pub case: Case,
    pub conclusion: Conclusion,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    /// The gate accepted this draft.
    Accepted { draft: Box<Draft>, sources: Vec<Source> },
    /// Only the incident's state changed, so the earlier diagnosis stands.
    Unchanged,
    /// No acceptable draft came. An earlier diagnosis stands, if there is one.
    Failed { reason: String },
    /// The diagnosis of an overdue report, which stands unless a later look does.
    Revived { report: Box<Report> },
}
