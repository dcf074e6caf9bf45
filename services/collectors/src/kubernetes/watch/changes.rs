//! Which changes to an object are worth remembering.

use std::sync::Arc;

use inquest_schemas::{Digest, Interval};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::kubernetes::{Object, Past, kinds::Kind, trim};

/// A pod that is unready for less than this is only starting.
const LONG_UNREADY: SignedDuration = SignedDuration::from_secs(30);
/// Some programs use a ConfigMap as a status board, and would fill the journal.
const MAX_CHANGES_AN_HOUR: u8 = 30;

/// An object in the cache, trimmed and redacted.
pub struct Cached {
    pub object: Arc<Object>,
    /// A hash of the fields that matter, which heartbeats and progress counts are not among.
    state: Box<str>,
    since: Timestamp,
    is_failing: bool,
    is_leaving: bool,
    /// An hour, and how many changes it has had.
    changes: (i64, u8),
}

/// A past state, and the key that every replica gives it.
pub type Remembered = (String, Past);

impl Cached {
    pub fn parse(
        kind: &'static Kind,
        text: &[u8],
        origin: &Arc<str>,
        now: Timestamp,
    ) -> serde_json::Result<Self> {
        let served: Value = serde_json::from_slice(text)?;
        let written = last_written(kind, &served);
        let (value, secrets) = trim::clean(kind, served);
        let object = Object::parse(kind, serde_json::to_vec(&value)?.into_boxed_slice().into(), origin)?;
        let is_pod = kind.name == "Pod";
        let is_leaving = is_pod && value["metadata"].get("deletionTimestamp").is_some();
        Ok(Self {
            state: Digest::of(&(&object.id.uid, is_leaving, what_matters(kind, &value))).0[..24].into(),
            since: if is_pod { object.latest } else { written.or(object.created) }.unwrap_or(now).min(now),
            is_failing: is_pod && !is_leaving && is_failing(&value["status"]),
            is_leaving,
            changes: (0, 0),
            object: Object { secrets: secrets.into(), ..object }.into(),
        })
    }

    /// A pod that goes to and fro between two states has two keys, however long it does so.
    pub fn key(&self) -> String {
        match self.object.kind.name {
            "Pod" => self.state.to_string(),
            _ => format!("{}.{}", self.state, self.object.version),
        }
    }

    fn held_until(&self, moment: Timestamp) -> Remembered {
        (
            self.key(),
            Past { object: self.object.clone(), during: Interval::between(self.since.min(moment), moment) },
        )
    }

    /// Takes the place of `old`, which was last known to hold at `until`.
    pub fn succeed(&mut self, old: Option<&Self>, until: Timestamp, now: Timestamp) -> Vec<Remembered> {
        let mut remembered = Vec::new();
        match old {
            Some(old) if old.state == self.state => {
                (self.since, self.changes) = (old.since, old.changes);
                return remembered;
            }
            Some(old) if old.object.id == self.object.id && !self.is_leaving => {
                let hour = now.as_second() / 3600;
                self.changes =
                    (hour, if old.changes.0 == hour { old.changes.1.saturating_add(1) } else { 1 });
                self.since = self.since.max(until);
                remembered.extend(self.is_worth_keeping(old, until).then(|| old.held_until(until)));
            }
            Some(old) => remembered.extend(old.deleted(until)),
            None => {}
        }
        // Kept from its start, since it may end while nothing is watching.
        remembered.extend(self.is_failing.then(|| self.held_until(now)));
        remembered
    }

    fn is_worth_keeping(&self, old: &Self, until: Timestamp) -> bool {
        match old.object.kind.name {
            "Pod" => {
                old.is_failing
                    || old.object.restarted_since(Timestamp::MIN)
                    || (old.object.troubled && until.duration_since(old.since) >= LONG_UNREADY)
            }
            _ => self.changes.1 <= MAX_CHANGES_AN_HOUR,
        }
    }

    /// A pod is remembered as it was before its deletion began: being shut down looks like a crash.
    pub fn deleted(&self, until: Timestamp) -> Option<Remembered> {
        let is_derived = matches!(self.object.kind.name, "Lease" | "EndpointSlice" | "ControllerRevision");
        (!self.is_leaving && !is_derived).then(|| self.held_until(until))
    }
}

fn what_matters(kind: &Kind, object: &Value) -> Value {
    let status = &object["status"];
    let conditions = || {
        items(&status["conditions"]).map(|each| [&each["type"], &each["status"], &each["lastTransitionTime"]])
    };
    match kind.name {
        "Pod" => {
            let container = |each: &Value| {
                let state = &each["state"];
                json!([
                    each["restartCount"],
                    state["waiting"]["reason"],
                    state["running"],
                    state["terminated"]
                ])
            };
            let containers: Vec<_> = containers(status).map(container).collect();
            json!([object["spec"], status["phase"], conditions().collect::<Vec<_>>(), containers])
        }
        "Node" => json!([object["spec"], conditions().collect::<Vec<_>>()]),
        // These follow from other objects, or change all the time.
        "Lease" | "EndpointSlice" | "ReplicaSet" | "ControllerRevision" => Value::Null,
        _ => json!([object["spec"], object["data"]]),
    }
}

fn is_failing(status: &Value) -> bool {
    let container_fails = |container: &Value| {
        let waiting = container["state"]["waiting"]["reason"].as_str();
        waiting.is_some_and(|reason| !matches!(reason, "ContainerCreating" | "PodInitializing"))
            || container["state"]["terminated"]["exitCode"].as_i64().is_some_and(|code| code != 0)
    };
    status["phase"] == "Failed"
        || containers(status).any(container_fails)
        || items(&status["conditions"]).any(|condition| condition["reason"] == "Unschedulable")
}

/// When what matters of an object was last changed, as far as the object itself tells.
fn last_written(kind: &Kind, object: &Value) -> Option<Timestamp> {
    let writes = items(&object["metadata"]["managedFields"]).filter(|write| write["subresource"] != "status");
    let conditions = items(&object["status"]["conditions"]).filter(|_| kind.name == "Node");
    let times = writes.map(|write| &write["time"]).chain(conditions.map(|each| &each["lastTransitionTime"]));
    times.filter_map(|time| time.as_str()?.parse().ok()).max()
}

fn containers(status: &Value) -> impl Iterator<Item = &Value> {
    items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{kubernetes::kinds::POD, tests::pod};

    #[test]
    fn a_cached_pod_is_redacted_and_still_knows_its_secrets() {
        let text = pod("web", "bbbbb").to_string();
        let cached = Cached::parse(POD, text.as_bytes(), &"watch".into(), Timestamp::now()).unwrap();
        assert!(!format!("{:?}", cached.object).contains("hunter2"));
        assert_eq!(cached.object.secrets().hide("tried hunter2"), "tried [redacted]");
    }
}
