//! What is claimed about an incident: a draft before the gate, part of a report after it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ContextId, EvidenceId, ObjectRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Nothing could be shown. It is no promise of health.
    Abstain,
    /// The citations point to this cause, but no registered proof holds.
    Suspected,
    /// A registered proof holds on the cited evidence.
    Proven,
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Proven, Self::Suspected, Self::Abstain];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Abstain => "abstain",
            Self::Suspected => "suspected",
            Self::Proven => "proven",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Draft {
    pub schema_version: u32,
    pub context_id: ContextId,
    pub proofs_version: u32,
    pub diagnosis: Diagnosis,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    pub verdict: Verdict,
    /// What was investigated: the scope's subject, as found in the evidence.
    pub subject: ObjectRef,
    /// The headline: the cause's summary, or why there is none.
    pub summary: String,
    /// Null when the verdict is `abstain`.
    pub cause: Option<Cause>,
    /// Most suspect first.
    pub suspects: Vec<Suspect>,
    /// The steps from the cause to the subject, when they are different things.
    pub chain: Vec<Claim>,
    /// What suffers; in an abstention, what was seen.
    pub impact: Vec<Claim>,
    pub timing: Option<Timing>,
    /// Changes that touch the cause.
    pub changes: Vec<Change>,
    pub next_steps: Vec<NextStep>,
    pub ruled_out: Vec<Claim>,
    /// Faults nearby that are not shown to explain this incident.
    pub also_found: Vec<Cause>,
}

impl Diagnosis {
    pub fn abstention(subject: ObjectRef, summary: String) -> Self {
        Self {
            verdict: Verdict::Abstain,
            subject,
            summary,
            cause: None,
            suspects: Vec::new(),
            chain: Vec::new(),
            impact: Vec::new(),
            timing: None,
            changes: Vec::new(),
            next_steps: Vec::new(),
            ruled_out: Vec::new(),
            also_found: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    /// A registered id, such as `container.oom_killed`.
    pub id: String,
    /// What a person would fix.
    pub subject: ObjectRef,
    /// Reads on from the subject's name: `container "server" is OOM-killed at its 256Mi limit`.
    pub summary: String,
    /// All the evidence that `proof` cites.
    #[schemars(length(min = 1))]
    pub citations: Vec<EvidenceId>,
    pub proof: Vec<Claim>,
}

/// A statement, and the evidence that shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub text: String,
    #[schemars(length(min = 1))]
    pub citations: Vec<EvidenceId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Suspect {
    pub subject: ObjectRef,
    /// Why it has this place, in words.
    pub reason: String,
    #[schemars(length(min = 1))]
    pub citations: Vec<EvidenceId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    /// The earliest effect that the evidence shows.
    pub onset: Timestamp,
    /// From the onset to the recovery, or to the end of the window.
    pub duration_seconds: u64,
    pub recovered: bool,
    /// Whether it recovered with no change to the subject. Null when it has not recovered, or that is unknown.
    pub self_healed: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub at: Timestamp,
    pub subject: ObjectRef,
    /// The workload's revision that brought it, where there is one.
    pub revision: Option<u64>,
    pub fields: Vec<FieldChange>,
    #[schemars(length(min = 1))]
    pub citations: Vec<EvidenceId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FieldChange {
    /// Such as `containers[server].resources.limits.memory`.
    pub path: String,
    /// Null when the field was added.
    pub before: Option<String>,
    /// Null when the field was removed.
    pub after: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NextStep {
    pub purpose: String,
    /// For a person to run, quoted for a POSIX shell.
    pub command: Option<String>,
    /// Such as a controller that would undo the command.
    pub warning: Option<String>,
}

/// Why the gate refused a draft.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{rule} at {path}: {detail}")]
pub struct Rejection {
    /// Such as `unknown_evidence`.
    pub rule: String,
    /// A JSON pointer into the draft.
    pub path: String,
    /// The JSON Schema keyword that failed, under the rule `schema`.
    pub keyword: Option<String>,
    pub detail: String,
}
