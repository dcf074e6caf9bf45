//! Archives, indexes and publishes reports.

mod compose;

mod stage;

pub use self::{compose::compose, stage::run};
