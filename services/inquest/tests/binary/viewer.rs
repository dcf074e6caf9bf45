use std::fs;

use inquest_archive::Archive;
use inquest_config::Settings;
use inquest_schemas::{Audit, ModelRun};
use serde_json::{from_value, json};

use crate::harness::*;

pub const HOSTILE: &str = "<img src=x onerror=alert(1)><script>alert(2)</script> [E1] \u{202e}";

/// The recorded crash, with `HOSTILE` in its log, its events and its alert.
pub fn hostile_crash(home: &Home) -> String {
    let pod = "mailer-745c9bcc76-tf5f2";
    fs::create_dir_all(home.path("hostile").join(pod)).unwrap();
    let logs = ["app.log", "app.previous.log"].map(|log| format!("{pod}/{log}"));
    for file in ["alert.json", "cluster.json", "events.json", "objects.json", &logs[0], &logs[1]] {
        let text = fs::read_to_string(format!("{}/{file}", recording("crash"))).unwrap();
        let text = ["cannot parse template", "restarting failed", "KubePodCrashLooping"]
            .iter()
            .fold(text, |text, words| text.replace(words, HOSTILE));
        fs::write(home.path("hostile").join(file), text).unwrap();
    }
    home.json(&["analyze", "hostile"])["incident_id"].as_str().unwrap().to_owned()
}

/// Adds a revision 2, in which a model says `words` wherever it can. Returns the hash of what it quotes.
pub async fn with_a_model(home: &Home, id: &str, words: &str) -> String {
    let archive = Archive::open(&Settings { data_dir: home.path("data"), ..Settings::default() }).unwrap();
    let mut report = archive.latest_report(id.parse().unwrap()).await.unwrap();
    let cause = report.diagnosis.cause.clone().unwrap();
    let (revision, quoted) = (report.revision_id(), &cause.citations[0]);
    let rejection =
        |rule: &str| json!({"rule": rule, "path": "/quotations/0", "keyword": null, "detail": words});
    let run: ModelRun = from_value(json!({
        "schema_version": 1, "revision": revision, "context_id": report.context_id, "started_at": report.created_at,
        "usage": {
            "name": "small-model", "context_revision": 1, "calls": 4, "prompt_tokens": 5200, "completion_tokens": 310,
            "millis": 8400, "outcome": "noted", "samples": 3,
            "votes": [{"subject": cause.subject, "cause": cause.id, "count": 2}, {"count": 1}],
            "reading": {"verdict": "suspected", "cause": cause.id, "subject": cause.subject, "summary": words,
                        "quotations": [{"evidence": quoted, "text": words}], "advice": words},
        },
        "steps": [{"kind": "tool", "what": words, "evidence": [quoted], "prompt_tokens": 0, "completion_tokens": 0, "millis": 3}],
        "inspected": [quoted],
        "documents": [{"name": "runbook.md", "text": words}],
        "rejected": [{"draft_hash": "a".repeat(64), "rejection": rejection("misquoted")}],
    }))
    .unwrap();
    let audit: Audit = from_value(json!({
        "schema_version": 1, "revision": revision, "at": report.created_at, "context_id": report.context_id,
        "draft_hash": "b".repeat(64), "rejection": rejection("unknown_evidence"),
    }))
    .unwrap();
    (report.revision, report.model) = (2, Some(run.usage.clone()));
    archive.file_run(run).await.unwrap();
    archive.file_audit(&audit).await.unwrap();
    archive.file_report(report).await.unwrap();
    quoted.0.clone()
}

async fn page(server: &Server, path: &str) -> String {
    server.get(path).send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
}

