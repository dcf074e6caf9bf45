//! An object as text, with the few facts that selection needs. Only what is selected is parsed in full.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use inquest_redact::Secrets;
use inquest_schemas::{Labels, ObjectRef};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{kinds::Kind, trim};

#[derive(Debug)]
pub struct Object {
    pub kind: &'static Kind,
    pub id: ObjectRef,
    /// The request or file that gave it.
    pub origin: Arc<str>,
    pub text: Bytes,
    pub version: u64,
    pub created: Option<Timestamp>,
    /// The newest moment that it shows to have happened.
    pub latest: Option<Timestamp>,
    /// Its controller's kind and name.
    pub owner: Option<(String, String)>,
    /// A pod's labels, or a Service's selector.
    pub labels: Vec<(String, String)>,
    pub node: Option<String>,
    pub revision: i64,
    pub troubled: bool,
    pub containers: Vec<Container>,
    /// Set at once when `text` is redacted already, and otherwise when first asked for.
    pub secrets: OnceLock<Secrets>,
}

#[derive(Debug)]
pub struct Container {
    pub name: String,
    /// An init container that has done its work.
    pub done: bool,
    pub latest_run: Option<Run>,
    pub previous_run: Option<Run>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    exit_code: Option<i64>,
}

impl Object {
    pub fn parse(kind: &'static Kind, text: Bytes, origin: &Arc<str>) -> serde_json::Result<Self> {
        let Outline { metadata, spec, status, revision, endpoints } = serde_json::from_slice(&text)?;
        let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
        let labels: Option<Labels> = match (kind.name, metadata.labels, spec.selector) {
            ("Pod", Some(labels), _) | ("Service", _, Some(labels)) => serde_json::from_str(labels.get())?,
            _ => None,
        };
        let troubled = match kind.name {
            "EndpointSlice" => endpoints.is_none_or(|endpoints| endpoints.is_empty()),
            _ => status.is_troubled(kind, spec.replicas),
        };
        let inits = status.init_container_statuses.into_iter().flatten().map(|status| status.container(true));
        let mains = status.container_statuses.into_iter().flatten().map(|status| status.container(false));
        let containers: Vec<Container> = mains.chain(inits).collect();
        let runs = containers.iter().flat_map(|container| [container.latest_run, container.previous_run]);
        let moments = (runs.flatten().flat_map(|run| [run.started_at, run.finished_at]))
            .chain(status.conditions.iter().flatten().flat_map(Condition::moments))
            .chain([metadata.creation_timestamp, spec.renew_time]);
        let annotated = metadata.annotations.and_then(|annotations| annotations.revision?.parse().ok());
        let mut owners = metadata.owner_references.unwrap_or_default();
        owners.sort_by_key(|owner| owner.controller != Some(true));
        Ok(Self {
            kind,
            id: ObjectRef {
                kind: kind.name.to_owned(),
                namespace: metadata.namespace.filter(|namespace| kind.namespaced && !namespace.is_empty()),
                name: metadata.name,
                uid: metadata.uid.filter(|uid| !uid.is_empty()),
            },
            origin: origin.clone(),
            version: metadata.resource_version.and_then(|version| version.parse().ok()).unwrap_or(0),
            created: metadata.creation_timestamp,
            latest: moments.flatten().max(),
            owner: owners.into_iter().next().map(|owner| (owner.kind, owner.name)),
            labels: labels.into_iter().flatten().collect(),
            node: spec.node_name,
            revision: revision.or(annotated).unwrap_or(0),
            troubled,
            containers,
            text,
            secrets: OnceLock::new(),
        })
    }

    /// The object as evidence holds it: trimmed and redacted.
    pub fn cleaned(&self) -> serde_json::Result<Value> {
        Ok(trim::clean(self.kind, serde_json::from_slice(&self.text)?).0)
    }

