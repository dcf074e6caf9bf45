use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use inquest_archive::Archive;
use inquest_config::Settings;
use inquest_schemas::{IncidentState, IncidentSummary, Report};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::harness::*;

/// An id from 2024.
fn old_id(serial: u8) -> String {
    format!("01J{serial:023}")
}

#[tokio::test]
async fn only_incidents_that_are_over_and_old_go() {
    use IncidentState::*;
    let home = Home::new();
    let fresh: Report = serde_json::from_value(home.json(&["analyze", &recording("crash")])).unwrap();
    let archive = Archive::open(&Settings { data_dir: home.path("data"), ..Settings::default() }).unwrap();
    let report = |serial, revision, state, minutes: i64| Report {
        incident_id: old_id(serial).parse().unwrap(),
        revision,
        state,
        created_at: Timestamp::now() - SignedDuration::from_mins(minutes),
        ..fresh.clone()
    };
    for report in [
        report(1, 1, Firing, 9000),
        report(1, 2, Resolved, 8000),
        report(2, 1, Firing, 9000),
        report(3, 1, Firing, 9000),
        report(3, 2, Expired, 1),
        report(4, 1, Failed, 9000),
        report(5, 1, Resolved, 10),
        report(6, 1, Resolved, 9000),
        report(7, 1, Resolved, 9000),
    ] {
        archive.file_report(report).await.unwrap();
    }
    let file = |serial, name| home.path(&format!("data/archive/incidents/{}/{name}", old_id(serial)));
    fs::write(file(6, "context-000002.parquet"), "a reopening that is not reported yet").unwrap();
    fs::write(file(7, "report-000001.json"), "damaged").unwrap();
    archive.index(&IncidentSummary::from(&report(8, 0, Firing, 0))).await.unwrap();

    let planned = home.json(&["prune", "--older-than", "5min", "--dry-run"]);
    assert_eq!(planned["deleted"], json!([old_id(1)]));
    let kept = json!({"firing": 2, "revised_recently": 2, "may_reopen": 1, "failed": 1, "unreadable": 1});
    assert_eq!(planned["kept"], kept);
    assert!(file(1, "report-000001.json").exists());
    let pruned = home.json(&["prune", "--older-than", "5min", "--include-failed"]);
    assert_eq!(pruned["deleted"], json!([old_id(1), old_id(4)]));
    assert_eq!(home.json(&["list"])["incidents"].as_array().unwrap().len(), 7);
    assert!(!file(1, "").exists());
}

#[test]
fn an_interrupted_run_is_finished_and_leaves_no_folders() {
    let home = Home::new();
    let (first, second) = (analyzed(&home, "crash"), analyzed(&home, "healthy"));
    let archive = home.path("data/archive");
    // One has lost its entry and context, and the other its whole folder. A killed writer has left a staged file.
    let entry = format!("index/{}/{}/{first}-000001.json", &first[..5], &first[5..7]);
    fs::remove_file(archive.join(entry)).unwrap();
    fs::remove_file(archive.join(format!("incidents/{first}/context-000001.parquet"))).unwrap();
    fs::write(archive.join(format!("incidents/{first}/report-000002.json#1")), "").unwrap();
    fs::remove_dir_all(archive.join(format!("incidents/{second}"))).unwrap();
    assert_eq!(home.json(&["prune", "--older-than", "1h"])["deleted"], json!([]));
    assert_eq!(home.json(&["prune", "--older-than", "0s"])["deleted"], json!([first, second]));
    assert_eq!(fs::read_dir(archive).unwrap().count(), 0);
    assert!(home.run(&["prune", "--older-than", "0s"]).starts_with("Deleted 0 incidents"));
}

#[tokio::test]
async fn a_live_alert_keeps_its_incident_even_in_a_rebuilt_index_and_a_saved_one_does_not() {
    let home = Home::new();
    let server = home.serve("").await;
    server.post(&[alert("A", "web")]).await;
    server.reports(1, |_| true).await;
    drop(server);
    let saved = analyzed(&home, "crash");
    fs::remove_dir_all(home.path("data/archive/index")).unwrap();
    home.run(&["reindex"]);
    let pruned = home.json(&["prune", "--older-than", "0s"]);
    assert_eq!((&pruned["deleted"], &pruned["kept"]), (&json!([saved]), &json!({"firing": 1})));
}

#[test]
fn spending_records_outlast_both_the_age_and_two_days() {
    let home = Home::new();
    let folder = |days: u64| home.path(&format!("data/archive/model/tokens/{days}"));
    for days in [1, 3, 9] {
        fs::create_dir_all(folder(days)).unwrap();
        let written = SystemTime::now() - Duration::from_hours(days * 24);
        File::create(folder(days).join("000000000")).unwrap().set_modified(written).unwrap();
    }
    let foreign = home.path("data/archive/model/weights.bin");
    File::create(&foreign).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let months = home.command(&["prune", "--older-than", "6m"]).output().unwrap();
    assert!(String::from_utf8(months.stderr).unwrap().contains("minutes or months"));
    for (age, left) in [("1w", [true, true, false]), ("1s", [true, false, false])] {
        assert_eq!(home.json(&["prune", "--older-than", age])["spending_records"], 1);
        assert_eq!([1, 3, 9].map(|days| folder(days).exists()), left);
    }
    assert!(foreign.exists());
}
