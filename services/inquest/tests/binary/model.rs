//! The model agent, against a scripted server and a real one.

mod budgets;
mod drafts;
mod incident;
mod pipeline;
mod real;
mod script;
mod servers;
mod tools;
