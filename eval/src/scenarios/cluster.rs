//! The disposable cluster, reached through kubectl and the lab's script.

use std::{path::PathBuf, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
};

use super::{Args, target::Target};

/// A ConfigMap in kube-system that only the lab makes.
const MARKER: &str = "inquest-disposable";
const POLL: Duration = Duration::from_secs(2);

pub struct Cluster {
    kubeconfig: PathBuf,
    context: String,
    lab: PathBuf,
    /// From the marker, so that the script acts on this cluster and no other lab.
    lab_state: String,
    prometheus: String,
    pub traces: std::net::SocketAddr,
}

impl Cluster {
    pub async fn open(args: &Args) -> Result<Self> {
        // kubectl takes an empty context to mean the current one.
        ensure!(!args.context.is_empty(), "--context cannot be empty");
        let mut cluster = Self {
            kubeconfig: args.kubeconfig.clone(),
            context: args.context.clone(),
            lab: args.lab.clone(),
            lab_state: String::new(),
            prometheus: args.prometheus.clone(),
            traces: args.traces,
        };
        let read = ["get", "configmap", MARKER, "--ignore-not-found", "--output=jsonpath={.data.labState}"];
        cluster.lab_state = cluster.kubectl("kube-system", &read).await?;
        ensure!(
            !cluster.lab_state.is_empty(),
            "context {} is not marked as disposable (no ConfigMap kube-system/{MARKER}): scenarios break \
             nodes, so they run only on a cluster from eval/lab/cluster.sh",
            args.context
        );
        Ok(cluster)
    }

    fn command(&self, namespace: &str, args: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new("kubectl");
        command.env_remove("KUBECONFIG").arg("--kubeconfig").arg(&self.kubeconfig);
        command.args(["--context", &self.context, "--namespace", namespace]);
        command.args(args.iter().map(AsRef::as_ref)).kill_on_drop(true);
        command
    }

    pub async fn kubectl(&self, namespace: &str, args: &[impl AsRef<str>]) -> Result<String> {
        output(&mut self.command(namespace, args), "").await
    }

    pub async fn lab(&self, args: &[impl AsRef<str>]) -> Result<()> {
        let mut command = Command::new("bash");
        command.arg(&self.lab).args(args.iter().map(AsRef::as_ref)).env("LAB_STATE", &self.lab_state);
        output(&mut command, "").await.map(drop)
    }

    /// All the objects must be in one namespace, or in none.
    pub async fn apply(&self, home: &str, objects: &[Value]) -> Result<()> {
        let namespace = objects.iter().find_map(|object| object["metadata"]["namespace"].as_str());
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        let args = ["apply", "--server-side", "--force-conflicts", "--filename=-"];
        output(&mut self.command(namespace.unwrap_or(home), &args), &list.to_string()).await.map(drop)
    }

    pub async fn list(&self, namespace: &str, kinds: &str) -> Result<Vec<Value>> {
        let text = self.kubectl(namespace, &["get", kinds, "--output=json"]).await?;
        let mut list: Value = serde_json::from_str(&text)?;
        Ok(serde_json::from_value(list["items"].take())?)
    }

    /// The living pods of the newest revision among those whose names start as the target's.
    pub async fn pods(&self, home: &str, target: &Target) -> Result<Vec<Value>> {
        let mut pods = self.list(target.namespace_or(home), "pods").await?;
        pods.retain(|pod| is_candidate(pod, target));
        let newest = pods.iter().max_by_key(|pod| pod["metadata"]["creationTimestamp"].as_str());
        let revision = newest.map(|pod| pod["metadata"]["generateName"].clone()).unwrap_or_default();
        pods.retain(|pod| pod["metadata"]["generateName"] == revision);
        Ok(pods)
    }

    /// Watches, so that a state which soon passes is seen too. The pattern is matched against compact
    /// JSON with sorted keys.
    pub async fn see(&self, home: &str, target: &Target, pattern: &Regex) -> Result<()> {
        let args = ["get", &target.kind, "--watch", r#"--output=jsonpath={@}{"\n"}"#];
        loop {
            let mut command = self.command(target.namespace_or(home), &args);
            let mut watch = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            let mut lines = BufReader::new(watch.stdout.take().context("no pipe")?).lines();
            while let Some(line) = lines.next_line().await? {
                if pattern.is_match(&line) && is_candidate(&serde_json::from_str(&line)?, target) {
                    return Ok(());
                }
            }
            // The API server may end a watch at any time; kubectl then exits 0.
            let ended = watch.wait_with_output().await?;
            ensure!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr).trim());
        }
    }

    pub async fn see_log(&self, home: &str, target: &Target, pattern: &Regex) {
        let selector = format!("--selector=app={}", target.name);
        let args = ["logs", &selector, "--all-containers", "--tail=-1"];
        // The request fails until the container has started.
        while !self.kubectl(target.namespace_or(home), &args).await.is_ok_and(|log| pattern.is_match(&log)) {
            tokio::time::sleep(POLL).await;
        }
    }

    pub async fn see_refusal(&self, namespace: &str, args: &[String], pattern: &Regex) {
        while !self.kubectl(namespace, args).await.is_err_and(|error| pattern.is_match(&error.to_string())) {
            tokio::time::sleep(POLL).await;
        }
    }

    pub async fn query(&self, query: &str) -> Result<Value> {
        let client = reqwest::Client::builder().no_proxy().build()?;
        let request = client.get(format!("{}/api/v1/query", self.prometheus)).query(&[("query", query)]);
        Ok(request.send().await?.error_for_status()?.json().await?)
    }

    pub async fn see_series(&self, query: &str) -> Result<()> {
        while self.query(query).await?["data"]["result"].get(0).is_none() {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// Lets the next batch, or the next pass with the same seed, start on an empty cluster.
    pub async fn await_deletion(&self, namespaces: &[String]) -> Result<()> {
        for _ in 0..150 {
            let left = self.list("default", "namespaces").await?;
            if !left.iter().any(|object| namespaces.iter().any(|name| object["metadata"]["name"] == *name)) {
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
        bail!("the scenarios' namespaces are still there five minutes after their deletion")
    }
}

fn is_candidate(object: &Value, target: &Target) -> bool {
    let metadata = &object["metadata"];
    metadata["deletionTimestamp"].is_null()
        && metadata["name"].as_str().is_some_and(|name| name.starts_with(&target.name))
}

/// Runs a command to its end. A failure carries what it said.
pub async fn output(command: &mut Command, input: &str) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.with_context(|| format!("cannot run {program}"))?;
    child.stdin.take().context("no pipe")?.write_all(input.as_bytes()).await?;
    let ended = child.wait_with_output().await?;
    let [stdout, stderr] = [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(ended.status.success(), "{program} failed: {}", format!("{stderr}{stdout}").trim());
    Ok(stdout.into_owned())
}
