//! What one message stands for: an incident, or all that share a proven cause.

use std::{collections::BTreeMap, time::Duration};

use inquest_render::name;
use inquest_schemas::{Digest, IncidentId, IncidentState, Report, RevisionId, Verdict, cut};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Keeps a record within one message of the broker. Further incidents start another notification.
const MAX_MEMBERS: usize = 1_000;
const LONGEST_NAME: usize = 160;
/// How many times over a steady stream of incidents may prolong the wait for more.
const LONGEST_WAITS: u32 = 6;
/// Growth by this factor is worth another message.
const NOTABLE_GROWTH: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notification {
    pub cause: Option<Digest>,
    pub members: BTreeMap<IncidentId, Member>,
    /// The report with which its last member left for another notification.
    pub folded_away: Option<RevisionId>,
    /// When it is next to be sent.
    pub due: Option<Timestamp>,
    /// The earliest that the changes which are due may be sent.
    pub turn: Timestamp,
    pub failing_since: Option<Timestamp>,
    pub sent: Sent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub revision: u32,
    pub reported_at: Timestamp,
    pub state: IncidentState,
    pub name: String,
    cause: Option<Digest>,
    is_blamed: bool,
    /// Marks of its alerts, for a sink that looks for them.
    pub alerts: Vec<u64>,
}

/// What the service has been given so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    pub count: u32,
    pub gist: Option<Gist>,
    pub slack: Option<SlackMessage>,
    /// What the latest note on each PagerDuty incident said.
    pub notes: BTreeMap<String, Gist>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlackMessage {
    pub channel: String,
    pub ts: String,
    pub content: Digest,
}

/// As much of a message as matters to a person who has read an earlier one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gist {
    pub state: IncidentState,
    verdict: Verdict,
    cause: Option<Digest>,
    severity: Option<String>,
    incidents: usize,
}

impl Gist {
    pub fn is_news_after(&self, earlier: Option<&Self>) -> bool {
        earlier.is_none_or(|earlier| {
            (self.state, self.verdict, &self.cause) != (earlier.state, earlier.verdict, &earlier.cause)
                || self.incidents >= earlier.incidents * NOTABLE_GROWTH
                || (self.incidents, earlier.incidents) == (1, 1) && self.severity != earlier.severity
        })
    }
}

/// Without the object's UID, which one incident's evidence may hold and another's not.
fn cause_of(report: &Report) -> Option<Digest> {
    let cause = report.diagnosis.cause.as_ref()?;
    Some(Digest::of(&(&report.cluster, &cause.id, cause.subject.to_string())))
}

pub fn proven_cause(report: &Report) -> Option<Digest> {
    cause_of(report).filter(|_| report.diagnosis.verdict == Verdict::Proven)
}

pub fn is_over(state: IncidentState) -> bool {
    matches!(state, IncidentState::Resolved | IncidentState::Expired)
}

impl Notification {
    pub fn has_others_than(&self, incident: IncidentId) -> bool {
        self.members.keys().any(|member| *member != incident)
    }

    /// Whether the report is of the same fault. One that began after this ended is another.
    pub fn welcomes(&self, report: &Report) -> bool {
        let opened_at = report.incident_id.opened_at();
        self.cause.is_some()
            && self.cause == proven_cause(report)
            && self.members.len() < MAX_MEMBERS
            && self.members.values().any(|member| !is_over(member.state) || opened_at <= member.reported_at)
    }

    pub fn lacks(&self, report: &Report) -> bool {
        self.members.get(&report.incident_id).is_none_or(|member| member.revision < report.revision)
    }

    pub fn admit(&mut self, report: &Report, alerts: Vec<u64>) {
        let diagnosis = &report.diagnosis;
        let member = Member {
            revision: report.revision,
            reported_at: report.created_at,
            state: report.state,
            name: cut(&name(&diagnosis.subject), LONGEST_NAME).into_owned(),
            cause: proven_cause(report),
            is_blamed: diagnosis
                .cause
                .as_ref()
                .is_some_and(|cause| cause.subject.same_name(&diagnosis.subject)),
            alerts,
        };
        if !self.has_others_than(report.incident_id) {
            self.cause = member.cause.clone();
        }
        self.members.insert(report.incident_id, member);
    }

    /// Makes it due, once its turn has come and no other change has for `wait`.
    pub fn schedule(&mut self, now: Timestamp, wait: Duration) {
        let wait = if self.cause.is_some() { wait } else { Duration::ZERO };
        if self.due.is_none_or(|due| due > now) {
            self.due = Some((now + wait).min(self.turn + wait * LONGEST_WAITS).max(self.turn).max(now));
        }
    }

    pub fn wake_at(&self) -> Timestamp {
        self.due.unwrap_or(Timestamp::MAX)
    }

    /// The report that speaks for all: by preference one that still fires, about the faulty object itself.
    pub fn lead(&self) -> Option<RevisionId> {
        let rank = |member: &Member| (is_over(member.state), member.cause != self.cause, !member.is_blamed);
        let lead = self.members.iter().min_by_key(|(_, member)| rank(member));
        lead.map(|(incident, member)| RevisionId { incident: *incident, number: member.revision })
            .or(self.folded_away)
    }

    pub fn gist(&self, lead: &Report) -> Gist {
        Gist {
            state: lead.state,
            verdict: lead.diagnosis.verdict,
            cause: cause_of(lead),
            severity: lead.alerts.severity.clone(),
            incidents: self.members.len(),
        }
    }
}
