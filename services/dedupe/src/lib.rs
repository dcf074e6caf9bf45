//! Turns alerts into incidents, keyed on the thing that is failing, and owns their lifecycle.

mod folded;
mod incident;
mod revival;
mod stage;
mod subject;

pub use self::{
    incident::{Incident, Revision},
    stage::run,
    subject::{Located, group},
};
