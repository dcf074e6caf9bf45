//! Changes, events and alerts, in the order that they began.

use std::collections::BTreeMap;

use inquest_render::printable;
use inquest_schemas::{Event, EvidenceId, EvidenceKind, Interval, OomKill, cut};
use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};

use crate::{
    case::{Case, named},
    words::{count, percent},
};

const EVENTS_READ: usize = 500;
const EVENTS_SHOWN: usize = 12;
const LONGEST_TEXT: usize = 240;

struct Entry<'a> {
    during: Interval,
    /// Also its class.
    kind: &'static str,
    title: String,
    text: String,
    evidence: Option<&'a EvidenceId>,
}

pub fn draw(case: &Case) -> Option<Markup> {
    let mut events = events(case);
    events.sort_by_key(|entry| (!entry.evidence.is_some_and(|id| case.cites(id)), entry.kind != "warning"));
    let left_out = events.drain(EVENTS_SHOWN.min(events.len())..).count();
    let mut entries = Vec::from_iter(changes(case).chain(onset(case)).chain(events).chain(alerts(case)));
    entries.sort_by_key(|entry| entry.during.from.as_second());
    let whole = entries.iter().map(|entry| entry.during).reduce(|a, b| a.hull(&b))?;
    // A change of last week would squeeze all else into a corner.
    let from = case.context.map_or(whole.from, |context| whole.from.max(context.scope.window.from));
    let seconds = |moment: Timestamp| moment.max(from).duration_since(from).as_secs_f64();
    let x = |moment| percent(seconds(moment), seconds(whole.to));
    let day = |moment: Timestamp| moment.strftime("%Y-%m-%d").to_string();
    let is_routine =
        |entry: &Entry| entry.kind == "event" && !entry.evidence.is_some_and(|id| case.cites(id));
    let routine = entries.iter().filter(|entry| is_routine(entry)).count();
    Some(html! {
        ol.timeline {
            @for entry @ Entry { during, kind, title, text, evidence } in &entries {
                li.(kind).routine[is_routine(entry)] {
                    time datetime=(format!("{:.0}", during.from)) {
                        @if day(during.from) != day(whole.to) { small { (day(during.from)) } }
                        (during.from.strftime("%H:%M:%S"))
                    }
                    span.tag { (kind) }
                    div {
                        strong { (printable(title)) } " "
                        span.quiet { (printable(&cut(text, LONGEST_TEXT))) } " "
                        @if let Some(id) = evidence { (case.link(id)) }
                    }
                    svg.lane aria-hidden="true" {
                        @if let Some(onset) = case.onset() { line.onset x1=(x(onset)) x2=(x(onset)) y1="0" y2="100%" {} }
                        line.span x1=(x(during.from)) x2=(x(during.to)) y1="16" y2="16" {}
                    }
                }
            }
        }
        p.quiet {
            @if routine > 0 { label { input type="checkbox"; " Show " (count(routine, "routine event")) } }
            "Times are UTC, on " (day(whole.to)) " unless dated."
            @if left_out > 0 { " The evidence holds " (count(left_out, "more kind")) " of event." }
        }
    })
}

fn changes<'a>(case: &Case<'a>) -> impl Iterator<Item = Entry<'a>> {
    case.report.diagnosis.changes.iter().map(|change| {
        let value = |value: &Option<String>| value.clone().unwrap_or_else(|| "unset".to_owned());
        let fields = change
            .fields
            .iter()
            .map(|field| format!("{} {} → {}", field.path, value(&field.before), value(&field.after)));
        let revision = change.revision.map(|number| format!(" revision {number}")).unwrap_or_default();
        Entry {
            during: Interval::at(change.at),
            kind: "change",
            title: format!("{}{revision}", named(&change.subject)),
            text: Vec::from_iter(fields).join("; "),
            evidence: change.citations.first(),
        }
    })
}

fn onset<'a>(case: &Case<'a>) -> Vec<Entry<'a>> {
    let Some(timing) = case.report.diagnosis.timing else { return Vec::new() };
    let lasted = SignedDuration::from_secs(timing.duration_seconds.try_into().unwrap_or(i64::MAX));
    let end = timing.onset.checked_add(lasted).unwrap_or(timing.onset);
    let entry = |during, kind, title: &str| Entry {
        during,
        kind,
        title: title.to_owned(),
        text: String::new(),
        evidence: None,
    };
    let mut entries =
        vec![entry(Interval::between(timing.onset, end), "onset", "The earliest effect in the evidence")];
    entries.extend(timing.recovered.then(|| entry(Interval::at(end), "recovery", "Recovered")));
    entries
}

/// One entry for each alert name.
fn alerts<'a>(case: &Case<'a>) -> Vec<Entry<'a>> {
    let Some(scope) = case.context.map(|context| &context.scope) else { return Vec::new() };
    let mut by_name = BTreeMap::new();
    for alert in &scope.alerts {
        let during = Interval::between(alert.starts_at, alert.resolved_at.unwrap_or(scope.window.to));
        let text = ["summary", "description"].iter().find_map(|key| alert.annotations.get(*key));
        let (title, text) = (alert.name().to_owned(), text.cloned().unwrap_or_default());
        let entry = by_name.entry(alert.name()).or_insert(Entry {
            during,
            kind: "alert",
            title,
            text,
            evidence: None,
        });
        entry.during = entry.during.hull(&during);
    }
    by_name.into_values().collect()
}

/// One entry for each reason, since every pod of a workload repeats it.
fn events<'a>(case: &Case<'a>) -> Vec<Entry<'a>> {
    let mut by_reason = BTreeMap::new();
    for item in case.relevant(&[EvidenceKind::Event, EvidenceKind::OomKill]).take(EVENTS_READ) {
        let (warning, reason, message, times) =
            match (item.body.parse::<Event>(), item.body.parse::<OomKill>()) {
                (Ok(event), _) => (event.warning, event.reason, event.message, event.count),
                (_, Ok(kill)) => (true, "OOM kill".to_owned(), kill.line, 1),
                _ => continue,
            };
        let (entry, total, subjects) = by_reason.entry((reason.clone(), warning)).or_insert_with(|| {
            let (kind, text) = (if warning { "warning" } else { "event" }, message);
            (
                Entry { during: item.during, kind, title: reason, text, evidence: Some(&item.id) },
                0u64,
                Vec::new(),
            )
        });
        (entry.during, *total) = (entry.during.hull(&item.during), total.saturating_add(times));
        if !subjects.contains(&&item.subject.name) {
            subjects.push(&item.subject.name);
        }
    }
    let counted = |(entry, total, subjects): (Entry<'a>, u64, Vec<&String>)| {
        let times = if total > 1 { format!(" ×{total}") } else { String::new() };
        let others = if subjects.len() > 1 {
            format!(" and {}", count(subjects.len() - 1, "other"))
        } else {
            String::new()
        };
        Entry {
            title: entry.title + &times,
            text: format!("{}{others}: {}", subjects[0], entry.text),
            ..entry
        }
    };
    by_reason.into_values().map(counted).collect()
}
