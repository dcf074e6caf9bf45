use std::{
    fs::{self, File},
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    time::{Duration, Instant},
};

use async_nats::jetstream::{self, stream::Stream};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The broker reserves each stream's limit on disk, and would refuse the default where little is free.
pub const STREAM_MIB: u32 = 64;

/// Polls until `probe` gives something. The limit is generous: it only keeps a failure from hanging.
pub async fn eventually<T>(what: &str, probe: impl AsyncFn() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn recording(name: &str) -> String {
    format!("{}/demo/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn analyzed(home: &Home, name: &str) -> String {
    home.json(&["analyze", &recording(name)])["incident_id"].as_str().unwrap().to_owned()
}

pub fn alert(name: &str, deployment: &str) -> Value {
    json!({"status": "firing", "startsAt": "2026-03-01T02:41:00Z",
           "labels": {"alertname": name, "namespace": "shop", "deployment": deployment}})
}

/// Killed with SIGKILL when dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// A user's home and settings, with no cluster in reach.
pub struct Home {
    dir: TempDir,
    variables: Vec<(String, String)>,
}

impl Home {
    pub fn new() -> Self {
        inquest::use_tls();
        Self { dir: tempfile::tempdir().unwrap(), variables: Vec::new() }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.variables.push((name.into(), value.to_string()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_inquest"));
        command
            .args(args)
            .current_dir(self.dir.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("HOME", self.dir.path())
            .env("INQUEST_DATA_DIR", self.path("data"))
            .env("INQUEST_NATS__MAX_STREAM_MIB", STREAM_MIB.to_string())
            .envs(self.variables.clone());
        command
    }

    pub fn run(&self, args: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(args).output().unwrap();
        assert!(
            status.success(),
            "{args:?}: {}{}",
            String::from_utf8_lossy(&stdout),
            String::from_utf8_lossy(&stderr)
        );
        String::from_utf8(stdout).unwrap()
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[args, &["--format", "json"]].concat())).unwrap()
    }

    /// All that a command that must fail prints.
    pub fn fail(&self, args: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(args).output().unwrap();
        assert_eq!(status.code(), Some(1), "{args:?}");
        String::from_utf8([stdout, stderr].concat()).unwrap()
    }

    /// Returns once it listens, ready or not.
    pub async fn start(&self, stages: &str) -> Server {
        let log = tempfile::NamedTempFile::new_in(self.dir.path()).unwrap().keep().unwrap().1;
        let mut command = self.command(&["serve"]);
        if !stages.is_empty() {
            command.args(["--stage", stages]);
        }
        command.env("INQUEST_LISTEN", "127.0.0.1:0").env("INQUEST_LOG__JSON", "true");
        let process = Running(command.stderr(File::create(&log).unwrap()).spawn().unwrap());
        let address = eventually("the listener", async || {
            let text = fs::read_to_string(&log).unwrap();
            assert!(!text.contains("inquest: "), "{text}");
            let mut lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            lines.find_map(|line| Some(line["fields"]["address"].as_str()?.to_owned()))
        });
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        Server { url: format!("http://{}", address.await), process, log, client }
    }

    pub async fn serve(&self, stages: &str) -> Server {
        let server = self.start(stages).await;
        server.until_ready().await;
        server
    }

    /// Connects as a subscriber to the private broker.
    pub async fn subscriber(&self) -> async_nats::Client {
        let url: url::Url =
            fs::read_to_string(self.path("data/nats/subscriber.url")).unwrap().trim().parse().unwrap();
        let options = async_nats::ConnectOptions::with_user_and_password(
            url.username().into(),
            url.password().unwrap().into(),
        );
        options.connect(url.as_str()).await.unwrap()
    }
}

pub struct Server {
    pub url: String,
    pub process: Running,
    pub log: PathBuf,
    pub client: reqwest::Client,
}

impl Server {
    pub fn get(&self, path: &str) -> reqwest::RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    pub fn webhook(&self, alerts: &[Value]) -> reqwest::RequestBuilder {
        self.client.post(format!("{}/v1/alerts", self.url)).json(&json!({"version": "4", "alerts": alerts}))
    }

    pub async fn post(&self, alerts: &[Value]) {
        self.webhook(alerts).send().await.unwrap().error_for_status().unwrap();
    }

    pub async fn json(&self, path: &str) -> Value {
        self.get(path).send().await.unwrap().json().await.unwrap()
    }

    pub async fn until_ready(&self) {
        eventually("readiness", async || (status(self.get("/readyz")).await == 200).then_some(())).await;
    }

    pub async fn incidents(&self) -> Vec<Value> {
        self.json("/v1/incidents?limit=1000").await["incidents"].as_array().unwrap().clone()
    }

    /// The standing reports, once there are `count` that satisfy `settled`.
    pub async fn reports(&self, count: usize, settled: impl Fn(&Value) -> bool) -> Vec<Value> {
        let incidents = eventually("the reports", async || {
            let incidents = self.incidents().await;
            let done = incidents.iter().filter(|one| !one["verdict"].is_null() && settled(one)).count();
            (done >= count).then_some(incidents)
        });
        let mut reports = Vec::new();
        for incident in incidents.await {
            reports
                .push(self.json(&format!("/v1/incidents/{}/report", incident["id"].as_str().unwrap())).await);
        }
        assert_eq!(reports.len(), count);
        reports
    }
}

pub async fn status(request: reqwest::RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

/// A broker that Inquest does not own.
pub fn nats(port: u16, store: &Path) -> Running {
    let mut command = Command::new("nats-server");
    command
        .args(["--jetstream", "--addr", "127.0.0.1", "--port", &port.to_string(), "--store_dir"])
        .arg(store);
    Running(command.stderr(Stdio::null()).spawn().expect("nats-server must be on PATH: use ./run test"))
}

/// Everything on the report stream, as subject and report, once there are at least `count`.
pub async fn published(client: async_nats::Client, count: u64) -> Vec<(String, Value)> {
    let stream: Stream = jetstream::new(client).get_stream("INQUEST_REPORTS").await.unwrap();
    let last =
        async || Some(stream.get_info().await.unwrap().state.last_sequence).filter(|last| *last >= count);
    let mut reports = Vec::new();
    for sequence in 1..=eventually("published reports", last).await {
        let message = stream.get_raw_message(sequence).await.unwrap();
        reports.push((message.subject.to_string(), serde_json::from_slice(&message.payload).unwrap()));
    }
    reports
}
