//! Every message and record type, and the JSON Schemas generated from them.
//!
//! Stored records are hashed as they serialise. A field added to one must therefore be skipped when
//! it holds its default, or earlier contexts would no longer match their ids.

mod alert;
mod context;
mod diagnosis;
mod evidence;
mod graph;
mod ids;
mod interval;
pub mod messages;
mod model;
mod moment;
mod object_ref;
mod report;
mod scope;
mod signal;
mod source;
mod text;
mod trace_id;
pub mod validation;
mod version;

pub use alert::*;
pub use context::*;
pub use diagnosis::*;
pub use evidence::*;
pub use graph::*;
pub use ids::*;
pub use interval::*;
pub use model::*;
pub use moment::*;
pub use object_ref::*;
pub use report::*;
pub use scope::*;
pub use signal::*;
pub use source::*;
pub use text::*;
pub use trace_id::*;
pub use version::*;
