use std::fs;

use serde_json::{Value, json};

use crate::{harness::*, metrics::sample, stages::deployment};

const ALL_BUT_THE_AGENT: &str = "ingest,dedupe,collectors,projector,freezer,gate,reporter";

fn letters(home: &Home) -> Vec<Value> {
    home.json(&["dead-letters", "list"])["dead_letters"].as_array().unwrap().clone()
}

/// Fails an incident at the agent by hiding its context, which is back when this returns.
async fn failed_incident(home: &Home) -> (Server, String) {
    let server = home.serve(ALL_BUT_THE_AGENT).await;
    server.post(&[alert("A", "web")]).await;
    let waiting =
        async || sample(&server, r#"inquest_consumer_pending{consumer="agent"}"#).await == Some(1.0);
    eventually("the context", async || waiting().await.then_some(())).await;
    let id = eventually("the incident", async || server.incidents().await.pop()).await["id"].clone();
    let id = id.as_str().unwrap().to_owned();
    let context = home.path(&format!("data/archive/incidents/{id}/context-000001.parquet"));
    fs::rename(&context, home.path("hidden")).unwrap();
    drop(server);

    let server = home.serve("").await;
    server.reports(1, |incident| incident["state"] == "failed").await;
    let letter = letters(home).remove(0);
    assert_eq!((&letter["consumer"], &letter["revision"]), (&json!("agent"), &json!(format!("{id}.1"))));
    assert_eq!(home.json(&["dead-letters", "show", "1"])["message"]["case"]["revision"]["incident"], id);
    assert!(home.fail(&["dead-letters", "retry", "1"]).contains("is not in the archive"));
    assert_eq!(letters(home), [letter]);
    fs::rename(home.path("hidden"), context).unwrap();
    (server, id)
}

#[tokio::test]
async fn a_retry_on_the_private_broker_gives_a_new_revision_and_the_incident_goes_on() {
    let home = Home::new();
    assert!(home.fail(&["dead-letters", "list"]).contains("no `inquest serve` is running"));
    let (server, id) = failed_incident(&home).await;
    home.run(&["dead-letters", "retry", "--all"]);
    let report = server.reports(1, |incident| incident["state"] == "firing").await.remove(0);
    assert_eq!((&report["revision"], &report["context_revision"]), (&json!(2), &json!(1)));
    assert!(letters(&home).is_empty());

    let mut resolved = alert("A", "web");
    resolved["status"] = json!("resolved");
    server.post(&[resolved]).await;
    let reports = published(home.subscriber().await, 3).await;
    let states =
        Vec::from_iter(reports.iter().map(|(_, report)| json!([report["revision"], report["state"]])));
    assert_eq!(Value::from(states), json!([[1, "failed"], [2, "firing"], [3, "resolved"]]));
    home.run(&["verify", &id]);
}

#[tokio::test]
async fn a_retry_reports_on_an_incident_that_is_long_over() {
    let deployment = deployment().await;
    let (server, _) = failed_incident(&deployment.home).await;
    deployment.broker.jetstream().get_stream("INQUEST_INCIDENTS").await.unwrap().purge().await.unwrap();
    deployment.home.run(&["dead-letters", "retry", "--consumer", "agent"]);
    let report = server.reports(1, |incident| incident["state"] == "expired").await.remove(0);
    assert_eq!((&report["revision"], &report["context_revision"]), (&json!(2), &json!(1)));
}

#[tokio::test]
async fn a_letter_stays_until_it_is_handled_or_discarded() {
    let deployment = deployment().await;
    let home = &deployment.home;
    for _ in 0..2 {
        let poison = "password=hunter2-hunter2 \u{1b}[2J".into();
        deployment.broker.jetstream().publish("inquest.alerts", poison).await.unwrap().await.unwrap();
    }
    let server = home.serve("dedupe").await;
    eventually("the letters", async || {
        (sample(&server, "inquest_dead_letters").await == Some(2.0)).then_some(())
    })
    .await;
    assert!(home.fail(&["dead-letters", "retry", "2"]).contains("cannot be decoded"));
    drop(server);
    assert!(home.fail(&["dead-letters", "retry", "2"]).contains("no process is running dedupe"));

    let shown = home.run(&["dead-letters", "show", "1"]);
    assert!(
        shown.contains("password=") && !shown.contains("hunter2") && !shown.contains('\u{1b}'),
        "{shown}"
    );
    assert_eq!(home.json(&["dead-letters", "list", "--limit", "1"])["next"], 2);
    assert!(home.fail(&["dead-letters", "discard", "1", "9"]).contains("no dead letter 9"));
    assert_eq!(letters(home).len(), 2);
    home.run(&["dead-letters", "discard", "1"]);
    assert_eq!(Vec::from_iter(letters(home).iter().map(|letter| &letter["id"])), [2]);
}
