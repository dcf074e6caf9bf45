use std::{collections::BTreeSet, fs, path::Path};

use inquest_schemas::validation::against;
use serde_json::{Value, json};

use crate::{harness::*, viewer::with_a_model};

#[tokio::test]
async fn the_document_has_not_drifted_and_real_answers_fit_it() {
    let home = Home::new().with("INQUEST_AUTH__READ_TOKEN", "read-me");
    let id = analyzed(&home, "slow-backend");
    let hash = with_a_model(&home, &id, "plain words").await;
    let mut server = home.serve("").await;
    server.client =
        reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let read = |path: &str| server.get(path).bearer_auth("read-me");
    let document: Value = read("/openapi.json").send().await.unwrap().json().await.unwrap();

    let copy = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas/json/openapi.json");
    let generated = format!("{document:#}\n");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&copy, &generated).unwrap();
    }
    assert!(fs::read_to_string(copy).unwrap() == generated, "openapi.json has drifted: run `just generate`");

    let paths = document["paths"].as_object().unwrap();
    let post = |path: &str| server.client.post(format!("{}{path}", server.url));
    let mut calls = vec![
        ("/v1/alerts", server.webhook(&[alert("A", "web")]), 200),
        ("/v1/alerts", server.webhook(&[json!({})]), 400),
        ("/sign-in", post("/sign-in").form(&[("token", "read-me")]), 303),
        ("/sign-in", post("/sign-in").form(&[("token", "other")]), 401),
        ("/sign-out", post("/sign-out"), 303),
        ("/v1/incidents", read("/v1/incidents?verdict=sure"), 400),
        ("/v1/incidents/{id}/report", read(&format!("/v1/incidents/{id}/report?revision=9")), 404),
        ("/incidents/{id}", read("/incidents/none"), 404),
    ];
    for (path, item) in paths.iter().filter(|(_, item)| item["get"].is_object()) {
        let real = path.replace("{id}", &id).replace("{number}", "1").replace("{hash}", &hash);
        calls.push((path, read(&real), 200));
        calls.push((path, server.get(&real), if item["get"]["security"] == json!([]) { 200 } else { 401 }));
    }
    assert_eq!(BTreeSet::from_iter(calls.iter().map(|(path, ..)| *path)).len(), paths.len());
    for (path, request, status) in calls {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), status, "{path}");
        let responses = &paths[path].as_object().unwrap().values().next().unwrap()["responses"];
        let described =
            responses.get(status.to_string()).or(responses.get(format!("{}XX", status / 100))).expect(path);
        let Some(media) = response.headers().get("content-type") else {
            assert!(described["content"].is_null(), "{path}");
            continue;
        };
        let media = media.to_str().unwrap().split(';').next().unwrap().to_owned();
        let mut schema = described["content"].get(&media).expect(path)["schema"].clone();
        schema["components"] = document["components"].clone();
        if media == "application/json" {
            assert_eq!(against(&schema, &response.json().await.unwrap()), Ok(()), "{path}");
        }
    }
}
