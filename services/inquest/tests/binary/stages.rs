//! Stages in separate processes, on an outside broker.

use std::fs;

use inquest_archive::Archive;
use inquest_config::Settings;
use inquest_schemas::{
    Cause, Claim, Digest, Report, Verdict,
    messages::{Drafted, Frozen},
};
use inquest_streams::Broker;
use serde_json::Value;

use crate::harness::*;

pub struct Deployment {
    pub home: Home,
    pub client: async_nats::Client,
    pub broker: Broker,
    pub archive: Archive,
    pub _nats: Running,
}

pub async fn deployment() -> Deployment {
    let port = free_port();
    let url = format!("nats://127.0.0.1:{port}");
    let home = Home::new().with("INQUEST_NATS__URL", &url).with("INQUEST_COLLECT__DEADLINE", "2s");
    let nats = nats(port, &home.path("broker"));
    let client = eventually("the broker", async || async_nats::connect(&url).await.ok()).await;
    let mut settings = Settings { data_dir: home.path("data"), ..Settings::default() };
    (settings.nats.url, settings.nats.max_stream_mib) = (Some(url.into()), STREAM_MIB);
    let archive = Archive::open(&settings).unwrap();
    let broker = Broker::connect(&settings.nats, archive.clone(), &inquest_collectors::provider_names())
        .await
        .unwrap();
    broker.prepare().await;
    Deployment { home, client, broker, archive, _nats: nats }
}

impl Deployment {
    pub async fn first_message(&self, stream: &str) -> async_nats::jetstream::message::StreamMessage {
        let stream = self.broker.jetstream().get_stream(stream).await.unwrap();
        eventually("a message", async || stream.get_raw_message(1).await.ok()).await
    }

    pub async fn drained(&self, streams: &[&str]) {
        for name in streams {
            let stream = self.broker.jetstream().get_stream(name).await.unwrap();
            eventually(name, async || (stream.get_info().await.unwrap().state.messages == 0).then_some(()))
                .await;
        }
    }
}

#[tokio::test]
async fn each_stage_runs_alone_and_as_replicas() {
    let Deployment { home, client, _nats, .. } = deployment().await;
    let mut servers = Vec::new();
    for stage in [
        "ingest",
        "dedupe",
        "dedupe",
        "collectors",
        "projector",
        "projector",
        "freezer",
        "agent",
        "gate",
        "reporter",
        "reporter",
    ] {
        servers.push(home.serve(stage).await);
    }
    let group: Vec<_> = (0..10).map(|n| alert("A", &format!("web{n}"))).collect();
    futures::future::join_all((0..20).map(|_| servers[0].post(&group))).await;
    servers[1].reports(10, |_| true).await;
    assert_eq!(published(client, 10).await.len(), 10);
    assert_eq!(status(servers[1].webhook(&group)).await, 404);
}

#[tokio::test]
async fn the_deadline_survives_a_restart_and_a_late_answer_changes_nothing() {
    let deployment = deployment().await;
    let rest = deployment.home.serve("ingest,dedupe,freezer,agent,gate,reporter").await;
    let projector = deployment.home.serve("projector").await;
    rest.post(&[alert("A", "web")]).await;
    eventually("the join", async || {
        let joins = deployment.broker.jetstream().get_stream("INQUEST_JOINS").await.unwrap();
        (joins.cached_info().state.messages > 0).then_some(())
    })
    .await;
    drop(projector);
    let listed = eventually("the incident", async || rest.incidents().await.pop()).await;
    assert!(listed["verdict"].is_null());

    let _projector = deployment.home.serve("projector").await;
    let report = rest.reports(1, |_| true).await.remove(0);
    assert!(
        report["sources"].as_array().unwrap().iter().all(|source| source["status"] == "timed_out"),
        "{report}"
    );

    let _collectors = deployment.home.serve("collectors").await;
    deployment.drained(&["INQUEST_COLLECT", "INQUEST_COLLECTED", "INQUEST_PROJECTED"]).await;
    let first =
        rest.json(&format!("/v1/incidents/{}/report?revision=1", listed["id"].as_str().unwrap())).await;
    assert_eq!((&first, &published(deployment.client.clone(), 1).await[0].1), (&report, &report));
}

