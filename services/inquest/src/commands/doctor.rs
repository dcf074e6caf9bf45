//! `doctor`: tries everything that `serve` depends on, and says how to mend what fails.

mod broker;
mod local;
mod secrets;

use std::time::Duration;

use anyhow::ensure;
use futures::{FutureExt, future::join_all};
use inquest_collectors::{Check, Health, check_sources};
use inquest_config::Settings;
use inquest_render::printable;
use serde_json::json;
use url::Url;

use crate::output::{self, Format};

/// What each check may take, beyond the time that the settings allow its service.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    /// The broker's monitoring address, such as http://nats:8222, to see whether it syncs each write
    #[arg(long, value_name = "URL")]
    nats_monitor: Option<Url>,
}

pub async fn run(args: Args, settings: &Settings, format: Format) -> anyhow::Result<()> {
    conclude(secrets::removed(examine(settings, args.nats_monitor.as_ref()).await, settings), format)
}

pub fn broken_settings(error: anyhow::Error, format: Format) -> anyhow::Result<()> {
    let check = Check::new("settings", Health::Failed, format!("{error:#}"));
    conclude(vec![check.remedy("Mend that first; docs/settings.md lists every setting")], format)
}

fn conclude(checks: Vec<Check>, format: Format) -> anyhow::Result<()> {
    let failed = checks.iter().filter(|check| check.status == Health::Failed).count();
    let printed = match format {
        Format::Json => output::json(&json!({"ok": failed == 0, "checks": checks})),
        Format::Text => output::print(&text(&checks)),
        Format::Markdown => {
            let rows = checks.into_iter().map(|Check { name, status, detail, remedy }| {
                [word(status).to_owned(), name, detail, remedy.unwrap_or_default()]
            });
            output::table(["Status", "Check", "Found", "To mend it"], rows, format)
        }
    };
    // A failure decides the exit status even when nobody reads the output.
    ensure!(failed == 0, "{} failed", output::count(failed, "check"));
    Ok(printed?)
}

async fn examine(settings: &Settings, monitor: Option<&Url>) -> Vec<Check> {
    let groups = [
        ("sources", settings.collect.timeout, check_sources(settings).boxed_local()),
        ("broker", Duration::ZERO, broker::check(settings, monitor).boxed_local()),
        ("archive", Duration::ZERO, local::archive(settings).map(|check| vec![check]).boxed_local()),
        ("listener", Duration::ZERO, async { vec![local::listener(settings)] }.boxed_local()),
        (
            "model",
            settings.model.budget.time * 2,
            inquest_agent::check(&settings.model).map(model).boxed_local(),
        ),
        ("sinks", PATIENCE, inquest_sinks::check(settings).map(sinks).boxed_local()),
    ];
    let bounded = groups.map(async |(name, allowed, checks)| {
        tokio::time::timeout(allowed + PATIENCE, checks).await.unwrap_or_else(|_| {
            let detail = format!("no answer in {} seconds", (allowed + PATIENCE).as_secs());
            vec![
                Check::new(name, Health::Failed, detail)
                    .remedy("Check the address, and any firewall or proxy on the way"),
            ]
        })
    });
    join_all(bounded).await.into_iter().flatten().collect()
}

/// Each part's name, with what was verified, or with what is wrong and how to mend it.
type Results = Vec<(String, Result<String, String>)>;

fn model(results: Results) -> Vec<Check> {
    judged(results, "model", "model.url is not set")
}

fn sinks(results: Results) -> Vec<Check> {
    let named = results.into_iter().map(|(name, result)| (format!("sink {name}"), result));
    judged(named.collect(), "sinks", "none is configured")
}

fn judged(results: Results, group: &str, if_none: &str) -> Vec<Check> {
    if results.is_empty() {
        return vec![Check::new(group, Health::NotConfigured, if_none)];
    }
    Vec::from_iter(results.into_iter().map(|(name, result)| match result {
        Ok(verified) => Check::new(&name, Health::Ok, verified),
        Err(wrong) => Check::new(&name, Health::Failed, wrong),
    }))
}

fn word(status: Health) -> &'static str {
    match status {
        Health::Ok => "ok",
        Health::Warning => "WARNING",
        Health::Failed => "FAILED",
        Health::NotConfigured => "not set",
    }
}

fn text(checks: &[Check]) -> String {
    let width = checks.iter().map(|check| check.name.chars().count()).max().unwrap_or(0);
    let line = |status: &str, name: &str, words: &str| {
        printable(&format!("{status:8} {name:width$}  {words}")) + "\n"
    };
    let lines = checks.iter().map(|Check { name, status, detail, remedy }| {
        let remedy = remedy.as_ref().map(|remedy| line("", "", &format!("→ {remedy}")));
        line(word(*status), name, detail) + &remedy.unwrap_or_default()
    });
    lines.collect()
}
