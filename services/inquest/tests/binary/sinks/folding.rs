//! Incidents with one proven cause.

use std::sync::Arc;

use inquest_collectors::{Collectors, Files};
use inquest_config::Settings;
use inquest_schemas::{IncidentState::*, Verdict::*};
use jiff::SignedDuration;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::stages::deployment;

const WORKLOADS: usize = 200;

fn ago(minutes: i64) -> String {
    (Timestamp::now() - SignedDuration::from_mins(minutes)).strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// Two nodes, and a StatefulSet in each of many namespaces, whose pods are all on the silent one.
fn dead_node() -> (Files, Vec<Value>) {
    let ready = |status| json!([{"type": "Ready", "status": status, "lastTransitionTime": ago(10)}]);
    let metadata = |name: &str, namespace: Option<&str>| {
        json!({"name": name, "namespace": namespace, "uid": format!("{namespace:?}{name}"),
               "creationTimestamp": ago(120), "labels": {"app": "db"}})
    };
    let node = |name, status| json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata(name, None), "status": {"conditions": ready(status)}});
    let (mut items, mut alerts) = (vec![node("node-1", "Unknown"), node("node-2", "True")], Vec::new());
    for namespace in (0..WORKLOADS).map(|n| format!("team{n:03}")) {
        let (set, mut pod) = (metadata("db", Some(&namespace)), metadata("db-0", Some(&namespace)));
        pod["ownerReferences"] =
            json!([{"kind": "StatefulSet", "name": "db", "uid": set["uid"], "controller": true}]);
        items.push(json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": set,
                          "spec": {"replicas": 1, "selector": {"matchLabels": {"app": "db"}}}}));
        items.push(json!({"apiVersion": "v1", "kind": "Pod", "metadata": pod,
                          "spec": {"nodeName": "node-1", "containers": [{"name": "db", "image": "db"}]},
                          "status": {"phase": "Running", "conditions": ready("False")}}));
        alerts.push(json!({"status": "firing", "startsAt": ago(5),
                           "labels": {"alertname": "Down", "namespace": namespace, "statefulset": "db"}}));
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    (Files::from_memory(vec![("objects.json".into(), list.to_string().into())]), alerts)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "its 400 investigations take half a minute of CPU"]
async fn a_dead_node_is_one_message_and_a_dead_sink_delays_no_other() {
    let (deployment, stand_in) = (deployment().await, StandIn::start().await);
    let sinks = [("bot", "slack", "/slack", ""), ("dead", "webhook", "/dead", "")];
    configure(&deployment.home, &stand_in, &sinks);
    stand_in.world().failing.insert("/dead", (503, None));
    let (files, alerts) = dead_node();
    let (collectors, broker) =
        (Arc::new(Collectors::from_files(&Settings::default(), files)), deployment.broker.clone());
    tokio::spawn(inquest_collectors::run(broker, collectors, "default", CancellationToken::new()));
    let server = deployment.home.serve("ingest,dedupe,projector,freezer,agent,gate,reporter").await;
    let _replica = deployment.home.serve("reporter").await;

    server.post(&alerts).await;
    let told =
        stand_in.until("/slack", "200 incidents with this cause, 200 still firing").await.pop().unwrap();
    assert!(told.body["text"].as_str().unwrap().starts_with("PROVEN node node-1: "), "{}", told.text);
    assert!(
        told.text.contains("statefulset team000/db, statefulset team001/db")
            && told.text.contains("and 170 more")
    );

    let resolves: Vec<_> = alerts.into_iter().map(resolved).collect();
    server.post(&resolves[1..]).await;
    let told = stand_in.until("/slack", "200 incidents with this cause, 1 still firing").await;
    assert!(told.iter().all(|told| !told.text.contains("RESOLVED")));
    server.post(&resolves[..1]).await;
    stand_in.until("/slack", "RESOLVED (proven)").await;
    assert_eq!(stand_in.world().channel.len(), 1);

    assert!(stand_in.world().failed > 0 && stand_in.taken("/dead").is_empty());
    stand_in.world().failing.clear();
    let all_told = |taken: &Vec<Taken>| {
        let last = taken.last().map(|last| last.body.clone()).unwrap_or_default();
        last["type"] == "incident.resolved"
            && last["data"]["incidents"].as_array().unwrap().len() >= WORKLOADS / 10
    };
    eventually("the dead sink", async || Some(stand_in.taken("/dead")).filter(all_told)).await;
    deployment.drained(&["INQUEST_NOTICES"]).await;
    let caught_up = stand_in.taken("/dead");
    let notification = |taken: &Taken| taken.body["data"]["notification"].clone();
    assert!(
        caught_up.len() <= 4 && caught_up.iter().all(|it| notification(it) == notification(&caught_up[0]))
    );
}

#[tokio::test]
async fn incidents_join_a_cause_as_it_is_proven_and_a_later_fault_is_another_message() {
    let (deployment, stand_in) = (deployment().await, StandIn::start().await);
    configure(&deployment.home, &stand_in, &[("bot", "slack", "/slack", "")]);
    let _reporter = deployment.home.serve("reporter").await;
    let titles = || {
        stand_in.world().channel.iter().map(|it| it["text"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let until = async |expected: &[&str]| {
        eventually(&expected.join(", "), async || (titles() == expected).then_some(())).await
    };
    let [web, cart] = ["web", "cart"].map(|name| Incident::about(&deployment, "shop", name));

    web.report(1, Firing, Suspected, "w").await;
    until(&["SUSPECTED node node-1: w"]).await;
    cart.report(1, Firing, Suspected, "c").await;
    until(&["SUSPECTED node node-1: w", "SUSPECTED node node-1: c"]).await;
    web.report(2, Firing, Proven, "down").await;
    cart.report(2, Firing, Proven, "down").await;
    until(&["PROVEN node node-1: down", "FOLDED node node-1: down"]).await;

    cart.report(3, Firing, Abstain, "its own").await;
    web.report(3, Resolved, Proven, "down").await;
    let over =
        ["RESOLVED (proven) node node-1: down", "FOLDED node node-1: down", "ABSTAIN shop/cart: its own"];
    until(&over).await;
    Incident::about(&deployment, "shop", "web").report(1, Firing, Proven, "again").await;
    until(&[&over[..], &["PROVEN node node-1: again"]].concat()).await;
}

#[tokio::test]
async fn a_sink_that_cannot_edit_waits_for_the_rest() {
    let (deployment, stand_in) = (deployment().await, StandIn::start().await);
    configure(&deployment.home, &stand_in, &[("team", "teams", "/teams", "fold_wait = '4s'")]);
    let _reporter = deployment.home.serve("reporter").await;
    let incidents = ["a", "b", "c"].map(|name| Incident::about(&deployment, "shop", name));
    futures::future::join_all(incidents.iter().map(|it| it.report(1, Firing, Proven, "down"))).await;
    assert_eq!(stand_in.until("/teams", "shop/a, shop/b, shop/c").await.len(), 1);
    for incident in &incidents {
        incident.report(2, Resolved, Proven, "down").await;
    }
    assert_eq!(stand_in.until("/teams", "RESOLVED").await.len(), 2);
}
