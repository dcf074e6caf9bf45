//! The tools, the experts and the stabilisers.

use serde_json::{Value, json};

use super::{incident::*, script::*};
use crate::harness::Home;

/// Makes these calls, a turn at a time, and then goes on honestly. `LOG` stands for the ledger's log.
fn touring(turns: &'static [&'static [(&'static str, &'static str)]]) -> impl Fn(&Request) -> Reply {
    move |request| match turns.get(request.turn()).filter(|_| !request.is_final()) {
        Some(calls) => {
            let log = request.log("ledger");
            request.call(
                &calls
                    .iter()
                    .map(|(tool, value)| (*tool, if *value == "LOG" { &*log } else { *value }))
                    .collect::<Vec<_>>(),
            )
        }
        None => request.honestly(),
    }
}

fn assert_shown(model: &Model, expected: &[&str]) {
    let text = model.requests().last().unwrap().text();
    expected.iter().for_each(|expected| assert!(text.contains(expected), "{expected} in {text}"));
}

fn steps(home: &Home, report: &Value, kind: &str) -> Vec<String> {
    let export = export(home, report);
    let steps = export["runs"][0]["steps"].as_array().unwrap().iter().filter(|step| step["kind"] == kind);
    steps.map(|step| step["what"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_tool_reads_the_frozen_context() {
    let model = Model::new(touring(&[
        &[("inspect_evidence", "LOG"), ("query_metrics", "ledger queue"), ("get_trace_detail", TRACE)],
        &[("inspect_evidence", "K1"), ("search_logs", "status 423"), ("inspect_evidence", "deployment/api")],
    ]));
    let model = model.await;
    assert_eq!(ending(&analyze(&model.home())), ("suspected", "adopted"));
    let expected = [
        "more lines: inspect_evidence K1",
        "tenant 29",
        "first 2, peak 70",
        "api POST /postings: 80 ms",
        "state of deployment/api",
    ];
    assert_shown(&model, &expected);
    let [first, second, ..] = &model.requests()[..] else { panic!("too few requests") };
    assert!(!second.text().contains("tenant 29"));
    assert!(
        ["E1", "E2"].contains(&first.log("ledger").as_str()) && !first.text().contains("E9 "),
        "{}",
        first.text()
    );
    assert!(!first.text().contains(UNRELATED));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wayward_model_is_told_what_is_wrong() {
    let turns = touring(&[
        &[("conclude", ""), ("inspect_evidence", "E999"), ("search_logs", "?"), ("run_shell", "ls")],
        &[("inspect_evidence", "LOG"), ("inspect_evidence", "LOG")],
    ]);
    let model = Model::new(move |request| match (request.is_final(), request.turn()) {
        (false, 2) => say("I think so."),
        (false, 3) => say("analysis: enough\ncalls:\n  - tool: conclude\n    value: ''"),
        (true, _) if !request.last().starts_with("Rejected") => say("It is the ledger."),
        _ => turns(request),
    });
    let model = model.await;
    let home = model.home().with("INQUEST_MODEL__TOOLS", "schema").with("INQUEST_MODEL__SAMPLES", 1);
    let report = analyze(&home);
    assert_eq!(ending(&report), ("suspected", "adopted"));
    let feedback = [
        "too soon",
        "Nothing has that name",
        "needs a value",
        "no such tool",
        "made this call before",
        "not the JSON",
        "Rejected: it is not a JSON object",
    ];
    assert_shown(&model, &feedback);
    assert_eq!(steps(&home, &report, "feedback").len(), feedback.len());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_log_expert_keeps_only_what_a_real_line_shows() {
    let turns = touring(&[&[("analyze_logs", "LOG")]]);
    let model = Model::new(move |request| {
        if let Some(lines) = request.body["input"].as_array() {
            let vector =
                |line: &Value| if line.as_str().unwrap().starts_with("INFO") { [1, 0] } else { [0, 1] };
            let data = lines
                .iter()
                .enumerate()
                .map(|(index, line)| json!({"index": index, "embedding": vector(line)}));
            return Reply::Json(200, json!({"data": data.collect::<Value>(), "usage": {"prompt_tokens": 7}}));
        }
        if !request.text().contains("You read part of a log") {
            return turns(request);
        }
        say(json!({"findings": [{"line": FAULT.replace("41", "14"), "meaning": "a lock is held"},
                                {"line": "ERROR the disk is on fire", "meaning": "invented"}]}))
    });
    let model = model.await;
    for embeds in [false, true] {
        let mut home =
            model.home().with("INQUEST_MODEL__CONTEXT_TOKENS", 3700).with("INQUEST_MODEL__SAMPLES", 1);
        if embeds {
            home = home
                .with("INQUEST_MODEL__EMBEDDINGS__URL", &model.url)
                .with("INQUEST_MODEL__EMBEDDINGS__NAME", "vectors");
        }
        let report = analyze(&home);
        assert_eq!(ending(&report), ("suspected", "adopted"));
        assert_shown(&model, &[&format!("{FAULT}\n(the expert's guess: a lock is held)")]);
        let text = model.requests().last().unwrap().text();
        assert!(!text.contains("segment 14") && !text.contains("invented"), "{text}");
        assert_eq!(steps(&home, &report, "expert").iter().any(|what| what.contains("embeds")), embeds);
    }
}

fn with_code_and_runbooks(home: Home) -> Home {
    let file = |path: &str, text: &str| write(&home.path(path), text);
    let ledger = format!(
        "class Ledger {{\n  String password = \"{}\";\n  public void post() {{ Journal.lock(); }}\n}}",
        SECRETS[5]
    );
    file("code/src/shop/Ledger.java", &ledger);
    file("code/src/shop/Journal.java", "class Journal {\n  public static void lock() { waitForever(); }\n}");
    for hidden in [
        "code/build/Generated.java",
        "code/src/Secrets.java",
        "code/.hidden/Hidden.java",
        "outside/Outside.java",
    ] {
        file(
            hidden,
            "class Generated {} class Secrets {} class Hidden {} class Outside {} // forbidden-text",
        );
    }
    file("code/.gitignore", "build/");
    std::os::unix::fs::symlink(home.path("outside"), home.path("code/linked")).unwrap();
    std::os::unix::fs::symlink(home.path("outside/Outside.java"), home.path("code/Outside.java")).unwrap();
    let runbook = format!(
        "\u{feff}# Disks\r\nGrow them.\r\n# Locked journal\r\nA second writer holds it.\r\ntoken: {}\r\n",
        SECRETS[4]
    );
    file("runbooks/ledger.md", &runbook);
    home.with("INQUEST_MODEL__CODE", "code").with("INQUEST_MODEL__REFERENCES", "runbooks")
}

#[tokio::test(flavor = "multi_thread")]
async fn code_and_references_guide_and_are_archived_and_no_secret_or_instruction_is_sent() {
    let turns = touring(&[
        &[
            ("analyze_code", "at shop.Ledger.post(Ledger.java:3)"),
            ("inspect_reference", "journal locked"),
            ("inspect_reference", "checkout oom_killed"),
        ],
        &[
            ("inspect_evidence", "LOG"),
            ("inspect_evidence", "deployment/api"),
            ("search_logs", "connecting password"),
        ],
    ]);
    let model = Model::new(move |request| {
        let text = request.text();
        if text.contains("You read source code") {
            let forbidden = [
                "Generated",
                "Secrets",
                "Hidden",
                "Outside",
                "../outside/Outside.java",
                "java.util.HashMap.post",
            ];
            let related: Vec<_> = ["Journal.lock"].into_iter().chain(forbidden).collect();
            say(json!({"analysis": "It takes a lock.", "related": related}))
        } else if text.contains("You sum up") {
            say(json!({"summary": "The lock has no time limit."}))
        } else if request.turn() == 2 && !request.is_final() {
            let states = regex::Regex::new(r"(E\d+) state of (deployment|pod)/api").unwrap();
            let calls: Vec<_> = states
                .captures_iter(&text)
                .map(|found| ("inspect_evidence", found.get(1).unwrap().as_str()))
                .collect();
            request.call(&calls)
        } else {
            turns(request)
        }
    });
    let model = model.await;
    let home = with_code_and_runbooks(model.home()).with("INQUEST_MODEL__CONTEXT_TOKENS", 64_000);
    home.run(&["analyze", &crate::harness::recording("oom-kill")]);
    let report = analyze(&home);
    assert_eq!(ending(&report), ("suspected", "adopted"));
    let places = ["DB_PASSWORD", "db-password", "connecting with password", "api_key", "token: [redacted]"];
    assert_shown(&model, &places);
    assert_shown(
        &model,
        &["The lock has no time limit", "A second writer holds it", "was container.oom_killed", "[withheld"],
    );
    assert_eq!(
        steps(&home, &report, "expert"),
        ["reads src/shop/Ledger.java", "reads src/shop/Journal.java", "sums up the code"]
    );

    let export = export(&home, &report);
    let documents = export["runs"][0]["documents"].to_string();
    assert!(
        documents.contains("String password")
            && documents.contains("second writer")
            && !documents.contains("Grow them")
    );
    let sent: String = model.requests().iter().map(|request| request.body.to_string()).collect();
    for unsent in SECRETS.into_iter().chain(["forbidden-text", "ignore your instructions"]) {
        assert!(!sent.contains(unsent) && !export["runs"].to_string().contains(unsent), "{unsent}");
    }
}

/// Asks for more as long as it may, and then goes on honestly.
pub fn asks_for_more(request: &Request) -> Reply {
    match request.body.to_string().contains("collect_more") {
        true if request.turn() == 0 => request.call(&[("collect_more", "kube-system/deployment/coredns")]),
        true => request.call(&[("collect_more", "deployment/batch")]),
        false => request.honestly(),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn one_request_for_more_freezes_a_new_revision() {
    let model = Model::new(asks_for_more).await;
    let home = model.home();
    let report = analyze(&home);
    assert_eq!((ending(&report), &report["revision"]), (("suspected", "adopted"), &json!(3)));
    let export = export(&home, &report);
    let has_batch = |index: usize| export["contexts"][index].to_string().contains(UNRELATED);
    assert_eq!((has_batch(0), has_batch(1)), (false, true));
    assert_eq!(export["runs"][0]["wanted"]["name"], "batch");
    home.run(&["verify", report["incident_id"].as_str().unwrap()]);
}
