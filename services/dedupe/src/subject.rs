//! Finds the thing that an alert is about, from its labels alone.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use inquest_config::{LabelNames, Settings};
use inquest_schemas::{Alert, Digest, ObjectRef, likely_owner};

/// These fire always, or only to silence others.
const NEVER_INVESTIGATED: [&str; 2] = ["Watchdog", "InfoInhibitor"];
/// The longest name that Kubernetes allows.
const LONGEST_NAME: usize = 253;

#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    pub alert: Alert,
    pub subject: ObjectRef,
    /// The subject's pod that the alert names.
    pub pod: Option<String>,
    pub foreign_cluster: Option<String>,
}

/// The alerts that are to be investigated, under a key for each failing thing. Those with no cluster
/// label are about `origin`.
pub fn group(alerts: Vec<Alert>, origin: &str, settings: &Settings) -> BTreeMap<String, Vec<Located>> {
    let ignored =
        |name: &str| NEVER_INVESTIGATED.contains(&name) || settings.alerts.ignore.iter().any(|n| n == name);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for alert in alerts.into_iter().filter(|alert| !ignored(alert.name())) {
        let reading = Reading { alert: &alert, names: &settings.alerts.labels };
        let (subject, pod) = reading.subject();
        let cluster = reading.first(&reading.names.cluster).unwrap_or(origin);
        let foreign_cluster = (cluster != settings.cluster).then(|| bounded(cluster));
        let key = key(cluster, &subject);
        groups.entry(key).or_default().push(Located {
            pod: pod.map(bounded),
            subject,
            foreign_cluster,
            alert,
        });
    }
    groups
}

/// A workload's alerts share a key, whether they name it, one of its pods, or one of its Jobs. Namesakes of
/// other kinds do not, as far as pods' names can tell the kinds apart.
pub(crate) fn key(cluster: &str, subject: &ObjectRef) -> String {
    let pod = match subject.kind.as_str() {
        "Pod" => subject.name.clone(),
        "DaemonSet" | "Job" | "ReplicaSet" => pod_of(&subject.name),
        _ => String::new(),
    };
    let (kind, name) =
        likely_owner(&pod).map_or((&*subject.kind, &*subject.name), |owner| (owner.kinds[0], owner.name));
    Digest::of(&(cluster, &subject.namespace, kind, name)).0[..32].to_owned()
}

/// A name that a pod of this direct owner could have.
fn pod_of(owner: &str) -> String {
    format!("{owner}-xxxxx")
}

fn bounded(text: &str) -> String {
    text.chars().take(LONGEST_NAME).collect()
}

struct Reading<'a> {
    alert: &'a Alert,
    names: &'a LabelNames,
}

