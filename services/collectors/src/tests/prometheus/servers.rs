//! The profiles' queries, on real servers.

use std::{
    net::TcpListener,
    num::NonZeroUsize,
    process::{Child, Command, Stdio},
};

use super::{workloads::*, *};

pub struct Server {
    process: Child,
    pub url: String,
}

impl Server {
    pub async fn start(command: &mut Command, address_flag: &str, health: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let process = command.arg(format!("{address_flag}={address}")).stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { process, url: format!("http://{address}") };
        while !http()
            .get(format!("{}{health}", server.url))
            .send()
            .await
            .is_ok_and(|it| it.status().is_success())
        {
            assert_eq!(server.process.try_wait().unwrap(), None, "the server ended");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

pub fn http() -> reqwest::Client {
    use_tls();
    reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap()
}

/// In the text format, with times divided by `unit_ms`.
fn exposition(recording: &Recording, unit_ms: i64) -> String {
    let lines = recording.series.iter().flat_map(|series| {
        let labels = series.labels.iter().map(|(name, value)| format!("{name}={value:?}"));
        let name = format!("{}{{{}}}", series.metric, Vec::from_iter(labels).join(","));
        series.points.iter().map(move |(at, value)| format!("{name} {value} {}\n", at / unit_ms))
    });
    lines.collect()
}

pub fn patient() -> Settings {
    let mut settings = Settings::default();
    settings.collect.timeout = Duration::from_mins(2);
    settings
}

async fn check(recording: &Recording, url: &str) {
    let cart = recording.about(Some("shop"), "cart");
    let ask = async |settings, request| open(url, settings).await.collect("prometheus", request).await;
    recording.check(&open(url, patient()).await).await;
    assert!(!mentions(&ask(patient(), &cart).await, "stranger"));

    let further = Request {
        round: 1,
        targets: vec![ObjectRef::new("Service", Some("other"), "stranger")],
        ..cart.clone()
    };
    let found = ask(patient(), &further).await;
    assert!(mentions(&found, "stranger") && !mentions(&found, "cart"));

    let node = Request::first(Scope { subject: ObjectRef::new("Node", None, "n1"), ..cart.scope.clone() });
    let all = series_of(&ask(patient(), &node).await);
    assert_eq!(the_one(&all, "cpu_cores", "node=n1").labels["pod"], "cart-0");

    let mut day = cart.clone();
    day.scope.window.from -= SignedDuration::from_hours(24);
    let all = series_of(&ask(patient(), &day).await);
    assert!(the_one(&all, "errors_per_second", "profile=grpc").points.iter().any(|(_, rate)| *rate > 1.0));

    let mut frugal = patient();
    frugal.metrics.max_series = NonZeroUsize::new(12).unwrap();
    let found = ask(frugal, &cart).await;
    assert!(gaps(&found).contains(&("inquest:requests_per_second", SourceStatus::Partial)));
    assert!(
        found.evidence.len() == 12 && found.evidence.iter().all(|item| item.subject.name.starts_with("cart"))
    );

    let mut shared = patient();
    shared.metrics.cluster_label = Some("cluster".to_owned());
    assert_eq!(ask(shared, &cart).await.source.status, SourceStatus::Empty);

    let (_folder, settings) = super::profiles::folder(
        patient(),
        "own",
        r#"
        [[measure]]
        signal = "requests_per_second"
        type = "promql"
        metrics = ["http_requests_total"]
        promql = "2 * rate(http_requests_total{$scope}[$range])"
        labels = { namespace = ["namespace"], service = ["job"] }
    "#,
    );
    let all = series_of(&ask(settings, &cart).await);
    assert_eq!(the_one(&all, "requests_per_second", "profile=own service=cart").points[9].1, 20.0);
}

#[tokio::test]
#[ignore = "needs prometheus and promtool on PATH: just test-services"]
async fn prometheus_gives_the_signals() {
    let (recording, home) = (Recording::new(), tempfile::tempdir().unwrap());
    std::fs::write(home.path().join("samples"), exposition(&recording, 1000) + "# EOF\n").unwrap();
    std::fs::write(home.path().join("prometheus.yml"), "").unwrap();
    let backfill = ["tsdb", "create-blocks-from", "openmetrics", "samples", "data"];
    let made = Command::new("promtool").args(backfill).current_dir(&home).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let mut prometheus = Command::new("prometheus");
    prometheus.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.route-prefix=/prefix",
    ]);
    let server =
        Server::start(prometheus.current_dir(&home), "--web.listen-address", "/prefix/-/ready").await;
    check(&recording, &format!("{}/prefix", server.url)).await;
}

#[tokio::test]
#[ignore = "needs victoria-metrics on PATH: just test-services"]
async fn victoria_metrics_gives_the_signals() {
    let (recording, home) = (Recording::new(), tempfile::tempdir().unwrap());
    let mut victoria = Command::new("victoria-metrics");
    victoria.arg("-storageDataPath").arg(home.path());
    let server = Server::start(&mut victoria, "-httpListenAddr", "/health").await;
    let post = |path: &str, body| http().post(format!("{}{path}", server.url)).body(body).send();
    post("/api/v1/import/prometheus", exposition(&recording, 1)).await.unwrap().error_for_status().unwrap();
    // It takes samples in after it has answered.
    let samples: usize = recording.series.iter().map(|series| series.points.len()).sum();
    let stored = async || {
        post("/internal/force_flush", String::new()).await.unwrap();
        let export = post(r#"/api/v1/export/csv?format=__value__&match[]={__name__!=""}"#, String::new());
        export.await.unwrap().text().await.unwrap().lines().count()
    };
    let wait = async {
        while stored().await < samples {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), wait).await.unwrap();
    check(&recording, &format!("{}/prometheus", server.url)).await;
}
