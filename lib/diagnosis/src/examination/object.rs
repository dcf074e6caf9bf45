//! A Kubernetes object as `path: value` lines, the telling ones first.

use serde_json::Value;

/// A part that fits in this is not taken apart.
const ONE_LINE: usize = 150;
/// Bookkeeping, which costs tokens and explains nothing.
const NOISE: [&str; 22] = [
    "apiVersion",
    "containerID",
    "generateName",
    "generation",
    "hostIPs",
    "imageID",
    "lastHeartbeatTime",
    "lastProbeTime",
    "lastUpdateTime",
    "nodeInfo",
    "observedGeneration",
    "ownerReferences",
    "podIPs",
    "resourceVersion",
    "revisionHistoryLimit",
    "schedulerName",
    "serviceAccount",
    "startedAt",
    "startTime",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "uid",
];
const FIRST: [&str; 9] = [
    "status",
    "containerStatuses",
    "state",
    "lastState",
    "restartCount",
    "spec",
    "template",
    "containers",
    "data",
];

pub fn fields(object: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    members(object).for_each(|(name, value)| walk(name, value, &mut lines));
    lines
}

fn walk(path: &str, value: &Value, lines: &mut Vec<String>) {
    let whole = compact(value);
    match value {
        Value::Object(_) if whole.len() > ONE_LINE => {
            members(value).for_each(|(name, value)| walk(&format!("{path}.{name}"), value, lines));
        }
        Value::Array(items) if whole.len() > ONE_LINE => {
            for (index, item) in items.iter().enumerate().filter(|(_, item)| !is_noise(item)) {
                let name = item["name"].as_str().or(item["type"].as_str());
                walk(&format!("{path}[{}]", name.map_or(index.to_string(), Into::into)), item, lines);
            }
        }
        Value::String(text) => lines.extend(text.lines().map(|line| format!("{path}: {line}"))),
        _ => lines.push(format!("{path}: {whole}")),
    }
}

fn compact(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().filter(|item| !is_noise(item)).map(compact).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(_) => {
            let pairs: Vec<_> =
                members(value).map(|(name, value)| format!("{name}: {}", compact(value))).collect();
            format!("{{{}}}", pairs.join(", "))
        }
        other => other.to_string(),
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let all = value.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let mut kept: Vec<_> = all.filter(|(name, value)| !NOISE.contains(name) && !is_noise(value)).collect();
    kept.sort_by_key(|(name, _)| FIRST.iter().position(|first| first == name).unwrap_or(FIRST.len()));
    kept.into_iter()
}

/// Empty, or what Kubernetes adds to every pod.
fn is_noise(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.iter().all(is_noise),
        Value::Object(fields) => {
            let starts =
                |field: &str, prefix| value[field].as_str().is_some_and(|text| text.starts_with(prefix));
            fields.is_empty()
                || starts("name", "kube-api-access-")
                || starts("key", "node.kubernetes.io/") && fields.contains_key("tolerationSeconds")
        }
        _ => false,
    }
}
