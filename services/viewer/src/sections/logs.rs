//! What the cause and the subject logged, as templates.

use std::{cmp::Reverse, collections::HashSet};

use inquest_render::printable;
use inquest_schemas::{EvidenceKind, Log, LogLine, LogSeverity, LogTemplate};
use maud::{Markup, html};

use crate::case::Case;

const LOGS_READ: usize = 12;
const TEMPLATES_SHOWN: usize = 10;
const LINES_SHOWN: usize = 8;

pub fn draw(case: &Case) -> Option<Markup> {
    let logs = case.relevant(&[EvidenceKind::Log]).take(LOGS_READ);
    let logs = Vec::from_iter(logs.filter_map(|item| Some((item, item.body.parse::<Log>().ok()?))));
    let mut all =
        Vec::from_iter(logs.iter().flat_map(|(item, log)| log.templates.iter().map(|one| (*item, one))));
    all.sort_by_key(|(item, one)| {
        Reverse((one.severity, one.new == Some(true), case.cites(&item.id), one.count))
    });
    let mut seen = HashSet::new();
    all.retain(|(_, template)| seen.insert(&template.pattern));
    let whose = |item: &inquest_schemas::Evidence| html! { (printable(&item.subject.name)) " " (case.link(&item.id)) };
    let tail =
        logs.iter().find(|(item, log)| !log.lines.is_empty() && (case.cites(&item.id) || all.is_empty()));
    (tail.is_some() || !all.is_empty()).then(|| {
        html! {
            (templates(all.iter().take(TEMPLATES_SHOWN).map(|(item, template)| (*template, whose(item)))))
            @if let Some((item, log)) = tail {
                h3 { "The last lines of " @if log.previous { "the previous run of " } (whose(item)) }
                (lines(&log.lines[log.lines.len().saturating_sub(LINES_SHOWN)..]))
            }
        }
    })
}

pub fn templates<'a>(templates: impl Iterator<Item = (&'a LogTemplate, Markup)>) -> Markup {
    html! {
        ul.templates {
            @for (template, whose) in templates {
                @let (class, word) = match template.severity {
                    LogSeverity::Routine => ("plain", "routine"),
                    LogSeverity::Warning => ("warn", "warning"),
                    LogSeverity::Error => ("bad", "error"),
                    LogSeverity::Fatal => ("bad", "fatal"),
                };
                li {
                    span.tag.(class) { (word) }
                    div {
                        code title=(printable(&template.example)) {
                            @for (index, fixed) in template.pattern.split("<*>").enumerate() {
                                @if index > 0 { var { "<*>" } }
                                (printable(fixed))
                            }
                        }
                        small { @if template.new == Some(true) { span.tag.warn { "new" } " " } (whose) }
                    }
                    (histogram(&template.buckets))
                    span.number { "×" (template.count) }
                }
            }
        }
    }
}

fn histogram(buckets: &[u64]) -> Markup {
    let most = buckets.iter().copied().max().unwrap_or(0) as f64;
    let bars = buckets.iter().enumerate().filter(|(_, count)| **count > 0);
    let path = String::from_iter(
        bars.map(|(x, count)| format!("M{x} 20h.8v-{:.1}h-.8Z", (20.0 * *count as f64 / most).max(2.0))),
    );
    html! {
        svg.histogram viewBox=(format!("0 0 {} 20", buckets.len().max(12))) preserveAspectRatio="none" aria-hidden="true" {
            path d=(path) {}
        }
    }
}

pub fn lines(lines: &[LogLine]) -> Markup {
    html! {
        pre {
            @for line in lines {
                @if let Some(at) = line.at { time { (at.strftime("%H:%M:%S")) } " " }
                @for part in line.text.split('\n') { (printable(part)) "\n" }
            }
        }
    }
}
