//! Tests of the whole crate, through `Collectors`, and what they share.

mod endpoint;
mod files;
mod hubble;
mod journal;
mod live;
mod loki;
mod opensearch;
mod permissions;
mod prometheus;
mod selection;
mod stand_in;
mod tracing_backends;
mod watching;

use inquest_schemas::{EvidenceKind, Interval, Log, ObjectRef, Scope};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::*;

pub fn ago(minutes: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_mins(minutes)
}

fn request(kind: &str, namespace: Option<&str>, name: &str) -> Request {
    Request::first(Scope::new(
        "test",
        ObjectRef::new(kind, namespace, name),
        Interval::between(ago(60), ago(0)),
    ))
}

fn about(kind: &str, name: &str) -> Request {
    request(kind, Some("shop"), name)
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    let namespace = (kind != "Node").then_some("shop");
    json!({
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "uid": format!("uid-{name}"), "creationTimestamp": ago(30)},
        "spec": spec,
    })
}

fn owned_by(mut object: Value, kind: &str, name: &str) -> Value {
    object["metadata"]["ownerReferences"] = json!([{"kind": kind, "name": name, "controller": true}]);
    object
}

pub fn pod(workload: &str, suffix: &str) -> Value {
    let spec = json!({"nodeName": "n1", "containers": [{"name": "app", "env": [{"name": "PASSWORD", "value": "hunter2"}]}]});
    let mut pod = object("Pod", &format!("{workload}-7d9f8b6c5d-{suffix}"), spec);
    pod["metadata"]["labels"] = json!({"app": workload});
    pod["metadata"]["managedFields"] = json!([{"manager": "kubelet"}]);
    let container = json!({"name": "app", "ready": true, "state": {"running": {"startedAt": ago(29)}}});
    pod["status"] = json!({"phase": "Running", "containerStatuses": [container]});
    owned_by(pod, "ReplicaSet", &format!("{workload}-7d9f8b6c5d"))
}

pub fn crashing(mut pod: Value) -> Value {
    pod["status"]["containerStatuses"] = json!([{
        "name": "app",
        "ready": false,
        "restartCount": 3,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": ago(2)}},
    }]);
    pod
}

/// A Deployment and its ReplicaSet.
fn deployment(name: &str) -> [Value; 2] {
    let replica_set = object("ReplicaSet", &format!("{name}-7d9f8b6c5d"), json!({}));
    [object("Deployment", name, json!({})), owned_by(replica_set, "Deployment", name)]
}

fn warning(about: &Value, message: &str) -> Value {
    let mut event =
        object("Event", &format!("{}.1", about["metadata"]["name"].as_str().unwrap()), Value::Null);
    event["involvedObject"] = about["metadata"].clone();
    event["involvedObject"]["kind"] = about["kind"].clone();
    event["involvedObject"]["fieldPath"] = "spec.containers{app}".into();
    (event["type"], event["message"], event["lastTimestamp"]) =
        ("Warning".into(), message.into(), json!(ago(1)));
    event
}

fn only(name: &'static str, provider: impl provider::Provider + 'static, timeout_ms: u64) -> Collectors {
    Collectors::new(vec![(name, Ok(Box::new(provider)))], Duration::from_millis(timeout_ms))
}

fn bodies(collection: &Collection, kind: EvidenceKind) -> Vec<Value> {
    bodies_of(collection, kind)
}

fn bodies_of<T: serde::de::DeserializeOwned>(collection: &Collection, kind: EvidenceKind) -> Vec<T> {
    collection
        .evidence
        .iter()
        .filter(|item| item.kind == kind)
        .map(|item| item.body.parse().unwrap())
        .collect()
}

/// The names of the subjects, of one Kubernetes kind, that have evidence of this kind.
fn names(collection: &Collection, kind: EvidenceKind, subject_kind: &str) -> Vec<String> {
    let matching =
        collection.evidence.iter().filter(|item| item.kind == kind && item.subject.kind == subject_kind);
    matching.map(|item| item.subject.name.clone()).collect()
}

fn logs(collection: &Collection) -> Vec<Log> {
    bodies_of(collection, EvidenceKind::Log)
}

fn listed(collection: &Collection, kind: &str) -> Option<Value> {
    let listing =
        bodies(collection, EvidenceKind::Listing).into_iter().find(|listing| listing["kind"] == kind);
    listing.map(|listing| listing["names"].clone())
}

fn gaps(collection: &Collection) -> Vec<(&str, SourceStatus)> {
    collection.source.gaps.iter().map(|gap| (gap.what.as_str(), gap.status)).collect()
}

fn mentions(collection: &Collection, text: &str) -> bool {
    serde_json::to_string(collection).unwrap().contains(text)
}
