//! Subjects, streams, consumers and the stage runner. docs/subjects.md lists what is on the broker.

mod broker;
mod dead_letters;
mod journal;
mod ledger;
mod message;
mod metrics;
mod notices;
mod operator;
mod reports;
mod runner;
mod spool;
mod stage;
mod stream_setup;
mod survey;
mod topology;

pub use self::{
    broker::{Broker, BrokerError, Progress},
    dead_letters::DeadLetter,
    journal::Journal,
    ledger::{Entry, Ledger},
    message::{Message, Outgoing},
    metrics::Metrics,
    notices::Notice,
    operator::Operator,
    reports::report_subject,
    runner::run,
    stage::{Outcome, Setback, Stage},
    survey::{Backlog, Survey},
    topology::{Book, Consumer},
};
