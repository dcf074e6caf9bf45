//! The command line.

use std::{
    io::{ErrorKind, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Context as _;
use clap::{CommandFactory, Parser, Subcommand};
use inquest_collectors::Profiles;
use inquest_config::{LogSettings, Settings};
use inquest_render::printable;
use tracing_subscriber::EnvFilter;

use crate::{commands, output::Format};

/// Root-cause analysis for Kubernetes that claims only what its evidence proves.
#[derive(Parser)]
#[command(name = "inquest", version)]
struct Cli {
    /// The settings file [default: inquest.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How results are printed
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Receive alerts and report on them
    Serve(commands::serve::Args),
    /// Send recorded incidents through the real pipeline; needs no cluster
    Demo(commands::demo::Args),
    /// Investigate the live cluster once, with no broker
    Investigate(commands::investigate::LiveArgs),
    /// Investigate saved kubectl output, logs and Prometheus responses
    Analyze(commands::investigate::FileArgs),
    /// List archived incidents, newest first
    List(commands::list::Args),
    /// Print an incident's report
    Show(commands::show::Args),
    /// Write an incident, with all its evidence, to one file
    Export(commands::export::Args),
    /// Recheck an incident's hashes, citations and proof, offline
    Verify(commands::verify::Args),
    /// Rerun archived incidents under today's proofs, and show what changed
    Replay(commands::replay::Args),
    /// List the metric query profiles, or print one
    Profiles(commands::profiles::Args),
    /// Rebuild the archive's index from its reports
    Reindex,
    /// Try each source, the broker, the archive, the model and the sinks, and say how to mend what fails
    Doctor(commands::doctor::Args),
    /// Delete old incidents from the archive
    Prune(commands::prune::Args),
    /// List, show, retry or discard the messages that a stage could not handle
    #[command(subcommand)]
    DeadLetters(commands::dead_letters::Action),
    /// Serve the archive to an MCP client, on standard input and output
    Mcp,
    /// Print a script that completes inquest's commands in a shell
    Completions(commands::completions::Args),
}

pub async fn main() -> ExitCode {
    crate::use_tls();
    let Err(error) = run(Cli::parse()).await else {
        return ExitCode::SUCCESS;
    };
    // A reader such as `head` has seen enough.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    format!("inquest: {error:#}").lines().for_each(|line| eprintln!("{}", printable(line)));
    ExitCode::FAILURE
}

async fn run(Cli { config, format, command }: Cli) -> anyhow::Result<()> {
    // These two work with broken settings.
    let (command, settings) = match (command, Settings::load(config.as_deref())) {
        (Command::Completions(args), _) => return commands::completions::run(&args, Cli::command()),
        (Command::Doctor(_), Err(error)) => return commands::doctor::broken_settings(error.into(), format),
        (command, settings) => (command, settings?),
    };
    start_logging(&settings.log, matches!(command, Command::Serve(_)))?;
    // A bad profile stops the command now, rather than cost an incident its metrics later.
    if matches!(command, Command::Serve(_) | Command::Investigate(_) | Command::Analyze(_)) {
        Profiles::of_user(&settings.metrics)?;
    }
    match command {
        Command::Serve(args) => commands::serve::run(args, settings).await,
        Command::Demo(args) => commands::demo::run(args, settings, format).await,
        Command::Investigate(args) => commands::investigate::live(args, &settings, format).await,
        Command::Analyze(args) => commands::investigate::files(args, &settings, format).await,
        Command::List(args) => commands::list::run(args, &settings, format).await,
        Command::Show(args) => commands::show::run(args, &settings, format).await,
        Command::Export(args) => commands::export::run(args, &settings).await,
        Command::Verify(args) => commands::verify::run(args, &settings, format).await,
        Command::Replay(args) => commands::replay::run(args, &settings, format).await,
        Command::Profiles(args) => commands::profiles::run(args, &settings, format),
        Command::Reindex => commands::list::reindex(&settings).await,
        Command::Doctor(args) => commands::doctor::run(args, &settings, format).await,
        Command::Prune(args) => commands::prune::run(args, &settings, format).await,
        Command::DeadLetters(action) => commands::dead_letters::run(action, &settings, format).await,
        Command::Mcp => commands::mcp::run(&settings).await,
        Command::Completions(_) => unreachable!("it needs no settings"),
    }
}

fn start_logging(settings: &LogSettings, serving: bool) -> anyhow::Result<()> {
    // Libraries' failures reach the user as a source's status or a stage's warning.
    let default = if serving { "off,inquest=info" } else { "off,inquest=warn" };
    let filter = EnvFilter::try_new(settings.level.as_deref().unwrap_or(default)).context("log.level")?;
    let logger =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    if settings.json {
        logger.json().init();
    } else {
        logger.with_ansi(std::io::stderr().is_terminal()).init();
    }
    Ok(())
}
