//! Runs the built binary as a user would, on a real nats-server, which must be on PATH.

mod browser;
mod commands;
mod dead_letters;
mod doctor;
mod harness;
mod http;
mod incidents;
mod mcp;
mod metrics;
mod model;
mod openapi;
mod prune;
mod s3;
mod sinks;
mod stages;
mod viewer;
