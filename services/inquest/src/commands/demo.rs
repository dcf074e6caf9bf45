//! `demo`.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::Context as _;
use clap::ValueEnum;
use futures::TryStreamExt;
use include_dir::{Dir, include_dir};
use inquest_archive::Archive;
use inquest_collectors::{Collectors, Files};
use inquest_config::Settings;
use inquest_schemas::{IncidentSummary, Report};
use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};

use crate::{
    output::{self, Format},
    serving::{Server, StageName, until_signalled},
};

static RECORDINGS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/demo");
const PATIENCE: Duration = Duration::from_mins(1);

#[derive(clap::Args)]
pub struct Args {
    /// Keep serving the incidents until interrupted
    #[arg(long)]
    keep: bool,
}

pub async fn run(args: Args, configured: Settings, format: Format) -> anyhow::Result<()> {
    let data_dir = tempfile::Builder::new().prefix("inquest-demo-").tempdir()?;
    let mut settings = Settings { data_dir: data_dir.path().into(), ..Settings::default() };
    if args.keep {
        (settings.listen, settings.auth) = (configured.listen, configured.auth);
    } else {
        settings.listen.set_port(0);
    }
    let mut files = Files::from_memory(RECORDINGS.dirs().flat_map(as_if_just_now).collect());
    let webhooks = std::mem::take(&mut files.webhooks);
    let collectors = Collectors::from_files(&settings, files);

    let signalled = until_signalled()?;
    let server = Server::start(settings.clone(), StageName::value_variants(), Some(collectors)).await?;
    let address = server.address();
    let show = async {
        output::remark(&format!(
            "Posting {} recorded alert groups to http://{address}/v1/alerts",
            webhooks.len()
        ));
        let reports = tokio::time::timeout(PATIENCE, post_and_wait(webhooks, address, &settings)).await;
        print(&reports.context("the reports did not arrive in time")??, format)?;
        if args.keep {
            output::remark(&format!("\nThe viewer is at http://{address}/ until interrupted"));
            output::remark(&format!("Try: INQUEST_DATA_DIR={} inquest list", settings.data_dir.display()));
            std::future::pending::<()>().await;
        }
        Ok(())
    };
    server
        .run_while(async {
            tokio::select! { shown = show => shown, () = signalled => Ok(()) }
        })
        .await
}

/// A recording's files, with each time moved so that the latest is now.
fn as_if_just_now(recording: &Dir<'_>) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    gather(recording, &mut files);
    let time = Regex::new(r"2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d").expect("the pattern is valid");
    let parse = |text: &str| format!("{text}Z").parse::<Timestamp>().ok();
    let latest = files
        .iter()
        .flat_map(|(_, text)| time.find_iter(text))
        .filter_map(|found| parse(found.as_str()))
        .max();
    let shift = SignedDuration::from_secs(
        latest.map_or(0, |latest| Timestamp::now().as_second() - latest.as_second() - 1),
    );
    let moved = |found: &Captures<'_>| match parse(&found[0]) {
        Some(moment) => (moment + shift).strftime("%Y-%m-%dT%H:%M:%S").to_string(),
        None => found[0].to_owned(),
    };
    // The whole seconds of a Prometheus sample's time, or of a span's.
    let epoch = Regex::new(r#"(\[|UnixNano":")(\d{10})"#).expect("the pattern is valid");
    let moved_epoch = |found: &Captures<'_>| {
        format!("{}{}", &found[1], found[2].parse::<i64>().expect("ten digits fit") + shift.as_secs())
    };
    let now = |text| epoch.replace_all(&time.replace_all(text, moved), moved_epoch).into_owned().into_bytes();
    files.into_iter().map(|(path, text)| (path, now(text))).collect()
}

fn gather<'a>(dir: &Dir<'a>, files: &mut Vec<(PathBuf, &'a str)>) {
    files.extend(dir.files().filter_map(|file| Some((file.path().to_owned(), file.contents_utf8()?))));
    dir.dirs().for_each(|inner| gather(inner, files));
}

async fn post_and_wait(
    webhooks: Vec<(PathBuf, Vec<u8>)>,
    address: SocketAddr,
    settings: &Settings,
) -> anyhow::Result<Vec<Report>> {
    let (client, archive) = (reqwest::Client::builder().no_proxy().build()?, Archive::open(settings)?);
    let mut alerts = Vec::new();
    for (_, body) in webhooks {
        alerts.extend(inquest_ingest::parse(&body, Timestamp::now())?);
        let mut post = client.post(format!("http://{address}/v1/alerts")).body(body);
        if let Some(token) = &settings.auth.ingest_token {
            post = post.bearer_auth(inquest_config::ExposeSecret::expose_secret(token));
        }
        post.send().await?.error_for_status()?;
    }
    let expected = inquest_dedupe::group(alerts, &settings.cluster, settings).len();
    let mut incidents: Vec<IncidentSummary> = Vec::new();
    while incidents.iter().filter(|incident| incident.verdict.is_some()).count() < expected {
        tokio::time::sleep(Duration::from_millis(25)).await;
        incidents = archive.incidents(None).try_collect().await?;
    }
    incidents.sort_by_key(|incident| (std::cmp::Reverse(incident.verdict), incident.subject.clone()));
    Ok(futures::future::try_join_all(incidents.iter().map(|incident| archive.latest_report(incident.id)))
        .await?)
}

fn print(reports: &[Report], format: Format) -> std::io::Result<()> {
    if format == Format::Json {
        return output::json(&reports);
    }
    reports.iter().try_for_each(|report| output::print("\n").and_then(|()| output::report(report, format)))
}