    /// What redaction takes out of it.
    pub fn secrets(&self) -> &Secrets {
        self.secrets
            .get_or_init(|| trim::clean(self.kind, serde_json::from_slice(&self.text).unwrap_or_default()).1)
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn restarted_since(&self, moment: Timestamp) -> bool {
        self.containers
            .iter()
            .any(|each| each.previous_run.is_some_and(|run| run.finished_at >= Some(moment)))
    }

    /// The names of the ConfigMaps, claims, volumes, Services and workloads that it refers to.
    pub fn references(&self) -> Vec<String> {
        fn gather(field: &str, value: &Value, names: &mut Vec<String>) {
            let name = match field {
                "claimName" | "volumeName" | "serviceAccountName" => value,
                "configMap" | "configMapRef" | "configMapKeyRef" | "scaleTargetRef" | "service"
                | "backendRefs" => &value["name"],
                _ => &Value::Null,
            };
            names.extend(name.as_str().map(str::to_owned));
            match value {
                Value::Array(items) => items.iter().for_each(|item| gather(field, item, names)),
                Value::Object(fields) => fields.iter().for_each(|(field, value)| gather(field, value, names)),
                _ => {}
            }
        }
        #[derive(Deserialize)]
        struct WithSpec {
            spec: Value,
        }
        let mut names = Vec::new();
        if let Ok(WithSpec { spec }) = serde_json::from_slice(&self.text) {
            gather("spec", &spec, &mut names);
        }
        names
    }
}

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
    spec: Option<Spec<'a>>,
    status: Option<Status>,
    revision: Option<i64>,
    endpoints: Option<Vec<serde::de::IgnoredAny>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    name: String,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    creation_timestamp: Option<Timestamp>,
    #[serde(borrow)]
    labels: Option<&'a RawValue>,
    annotations: Option<Annotations>,
    owner_references: Option<Vec<Owner>>,
}

#[derive(Deserialize)]
struct Annotations {
    #[serde(rename = "deployment.kubernetes.io/revision")]
    revision: Option<String>,
}

#[derive(Deserialize)]
struct Owner {
    kind: String,
    name: String,
    controller: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec<'a> {
    #[serde(borrow)]
    selector: Option<&'a RawValue>,
    node_name: Option<String>,
    replicas: Option<i64>,
    renew_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    phase: Option<String>,
    conditions: Option<Vec<Condition>>,
    container_statuses: Option<Vec<ContainerStatus>>,
    init_container_statuses: Option<Vec<ContainerStatus>>,
    ready_replicas: Option<i64>,
    number_unavailable: Option<i64>,
    failed: Option<i64>,
}

impl Status {
    fn is_troubled(&self, kind: &Kind, replicas: Option<i64>) -> bool {
        let phase = self.phase.as_deref();
        let mut conditions = self.conditions.iter().flatten();
        match kind.name {
            "Pod" => {
                phase != Some("Succeeded")
                    && (phase != Some("Running")
                        || conditions.any(|each| each.r#type == "Ready" && each.status != "True")
                        || self.container_statuses.iter().flatten().any(|each| each.ready == Some(false)))
            }
            // Ready is the one condition of a node that is good when true.
            "Node" => conditions.any(|each| (each.r#type == "Ready") != (each.status == "True")),
            "PersistentVolume" | "PersistentVolumeClaim" => phase != Some("Bound"),
            _ => {
                self.ready_replicas.unwrap_or(0) < replicas.unwrap_or(0)
                    || self.number_unavailable.or(self.failed).unwrap_or(0) > 0
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    last_transition_time: Option<Timestamp>,
    last_heartbeat_time: Option<Timestamp>,
    last_update_time: Option<Timestamp>,
}

impl Condition {
    fn moments(&self) -> [Option<Timestamp>; 3] {
        [self.last_transition_time, self.last_heartbeat_time, self.last_update_time]
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContainerStatus {
    name: String,
    ready: Option<bool>,
    state: Option<State>,
    last_state: Option<State>,
}

#[derive(Default, Deserialize)]
struct State {
    running: Option<Run>,
    terminated: Option<Run>,
}

impl ContainerStatus {
    fn container(self, is_init: bool) -> Container {
        let state = self.state.unwrap_or_default();
        let previous_run = self.last_state.and_then(|last| last.terminated);
        Container {
            name: self.name,
            done: is_init && state.terminated.is_some_and(|run| run.exit_code == Some(0)),
            // While a container waits to start again, the kubelet serves its last run as the current log too.
            latest_run: state.running.or(state.terminated).or(previous_run),
            previous_run,
        }
    }
}
