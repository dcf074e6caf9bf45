//! The broker: the configured one, a running `serve`'s own, or one started for the occasion.

use anyhow::Context as _;
use inquest_collectors::{Check, Health};
use inquest_config::{HttpSettings, NatsSettings, Settings};
use inquest_http::{Endpoint, Failure};
use inquest_streams::{Operator, Survey};
use serde_json::Value;
use url::Url;

use crate::{
    output,
    serving::{PrivateNats, is_new_enough, require_server, running_private_broker},
};

const NAME: &str = "broker";
const NEARLY_FULL: f64 = 0.8;

pub async fn check(settings: &Settings, monitor: Option<&Url>) -> Vec<Check> {
    if settings.nats.url.is_none() {
        return private(settings).await;
    }
    match Operator::connect(&settings.nats).await {
        Ok(broker) => {
            let mut checks = exercise(&broker, "the broker at nats.url", settings).await;
            checks.push(syncing(monitor, &broker.server().0).await);
            checks
        }
        Err(error) => vec![Check::new(NAME, Health::Failed, error).remedy(
            "Check nats.url with its user and password or token, nats.credentials_file, and nats.ca_file",
        )],
    }
}

async fn private(settings: &Settings) -> Vec<Check> {
    if let Some(broker) = running_private_broker(settings).await {
        return exercise(&broker, "the running `serve`'s own broker", settings).await;
    }
    if let Err(error) = require_server().await {
        let said = error.to_string();
        let detail = said.lines().next().unwrap_or_default().trim_end();
        let remedy = "Put nats-server 2.10 or later beside inquest or on PATH, or set INQUEST_NATS__URL";
        return vec![Check::new(NAME, Health::Failed, detail).remedy(remedy)];
    }
    // On the disk that `serve` would use, but in a folder of its own, so as not to keep one from starting.
    let tried = async {
        let folder = std::fs::create_dir_all(&settings.data_dir)
            .and_then(|()| tempfile::tempdir_in(&settings.data_dir));
        let folder = folder.with_context(|| format!("cannot write in {}", settings.data_dir.display()))?;
        let server = PrivateNats::start(folder.path()).await?;
        let broker =
            Operator::connect(&NatsSettings { url: Some(server.url()), ..NatsSettings::default() }).await?;
        let checks = exercise(&broker, "the nats-server on PATH", settings).await;
        server.stop().await;
        anyhow::Ok(checks)
    };
    tried.await.unwrap_or_else(|error| {
        let remedy =
            "Let this user write in INQUEST_DATA_DIR, or set INQUEST_NATS__URL to a broker of your own";
        vec![Check::new(NAME, Health::Failed, format!("{error:#}")).remedy(remedy)]
    })
}

async fn exercise(broker: &Operator, which: &str, settings: &Settings) -> Vec<Check> {
    let failed = |detail: String, remedy| Check::new(NAME, Health::Failed, detail).remedy(remedy);
    let (_, version) = broker.server();
    if !is_new_enough(&version) {
        return vec![failed(format!("{which} is version {version}"), "Upgrade it to 2.10 or later")];
    }
    let survey = match broker.survey().await {
        Ok(survey) => survey,
        Err(error) => {
            let remedy = "Enable JetStream on the server and for this account, and let its user publish to $JS.API.> and subscribe to _INQUEST.>";
            return vec![failed(error.to_string(), remedy)];
        }
    };
    let stores = match broker.probe(&settings.nats, &survey).await {
        Ok(()) => Check::new(
            NAME,
            Health::Ok,
            format!("{which}, version {version}, makes streams and stores messages"),
        ),
        Err(error) => failed(
            error.to_string(),
            "Give it more storage or lower nats.max_stream_mib. nats.replicas cannot exceed its servers, and its user must be allowed inquest.>",
        ),
    };
    [stores].into_iter().chain(held_up(&survey)).collect()
}

fn held_up(survey: &Survey) -> impl Iterator<Item = Check> {
    let parked = (survey.dead_letters > 0).then(|| {
        Check::new(
            "broker: dead letters",
            Health::Warning,
            output::count(survey.dead_letters as usize, "parked message"),
        )
        .remedy("`inquest dead-letters list` says why")
    });
    let full =
        survey.fill.iter().filter(|(name, fill)| **fill >= NEARLY_FULL && survey.refusing.contains(name));
    parked.into_iter().chain(full.map(|(name, fill)| {
        Check::new("broker: backlog", Health::Warning, format!("{name} is {:.0}% full", fill * 100.0)).remedy(
            "See that the stage which reads it is running, add replicas of it, or raise nats.max_stream_mib",
        )
    }))
}

/// A server tells this only on its monitoring port, which it does not advertise to clients.
async fn syncing(monitor: Option<&Url>, server: &str) -> Check {
    let check = |status, detail: &str| Check::new("broker: syncing", status, detail);
    let Some(monitor) = monitor else {
        return check(
            Health::NotConfigured,
            "add --nats-monitor URL to see whether it syncs before it acknowledges",
        );
    };
    let variables = async {
        let endpoint =
            Endpoint::new("nats", &HttpSettings { url: Some(monitor.clone()), ..Default::default() })?;
        endpoint.send(endpoint.request(reqwest::Method::GET, &["varz"])).await?.json::<Value>()
    };
    let variables = match variables.await {
        Ok(variables) if variables["server_id"].is_string() => variables,
        other => {
            let detail =
                other.err().map_or("not a NATS server's answer".to_owned(), |Failure { detail, .. }| detail);
            return check(Health::Failed, &detail)
                .remedy("Give --nats-monitor the address of the server's http_port");
        }
    };
    let which = if variables["server_id"] == server {
        "it"
    } else {
        "the monitored server, which is not the one that answered,"
    };
    match variables["jetstream"]["config"]["sync_always"].as_bool() {
        Some(true) => check(Health::Ok, &format!("{which} syncs each write before it acknowledges")),
        _ => check(
            Health::Warning,
            &format!("{which} acknowledges before it syncs, so a power cut can lose alerts"),
        )
        .remedy("Set `jetstream { sync_interval: always }`, or rely on nats.replicas = 3 across machines"),
    }
}
