//! The state graph, the proofs and the gate's checks, as plain functions of evidence.
//!
//! Evidence is indexed as a [`snapshot::Snapshot`]. Each cause in [`causes`] reads that and gives
//! [`finding::Finding`]s. An assessment keeps those that the graph ties to the subject, deepest first;
//! [`draft`] words the result and [`check`] holds any draft to it.

mod assessment;
pub mod causes;
pub mod changes;
mod drafting;
pub mod examination;
pub mod finding;
mod gate;
pub mod graph;
mod impact;
mod leads;
mod projection;
pub mod ranking;
pub mod snapshot;
pub mod steps;
mod subject;
#[cfg(test)]
pub mod testkit;
pub mod views;
pub mod wording;

pub use drafting::draft;
pub use gate::{check, check_reading, misfit};
pub use projection::{Projection, project};

/// Raised whenever a change to the proofs can change a verdict.
pub const PROOFS_VERSION: u32 = 2;
