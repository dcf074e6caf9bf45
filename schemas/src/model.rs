//! What a model did with a context, and what it concluded.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ContextId, Digest, EvidenceId, ObjectRef, Rejection, RevisionId, Verdict};

/// A model's draft, with real ids in place of its handles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reading {
    pub verdict: Verdict,
    /// A registered id; `other` when none fits.
    pub cause: String,
    pub subject: ObjectRef,
    /// Reads on from the subject's name.
    #[schemars(length(min = 8, max = 240))]
    pub summary: String,
    #[schemars(length(min = 1, max = 6))]
    pub quotations: Vec<Quotation>,
    /// In words. It is never a command.
    #[schemars(length(max = 240))]
    pub advice: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Quotation {
    pub evidence: EvidenceId,
    #[schemars(length(min = 8, max = 400))]
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelOutcome {
    /// The gate accepted its reading, which is now the report's cause.
    Adopted,
    /// The gate accepted its reading, but the rules' cause stands.
    Noted,
    /// It found no cause, or its samples agreed on none.
    Abstained,
    /// The gate accepted none of its drafts.
    Rejected,
    AskedForMore,
    BudgetSpent,
    /// The server failed, or refused for now.
    Unavailable,
}

impl ModelOutcome {
    pub const ALL: [Self; 7] = [
        Self::Adopted,
        Self::Noted,
        Self::Abstained,
        Self::Rejected,
        Self::AskedForMore,
        Self::BudgetSpent,
        Self::Unavailable,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Adopted => "adopted",
            Self::Noted => "noted",
            Self::Abstained => "abstained",
            Self::Rejected => "rejected",
            Self::AskedForMore => "asked_for_more",
            Self::BudgetSpent => "budget_spent",
            Self::Unavailable => "unavailable",
        }
    }
}

/// The samples that the gate accepted and that say the same thing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Vote {
    /// Null for those that abstain, as is `cause`.
    pub subject: Option<ObjectRef>,
    pub cause: Option<String>,
    pub count: u32,
}

/// A run, as a report carries it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelUsage {
    pub name: String,
    /// The revision whose context it read.
    pub context_revision: u32,
    /// Experts' and samples included.
    pub calls: u32,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub millis: u64,
    pub outcome: ModelOutcome,
    /// Why there is no reading.
    pub reason: Option<String>,
    /// The winner of the vote.
    pub reading: Option<Reading>,
    /// The final answers that it gave, whether or not they could be used.
    pub samples: u32,
    /// Most first.
    pub votes: Vec<Vote>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// The model chose what to do next.
    Controller,
    Tool,
    /// The model read a chunk of a log, or a file, for a tool.
    Expert,
    /// The model gave a final answer.
    Sample,
    /// The model was told what was wrong with its last turn.
    Feedback,
}

impl StepKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Controller => "controller",
            Self::Tool => "tool",
            Self::Expert => "expert",
            Self::Sample => "sample",
            Self::Feedback => "feedback",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelStep {
    pub kind: StepKind,
    /// Such as `search_logs "refused"`. A tool's arguments are the model's own words, redacted.
    pub what: String,
    /// What it showed to the model.
    pub evidence: Vec<EvidenceId>,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub millis: u64,
}

/// The part of a runbook, an earlier incident or a source file that the model read, redacted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Document {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RejectedDraft {
    pub draft_hash: Digest,
    pub rejection: Rejection,
}

/// A run, whole, as the archive keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelRun {
    pub schema_version: u32,
    /// The revision whose context it read.
    pub revision: RevisionId,
    pub context_id: ContextId,
    pub started_at: Timestamp,
    pub usage: ModelUsage,
    pub steps: Vec<ModelStep>,
    /// The evidence whose content the model was shown, which is all that it may cite.
    pub inspected: Vec<EvidenceId>,
    pub documents: Vec<Document>,
    pub rejected: Vec<RejectedDraft>,
    /// What it asked to have collected.
    pub wanted: Option<ObjectRef>,
}
