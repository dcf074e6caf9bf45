//! Whole traces, as waterfalls.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use inquest_render::printable;
use inquest_schemas::{EvidenceKind, Span, SpanKind, Trace};
use maud::{Markup, html};

use crate::{
    case::Case,
    words::{count, micros, percent},
};

const READ: usize = 12;
const SHOWN: usize = 3;
const SPANS_SHOWN: usize = 40;
const DEEPEST_INDENT: usize = 12;

pub fn draw(case: &Case) -> Option<Markup> {
    // A trace's subject is where it began, so the cause and the subject may be in any of them.
    let foci = case.blamed().into_iter().chain([&case.report.diagnosis.subject]);
    let services = Vec::from_iter(foci.map(|focus| format!(r#""service":"{}""#, focus.name)));
    let kept = case.collected().iter().filter(|item| item.kind == EvidenceKind::Trace);
    let mut kept =
        Vec::from_iter(kept.filter(|item| services.iter().any(|text| item.body.as_str().contains(text))));
    kept.splice(..0, case.relevant(&[EvidenceKind::Trace]));
    let mut seen = HashSet::new();
    kept.retain(|item| seen.insert(&item.id));
    let mut traces = Vec::from_iter(
        kept.iter().take(READ).filter_map(|item| Some((&item.id, item.body.parse::<Trace>().ok()?))),
    );
    traces.retain(|(_, trace)| !trace.spans.is_empty());
    traces.sort_by_key(|(id, trace)| {
        let passes = trace.spans.iter().any(|span| is_blamed(case, span));
        Reverse((
            case.cites(id),
            passes,
            trace.spans.iter().any(|span| span.error),
            trace.spans[0].duration_micros,
        ))
    });
    // One of each kind, so that a usual trace stands beside a slow one.
    let mut reasons = HashSet::new();
    traces.retain(|(id, trace)| reasons.insert(trace.reason.clone()) || case.cites(id));
    (!traces.is_empty()).then(|| {
        html! {
            @for (index, (id, trace)) in traces.iter().take(SHOWN).enumerate() {
                details open[index == 0] {
                    summary {
                        strong { (printable(&trace.spans[0].operation)) } " " span.tag { (printable(&trace.reason)) } " "
                        span.quiet { (micros(trace.spans[0].duration_micros)) ", " (count(trace.spans.len(), "span")) }
                    }
                    (waterfall(case, trace, SPANS_SHOWN))
                    p.quiet { "Trace " code { (printable(&trace.trace_id)) } " " (case.link(id)) }
                }
            }
        }
    })
}

fn is_blamed(case: &Case, span: &Span) -> bool {
    case.blamed().is_some_and(|blamed| blamed.name == span.service)
}

pub fn waterfall(case: &Case, trace: &Trace, most: usize) -> Markup {
    let start = trace.spans.iter().map(|span| span.start).min().unwrap_or_default();
    let offset = |span: &Span| span.start.duration_since(start).as_micros() as f64;
    let total = trace.spans.iter().map(|span| offset(span) + span.duration_micros as f64).fold(0.0, f64::max);
    let mut depths = HashMap::new();
    let mut rows = Vec::from_iter(trace.spans.iter().enumerate().map(|(place, span)| {
        let depth = span.parent.as_ref().and_then(|parent| depths.get(parent)).map_or(0, |depth| depth + 1);
        depths.insert(&span.id, depth);
        (place, depth, span)
    }));
    rows.sort_by_key(|(_, _, span)| Reverse((span.error, span.duration_micros)));
    rows.truncate(most);
    rows.sort_by_key(|(place, ..)| *place);
    let left_out = trace.spans.len() - rows.len() + trace.left_out as usize;
    html! {
        ol.waterfall {
            @for (_, depth, span) in rows {
                li.error[span.error].blamed[is_blamed(case, span)].client[span.kind == SpanKind::Client] {
                    div title=(printable(&span.operation)) {
                        @for _ in 0..depth.min(DEEPEST_INDENT) { i {} }
                        strong { (printable(&span.service)) } " "
                        @if span.kind == SpanKind::Client { "calls " }
                        (printable(&span.operation))
                    }
                    svg.lane aria-hidden="true" {
                        svg x=(percent(offset(span), total)) {
                            rect width="2" height="100%" {}
                            rect width=(percent(span.duration_micros as f64, total)) height="100%" rx="3" {}
                        }
                    }
                    span { (micros(span.duration_micros)) }
                    @if span.error { small { "failed" @if let Some(why) = &span.exception { ": " (printable(why)) } } }
                }
            }
        }
        @if left_out > 0 { p.quiet { "Not shown: " (count(left_out, "shorter span")) "." } }
    }
}
