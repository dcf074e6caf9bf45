//! Saves what the cluster shows, as files that `inquest analyze` reads.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::cluster::Cluster;

const NAMESPACED: &str = "deployments,statefulsets,daemonsets,replicasets,controllerrevisions,jobs,cronjobs,\
    pods,services,endpointslices,ingresses,configmaps,serviceaccounts,persistentvolumeclaims,\
    resourcequotas,limitranges,networkpolicies,roles,rolebindings";
const CLUSTER_WIDE: &str =
    "nodes,namespaces,persistentvolumes,storageclasses,validatingwebhookconfigurations,leases";
/// Enough to show a fault, and few enough to ship in the demo.
const TRACES: usize = 80;

pub async fn save(cluster: &Cluster, namespaces: &[String], alert: Option<&Value>, dir: &Path) -> Result<()> {
    if dir.exists() {
        ensure!(dir.join("objects.json").exists(), "{} exists and is not a recording", dir.display());
        fs::remove_dir_all(dir)?;
    }
    let (mut objects, mut events) = (Vec::new(), Vec::new());
    for namespace in namespaces {
        objects.extend(cluster.list(namespace, NAMESPACED).await?);
        events.extend(cluster.list(namespace, "events").await?);
    }
    objects.retain(|object| object["metadata"]["name"] != "kube-root-ca.crt");
    let mut shared = cluster.list("kube-system", CLUSTER_WIDE).await?;
    shared.extend(cluster.list("kube-node-lease", "leases").await?);
    shared.retain(|object| {
        object["kind"] != "Namespace" || namespaces.iter().any(|name| object["metadata"]["name"] == *name)
    });

    fs::create_dir_all(dir)?;
    for (file, items) in [("objects.json", &objects), ("events.json", &events), ("cluster.json", &shared)] {
        // One object to a line: small, and still readable in a diff.
        let lines: Vec<_> = items.iter().map(Value::to_string).collect();
        let list =
            format!("{{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[\n{}\n]}}\n", lines.join(",\n"));
        fs::write(dir.join(file), list)?;
    }
    if let Some(alert) = alert {
        fs::write(dir.join("alert.json"), format!("{alert:#}\n"))?;
    }
    for pod in objects.iter().filter(|object| object["kind"] == "Pod") {
        save_logs(cluster, pod, dir).await?;
    }
    Ok(())
}

/// The metrics of the lab's application, and a sample of its traces.
pub async fn save_telemetry(cluster: &Cluster, namespace: &str, dir: &Path) -> Result<()> {
    let series = format!(
        r#"{{namespace="{namespace}", __name__=~"http_server_.*|traces_service_graph_request_(failed_)?total"}}[10m]"#
    );
    fs::write(dir.join("metrics.json"), format!("{}\n", cluster.query(&series).await?))?;

    let (client, api) =
        (reqwest::Client::builder().no_proxy().build()?, format!("http://{}/api", cluster.traces));
    let search = [
        ("q", format!(r#"{{resource.k8s.namespace.name = "{namespace}"}}"#)),
        ("start", "0".to_owned()),
        // The newest traces still lack some of their spans.
        ("end", (jiff::Timestamp::now().as_second() - 3).to_string()),
        ("limit", TRACES.to_string()),
    ];
    let found: Value = client.get(format!("{api}/search")).query(&search).send().await?.json().await?;
    let mut by_resource = BTreeMap::<String, Vec<Value>>::new();
    for id in found["traces"].as_array().into_iter().flatten().filter_map(|trace| trace["traceID"].as_str()) {
        let trace: Value = client.get(format!("{api}/v2/traces/{id}")).send().await?.json().await?;
        for batch in trace["trace"]["resourceSpans"].as_array().into_iter().flatten() {
            let spans = by_resource.entry(batch["resource"].to_string()).or_default();
            spans.push(batch["scopeSpans"][0]["spans"][0].clone());
        }
    }
    let batches = by_resource.iter().map(|(resource, spans)| {
        format!(r#"{{"resource":{resource},"scopeSpans":{}}}"#, json!([{"spans": spans}]))
    });
    let batches = Vec::from_iter(batches).join(",\n");
    Ok(fs::write(dir.join("traces.json"), format!("{{\"resourceSpans\":[\n{batches}\n]}}\n"))?)
}

async fn save_logs(cluster: &Cluster, pod: &Value, dir: &Path) -> Result<()> {
    let [namespace, name] =
        ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap_or_default());
    let lists = ["initContainerStatuses", "containerStatuses"].map(|key| pod["status"][key].as_array());
    for container in lists.into_iter().flatten().flatten().filter_map(|status| status["name"].as_str()) {
        for (suffix, which) in [("log", "--previous=false"), ("previous.log", "--previous=true")] {
            // A container that has not run, or not run before, has no such log.
            let args = ["logs", name, "--container", container, "--timestamps", which];
            let log = cluster.kubectl(namespace, &args).await.unwrap_or_default();
            if !log.is_empty() {
                fs::create_dir_all(dir.join(name))?;
                fs::write(dir.join(name).join(format!("{container}.{suffix}")), log)?;
            }
        }
    }
    Ok(())
}
