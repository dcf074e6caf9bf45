use std::fs;

use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn the_demo_diagnoses_its_recordings_and_ignores_the_settings() {
    let home = Home::new()
        .with("INQUEST_NATS__URL", format!("nats://127.0.0.1:{}", free_port()))
        .with("INQUEST_SINKS__UNFINISHED__KIND", "teams")
        .with("INQUEST_CLUSTER", "x");
    let reports = home.json(&["demo"]);
    let answers: Vec<_> =
        reports.as_array().unwrap().iter().map(|r| json!([r["verdict"], r["cause"]["id"]])).collect();
    let expected = json!([
        ["proven", "config.missing_key"],
        ["proven", "image.not_found"],
        ["proven", "container.oom_killed"],
        ["suspected", "container.crashed"],
        ["suspected", "app.slow"],
        ["abstain", null],
    ]);
    assert_eq!(Value::from(answers), expected);
    assert!(!home.path("data").exists());
}

#[test]
fn an_analysis_can_be_listed_shown_verified_and_replayed() {
    let home = Home::new();
    let (oom, healthy) = (analyzed(&home, "oom-kill"), analyzed(&home, "healthy"));
    let ids = |args: &[&str]| {
        home.json(args)["incidents"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["id"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(ids(&["list"]), [&*healthy, &*oom]);
    assert_eq!(ids(&["list", "--cause", "container", "-n", "shop", "--since", "1h"]), [&*oom]);

    let shown = home.run(&["show", &oom.to_lowercase()]);
    assert!(
        shown
            .starts_with("PROVEN     shop/checkout: container \"server\" is OOM-killed at its 256Mi limit\n"),
        "{shown}"
    );
    assert!(home.run(&["show", &oom, "--evidence", "E1"]).contains("OOMKilled"));
    assert!(home.run(&["verify", &oom]).contains("verified"));
    assert_eq!(home.run(&["replay"]), "2 replayed: 2 unchanged, 0 changed\n");
    assert_eq!(home.json(&["replay", "--verdict", "abstain"])["replayed"], 1);

    fs::remove_dir_all(home.path("data/archive/index")).unwrap();
    home.run(&["reindex"]);
    assert_eq!(ids(&["list"]), [&*healthy, &*oom]);
}

#[test]
fn replay_shows_a_changed_verdict_and_overwrites_nothing() {
    let home = Home::new();
    let id = analyzed(&home, "oom-kill");
    let path = home.path(&format!("data/archive/incidents/{id}/report-000001.json"));
    let mut report: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    (report["verdict"], report["cause"]) = (json!("abstain"), Value::Null);
    fs::write(&path, report.to_string()).unwrap();
    let changed = &home.json(&["replay", &id])["changed"][0];
    assert_eq!(
        (&changed["before"]["verdict"], &changed["after"]["cause"]),
        (&json!("abstain"), &json!("container.oom_killed"))
    );
    assert_eq!(fs::read_to_string(path).unwrap(), report.to_string());
}

#[test]
fn an_export_verifies_anywhere_until_it_is_altered() {
    let home = Home::new();
    let export = home.run(&["export", &analyzed(&home, "oom-kill")]);
    let elsewhere = Home::new();
    let save = |text: String| fs::write(elsewhere.path("incident.json"), text).unwrap();
    save(format!("\u{feff}{}", export.replace('\n', "\r\n")));
    elsewhere.run(&["verify", "incident.json"]);
    for (from, to) in [
        ("\"exitCode\":137", "\"exitCode\":1"),
        ("is OOM-killed at its 256Mi limit", "leaks memory"),
        ("container.oom_killed", "image.not_found"),
        ("\"name\": \"kubernetes\"", "\"name\": \"hearsay\""),
    ] {
        assert!(export.contains(from), "{from}");
        save(export.replace(from, to));
        assert!(elsewhere.fail(&["verify", "incident.json"]).contains("does not verify"), "{to}");
    }
}

#[test]
fn a_damaged_context_fails_verify_and_replay() {
    let home = Home::new();
    let id = analyzed(&home, "crash");
    let path = home.path(&format!("data/archive/incidents/{id}/context-000001.parquet"));
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    for command in ["verify", "replay"] {
        assert!(home.fail(&[command, &id]).contains("context-000001.parquet"));
    }
}

#[test]
fn analyze_names_the_files_that_it_cannot_use() {
    let home = Home::new();
    fs::create_dir(home.path("dump")).unwrap();
    fs::write(home.path("dump/pods.json"), "{\"kind\": \"List\", \"items\": [").unwrap();
    assert!(home.fail(&["analyze", "dump"]).contains("pods.json"));
    assert!(home.fail(&["analyze", "absent"]).contains("absent"));
}

#[test]
fn investigate_with_no_cluster_abstains_and_says_so() {
    let report =
        Home::new().json(&["investigate", "-n", "shop", "deploy/web", "--note", "password=hunter2secret"]);
    assert_eq!(
        (&report["verdict"], &report["sources"][0]["status"]),
        (&json!("abstain"), &json!("not_configured"))
    );
}

#[test]
fn completions_need_no_settings() {
    let home = Home::new();
    fs::write(home.path("inquest.toml"), "[broken").unwrap();
    assert!(home.fail(&["list"]).contains("inquest.toml"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(home.run(&["completions", shell]).contains("older-than"), "{shell}");
    }
}