impl<'a> Reading<'a> {
    fn first(&self, names: &[String]) -> Option<&'a str> {
        names.iter().find_map(|name| self.alert.label(name))
    }

    fn subject(&self) -> (ObjectRef, Option<&'a str>) {
        let names = self.names;
        let namespace = self.first(&names.namespace).map(bounded);
        let inside = |kind, name: &str| ObjectRef::new(kind, namespace.as_deref(), &bounded(name));
        let cluster_wide = |kind, name: &str| ObjectRef::new(kind, None, &bounded(name));
        let pod = self.first(&names.pod).filter(|pod| !self.merely_exports(pod));

        if let Some((kind, name)) = self.named_object() {
            return (inside(kind, name), pod.filter(|pod| pod.starts_with(name)));
        }
        let node = self.first(&names.node);
        let subject = if let Some(pod) = pod {
            // Only a Deployment's pods are named distinctly enough to be sure of the owner's kind.
            let owner = likely_owner(pod).filter(|owner| owner.kinds[0] == "Deployment");
            owner.map_or_else(|| inside("Pod", pod), |owner| inside("Deployment", owner.name))
        } else if let Some(volume) = self.first(&names.volume) {
            cluster_wide("PersistentVolume", volume)
        } else if let Some(node) = node.or_else(|| self.node_exporter_host()) {
            cluster_wide("Node", node)
        } else if let Some(quota) = self.first(&names.quota) {
            inside("ResourceQuota", quota)
        } else if let Some(service) = self.service() {
            inside("Service", service)
        } else if let (Some(namespace), None) = (&namespace, self.scrape_target()) {
            cluster_wide("Namespace", namespace)
        } else {
            inside("Alert", &self.description())
        };
        (subject, pod)
    }

    /// An object that a label names outright, which outranks any pod.
    fn named_object(&self) -> Option<(&'static str, &'a str)> {
        let names = self.names;
        let named = [
            ("Deployment", &names.deployment),
            ("StatefulSet", &names.statefulset),
            ("DaemonSet", &names.daemonset),
            ("CronJob", &names.cronjob),
            ("Job", &names.job),
            ("HorizontalPodAutoscaler", &names.hpa),
            ("PersistentVolumeClaim", &names.claim),
            ("Ingress", &names.ingress),
            ("PodDisruptionBudget", &names.budget),
        ];
        named.into_iter().find_map(|(kind, labels)| Some((kind, self.first(labels)?))).or_else(|| {
            let replica_set = self.first(&names.replicaset)?;
            Some(
                replica_set_owner(replica_set)
                    .map_or(("ReplicaSet", replica_set), |name| ("Deployment", name)),
            )
        })
    }

    /// Whether `pod` is only where the metric was scraped from. An exporter can also be the pod that fails.
    fn merely_exports(&self, pod: &str) -> bool {
        if self.alert.label("exported_pod") == Some(pod) {
            return false;
        }
        let speaks_of_elsewhere = self
            .alert
            .label("exported_namespace")
            .is_some_and(|exported| self.alert.label("namespace") != Some(exported) || is_exporter(pod));
        speaks_of_elsewhere || (is_exporter(pod) && !self.is_about_a_pod())
    }

    fn is_about_a_pod(&self) -> bool {
        let name = self.alert.name().to_lowercase();
        let about_a_node = ["kubelet", "node", "host"].iter().any(|word| name.contains(word));
        let words = [
            "pod",
            "container",
            "crash",
            "oom",
            "restart",
            "throttl",
            "image",
            "targetdown",
            "kubestatemetrics",
        ];
        // kube-state-metrics puts `uid` only on series about a pod.
        self.alert.label("uid").is_some() || (!about_a_node && words.iter().any(|word| name.contains(word)))
    }

    fn node_exporter_host(&self) -> Option<&'a str> {
        let scraped_from_a_node = self.alert.label("job")?.replace('_', "-").ends_with("node-exporter");
        let instance = self.alert.label("instance").filter(|_| scraped_from_a_node)?;
        Some(instance.rsplit_once(':').map_or(instance, |(host, _port)| host))
    }

    fn service(&self) -> Option<&'a str> {
        let scraped_elsewhere = self.alert.label("exported_namespace").is_some();
        let usable = |name: &&String| !(scraped_elsewhere && *name == "service");
        self.names
            .service
            .iter()
            .filter(usable)
            .filter_map(|name| self.alert.label(name))
            .find(|name| !is_exporter(name))
    }

    /// What was scraped. kube-state-metrics does not count: it is never the subject, and its address changes.
    fn scrape_target(&self) -> Option<&'a str> {
        let job = self.alert.label("job");
        self.alert
            .label("instance")
            .or(job)
            .filter(|_| !job.is_some_and(|job| job.contains("kube-state-metrics")))
    }

    /// For an alert that names no object: its name, and whatever tells it from others of that name.
    fn description(&self) -> String {
        let target = self.scrape_target().or_else(|| {
            ["rulename", "host", "hostname", "url", "name"].iter().find_map(|l| self.alert.label(l))
        });
        target.map_or_else(
            || self.alert.name().to_owned(),
            |target| format!("{} on {target}", self.alert.name()),
        )
    }
}

fn is_exporter(name: &str) -> bool {
    name.contains("exporter") || name.contains("kube-state-metrics")
}

fn replica_set_owner(replica_set: &str) -> Option<&str> {
    let pod = pod_of(replica_set);
    let owner = likely_owner(&pod).filter(|owner| owner.kinds[0] == "Deployment")?;
    Some(&replica_set[..owner.name.len()])
}
