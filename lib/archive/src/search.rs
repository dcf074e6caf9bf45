//! Chooses incidents from the index, a bounded page at a time.

use std::pin::pin;

use futures::{Stream, TryStreamExt, future::ready};
use inquest_schemas::{IncidentId, IncidentState, IncidentSummary, ObjectRef, Verdict};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Archive, ArchiveError};

/// How many incidents that do not match a page passes over, unless it is asked for more.
pub const PASSED_OVER: usize = 500;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    /// Of the subject or of the cause.
    pub namespace: Option<String>,
    pub verdict: Option<Verdict>,
    pub state: Option<IncidentState>,
    /// A cause's id, or its family.
    pub cause: Option<String>,
    /// Words that must all occur, in any case, in the id, the subjects, the cause's id or the summary.
    pub text: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Page {
    /// Newest first.
    pub incidents: Vec<IncidentSummary>,
    /// Null on the last page.
    pub next_cursor: Option<IncidentId>,
    /// Present when a filter passed over as many incidents as it may: older ones were not looked at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub searched_back_to: Option<Timestamp>,
}

impl Search {
    pub fn admits(&self, incident: &IncidentSummary) -> bool {
        let subjects = || incident.blamed.iter().chain([&incident.subject]);
        let has_cause = |wanted: &String| {
            let rest = incident.cause.as_ref().and_then(|cause| cause.strip_prefix(wanted));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let has_words = |wanted: &String| {
            // Both ways in which an object is written: with its kind, and without.
            let names = |object: &ObjectRef| {
                format!("{object} {}/{}", object.namespace.as_deref().unwrap_or_default(), object.name)
            };
            let said = incident.cause.iter().chain(&incident.summary).cloned();
            let text = Vec::from_iter(subjects().map(names).chain(said).chain([incident.id.to_string()]));
            let text = text.join(" ").to_lowercase();
            wanted.to_lowercase().split_whitespace().all(|word| text.contains(word))
        };
        self.namespace
            .as_deref()
            .is_none_or(|wanted| subjects().any(|object| object.home_namespace() == Some(wanted)))
            && self.verdict.is_none_or(|wanted| incident.verdict == Some(wanted))
            && self.state.is_none_or(|wanted| incident.state == wanted)
            && self.cause.as_ref().is_none_or(has_cause)
            && self.since.is_none_or(|since| incident.opened_at >= since)
            && self.until.is_none_or(|until| incident.opened_at <= until)
            && self.text.as_ref().is_none_or(has_words)
    }
}

impl Archive {
    /// Every match, newest first, however long that takes.
    pub fn matching(
        &self,
        search: Search,
    ) -> impl Stream<Item = Result<IncidentSummary, ArchiveError>> + Send + '_ {
        self.opened_within(search.since, search.until, None)
            .try_filter(move |incident| ready(search.admits(incident)))
    }

    /// Up to `limit` matches older than `cursor`. It stops early once it has passed over `scan` others.
    pub async fn page(
        &self,
        search: &Search,
        cursor: Option<IncidentId>,
        limit: usize,
        scan: usize,
    ) -> Result<Page, ArchiveError> {
        let mut incidents = pin!(self.opened_within(search.since, search.until, cursor));
        let (mut page, mut passed_over, mut last) = (Page::default(), 0, None);
        while let Some(incident) = incidents.try_next().await? {
            let id = incident.id;
            match search.admits(&incident) {
                true if page.incidents.len() < limit => page.incidents.push(incident),
                false if passed_over < scan.max(1) => passed_over += 1,
                _ if page.incidents.len() == limit => return Ok(Page { next_cursor: last, ..page }),
                _ => {
                    return Ok(Page {
                        next_cursor: last,
                        searched_back_to: last.map(IncidentId::opened_at),
                        ..page
                    });
                }
            }
            last = Some(id);
        }
        Ok(page)
    }

    fn opened_within(
        &self,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
        cursor: Option<IncidentId>,
    ) -> impl Stream<Item = Result<IncidentSummary, ArchiveError>> + Send + '_ {
        let too_late = until.and_then(|until| until.checked_add(SignedDuration::from_millis(1)).ok());
        let before = too_late.map(|moment| IncidentId::at(moment, 0)).into_iter().chain(cursor).min();
        self.incidents(before)
            .try_take_while(move |incident| ready(Ok(since.is_none_or(|since| incident.opened_at >= since))))
    }
}
