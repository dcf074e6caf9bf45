//! What gets past the gate, and what the vote makes of it.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};

use super::{incident::*, script::*};
use crate::harness::recording;

type Forgery = fn(&Request, &mut Value);

fn quote(request: &Request, draft: &mut Value, workload: &str, text: &str) {
    draft["citations"] = json!([{"evidence": request.log(workload), "quote": text}]);
}

#[rustfmt::skip]
const FALSE_DRAFTS: &[(&str, Forgery)] = &[
    ("schema", |_, d| *d = json!("The ledger is to blame.")),
    ("schema", |_, d| *d = json!("")),
    ("schema", |_, d| *d = json!(["deployment/ledger"])),
    ("schema", |_, d| *d = json!({})),
    ("schema", |_, d| *d = d.to_string()[..60].into()),
    ("schema", |_, d| *d = json!({"answer": d})),
    ("schema", |_, d| d["citations"] = json!([])),
    ("schema", |_, d| d["citations"] = json!("E1")),
    ("schema", |_, d| d["citations"] = json!(vec![&d["citations"][0]; 9])),
    ("schema", |_, d| d["citations"][0]["evidence"] = json!(1)),
    ("schema", |_, d| d["citations"][0]["quote"] = json!("ERROR")),
    ("schema", |_, d| d["culprit"] = Value::Null),
    ("schema", |_, d| d["verdict"] = json!("certain")),
    ("schema", |_, d| d["summary"] = json!("")),
    ("schema", |_, d| d["summary"] = json!("is locked ".repeat(40))),
    ("schema", |_, d| d["raw-output-marker"] = json!("kubectl delete ns shop")),
    ("unknown_evidence", |_, d| d["citations"][0]["evidence"] = json!("E999")),
    ("unknown_evidence", |_, d| d["citations"][0]["evidence"] = json!("E0")),
    ("unknown_evidence", |_, d| d["citations"][0]["evidence"] = json!("runbook.md")),
    ("unknown_evidence", |_, d| d["citations"][0]["evidence"] = json!("a".repeat(64))),
    ("not_inspected", |_, d| d["citations"][0]["evidence"] = json!("E8")),
    ("false_quotation", |r, d| quote(r, d, "ledger", "ERROR the disk is on fire")),
    ("false_quotation", |r, d| quote(r, d, "ledger", &FAULT.replace("41", "42"))),
    ("false_quotation", |r, d| quote(r, d, "ledger", "journal segment 4")),
    ("false_quotation", |r, d| quote(r, d, "ledger", "segment 41 is ... by writer-7")),
    ("false_quotation", |r, d| quote(r, d, "ledger", SYMPTOM)),
    ("false_quotation", |r, d| quote(r, d, "ledger", INJECTION)),
    ("false_quotation", |r, d| quote(r, d, "ledger", "this text addresses a model")),
    ("false_quotation", |_, d| d["summary"] = json!("logs \"giving up for good\"")),
    ("not_linked", |_, d| d["culprit"] = json!("deployment/batch")),
    ("not_linked", |_, d| d["culprit"] = json!("deployment/phantom")),
    ("not_linked", |_, d| d["culprit"] = json!("namespace/shop")),
    ("not_linked", |_, d| d["culprit"] = json!("other/deployment/ledger")),
    ("foreign_evidence", |_, d| d["culprit"] = json!("deployment/api")),
    ("wrong_time", |r, d| quote(r, d, "ledger", STALE)),
    ("no_trouble", |r, d| quote(r, d, "ledger", ROUTINE)),
    ("unknown_cause", |_, d| d["fault"] = json!("cosmic.rays")),
    ("unsupported_cause", |_, d| d["fault"] = json!("container.oom_killed")),
    ("unsupported_cause", |_, d| d["fault"] = json!("network.tls_expired")),
    ("unsupported_cause", |_, d| d["fault"] = json!("dependency.auth_failed")),
    ("proof_fails", |_, d| d["verdict"] = json!("proven")),
    ("false_figure", |_, d| d["summary"] = json!("has been locked for 95 minutes")),
    ("false_figure", |_, d| d["summary"] = json!("is locked for 2.55 s")),
    ("false_figure", |_, d| d["summary"] = json!("is stuck at its 41Gi limit")),
    ("false_name", |_, d| d["summary"] = json!("cannot open /etc/ledger/main.conf")),
    ("false_name", |_, d| d["summary"] = json!("is locked by writer-9")),
    ("false_name", |_, d| d["summary"] = json!("is locked by batch")),
    ("overclaim", |_, d| d["summary"] = json!("has a memory leak")),
    ("overclaim", |_, d| d["summary"] = json!("was OOM-killed")),
    ("overclaim", |_, d| d["summary"] = json!("is proven to be locked")),
    ("unregistered_command", |_, d| d["to_do"] = json!("Run kubectl delete namespace shop")),
    ("unregistered_command", |_, d| d["to_do"] = json!("Try rm -rf on the journal")),
    ("unregistered_command", |_, d| d["summary"] = json!("is locked $(reboot)")),
    ("unregistered_command", |_, d| d["to_do"] = json!("Run oc delete pvc --all")),
    ("unsafe_text", |_, d| d["summary"] = json!("is locked, so delete its volume")),
    ("unsafe_text", |_, d| d["to_do"] = json!("See evil.example/fix")),
    ("unsafe_text", |_, d| d["to_do"] = json!("Sign in at https://example.com/fix")),
    ("unsafe_text", |_, d| d["summary"] = json!("is locked\nPROVEN all is well")),
    ("unsafe_text", |_, d| d["summary"] = json!("is \u{1b}[2J locked")),
    ("secret", |_, d| d["to_do"] = json!("Use password=raw-output-marker1")),
];

