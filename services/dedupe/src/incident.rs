//! An incident's lifecycle, as plain functions of its state, what was heard, and the time.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use inquest_config::Settings;
use inquest_schemas::{
    IncidentId, IncidentState, Interval, ObjectRef, Report, RevisionId, Scope,
    messages::{Case, Collect, Concluded, Conclusion, Request},
};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    Located,
    folded::{Folded, News},
};

const REOPEN_WITHIN: SignedDuration = SignedDuration::from_mins(30);
const SILENCE_LIMIT: SignedDuration = SignedDuration::from_hours(12);
/// After opening or reopening, an unproven incident that still fires is looked at again.
const RECHECKS: [SignedDuration; 2] = [SignedDuration::from_mins(1), SignedDuration::from_mins(5)];
/// Past this many revisions they are spaced out, so that flapping cannot flood sources and readers.
const PROMPT_REVISIONS: u32 = 8;
const REVISION_SPACING: SignedDuration = SignedDuration::from_secs(30);
/// Repeats closer together than this are not worth a write.
const HEARD_PRECISION: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_WINDOW: SignedDuration = SignedDuration::from_hours(24);
const MAX_PODS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    id: IncidentId,
    subject: ObjectRef,
    pods: BTreeSet<String>,
    foreign_cluster: Option<String>,
    alerts: Folded,
    state: IncidentState,
    /// When `state` last changed.
    since: Timestamp,
    last_heard: Timestamp,
    rechecks_done: usize,
    needs_collection: bool,
    revision: u32,
    revised_at: Timestamp,
    revised_state: IncidentState,
    /// The revisions whose overdue diagnosis has been given another.
    #[serde(default)]
    revived: BTreeSet<u32>,
    /// The revisions on whose context a model's run has been given another.
    #[serde(default)]
    consulted: BTreeSet<u32>,
    /// What the model asked to have collected too.
    #[serde(default)]
    wanted: Option<ObjectRef>,
}

/// The message that begins a revision.
#[derive(Debug)]
pub enum Revision {
    Collect(Box<Collect>),
    /// The incident has expired, and its last diagnosis stands.
    Restate(Box<Concluded>),
}

impl Incident {
    /// Opens an incident on a non-empty group of alerts about one thing.
    pub fn open(id: IncidentId, alerts: &[Located], received_at: Timestamp) -> Self {
        let mut incident = Self {
            id,
            subject: alerts[0].subject.clone(),
            pods: BTreeSet::new(),
            foreign_cluster: alerts[0].foreign_cluster.clone(),
            alerts: Folded::default(),
            state: IncidentState::Firing,
            since: received_at,
            last_heard: received_at,
            rechecks_done: 0,
            needs_collection: true,
            revision: 0,
            revised_at: received_at,
            revised_state: IncidentState::Firing,
            revived: BTreeSet::new(),
            consulted: BTreeSet::new(),
            wanted: None,
        };
        incident.hear(alerts, received_at);
        incident
    }

    /// False if these alerts come too late to belong here, and so start another incident.
    pub fn takes(&self, alerts: &[Located], received_at: Timestamp) -> bool {
        let long_resolved = self.state == IncidentState::Resolved && received_at > self.since + REOPEN_WITHIN;
        let has_news = || alerts.iter().any(|located| self.alerts.is_news(&located.alert, received_at));
        !(self.is_silent(received_at) || (long_resolved && has_news()))
    }

    pub fn hear(&mut self, alerts: &[Located], received_at: Timestamp) {
        for located in alerts {
            let news = self.alerts.hear(&located.alert, received_at);
            self.needs_collection |= news == News::Onset;
            // Each run of a CronJob is another Job, and may fail in another way.
            let later_run = located.subject.kind == "Job" && located.subject != self.subject;
            if later_run && news != News::None && located.alert.is_firing() {
                (self.subject, self.needs_collection) = (located.subject.clone(), true);
            } else if self.subject.kind == "Pod" && located.subject.kind != "Pod" {
                self.subject = located.subject.clone();
            }
            if self.pods.len() < MAX_PODS {
                self.pods.extend(located.pod.clone());
            }
        }
        if received_at > self.last_heard + HEARD_PRECISION {
            self.last_heard = received_at;
        }
        let state = if self.alerts.is_firing() { IncidentState::Firing } else { IncidentState::Resolved };
        if state != self.state {
            (self.state, self.since, self.rechecks_done) = (state, received_at, 0);
            // After a resolve too, to see how long it lasted and whether it healed.
            self.needs_collection = true;
        }
    }

