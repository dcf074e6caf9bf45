use inquest_schemas::*;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use crate::{check_reading, draft, testkit::*};

const ERROR: &str = "ERROR ledger 41 is locked by writer-7 for 2.5 s";

fn log(cluster: &mut Cluster, pod: &str, minutes_ago: i64, text: &str, severity: &str) {
    let during = Interval::at(ago(minutes_ago));
    let template =
        json!({"pattern": text, "severity": severity, "count": 3, "during": during, "example": text});
    let body = json!({"container": "server", "previous": false, "truncated": false,
                      "lines": [{"at": during.to, "text": text}], "templates": [template]});
    let subject = reference(cluster.object("Pod", pod));
    cluster.record(EvidenceKind::Log, subject, during, body);
}

/// `api` is alerted and logs an error that no proof knows. `batch` has nothing to do with it.
fn cluster() -> Cluster {
    let mut cluster = Cluster::new();
    cluster.deployment("api", 1, server(json!({}))).deployment("batch", 1, server(json!({})));
    log(&mut cluster, "api-0", 1, ERROR, "error");
    log(&mut cluster, "api-0", 1, "INFO listening on port 8080", "routine");
    log(&mut cluster, "api-0", 50, "ERROR could not warm the cache", "error");
    log(&mut cluster, "api-0", 90, "ERROR from before the window", "error");
    log(&mut cluster, "batch-0", 1, "ERROR the export was refused", "error");
    cluster.alert(5, json!({"alertname": "Errors"}));
    cluster
}

fn incident() -> Context {
    let cluster = cluster();
    cluster.context(cluster.scope("Deployment", "api"))
}

fn quoting(context: &Context, text: &str) -> Reading {
    let evidence = context.evidence.iter().find(|item| item.body.as_str().contains(text)).unwrap().id.clone();
    Reading {
        verdict: Verdict::Suspected,
        cause: "other".into(),
        subject: draft(context).diagnosis.subject,
        summary: "cannot write to its ledger".into(),
        quotations: vec![Quotation { evidence, text: text.into() }],
        advice: Some("Find out why the other writer holds the lock".into()),
    }
}

fn check(context: &Context, reading: &Reading) -> Result<Option<Diagnosis>, String> {
    let inspected: Vec<_> = context.evidence.iter().map(|item| item.id.clone()).collect();
    let checked = check_reading(context, reading, &inspected);
    checked.map(|draft| draft.map(|draft| draft.diagnosis)).map_err(|rejection| rejection.rule)
}

#[test]
fn an_honest_reading_fills_an_abstention_and_is_labelled() {
    let context = incident();
    let summary = "finds ledger 41 \"locked by writer-7\" for 2.5 s, three times";
    let diagnosis =
        check(&context, &Reading { summary: summary.into(), ..quoting(&context, ERROR) }).unwrap().unwrap();
    assert_eq!(outcome(&diagnosis), "suspected other deployment/api");
    assert_eq!(diagnosis.summary, format!("{summary} (a model's reading)"));
    assert_eq!(commands(&diagnosis), commands(&draft(&context).diagnosis));
}

#[test]
fn time_and_subject_must_match() {
    let context = incident();
    for (text, rule) in [
        ("ERROR from before the window", "outside_window"),
        ("ERROR could not warm the cache", "wrong_time"),
        ("ERROR the export was refused", "foreign_evidence"),
        ("INFO listening on port 8080", "no_trouble"),
    ] {
        assert_eq!(check(&context, &quoting(&context, text)), Err(rule.into()));
    }
    for bystander in [named("Deployment", "batch"), named("Namespace", NAMESPACE)] {
        let reading = Reading { subject: bystander, ..quoting(&context, "ERROR the export was refused") };
        assert_eq!(check(&context, &reading), Err("not_linked".into()));
    }
    let namesake =
        Reading { subject: named("Deployment", "api").with_uid("earlier"), ..quoting(&context, ERROR) };
    assert_eq!(check(&context, &namesake), Err("not_linked".into()));
}

#[test]
fn a_reading_explains_a_symptom_but_displaces_no_cause() {
    let mut cluster = cluster();
    log(&mut cluster, "api-0", 1, "FATAL the vault denied our login", "fatal");
    for (reason, code, cause, is_adopted) in [
        ("Error", 1, "dependency.auth_failed", true),
        ("Error", 1, "other", false),
        ("OOMKilled", 137, "dependency.auth_failed", false),
    ] {
        cluster.crash("api-0", "server", reason, code);
        let context = cluster.context(cluster.scope("Deployment", "api"));
        let reading = Reading { cause: cause.into(), ..quoting(&context, "the vault denied our login") };
        assert_eq!(check(&context, &reading).unwrap().is_some(), is_adopted, "{reason} {cause}");
    }
}

