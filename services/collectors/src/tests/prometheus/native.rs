//! Native histograms, sent to a real Prometheus by remote write.

use std::process::Command;

use prost::Message;

use super::{servers::*, workloads::*, *};

const METRIC: &str = "http_server_request_duration_seconds";

#[derive(Message)]
struct Write {
    #[prost(message, repeated, tag = "1")]
    series: Vec<Written>,
}

#[derive(Message)]
struct Written {
    #[prost(btree_map = "string, string", tag = "1")]
    labels: inquest_schemas::Labels,
    #[prost(message, repeated, tag = "4")]
    histograms: Vec<Histogram>,
}

/// Bucket `n` ends at 2 to the power of `n`.
#[derive(Message)]
struct Histogram {
    #[prost(uint64, optional, tag = "1")]
    count: Option<u64>,
    #[prost(double, tag = "3")]
    sum: f64,
    #[prost(message, repeated, tag = "11")]
    spans: Vec<Buckets>,
    #[prost(sint64, repeated, tag = "12")]
    deltas: Vec<i64>,
    #[prost(int64, tag = "15")]
    at: i64,
}

#[derive(Message)]
struct Buckets {
    #[prost(sint32, tag = "1")]
    offset: i32,
    #[prost(uint32, tag = "2")]
    length: u32,
}

/// Requests that each take `seconds`, over twenty minutes.
fn requests(window: Interval, status: &str, a_second: i64, seconds: f64) -> Written {
    let labels =
        [("__name__", METRIC), ("http_response_status_code", status), ("job", "cart"), ("namespace", "shop")];
    let histogram = |t: i64| Histogram {
        count: Some((a_second * t) as u64),
        sum: (a_second * t) as f64 * seconds,
        spans: vec![Buckets { offset: seconds.log2().ceil() as i32, length: 1 }],
        deltas: vec![a_second * t],
        at: window.from.as_millisecond() + t * 1000,
    };
    Written {
        labels: labels.map(|(name, value)| (name.into(), value.into())).into(),
        histograms: (15..=1200).step_by(15).map(histogram).collect(),
    }
}

#[tokio::test]
#[ignore = "needs prometheus on PATH: just test-services"]
async fn native_histograms_give_the_signals() {
    let (recording, home) = (Recording::new(), tempfile::tempdir().unwrap());
    std::fs::write(home.path().join("prometheus.yml"), "").unwrap();
    let mut prometheus = Command::new("prometheus");
    prometheus.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]).current_dir(&home);
    prometheus.args(["--enable-feature=native-histograms", "--web.enable-remote-write-receiver"]);
    let server = Server::start(&mut prometheus, "--web.listen-address", "/-/ready").await;
    let series = vec![requests(recording.window, "200", 6, 0.05), requests(recording.window, "503", 4, 1.5)];
    let body = snap::raw::Encoder::new().compress_vec(&Write { series }.encode_to_vec()).unwrap();
    let write = http().post(format!("{}/api/v1/write", server.url)).body(body);
    write.send().await.unwrap().error_for_status().unwrap();

    let raw = http().get(format!("{}/api/v1/query?query={METRIC}[1h]", server.url)).send().await.unwrap();
    let files = Files::from_memory(vec![("raw".into(), raw.bytes().await.unwrap().into())]);
    let expected = [
        ("requests_per_second", "", 10.0),
        ("errors_per_second", "", 4.0),
        ("latency_seconds", "quantile=", 0.63),
        ("latency_seconds", "quantile=0.99", 1.97),
    ];
    for (collectors, expected) in [
        (open(&server.url, patient()).await, &expected[..]),
        (Collectors::from_files(&patient(), files), &expected[..3]),
    ] {
        let found = collectors.collect("prometheus", &recording.about(Some("shop"), "cart")).await;
        assert_eq!(found.source.status, SourceStatus::Ok, "{:?}", found.source);
        let all = series_of(&found);
        for (signal, whose, value) in expected {
            let read = the_one(&all, signal, whose).points[20].1;
            assert!(near(read, *value), "{signal} {whose}: {read}");
        }
    }
}
