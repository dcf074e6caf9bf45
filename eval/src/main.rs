//! Measures Inquest on public benchmarks and on faults injected into a lab cluster.

mod benchmark;
mod cloud_opsbench;
mod condensing;
mod kubectl;
mod large_archive;
mod large_dump;
mod nezha;
mod scenarios;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(about)]
enum Command {
    /// Convert a benchmark's cases to files that `inquest analyze` reads
    Import(benchmark::import::Args),
    /// Write a large dump with one fault in it, for timing `inquest analyze`
    LargeDump(large_dump::Args),
    /// Multiply a few archived incidents, for timing `inquest list` and the viewer
    LargeArchive(large_archive::Args),
    /// Time log condensing and drain3 on the same logs
    Condense(condensing::Args),
    /// Inject faults into a disposable cluster and score the reports
    Scenarios(Box<scenarios::Args>),
    /// Diagnose each case of a benchmark and print one JSON line for it, without reading its label
    Predict(benchmark::predict::Args),
    /// Compare predictions with a benchmark's labels
    Score(benchmark::score::Args),
    /// Predict and score with each source of evidence withheld in turn; fail on any wrong `proven`
    Ablate(benchmark::predict::Input),
    /// Score and time the ranking beside the KRCA drilldown and BARO, and with series dropped
    Compare(benchmark::compare::Args),
    /// Ask about the fault-free time before each case; fail on any `proven`
    Quiet(benchmark::predict::Input),
    /// Choose the ranking's thresholds on the other days' cases, and score each day with them
    Holdout(benchmark::predict::Input),
    /// Compare the rules alone, a plain tool loop and the agent, with the configured model
    Models(benchmark::models::Args),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Import(args) => benchmark::import::run(&args),
        Command::LargeDump(args) => large_dump::run(&args),
        Command::LargeArchive(args) => large_archive::run(&args),
        Command::Scenarios(args) => scenarios::run(*args),
        Command::Condense(args) => condensing::run(&args),
        Command::Predict(args) => benchmark::predict::run(&args),
        Command::Score(args) => benchmark::score::run(&args),
        Command::Compare(args) => benchmark::compare::run(&args),
        Command::Quiet(input) => benchmark::quiet::run(&input),
        Command::Models(args) => benchmark::models::run(&args),
        Command::Ablate(input) => benchmark::ablate::run(&input),
        Command::Holdout(input) => benchmark::holdout::run(&input),
    }
}