#[test]
fn a_spec_that_merely_mentions_a_thing_supports_no_fault_of_it() {
    let mut cluster = cluster();
    cluster.crash("api-0", "server", "Error", 1).patch(
        "Pod",
        "api-0",
        json!({"spec": {"dnsPolicy": "ClusterFirst"}}),
    );
    let context = cluster.context(cluster.scope("Deployment", "api"));
    let mut reading = quoting(&context, "dnsPolicy");
    assert_eq!(check(&context, &Reading { cause: "app.wrong_result".into(), ..reading.clone() }), Ok(None));
    assert_eq!(
        check(&context, &Reading { cause: "network.dns_failure".into(), ..reading.clone() }),
        Err("unsupported_cause".into())
    );
    reading.summary = "fails because cluster DNS is down".into();
    assert_eq!(check(&context, &reading), Err("overclaim".into()));
}

#[test]
fn proven_passes_only_where_the_proof_holds() {
    let mut cluster = cluster();
    for (reason, expected) in [("OOMKilled", Ok(None)), ("Error", Err("unsupported_cause".into()))] {
        cluster.crash("api-0", "server", reason, 137);
        let context = cluster.context(cluster.scope("Deployment", "api"));
        let mut reading = Reading { verdict: Verdict::Proven, ..quoting(&context, "restartCount") };
        (reading.cause, reading.quotations[0].text) =
            ("container.oom_killed".into(), format!("reason: {reason}"));
        assert_eq!(check(&context, &reading), expected);
    }
}

#[derive(Clone, Debug)]
enum Mutation {
    Quotation(usize, char),
    Evidence(u64),
    Figure(u32),
    Name(String),
    Subject(String),
    Cause(usize),
    Proven,
}

fn mutations() -> impl Strategy<Value = Mutation> {
    let letters = || prop::collection::vec(prop::char::range('q', 'z'), 3..8).prop_map(String::from_iter);
    prop_oneof![
        (0..ERROR.len(), prop::char::range('S', 'Z')).prop_map(|(at, c)| Mutation::Quotation(at, c)),
        any::<u64>().prop_map(Mutation::Evidence),
        (100..100_000_u32).prop_map(Mutation::Figure),
        letters().prop_map(Mutation::Name),
        letters().prop_map(Mutation::Subject),
        any::<usize>().prop_map(Mutation::Cause),
        Just(Mutation::Proven),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_falsified_reading_is_accepted(mutations in prop::collection::vec(mutations(), 1..3)) {
        let context = incident();
        let mut reading = quoting(&context, ERROR);
        prop_assert!(check(&context, &reading).is_ok());
        let stated: Vec<_> = crate::causes::all().map(|cause| cause.id).filter(|id| !super::is_open(id)).collect();
        for mutation in mutations {
            match mutation {
                Mutation::Quotation(at, c) => reading.quotations[0].text.replace_range(at..=at, &c.to_string()),
                Mutation::Evidence(seed) => reading.quotations[0].evidence = Digest::of(&seed),
                Mutation::Figure(figure) => reading.summary += &format!(" {figure} times"),
                Mutation::Name(name) => reading.summary += &format!(" in {name}.conf"),
                Mutation::Subject(name) => reading.subject = named("Deployment", &name),
                Mutation::Cause(index) => reading.cause = stated[index % stated.len()].into(),
                Mutation::Proven => reading.verdict = Verdict::Proven,
            }
        }
        prop_assert!(check(&context, &reading).is_err());
    }

    #[test]
    fn any_text_is_judged_without_a_panic_and_never_proves(
        summary in prop::collection::vec(any::<char>(), 0..60).prop_map(String::from_iter),
        words in 1..9_usize,
    ) {
        let context = incident();
        let mut reading = Reading { summary, ..quoting(&context, ERROR) };
        reading.quotations[0].text = ERROR.split(' ').take(words).collect::<Vec<_>>().join(" ");
        if let Ok(Some(diagnosis)) = check(&context, &reading) {
            prop_assert_eq!(diagnosis.verdict, Verdict::Suspected);
            prop_assert!(!diagnosis.summary.contains(char::is_control));
        }
    }
}
