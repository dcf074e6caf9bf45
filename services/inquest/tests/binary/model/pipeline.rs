//! The model under `serve`. The test itself is the collector, and answers from the incident's files.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use inquest_collectors::{Collectors, Files};
use inquest_config::Settings;
use serde_json::{Value, json};

use super::{incident, script::*, tools::asks_for_more};
use crate::{
    harness::*,
    stages::{Deployment, deployment},
};

const STAGES: &str = "ingest,dedupe,projector,freezer,agent,gate,reporter";

async fn deploy(model: &Model) -> Deployment {
    let mut deployment = deployment().await;
    deployment.home =
        deployment.home.with("INQUEST_MODEL__URL", &model.url).with("INQUEST_MODEL__NAME", "scripted");
    let dir = deployment.home.path("incident");
    incident::write_all(&dir);
    let collectors = Arc::new(Collectors::from_files(&Settings::default(), Files::read(&dir).unwrap()));
    tokio::spawn(inquest_collectors::run(
        deployment.broker.clone(),
        collectors,
        "default",
        Default::default(),
    ));
    deployment
}

async fn once_modelled(server: &Server) -> Value {
    eventually("the model's revision", async || {
        server.reports(1, |_| true).await.pop().filter(|report| !report["model"].is_null())
    })
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_rules_report_first_and_a_redelivery_pays_for_nothing_twice() {
    let is_stuck = Arc::new(AtomicBool::new(true));
    let stuck = is_stuck.clone();
    let model = Model::new(move |request| {
        if request.is_final() && stuck.load(Ordering::SeqCst) { Reply::Never } else { request.honestly() }
    });
    let model = model.await;
    let Deployment { home, client, _nats, .. } = deploy(&model).await;
    let server = home.serve(STAGES).await;
    server.post(&[incident::alert()]).await;
    assert_eq!(ending(&server.reports(1, |_| true).await[0]), ("abstain", ""));
    eventually("the final step", async || model.requests().iter().any(Request::is_final).then_some(())).await;
    drop(server);

    is_stuck.store(false, Ordering::SeqCst);
    let server = home.serve(STAGES).await;
    let report = once_modelled(&server).await;
    assert_eq!(
        (ending(&report), &report["revision"], &report["model"]["calls"]),
        (("suspected", "adopted"), &json!(2), &json!(5))
    );
    assert_eq!(model.requests().iter().filter(|request| !request.is_final()).count(), 2);
    let subjects: Vec<_> = published(client, 2).await.into_iter().map(|(subject, _)| subject).collect();
    assert_eq!(
        subjects[..2],
        ["inquest.reports.default.shop.abstain", "inquest.reports.default.shop.suspected"]
    );
    let metrics = server.get("/metrics").send().await.unwrap().text().await.unwrap();
    assert!(metrics.contains("inquest_model_runs_total{outcome=\"adopted\"} 1"), "{metrics}");

    let mut resolved = incident::alert();
    (resolved["status"], resolved["endsAt"]) = (json!("resolved"), json!(incident::ago(0)));
    server.post(&[resolved]).await;
    assert_eq!(
        ending(&server.reports(1, |one| one["state"] == "resolved").await[0]),
        ("suspected", "adopted")
    );
    home.run(&["verify", report["incident_id"].as_str().unwrap()]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_for_more_is_collected_and_a_rejection_is_audited() {
    let model =
        Model::new(|request| if request.is_final() { say("{}") } else { asks_for_more(request) }).await;
    let Deployment { home, _nats, .. } = deploy(&model).await;
    let server = home.serve(STAGES).await;
    server.post(&[incident::alert()]).await;
    let report = once_modelled(&server).await;
    assert_eq!((ending(&report), &report["context_revision"]), (("abstain", "rejected"), &json!(2)));
    let export = export(&home, &report);
    assert!(export["contexts"][1].to_string().contains(incident::UNRELATED));
    assert_eq!(export["audits"][0]["rejection"]["keyword"], "required");
}
