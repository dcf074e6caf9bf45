//! Drafts a diagnosis from a frozen context: by the proofs, and then by a model if they leave it open.

mod conclusion;
mod consultant;
mod controller;
mod handles;
mod meter;
mod prompts;
mod repair;
mod selector;
mod stage;
mod terms;

mod tokens;
mod tools;
mod transcript;
mod trial;

pub use self::{
    consultant::{Consultant, Techniques},
    stage::run,
    tokens::estimate as estimate_tokens,
    trial::check,
};
