//! One module for each command.

pub mod completions;
pub mod dead_letters;
pub mod demo;
pub mod doctor;
pub mod export;
mod filter;
pub mod investigate;
pub mod list;
pub mod mcp;
pub mod profiles;
pub mod prune;
pub mod replay;
pub mod serve;
pub mod show;
mod steps;
pub mod verify;
