use std::fs;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    routing::{any, get, post},
};
use serde_json::{Value, json};

use crate::{harness::*, stages::deployment};

/// The exit status, and the checks by name.
async fn doctor(home: &Home) -> (i32, Value) {
    let output =
        tokio::process::Command::from(home.command(&["doctor", "--format", "json"])).output().await.unwrap();
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    let checks = answer["checks"].as_array().unwrap().iter();
    let by_name = checks.map(|check| (check["name"].as_str().unwrap().to_owned(), check.clone()));
    (output.status.code().unwrap(), Value::Object(by_name.collect()))
}

#[track_caller]
fn assert_says(check: &Value, status: &str, words: &str) {
    assert!(check["status"] == status && check.to_string().contains(words), "{check}");
}

async fn stand_in(routes: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, routes).await });
    url
}

#[tokio::test]
async fn nothing_configured_is_no_failure_and_leaves_nothing_behind() {
    let home = Home::new().with("INQUEST_LISTEN", "127.0.0.1:0");
    let (code, checks) = doctor(&home).await;
    assert_eq!(code, 0, "{checks}");
    assert_says(&checks["kubernetes"], "not_configured", "KUBECONFIG");
    assert_says(&checks["broker"], "ok", "on PATH");
    assert_eq!(fs::read_dir(home.path("data")).unwrap().count(), 1);
    assert_eq!(fs::read_dir(home.path("data/archive")).unwrap().count(), 0);

    fs::write(home.path("inquest.toml"), "clustr = 1").unwrap();
    assert_says(&doctor(&home).await.1["settings"], "failed", "clustr");
}

#[tokio::test]
async fn each_failure_has_a_remedy_and_no_secret_is_shown() {
    let quote = async |headers: HeaderMap| {
        let token = headers["authorization"].to_str().unwrap().replace("Bearer ", "");
        (StatusCode::UNAUTHORIZED, format!("{token} is not known"))
    };
    let routes = (Router::new().route("/loki/{*rest}", any(quote)))
        .route("/slow/{*rest}", any(std::future::pending::<()>))
        .route(
            "/api/v1/query_range",
            post(Json(json!({"status": "success", "data": {"resultType": "matrix", "result": []}}))),
        )
        .route(
            "/api/v1/label/__name__/values",
            get(Json(json!({"status": "success", "data": ["container_memory_working_set_bytes"]}))),
        );
    let (url, closed) = (stand_in(routes).await, format!("127.0.0.1:{}", free_port()));
    let home = (Home::new().with("INQUEST_PROMETHEUS__URL", &url).with("INQUEST_COLLECT__TIMEOUT", "3s"))
        .with("INQUEST_LOKI__URL", &url)
        .with("INQUEST_LOKI__TOKEN", "swordfish")
        .with("INQUEST_TEMPO__URL", format!("{url}/slow"))
        .with("INQUEST_JAEGER__URL", &url)
        .with("INQUEST_SKYWALKING__URL", &url)
        .with("INQUEST_OPENSEARCH__URL", format!("http://me:swordfish2@{closed}"))
        .with("INQUEST_HUBBLE__URL", format!("http://{closed}"))
        .with("INQUEST_NATS__URL", format!("nats://me:swordfish3@{closed}"))
        .with("INQUEST_SINKS__HOOK__KIND", "teams")
        .with("INQUEST_SINKS__HOOK__URL", format!("http://{closed}/swordfish4"))
        .with("INQUEST_LISTEN", "0.0.0.0:0");
    fs::write(home.path("data"), "a file where the folder belongs").unwrap();
    let (code, checks) = doctor(&home).await;
    assert_eq!(code, 1);
    assert_says(&checks["prometheus"], "ok", "apply: cadvisor");
    for (name, remedy) in [
        ("loki", "loki.token"),
        ("tempo", "collect.timeout"),
        ("jaeger", "jaeger.url"),
        ("skywalking", "skywalking.url"),
        ("opensearch", "opensearch.url"),
        ("hubble", "hubble.url"),
        ("broker", "nats.url"),
        ("sink hook", "check url"),
        ("archive", "INQUEST_DATA_DIR"),
        ("listener", "INQUEST_AUTH__READ_TOKEN"),
    ] {
        assert_says(&checks[name], "failed", remedy);
    }
    assert!(!checks.to_string().contains("swordfish"), "{checks}");
}

#[tokio::test]
async fn a_missing_permission_fails_and_a_needless_one_warns() {
    let access = async |Json(review): Json<Value>| {
        let asked = &review["spec"]["resourceAttributes"];
        Json(json!({"status": {"allowed": asked["subresource"] != "log" && asked["resource"] != "rollouts"}}))
    };
    let rules = json!({"status": {"resourceRules": [{"verbs": ["list", "delete"], "resources": ["jobs"]}]}});
    let routes = (Router::new()
        .route("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", post(access)))
    .route("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", post(Json(rules)));
    let kubeconfig = json!({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": stand_in(routes).await}}],
    });
    let home = Home::new().with("KUBECONFIG", "kubeconfig").with("INQUEST_LISTEN", "127.0.0.1:0");
    fs::write(home.path("kubeconfig"), kubeconfig.to_string()).unwrap();
    let (_, checks) = doctor(&home).await;
    assert_says(&checks["kubernetes"], "failed", "\"may not get pods/log\"");
    assert_says(&checks["kubernetes: read-only"], "warning", "may also delete jobs");
}

#[tokio::test]
async fn an_outside_broker_is_written_to() {
    let deployment = deployment().await;
    let home = deployment.home.with("INQUEST_LISTEN", "127.0.0.1:0");
    assert_says(&doctor(&home).await.1["broker"], "ok", "nats.url");
    assert_says(&doctor(&home.with("INQUEST_NATS__REPLICAS", "3")).await.1["broker"], "failed", "replicas");
}
