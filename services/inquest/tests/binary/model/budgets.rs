//! Whatever goes wrong with the model, the rules' report stands and says why.

use serde_json::Value;

use super::script::*;
use crate::harness::free_port;

fn assert_stands(report: &Value, outcome: &str, reason: &str) {
    assert_eq!(ending(report), ("abstain", outcome), "{}", report["model"]);
    assert!(report["model"]["reason"].as_str().unwrap().contains(reason), "{}", report["model"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failing_server() {
    let failures: [(fn() -> Reply, _); 4] = [
        (|| refuse(429, "slow down"), "429 Too Many Requests: slow down; it asks to wait 20 s"),
        (|| refuse(401, "the key plain-words is wrong"), "the key [redacted] is wrong; check model.key"),
        (|| refuse(500, "out of memory"), "500"),
        (|| Reply::Json(200, "hello".into()), "not an answer of a model server"),
    ];
    for (failure, reason) in failures {
        let model = Model::new(move |_| failure()).await;
        assert_stands(
            &analyze(&model.home().with("INQUEST_MODEL__KEY", "plain-words")),
            "unavailable",
            reason,
        );
        assert_eq!(model.requests().len(), 1);
    }
    let dead = home_with(&format!("http://127.0.0.1:{}/v1", free_port()));
    assert_stands(&analyze(&dead), "unavailable", "refused");
    let silent = Model::new(|_| Reply::Never).await;
    assert_stands(
        &analyze(&silent.home().with("INQUEST_MODEL__BUDGET__TIME", "300ms")),
        "budget_spent",
        "model.budget.time",
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn token_caps_hold_for_an_incident_and_across_processes() {
    let model = Model::new(Request::honestly).await;
    let report = analyze(&model.home().with("INQUEST_MODEL__BUDGET__INCIDENT_TOKENS", 4000));
    assert_stands(&report, "budget_spent", "incident_tokens");
    assert!((1..4).contains(&model.requests().len()));

    let model = Model::new(Request::honestly).await;
    let home =
        model.home().with("INQUEST_MODEL__BUDGET__DAILY_TOKENS", 9000).with("INQUEST_MODEL__SAMPLES", 1);
    let reports: Vec<_> = (0..4).map(|_| analyze(&home)).collect();
    assert_eq!(ending(&reports[0]), ("suspected", "adopted"));
    assert_stands(&reports[3], "budget_spent", "daily_tokens");
    assert!(model.requests().len() * 1050 <= 9000);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_that_never_stops_is_stopped_and_stays_within_its_context() {
    for (calls_a_turn, turns, tools) in [(1, 6, 6), (5, 3, 12)] {
        let model = Model::new(move |request| {
            let handles: Vec<_> =
                (1..=calls_a_turn).map(|call| format!("E{}", request.turn() * calls_a_turn + call)).collect();
            match request.is_final() {
                true => say(r#"{"verdict": "abstain"}"#),
                false => request.call(
                    &handles.iter().map(|handle| ("inspect_evidence", handle.as_str())).collect::<Vec<_>>(),
                ),
            }
        });
        let model = model.await;
        let home = model.home().with("INQUEST_MODEL__CONTEXT_TOKENS", 3700);
        let export = export(&home, &analyze(&home));
        let count = |kind: &str| {
            export["runs"][0]["steps"].as_array().unwrap().iter().filter(|step| step["kind"] == kind).count()
        };
        assert_eq!((count("controller"), count("tool")), (turns, tools));
        assert!(
            model.requests().iter().all(|request| inquest_agent::estimate_tokens(&request.text()) <= 3000)
        );
    }
}
