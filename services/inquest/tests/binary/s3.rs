use std::process::{Command, Stdio};

use crate::harness::*;

#[tokio::test]
#[ignore = "needs minio on PATH: just test-services"]
async fn the_archive_works_on_a_real_s3_server() {
    let (disk, port) = (tempfile::tempdir().unwrap(), free_port());
    std::fs::create_dir(disk.path().join("evidence")).unwrap();
    let mut minio = Command::new("minio");
    minio
        .args(["server", "--address", &format!("127.0.0.1:{port}")])
        .arg(disk.path())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    minio.envs([
        ("MINIO_UPDATE", "off"),
        ("MINIO_BROWSER", "off"),
        ("MINIO_ROOT_USER", "tester"),
        ("MINIO_ROOT_PASSWORD", "tester-secret"),
    ]);

    let home = (Home::new().with("INQUEST_ARCHIVE__URL", "s3://evidence/team/a"))
        .with("INQUEST_ARCHIVE__OPTIONS__ENDPOINT", format!("http://127.0.0.1:{port}"))
        .with("INQUEST_ARCHIVE__OPTIONS__ALLOW_HTTP", "true")
        .with("INQUEST_ARCHIVE__OPTIONS__ACCESS_KEY_ID", "tester")
        .with("INQUEST_ARCHIVE__OPTIONS__SECRET_ACCESS_KEY", "tester-secret");
    let server = home.serve("").await;
    // Acknowledged while the store is still down.
    server.post(&[alert("A", "web"), alert("A", "cart")]).await;
    assert_eq!(status(server.get("/v1/incidents")).await, 503);
    let _minio = Running(minio.spawn().unwrap());
    eventually("S3", async || (status(server.get("/v1/incidents")).await == 200).then_some(())).await;
    server.reports(2, |_| true).await;

    let id = home.json(&["analyze", &recording("oom-kill")])["incident_id"].as_str().unwrap().to_owned();
    home.run(&["verify", &id]);
    assert_eq!(home.run(&["reindex"]), "3 incidents are indexed\n");
    assert_eq!(home.run(&["replay"]), "3 replayed: 3 unchanged, 0 changed\n");
    assert!(
        disk.path().join(format!("evidence/team/a/incidents/{id}")).exists()
            && !home.path("data/archive").exists()
    );
    home.run(&["doctor"]);
    assert_eq!(home.json(&["prune", "--older-than", "0s"])["deleted"], serde_json::json!([id]));
    assert_eq!(server.incidents().await.len(), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_system_without_certificates_is_named_as_the_cause() {
    let home = (Home::new().with("INQUEST_ARCHIVE__URL", "s3://evidence"))
        .with("INQUEST_ARCHIVE__OPTIONS__ENDPOINT", format!("https://127.0.0.1:{}", free_port()))
        .with("INQUEST_ARCHIVE__OPTIONS__ACCESS_KEY_ID", "tester")
        .with("INQUEST_ARCHIVE__OPTIONS__SECRET_ACCESS_KEY", "tester-secret")
        .with("SSL_CERT_FILE", "/dev/null");
    let error = home.fail(&["list"]);
    assert!(error.contains("CA certificates"), "{error}");
}
