//! The parts of an incident's page. One with nothing to show gives `None`.

pub mod evidence;
pub mod graph;
pub mod logs;
pub mod metrics;
pub mod model;
pub mod revisions;
pub mod screen;
pub mod sources;
pub mod timeline;
pub mod traces;