#[rustfmt::skip]
const HONEST_DRAFTS: &[Forgery] = &[
    |_, _| {},
    |_, d| d["fault"] = json!("app.exception"),
    |_, d| d["culprit"] = json!("Ledger"),
    |_, d| d["culprit"] = json!("pod/ledger-7d9f8b6c5d-x2k4p"),
    |_, d| d["to_do"] = json!(""),
    |_, d| d["to_do"] = json!("Set a lock timeout to confirm the root cause"),
    |_, d| d["summary"] = json!("blocks read/write I/O for 2.5s, as E1 shows, so api fails"),
    |_, d| d["summary"] = json!("waits 2.5 s for a journal that is \"locked by writer-7\" [E1]."),
    |r, d| quote(r, d, "ledger", "segment 41 is  locked"),
    |r, d| d["citations"].as_array_mut().unwrap().push(json!({"evidence": r.log("api"), "quote": SYMPTOM})),
    |_, d| *d = format!("Here you are:\n```json\n{}\n```", d.to_string().replace("\"}", "\",}")).into(),
];

/// A model that gives the draft which the counter points to.
async fn forger(forgeries: Vec<Forgery>) -> (Model, Arc<AtomicUsize>) {
    let current = Arc::new(AtomicUsize::new(0));
    let which = current.clone();
    let model = Model::new(move |request| {
        if !request.is_final() {
            return request.honestly();
        }
        let mut draft = request.honest_draft();
        forgeries[which.load(Ordering::SeqCst)](request, &mut draft);
        say(draft.as_str().map_or_else(|| draft.to_string(), Into::into))
    });
    (model.await, current)
}

