use rustix::process::{Pid, Signal, kill_process};

use crate::{harness::*, stages::deployment};

pub async fn sample(server: &Server, series: &str) -> Option<f64> {
    let text = server.get("/metrics").send().await.unwrap().text().await.unwrap();
    assert_eq!(text.matches("# EOF").count(), 1);
    text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

#[tokio::test]
async fn the_metrics_show_a_stage_that_is_not_running_and_outlast_the_broker() {
    let deployment = deployment().await;
    let server = deployment.home.serve("ingest,dedupe,collectors,projector,freezer").await;
    let (refused, absent) = (
        r#"inquest_alerts_refused_total{reason="invalid"}"#,
        r#"inquest_sources_total{source="loki",status="not_configured"}"#,
    );
    for series in [refused, absent, "inquest_dead_letters", r#"inquest_reports_total{verdict="proven"}"#] {
        assert_eq!(sample(&server, series).await, Some(0.0), "{series}");
    }
    assert_eq!(status(server.webhook(&[]).body("{")).await, 400);
    server.post(&[alert("A", "web")]).await;
    let version = format!(r#"inquest_build_info{{version="{}"}}"#, env!("CARGO_PKG_VERSION"));
    for series in
        [refused, absent, r#"inquest_consumer_pending{consumer="agent"}"#, "inquest_broker_up", &version]
    {
        eventually(series, async || (sample(&server, series).await == Some(1.0)).then_some(())).await;
    }
    assert_eq!(sample(&server, r#"inquest_consumer_unacknowledged{consumer="agent"}"#).await, Some(0.0));
    assert!(sample(&server, r#"inquest_stream_fill_ratio{stream="INQUEST_FROZEN"}"#).await.unwrap() > 0.0);

    // Stopped and not killed, so that the connection stays open and says nothing.
    kill_process(Pid::from_child(&deployment._nats.0), Signal::STOP).unwrap();
    eventually("silence", async || (sample(&server, "inquest_broker_up").await == Some(0.0)).then_some(()))
        .await;
    assert_eq!(sample(&server, "inquest_dead_letters").await, None);
}
