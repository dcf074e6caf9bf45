//! Each kind of evidence as short lines of text.

use std::{cmp::Reverse, collections::HashMap};

use inquest_schemas::{
    Calls, Event, Evidence, EvidenceKind, Flow, Interval, Listing, Log, LogSeverity, LogTemplate, OomKill,
    Series, Tally, Trace, cut,
};
use jiff::Timestamp;

use super::{WITHHELD, object, showable};
use crate::wording::{count, seconds};

const LONGEST_LINE: usize = 400;
const POINTS_SHOWN: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub text: String,
    pub tone: Tone,
    /// Null when only the evidence as a whole has a time.
    pub during: Option<Interval>,
    /// Whether it is one of a log's own lines, in their order, and not a summary.
    pub is_verbatim: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    /// It addressed a model, and cannot be quoted.
    Withheld,
    Plain,
    /// Trouble that was over well before the alert.
    Past,
    /// An error that the log's baseline has too.
    Usual,
    Trouble,
}

impl Line {
    fn new(text: &str, tone: Tone, during: Option<Interval>) -> Self {
        let (text, tone) = match showable(text) {
            Some(text) => (cut(&text, LONGEST_LINE).into_owned(), tone),
            None => (WITHHELD.to_owned(), Tone::Withheld),
        };
        Self { text, tone, during, is_verbatim: false }
    }

    fn plain(text: String) -> Self {
        Self::new(&text, Tone::Plain, None)
    }

    fn troubled_if(troubled: bool, text: String) -> Self {
        Self::new(&text, if troubled { Tone::Trouble } else { Tone::Plain }, None)
    }
}

pub fn title(item: &Evidence) -> String {
    let subject = &item.subject;
    let title = match item.kind {
        EvidenceKind::Object => format!("state of {subject}"),
        EvidenceKind::PastObject => format!("state of {subject} until {}", clock(item.during.to)),
        EvidenceKind::Log => {
            let log: Log = item.body.parse().unwrap_or_default();
            let container = log.container.map(|name| format!(", container {name}")).unwrap_or_default();
            format!("log of {subject}{container}{}", if log.previous { ", before its restart" } else { "" })
        }
        kind => format!("{} of {subject}", kind.as_str().replace('_', " ")),
    };
    Line::plain(title).text
}

/// The most telling first, so that a head of them is worth reading.
pub fn lines(item: &Evidence) -> Vec<Line> {
    let body = &item.body;
    let lines = match item.kind {
        EvidenceKind::Object | EvidenceKind::PastObject => {
            body.parse().map(|value| object::fields(&value).into_iter().map(Line::plain).collect())
        }
        EvidenceKind::Listing => body.parse().map(listing),
        EvidenceKind::Event => body.parse().map(|body| event(body, item.during)),
        EvidenceKind::Log => body.parse().map(log),
        EvidenceKind::OomKill => body.parse().map(|kill: OomKill| vec![Line::troubled_if(true, kill.line)]),
        EvidenceKind::Series => body.parse().map(series),
        EvidenceKind::Calls => body.parse().map(calls),
        EvidenceKind::Trace => body.parse().map(trace),
        EvidenceKind::Flow => body.parse().map(flow),
    };
    lines.unwrap_or_default()
}

fn clock(moment: Timestamp) -> String {
    moment.strftime("%H:%M:%S").to_string()
}

fn minute(millis: i64) -> String {
    Timestamp::from_millisecond(millis).unwrap_or_default().strftime("%H:%M").to_string()
}

fn listing(Listing { kind, names }: Listing) -> Vec<Line> {
    if names.is_empty() {
        return vec![Line::plain(format!("no {kind} exists"))];
    }
    names.chunks(8).map(|names| Line::plain(format!("{kind} names: {}", names.join(", ")))).collect()
}

fn event(Event { warning, reason, message, count: times, .. }: Event, during: Interval) -> Vec<Line> {
    vec![
        Line::troubled_if(warning, format!("{reason}: {message}")),
        Line::plain(format!("(seen {}, last at {})", count(times, "time"), clock(during.to))),
    ]
}

/// Each notable template's example with its count, and then the lines themselves.
fn log(Log { lines, templates, .. }: Log) -> Vec<Line> {
    let mut notable: Vec<_> = templates.iter().filter(|each| tone_of(each) != Tone::Plain).collect();
    notable.sort_by_key(|each| Reverse((tone_of(each), each.severity, each.count)));
    let mut shown = Vec::new();
    for template in notable {
        shown
            .extend(template.example.lines().map(|text| Line::new(text, tone_of(template), template.during)));
        let last =
            template.during.map(|during| format!(", last at {}", clock(during.to))).unwrap_or_default();
        let novelty = match template.new {
            Some(true) => ", new",
            Some(false) => ", also in the baseline",
            None => "",
        };
        shown.push(Line::plain(format!("(seen {}{last}{novelty})", count(template.count, "time"))));
    }
    let pieces: Vec<_> =
        templates.iter().map(|each| (each.pattern.split("<*>").collect::<Vec<_>>(), each)).collect();
    for line in lines {
        let fitting = pieces.iter().filter(|(pieces, _)| fits(&line.text, pieces));
        let closest = fitting.max_by_key(|(pieces, _)| pieces.iter().map(|piece| piece.len()).sum::<usize>());
        let tone = closest.map_or(Tone::Plain, |(_, template)| tone_of(template));
        shown.push(Line { is_verbatim: true, ..Line::new(&line.text, tone, line.at.map(Interval::at)) });
    }
    shown
}