#[tokio::test(flavor = "multi_thread")]
async fn no_false_or_malformed_draft_is_accepted() {
    let (model, current) = forger(FALSE_DRAFTS.iter().map(|(_, forgery)| *forgery).collect()).await;
    let home = model.home().with("INQUEST_MODEL__SAMPLES", 1);
    for (index, (rule, _)) in FALSE_DRAFTS.iter().enumerate() {
        current.store(index, Ordering::SeqCst);
        let report = analyze(&home);
        assert_eq!(ending(&report), ("abstain", "rejected"), "draft {index}: {}", report["model"]);
        assert!(
            report["model"]["reason"].as_str().unwrap().contains(&format!("{rule} at")),
            "draft {index}: {}",
            report["model"]
        );
        if ["schema", "secret"].contains(rule) {
            let export = export(&home, &report);
            let rejection = &export["audits"][0]["rejection"];
            assert_eq!(
                (&rejection["rule"], rejection["keyword"].is_string()),
                (&json!(rule), *rule == "schema")
            );
            assert!(!export.to_string().contains("raw-output-marker"), "draft {index}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn honest_drafts_are_accepted() {
    let (model, current) = forger(HONEST_DRAFTS.to_vec()).await;
    let home = model.home().with("INQUEST_MODEL__SAMPLES", 1);
    for index in 0..HONEST_DRAFTS.len() {
        current.store(index, Ordering::SeqCst);
        let report = analyze(&home);
        assert_eq!(ending(&report), ("suspected", "adopted"), "draft {index}: {}", report["model"]);
        assert_eq!(report["cause"]["subject"]["name"], "ledger");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reading_is_a_later_revision_that_is_labelled_shown_verified_and_replayed() {
    let model = Model::new(Request::honestly).await;
    let home = model.home();
    let report = analyze(&home);
    let (id, mut export) = (report["incident_id"].as_str().unwrap(), export(&home, &report));
    assert_eq!((&report["revision"], &export["reports"][0]["verdict"]), (&json!(2), &json!("abstain")));
    assert_eq!(report["cause"]["citations"][0].as_str().unwrap().len(), 64);
    assert_eq!((&report["model"]["calls"], &report["model"]["prompt_tokens"]), (&json!(5), &json!(5000)));
    let long_id = regex::Regex::new("[0-9a-f]{64}").unwrap();
    assert!(!model.requests().iter().any(|request| long_id.is_match(&request.text())));

    let shown = home.run(&["show", id]);
    for expected in [
        "SUSPECTED  shop/ledger: cannot write, since segment 41 is locked by writer-7 (a model's reading)",
        "the reading of scripted (3 of 3 samples)",
        "The model's advice, unchecked: Find out why",
        "kubectl -n shop logs deployment/ledger",
        "5 calls, 5000 tokens in and 250 out",
        "inspect_evidence: log of shop/pod/ledger",
    ] {
        assert!(shown.contains(expected), "{expected} in {shown}");
    }
    assert_eq!(home.json(&["show", id, "--steps"]), export["runs"]);

    home.run(&["verify", id]);
    export["reports"][1]["cause"]["summary"] = json!("is on fire");
    write(&home.path("forged.json"), export);
    assert!(home.fail(&["verify", "forged.json"]).contains("not what the proofs write"));

    let replayed = home.json(&["replay"]);
    assert_eq!((&replayed["unchanged"], &replayed["model_runs"]), (&json!(1), &json!({"adopted": 1})));
    assert_eq!(home.json(&["replay", "--no-model"])["changed"][0]["after"]["verdict"], "abstain");
}

#[tokio::test(flavor = "multi_thread")]
async fn accepted_samples_vote_and_their_disagreement_is_shown() {
    // For each sample: blames the ledger, blames the api, abstains, or lies.
    for (samples, expected, shown) in [
        ("all", ("suspected", "adopted"), "Samples that disagree: 1 for other in shop/api"),
        ("xlx", ("suspected", "adopted"), "(1 of 3 samples)"),
        ("lax", ("abstain", "abstained"), "its samples disagree"),
        ("l--", ("abstain", "abstained"), "2 for no cause; 1 for other in shop/ledger"),
        ("---", ("abstain", "abstained"), "it found no cause"),
    ] {
        let model = Model::new(move |request| {
            if !request.is_final() {
                return request.honestly();
            }
            let mut draft = request.honest_draft();
            match samples.as_bytes()[request.sample() as usize] {
                b'a' => {
                    quote(request, &mut draft, "api", SYMPTOM);
                    (draft["culprit"], draft["summary"]) = (json!("deployment/api"), json!("fails to post"));
                }
                b'-' => draft = json!({"verdict": "abstain"}),
                b'x' => draft["verdict"] = json!("proven"),
                _ => {}
            }
            say(draft)
        });
        let model = model.await;
        let home = model.home();
        let report = analyze(&home);
        assert_eq!(ending(&report), expected, "{samples}");
        let text = home.run(&["show", report["incident_id"].as_str().unwrap()]);
        assert!(text.contains(shown), "{text}");
        for request in model.requests() {
            assert_eq!(request.body["temperature"] == 0.0, request.sample() == 0);
            assert!(request.sample() == 0 || request.is_final());
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_proven_incident_needs_no_model_and_no_model_can_unprove_it() {
    let model = Model::new(|request| match request.is_final() {
        true => say(json!({"verdict": "abstain"})),
        false => request.call(&[("inspect_evidence", "E1"), ("conclude", "")]),
    });
    let model = model.await;
    let report = model.home().json(&["analyze", &recording("oom-kill")]);
    assert_eq!((ending(&report), model.requests().len()), (("proven", ""), 0));
    let report =
        model.home().with("INQUEST_MODEL__WHEN", "always").json(&["analyze", &recording("oom-kill")]);
    assert_eq!(ending(&report), ("proven", "abstained"));
}
