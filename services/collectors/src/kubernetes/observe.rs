//! Turns what was selected into observations.

use std::cmp::Reverse;

use inquest_http::Failure;
use inquest_schemas::{Interval, Listing, ObjectRef, Scope};
use jiff::{SignedDuration, Timestamp};

use super::{
    View,
    index::{Index, Member},
    select::Selection,
};
use crate::provider::{Body, Findings, Observation};

const MAX_EVENTS: usize = 4000;
const MAX_EVENTS_OF_OBJECT: usize = 30;
const MAX_PAST_STATES: usize = 1000;
/// Of an object's earlier states, the first show the onset and the last how it ended.
const FIRST_AND_LAST_STATES: (usize, usize) = (3, 7);
const MAX_LISTED_NAMESPACES: usize = 50;
/// For how long after the window a listing still speaks for it, since collection may wait in a queue.
const LISTING_HOLDS: SignedDuration = SignedDuration::from_mins(15);

pub fn observe(view: &View, index: &Index, selection: &Selection, scope: &Scope, now: Timestamp) -> Findings {
    let members = || selection.chosen.iter().map(|key| &index.members[key]);
    let mut findings = Findings { gaps: [&view.gaps[..], &selection.gaps].concat(), ..Findings::default() };
    if selection.misses_something {
        findings.gaps.extend_from_slice(&view.minor_gaps);
    }
    let read_at = |origin| view.stale.iter().find(|(stale, _)| stale == origin).map_or(now, |(_, at)| *at);
    findings.observations.extend(members().filter_map(|member| member.current).map(|object| Observation {
        query: object.origin.clone(),
        subject: object.id.clone(),
        during: Interval::between(object.created.unwrap_or(scope.window.from), read_at(&object.origin)),
        body: Body::Object(object.clone()),
    }));
    findings.absorb(limited(members().flat_map(events), MAX_EVENTS, "events"));
    findings.absorb(limited(members().flat_map(past_states), MAX_PAST_STATES, "earlier states"));
    for namespace in selection.listed.iter().take(MAX_LISTED_NAMESPACES) {
        findings.observations.extend(listings(view, index, namespace, scope, now));
    }
    findings
}

fn limited(mut all: impl Iterator<Item = Observation>, limit: usize, what: &str) -> Findings {
    let observations = all.by_ref().take(limit).collect();
    let gap =
        all.next().map(|_| Failure::partial(format!("only the {limit} most relevant are kept")).gap(what));
    Findings { observations, gaps: gap.into_iter().collect() }
}

fn events(member: &Member) -> Vec<Observation> {
    let mut events = member.events.clone();
    // One event may have come from two files, or from both the watch and the journal.
    events.sort_by_key(|each| (&each.name, &each.event.message, Reverse((each.during.to, each.event.count))));
    events.dedup_by_key(|each| (&each.name, &each.event.message));
    events.sort_by_key(|each| (!each.event.warning, Reverse(each.during.to)));
    let node_uid = member.id.uid.as_ref().filter(|_| member.id.kind == "Node");
    let kept = events.into_iter().take(MAX_EVENTS_OF_OBJECT);
    kept.map(|each| Observation {
        query: each.origin.clone(),
        subject: ObjectRef { uid: each.subject.uid.as_ref().or(node_uid).cloned(), ..each.subject.clone() },
        during: each.during,
        body: Body::Event(each.event.clone()),
    })
    .collect()
}

fn past_states<'a>(member: &'a Member) -> impl Iterator<Item = Observation> + 'a {
    let (first, last) = FIRST_AND_LAST_STATES;
    let kept =
        member.past.iter().enumerate().filter(move |(at, _)| *at < first || at + last >= member.past.len());
    kept.map(|(_, past)| Observation {
        query: past.object.origin.clone(),
        subject: past.object.id.clone(),
        during: past.during,
        body: Body::PastObject(past.object.clone()),
    })
}

fn listings(view: &View, index: &Index, namespace: &str, scope: &Scope, now: Timestamp) -> Vec<Observation> {
    let subject = match namespace {
        "" => ObjectRef::new("Cluster", None, &scope.cluster),
        name => ObjectRef::new("Namespace", None, name),
    };
    let is_fresh = now.duration_since(scope.window.to) <= LISTING_HOLDS;
    let during = if is_fresh { Interval::between(scope.window.to.min(now), now) } else { Interval::at(now) };
    let mut complete: Vec<_> = (view.complete.iter())
        .filter(|list| !matches!(list.kind.name, "Pod" | "Event" | "Lease"))
        .filter(|list| list.kind.namespaced != namespace.is_empty())
        .filter(|list| list.namespace.as_ref().is_none_or(|listed| listed == namespace))
        .collect();
    complete.sort_by_key(|list| (list.kind.name, &list.origin));
    complete.dedup_by_key(|list| list.kind.name);
    let listing = |kind: &'static str| {
        let existing = index.of_kind(namespace, kind).filter(|(_, member)| member.current.is_some());
        Listing { kind: kind.to_owned(), names: existing.map(|(key, _)| key.2.to_owned()).collect() }
    };
    let observation = |list: &super::Complete| Observation {
        query: list.origin.clone(),
        subject: subject.clone(),
        during,
        body: Body::Listing(listing(list.kind.name)),
    };
    complete.into_iter().map(observation).collect()
}
