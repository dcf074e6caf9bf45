//! Container logs, from text to an observation.

use std::sync::Arc;

use bytes::Bytes;
use inquest_redact::Secrets;
use inquest_schemas::{Interval, Log, ObjectRef, Scope};
use jiff::Timestamp;

use super::Object;
use crate::{
    condense::{condense, split_time},
    provider::{Body, Observation},
};

/// One run's log, as it was served or saved.
#[derive(Clone)]
pub struct RawLog {
    pub origin: Arc<str>,
    pub container: Option<String>,
    pub previous: bool,
    /// Whether the run wrote more than `text`.
    pub truncated: bool,
    pub text: Bytes,
}

impl RawLog {
    pub fn observation(
        self,
        pod: &ObjectRef,
        object: Option<&Object>,
        secrets: &Secrets,
        scope: &Scope,
        now: Timestamp,
    ) -> Option<Observation> {
        let containers = object.map_or(&[][..], |object| &object.containers);
        let container = self.container.or_else(|| match containers {
            [only] => Some(only.name.clone()),
            _ => None,
        });
        let status = containers.iter().find(|each| Some(&each.name) == container.as_ref());
        let run =
            status.and_then(|status| if self.previous { status.previous_run } else { status.latest_run });

        let log = condense(&secrets.hide(&encoding_rs::UTF_8.decode(&self.text).0), scope);
        let (first, last) = (log.lines.first()?.at, log.lines.last()?.at);
        let ended = match run {
            Some(run) => run.finished_at.or(Some(now)).max(last),
            None => last,
        };
        let began = first.or(object.and_then(|object| object.created)).unwrap_or(scope.window.from);
        let truncated = self.truncated || log.truncated;
        Some(Observation {
            query: self.origin,
            subject: pod.clone(),
            during: Interval::between(began, ended.unwrap_or(now)),
            body: Body::Log(Log { container, previous: self.previous, truncated, ..log }),
        })
    }

    pub fn last_moment(&self) -> Option<Timestamp> {
        let last = self.text.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
        split_time(str::from_utf8(last).ok()?).0
    }
}