#[tokio::test]
async fn a_forged_draft_leaves_an_audit_and_a_failed_incident() {
    let deployment = deployment().await;
    let server = deployment.home.serve("ingest,dedupe,collectors,projector,freezer,gate,reporter").await;
    server.post(&[alert("A", "web")]).await;
    let Frozen { case, .. } =
        rmp_serde::from_slice(&deployment.first_message("INQUEST_FROZEN").await.payload).unwrap();
    let mut draft = inquest_diagnosis::draft(&deployment.archive.context(case.revision).await.unwrap());
    let citations = vec![Digest::of_bytes("never collected")];
    draft.diagnosis.verdict = Verdict::Proven;
    draft.diagnosis.cause = Some(Cause {
        id: "container.oom_killed".into(),
        subject: case.subject.clone(),
        summary: draft.diagnosis.summary.clone(),
        proof: vec![Claim { text: "invented".into(), citations: citations.clone() }],
        citations,
    });
    deployment.broker.publish(&Drafted { case, draft }).await.unwrap();

    let (subject, report) = published(deployment.client.clone(), 1).await.remove(0);
    assert_eq!((subject.as_str(), &report["cause"]), ("inquest.reports.default.shop.failed", &Value::Null));
    assert_eq!(server.incidents().await[0]["state"], "failed");
    let export = deployment.home.json(&["export", report["incident_id"].as_str().unwrap()]);
    assert_eq!(export["audits"][0]["rejection"]["rule"], "unknown_evidence");
}

#[tokio::test]
async fn a_poison_message_is_parked_and_blocks_nothing() {
    let deployment = deployment().await;
    deployment
        .broker
        .jetstream()
        .publish("inquest.alerts", "not MessagePack".into())
        .await
        .unwrap()
        .await
        .unwrap();
    let server = deployment.home.serve("").await;
    server.post(&[alert("A", "web")]).await;
    server.reports(1, |_| true).await;
    let parked = deployment.first_message("INQUEST_DEAD").await;
    assert_eq!(
        (parked.subject.as_str(), &parked.payload[..]),
        ("inquest.dead.dedupe", &b"not MessagePack"[..])
    );
}

#[tokio::test]
async fn an_archive_outage_only_delays_the_report() {
    let deployment = deployment().await;
    let server = deployment.home.serve("").await;
    let obstacle = deployment.home.path("data/archive/incidents");
    fs::write(&obstacle, "a file where the folder belongs").unwrap();
    server.post(&[alert("A", "web")]).await;
    eventually("a retry", async || {
        fs::read_to_string(&server.log).unwrap().contains("will retry").then_some(())
    })
    .await;
    fs::remove_file(obstacle).unwrap();
    assert_eq!(server.reports(1, |_| true).await[0]["state"], "firing");
}

#[tokio::test]
async fn a_report_is_published_once_even_after_the_duplicate_window() {
    let deployment = deployment().await;
    let jetstream = deployment.broker.jetstream();
    let mut config = jetstream.get_stream("INQUEST_REPORTS").await.unwrap().cached_info().config.clone();
    config.duplicate_window = std::time::Duration::from_millis(100);
    jetstream.update_stream(config).await.unwrap();

    let mut report: Report =
        serde_json::from_value(deployment.home.json(&["analyze", &recording("crash")])).unwrap();
    report.created_at -= jiff::SignedDuration::from_hours(1);
    for revision in [1, 2, 1, 2] {
        deployment.broker.publish_report(&Report { revision, ..report.clone() }).await.unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(400)).await;
    }
    assert_eq!(published(deployment.client.clone(), 2).await.len(), 2);
}
