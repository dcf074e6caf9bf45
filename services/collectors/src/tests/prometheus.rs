mod native;
mod profiles;
mod servers;
mod workloads;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    http::HeaderMap,
    response::IntoResponse,
    routing::{get, post},
};

use super::{stand_in::*, *};
use crate::prometheus::PROVIDER;

fn matrix(labels: Value) -> Value {
    let values = json!([[ago(2).as_second(), "NaN"], [ago(1).as_second(), "5"]]);
    json!({"status": "success", "data": {"resultType": "matrix", "result": [{"metric": labels, "values": values}]}})
}

/// A server that has these metrics.
fn having(names: &'static [&str]) -> Router {
    Router::new()
        .route("/prefix/api/v1/label/__name__/values", get(async move || Json(json!({"data": names}))))
}

async fn open(url: &str, mut settings: Settings) -> Collectors {
    settings.prometheus.url = Some(url.parse().unwrap());
    let providers = vec![(PROVIDER.name, (PROVIDER.live)(&settings, None).await)];
    Collectors::new(providers, settings.collect.timeout)
}

async fn collect(router: Router, settings: Settings, request: &Request) -> Collection {
    open(&format!("{}/prefix/", serve(router).await), settings).await.collect(PROVIDER.name, request).await
}

#[tokio::test]
async fn queries_are_escaped_authorised_and_bounded() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let seen = asked.clone();
    let answer = async move |headers: HeaderMap, body: String| {
        let form: HashMap<String, String> =
            url::form_urlencoded::parse(body.as_bytes()).into_owned().collect();
        let mut answer = matrix(json!({"__name__": "up"}));
        answer["warnings"] = json!(["PromQL info: metric might not be a counter"]);
        if form["query"] == "probe_success{}" {
            answer["warnings"] = json!(["a store is down"]);
        }
        seen.lock().unwrap().push((headers["authorization"].clone(), form));
        Json(answer)
    };
    let token = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&token, "t0ken\n").unwrap();
    let mut settings = Settings::default();
    settings.prometheus.token_file = Some(token.path().into());
    let router = Router::new().route("/prefix/api/v1/query_range", post(answer));
    let found = collect(router, settings, &request("Namespace", None, "a\"} or b{\\")).await;

    assert_eq!(gaps(&found), [("probe_success", SourceStatus::Partial)]);
    assert_eq!(bodies(&found, EvidenceKind::Series)[0]["points"].as_array().unwrap().len(), 1);
    let asked = asked.lock().unwrap();
    assert!(asked.iter().all(|(header, form)| header == "Bearer t0ken" && form["step"] == "15.000"));
    let escaped = r#"kubelet_volume_stats_capacity_bytes{namespace=~"a\"\\} or b\\{\\\\"}"#;
    assert!(asked.iter().any(|(_, form)| form["query"] == escaped));
}

#[tokio::test]
async fn a_misbehaving_server_becomes_a_status() {
    for (fault, timeout_ms, status) in [
        (Fault::Status(403), 20_000, SourceStatus::Denied),
        (Fault::Status(200), 20_000, SourceStatus::Failed),
        (Fault::Endless, 60_000, SourceStatus::Failed),
        (Fault::Silent, 50, SourceStatus::TimedOut),
    ] {
        let mut settings = Settings::default();
        settings.collect.timeout = Duration::from_millis(timeout_ms);
        let router = having(&["up"]).fallback(async move || fault.answer().await.into_response());
        assert_eq!(collect(router, settings, &request("Alert", None, "x")).await.source.status, status);
    }
}

#[tokio::test]
async fn a_series_is_about_what_it_names() {
    let uid = "0a1b2c3d-1111-2222-3333-444455556666";
    let cgroup = format!("/kubepods.slice/kubepods-burstable-pod{}.slice/x", uid.replace('-', "_"));
    let pod = ObjectRef::new("Pod", Some("shop"), "web-0");
    for (labels, subject) in [
        (json!({"namespace": "shop", "pod": "web-0", "id": cgroup}), pod.clone().with_uid(uid)),
        (
            json!({"namespace": "mon", "pod": "ksm", "exported_namespace": "shop", "exported_pod": "web-0"}),
            pod,
        ),
        (
            json!({"__name__": "node_load1", "namespace": "mon", "pod": "x", "node": "n1"}),
            ObjectRef::new("Node", None, "n1"),
        ),
        (json!({"instance": "https://ann:hunter2@shop"}), ObjectRef::new("Cluster", None, "test")),
    ] {
        let files = Files::from_memory(vec![("m".into(), matrix(labels).to_string().into())]);
        let found = Collectors::from_files(&Settings::default(), files)
            .collect("prometheus", &about("Pod", "x"))
            .await;
        assert_eq!(found.evidence[0].subject, subject);
        assert!(!mentions(&found, "hunter2"));
    }
}