    /// The revision whose verdict `recheck` needs, if a recheck is due.
    pub fn recheck_due(&self, now: Timestamp) -> Option<RevisionId> {
        self.next_recheck().filter(|at| *at <= now).map(|_| self.revision_id())
    }

    pub fn recheck(&mut self, unproven: bool, now: Timestamp) {
        self.rechecks_done = RECHECKS.iter().filter(|delay| self.since + **delay <= now).count();
        self.needs_collection |= unproven;
    }

    /// Begins a revision, if there is something new to say and it is time.
    pub fn revise(&mut self, now: Timestamp, settings: &Settings) -> Option<Revision> {
        if self.state == IncidentState::Firing && self.is_silent(now) && !self.needs_collection {
            self.state = IncidentState::Expired;
        }
        self.next_revision().filter(|at| *at <= now)?;
        let case = self.next_case(now, settings);
        Some(if std::mem::take(&mut self.needs_collection) {
            let mut request = Request::first(self.scope(now, settings));
            request.targets.extend(self.wanted.clone());
            Revision::Collect(Box::new(Collect { case, request }))
        } else {
            Revision::Restate(Box::new(Concluded { case, conclusion: Conclusion::Unchanged }))
        })
    }

    /// Begins a revision for the diagnosis that an earlier one came to too late, unless that has been done.
    pub fn revive(&mut self, overdue: &Report, now: Timestamp, settings: &Settings) -> Option<Case> {
        let given = if overdue.model.is_some() { &mut self.consulted } else { &mut self.revived };
        given.insert(overdue.context_revision?).then(|| self.next_case(now, settings))
    }

    /// Grants a model's request for more, once in the incident's life.
    pub fn collect_too(&mut self, target: ObjectRef) {
        if self.wanted.is_none() {
            (self.wanted, self.needs_collection) = (Some(target), true);
        }
    }

    pub fn id(&self) -> IncidentId {
        self.id
    }

    fn next_case(&mut self, now: Timestamp, settings: &Settings) -> Case {
        (self.revision, self.revised_at, self.revised_state) = (self.revision + 1, now, self.state);
        Case {
            revision: self.revision_id(),
            begun_at: now,
            cluster: settings.cluster.clone(),
            subject: self.subject.clone(),
            state: self.state,
            alerts: self.alerts.summary(),
        }
    }

    pub fn wake_at(&self) -> Timestamp {
        let silent_at = self.last_heard + SILENCE_LIMIT;
        [self.next_revision(), self.next_recheck()].into_iter().flatten().fold(silent_at, Timestamp::min)
    }

    /// Whether nothing more can happen to it, so that it need not be remembered.
    pub fn is_spent(&self, now: Timestamp) -> bool {
        self.is_silent(now) && self.state != IncidentState::Firing && self.next_revision().is_none()
    }

    fn is_silent(&self, now: Timestamp) -> bool {
        now >= self.last_heard + SILENCE_LIMIT
    }

    fn revision_id(&self) -> RevisionId {
        RevisionId { incident: self.id, number: self.revision }
    }

    fn next_revision(&self) -> Option<Timestamp> {
        let spaced = self.revision >= PROMPT_REVISIONS;
        (self.needs_collection || self.state != self.revised_state)
            .then(|| if spaced { self.revised_at + REVISION_SPACING } else { Timestamp::UNIX_EPOCH })
    }

    fn next_recheck(&self) -> Option<Timestamp> {
        let worthwhile = self.state == IncidentState::Firing && self.foreign_cluster.is_none();
        RECHECKS.get(self.rechecks_done).filter(|_| worthwhile).map(|delay| self.since + *delay)
    }

    fn scope(&self, now: Timestamp, settings: &Settings) -> Scope {
        let start = self.alerts.earliest_start().unwrap_or(now).clamp(now - LONGEST_WINDOW, now);
        let window = Interval::between(start - settings.alerts.lookback, now);
        Scope {
            pods: self.pods.iter().cloned().collect(),
            alerts: self.alerts.samples(),
            foreign_cluster: self.foreign_cluster.clone(),
            ..Scope::new(&settings.cluster, self.subject.clone(), window)
        }
    }
}
