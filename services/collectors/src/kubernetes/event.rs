//! Events, from either of the two APIs that serve them.

use std::sync::Arc;

use inquest_schemas::{Event, Interval, ObjectRef, cut};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::Error as _};

use super::kinds::Kind;

const MAX_MESSAGE_BYTES: usize = 4 << 10;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    /// The Event object's own name, which stays the same as its count grows.
    pub name: String,
    pub origin: Arc<str>,
    pub subject: ObjectRef,
    pub during: Interval,
    pub event: Event,
}

impl Occurrence {
    pub fn parse(text: &[u8], origin: &Arc<str>) -> serde_json::Result<Self> {
        let served: Served = serde_json::from_slice(text)?;
        let (about, series) = (served.involved_object, served.series.unwrap_or_default());
        let first = served.first_timestamp.or(served.event_time);
        let last = series.last_observed_time.or(served.last_timestamp).or(first);
        let last = last.or(served.metadata.creation_timestamp);
        let last = last.ok_or_else(|| serde_json::Error::custom("the event has no time"))?;
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let namespaced = Kind::named(&about.kind).is_none_or(|kind| kind.namespaced);
        let container =
            about.field_path.and_then(|path| Some(path.split_once('{')?.1.strip_suffix('}')?.into()));
        Ok(Self {
            name: served.metadata.name,
            origin: origin.clone(),
            subject: ObjectRef {
                namespace: given(about.namespace).or(served.metadata.namespace).filter(|_| namespaced),
                // The kubelet gives its node's name in place of a UID.
                uid: given(about.uid).filter(|uid| *uid != about.name),
                kind: given(Some(about.kind)).unwrap_or_else(|| "Unknown".to_owned()),
                name: about.name,
            },
            during: Interval::between(first.unwrap_or(last), last),
            event: Event {
                warning: served.r#type.as_deref() == Some("Warning"),
                reason: served.reason.unwrap_or_default(),
                message: cut(&served.message.unwrap_or_default(), MAX_MESSAGE_BYTES).into_owned(),
                count: series.count.or(served.count).unwrap_or(1).max(1),
                container,
                reporter: given(served.reporting_component)
                    .or(served.source.and_then(|source| source.component)),
            },
        })
    }
}

/// The fields of core/v1, with those of events.k8s.io as aliases.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Served {
    #[serde(default)]
    metadata: Metadata,
    #[serde(alias = "regarding")]
    involved_object: About,
    r#type: Option<String>,
    reason: Option<String>,
    #[serde(alias = "note")]
    message: Option<String>,
    #[serde(alias = "deprecatedCount")]
    count: Option<u64>,
    #[serde(alias = "deprecatedFirstTimestamp")]
    first_timestamp: Option<Timestamp>,
    #[serde(alias = "deprecatedLastTimestamp")]
    last_timestamp: Option<Timestamp>,
    event_time: Option<Timestamp>,
    series: Option<Repeats>,
    #[serde(alias = "reportingController")]
    reporting_component: Option<String>,
    #[serde(alias = "deprecatedSource")]
    source: Option<Reporter>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    namespace: Option<String>,
    creation_timestamp: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct About {
    kind: String,
    namespace: Option<String>,
    name: String,
    uid: Option<String>,
    field_path: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Repeats {
    count: Option<u64>,
    last_observed_time: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Reporter {
    component: Option<String>,
}