#[tokio::test]
async fn every_link_leads_somewhere_and_no_page_lets_markup_through() {
    let home = Home::new();
    let (slow, hostile) = (analyzed(&home, "slow-backend"), hostile_crash(&home));
    with_a_model(&home, &hostile, HOSTILE).await;
    let server = home.serve("viewer").await;
    let link = regex::Regex::new(r#"(?:href|src)="([^"\#][^"]*)""#).unwrap();
    let mut paths = vec!["/".to_owned(), "/?q=%22%3E%3Cimg+src%3Dx".to_owned()];
    let mut done = 0;
    while let Some(path) = paths.get(done).cloned() {
        let text = page(&server, &path).await;
        if text.starts_with("<!DOCTYPE") {
            assert!(
                !["<img src=x", "<script>", "\u{202e}", "not match the"].iter().any(|bad| text.contains(bad)),
                "{path}"
            );
            for found in link.captures_iter(&text).map(|found| found[1].replace("&amp;", "&")) {
                assert!(found.starts_with('/'), "{found} in {path}");
                if !paths.contains(&found) && !found.starts_with("/v1/") {
                    paths.push(found);
                }
            }
        }
        done += 1;
    }
    assert!(paths.len() > 50, "{}", paths.len());

    let traced = page(&server, &format!("/incidents/{slow}")).await;
    for shown in
        ["market/storefront → market/orders → market/inventory", "onset ", "waterfall", "HighRequestLatency"]
    {
        assert!(traced.contains(shown), "{shown}");
    }
    let modelled = page(&server, &format!("/incidents/{hostile}")).await;
    for shown in ["written by a model", "2 of 3", "runbook.md", "misquoted", "unknown_evidence", "BackOff"] {
        assert!(modelled.contains(shown), "{shown}");
    }
    let is_replaced = |page: &str| page.contains(r#"id="newer" role="status">"#);
    assert!(
        !is_replaced(&modelled)
            && is_replaced(&page(&server, &format!("/incidents/{hostile}/revisions/1")).await)
    );

    let export = server.get(&format!("/v1/incidents/{slow}/export")).send().await.unwrap();
    assert!(export.headers()["content-disposition"].to_str().unwrap().starts_with("attachment"));
    fs::write(home.path("export.json"), export.bytes().await.unwrap()).unwrap();
    home.run(&["verify", "export.json"]);

    fs::write(home.path(&format!("data/archive/incidents/{slow}/context-000001.parquet")), "damaged")
        .unwrap();
    let damaged = page(&server, &format!("/incidents/{slow}")).await;
    assert!(damaged.contains("cannot be read") && damaged.contains("in its own code"));
}

#[tokio::test]
async fn a_session_reads_and_does_nothing_else() {
    let home =
        Home::new().with("INQUEST_AUTH__INGEST_TOKEN", "post-me").with("INQUEST_AUTH__READ_TOKEN", "read-me");
    let id = analyzed(&home, "oom-kill");
    let mut server = home.serve("").await;
    server.client =
        reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let path = format!("/incidents/{id}");
    let asked = server.get(&path).header("accept", "text/html").send().await.unwrap();
    assert_eq!(asked.status(), 401);
    assert!(!asked.text().await.unwrap().contains("checkout"));

    let sign_in = |token: &str| {
        server.client.post(format!("{}/sign-in", server.url)).form(&[("token", token), ("next", &path)])
    };
    assert_eq!(status(sign_in("post-me")).await, 401);
    assert_eq!(status(sign_in("read-me").header("origin", "https://pages.example")).await, 403);
    let proxied = sign_in("read-me")
        .header("origin", "https://inquest.example")
        .header("sec-fetch-site", "same-origin");
    let signed = proxied.send().await.unwrap();
    assert_eq!(signed.headers()["location"], path);
    let (cookie, flags) = signed.headers()["set-cookie"].to_str().unwrap().split_once(';').unwrap();
    assert!(!cookie.contains("read-me") && flags.ends_with("HttpOnly; SameSite=Lax; Secure"), "{flags}");
    assert_eq!(status(server.get(&path).header("cookie", cookie)).await, 200);
    assert_eq!(status(server.get(&path).header("cookie", format!("{cookie}0"))).await, 401);
    assert_eq!(status(server.webhook(&[alert("A", "web")]).header("cookie", cookie)).await, 401);
}