fn tone_of(template: &LogTemplate) -> Tone {
    match (template.severity, template.new) {
        _ if template.pattern == "<*>" => Tone::Plain,
        (LogSeverity::Error | LogSeverity::Fatal, Some(false)) => Tone::Usual,
        (LogSeverity::Error | LogSeverity::Fatal, _) | (LogSeverity::Warning, Some(true)) => Tone::Trouble,
        _ => Tone::Plain,
    }
}

/// Whether the text has a template's fixed pieces, in order.
fn fits(text: &str, pieces: &[&str]) -> bool {
    let mut words = pieces.iter().flat_map(|piece| piece.split_whitespace());
    words.try_fold(text, |rest, word| Some(rest.split_once(word)?.1)).is_some()
}

/// Three significant digits.
fn figure(value: f64) -> String {
    format!("{value:.2e}").parse().unwrap_or(value).to_string()
}

fn series(Series { metric, labels, points }: Series) -> Vec<Line> {
    let telling =
        labels.iter().filter(|(name, _)| !["namespace", "instance", "job", "id"].contains(&name.as_str()));
    let labels: Vec<_> = telling.map(|(name, value)| format!("{name}={value}")).collect();
    let name = format!("{metric} {{{}}}", labels.join(", "));
    let by_value = |a: &&(i64, f64), b: &&(i64, f64)| a.1.total_cmp(&b.1);
    let (Some(first), Some(peak), Some(last)) =
        (points.first(), points.iter().max_by(by_value), points.last())
    else {
        return vec![Line::plain(format!("{name}: no points"))];
    };
    let course = format!(
        "first {}, peak {} at {}, last {}",
        figure(first.1),
        figure(peak.1),
        minute(peak.0),
        figure(last.1)
    );
    let highest =
        points.chunks(points.len().div_ceil(POINTS_SHOWN)).filter_map(|part| part.iter().max_by(by_value));
    let shown: Vec<_> = highest.map(|(at, value)| format!("{} {}", minute(*at), figure(*value))).collect();
    vec![
        Line::plain(format!("{name}: {course}")),
        Line::plain(format!("highest over time: {}", shown.join(", "))),
    ]
}

fn micros(micros: u64) -> String {
    seconds(micros as f64 / 1e6)
}

fn calls(calls: Calls) -> Vec<Line> {
    let describe = |tally: &Tally| {
        let gap = tally.gap.map(|gap| format!(", on the way {}", micros(gap.median))).unwrap_or_default();
        let (all, own) = (micros(tally.duration.median), micros(tally.own.median));
        format!("{}, {} failed, median {all}, own time {own}{gap}", count(tally.count, "call"), tally.errors)
    };
    let caller = calls.caller.map(|caller| format!(" from {}", caller.service)).unwrap_or_default();
    let name = format!("{} {}{caller}", calls.service, calls.operation);
    let worst = calls.buckets.iter().max_by_key(|tally| (tally.errors, tally.duration.median));
    let worst = worst.map(|tally| format!("{name}, worst at {}: {}", minute(tally.at), describe(tally)));
    let before = calls.outside.as_ref().map(|tally| format!("baseline: {}", describe(tally)));
    let errors = calls.exceptions.iter().map(|text| Line::troubled_if(true, format!("{name}: {text}")));
    let buckets = calls.buckets.iter().map(|tally| format!("{}: {}", minute(tally.at), describe(tally)));
    errors.chain(worst.into_iter().chain(before).chain(buckets).map(Line::plain)).collect()
}

fn trace(Trace { trace_id, reason, spans, .. }: Trace) -> Vec<Line> {
    let mut lines = vec![Line::plain(format!(
        "trace {trace_id}, kept as {reason}, {}",
        count(spans.len() as u64, "span")
    ))];
    let mut depths = HashMap::new();
    for span in &spans {
        let depth = span.parent.as_ref().and_then(|parent| depths.get(parent)).map_or(0, |depth| depth + 1);
        depths.insert(&span.id, depth);
        let mut text = format!(
            "{} {} {}: {}",
            "-".repeat(depth),
            span.service,
            span.operation,
            micros(span.duration_micros)
        );
        text.extend(
            span.gc_pause_micros.map(|pause| format!(", paused {} for garbage collection", micros(pause))),
        );
        text.extend(
            span.error.then(|| format!(", failed {}", span.exception.as_deref().unwrap_or_default())),
        );
        lines.push(Line::troubled_if(span.error, text));
    }
    lines
}

fn flow(flow: Flow) -> Vec<Line> {
    let port = flow.port.map(|port| format!(" port {port}")).unwrap_or_default();
    let why = flow.drop_reason.as_deref().unwrap_or_default();
    let text = format!(
        "{} to {}{port}: {} {why} ({})",
        flow.source,
        flow.destination,
        flow.verdict,
        count(flow.count, "time")
    );
    vec![Line::troubled_if(flow.verdict == "DROPPED", text)]
}
