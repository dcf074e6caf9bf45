use inquest_schemas::{Calls, Interval, ObjectRef, SpanKind, Trace};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::*;
use crate::{Files, provider::Body};

const START: Timestamp = Timestamp::constant(1_800_000_000, 0);

fn span(id: &str, parent: &str, service: &str, kind: SpanKind, from_ms: i64, ms: u64) -> Span {
    Span {
        trace_id: "t".into(),
        id: id.into(),
        parent: Some(parent.to_owned()).filter(|parent| !parent.is_empty()),
        service: service.into(),
        operation: format!("op-{id}"),
        kind,
        start: START + SignedDuration::from_millis(from_ms),
        duration_micros: ms * 1000,
        ..Span::default()
    }
}

fn condensed(spans: &[Span]) -> (Vec<Calls>, Vec<Trace>) {
    let window = Interval::between(START, START + SignedDuration::from_mins(10));
    let scope = Scope::new("test", ObjectRef::new("Namespace", None, "shop"), window);
    let (mut calls, mut traces) = (Vec::new(), Vec::new());
    for observation in condense(spans, &scope, &"test".into()).observations {
        match observation.body {
            Body::Calls(body) => calls.push(*body),
            Body::Trace(body) => traces.push(body),
            _ => unreachable!("spans give only calls and traces"),
        }
    }
    (calls, traces)
}

fn of<'a>(calls: &'a [Calls], service: &str) -> &'a Calls {
    calls.iter().find(|calls| calls.service == service).unwrap()
}

fn checkout() -> Vec<Span> {
    vec![
        Span { error: true, ..span("a", "", "web", SpanKind::Server, 0, 100) },
        span("b", "a", "web", SpanKind::Client, 10, 50),
        Span { error: true, ..span("c", "b", "cart", SpanKind::Server, 25, 20) },
        Span { peer: Some("db".into()), ..span("d", "a", "web", SpanKind::Client, 40, 40) },
    ]
}

#[test]
fn time_is_split_between_a_service_the_network_and_its_callees() {
    let (calls, _) = condensed(&[checkout(), checkout()].concat());
    let (web, cart) = (&of(&calls, "web").buckets[0], &of(&calls, "cart").buckets[0]);
    assert_eq!((web.count, web.own.mean, web.errors, web.own_errors), (1, 30_000, 1, 0));
    assert_eq!((cart.own.mean, cart.gap.unwrap().mean, cart.own_errors), (20_000, 30_000, 1));
    assert!(of(&calls, "db").unanswered);
    assert_eq!(of(&calls, "web").steps, ["call cart: op-c", "call db: op-d"]);
}

#[test]
fn spans_outside_the_window_are_the_baseline_and_show_a_missing_step() {
    let earlier =
        |span: Span| Span { trace_id: "u".into(), start: span.start - SignedDuration::from_hours(2), ..span };
    let spans: Vec<Span> =
        checkout().into_iter().map(earlier).chain(checkout().into_iter().take(3)).collect();
    let (calls, _) = condensed(&spans);
    let web = of(&calls, "web");
    assert_eq!((&web.outside.as_ref().unwrap().steps, &web.buckets[0].steps), (&vec![1, 1], &vec![1, 0]));
}

#[test]
fn a_huge_trace_keeps_its_longest_spans_and_a_cycle_is_dropped() {
    let mut spans = checkout();
    spans.extend((0..1000).map(|n| span(&format!("x{n}"), "a", "web", SpanKind::Internal, 1, 1)));
    spans.extend([
        span("p", "q", "loop", SpanKind::Server, 0, 1),
        span("q", "p", "loop", SpanKind::Server, 0, 1),
    ]);
    let (calls, traces) = condensed(&spans);
    assert_eq!((traces.len(), traces[0].spans.len(), traces[0].left_out), (1, 300, 704));
    assert!(traces[0].spans.iter().any(|span| span.service == "cart"));
    assert!(calls.iter().all(|calls| calls.service != "loop"));
}

#[test]
fn otlp_lines_are_found_by_content() {
    let text = |key: &str, value: &str| json!({"key": key, "value": {"stringValue": value}});
    let line = json!({"resourceSpans": [{
        "resource": {"attributes": [text("service.name", "cart"), text("k8s.namespace.name", "shop")]},
        "scopeSpans": [{"spans": [{
            "traceId": "ab", "spanId": "cd", "parentSpanId": "", "name": "GET /", "kind": 2,
            "startTimeUnixNano": "1800000000000000000", "endTimeUnixNano": 1_800_000_003_000_000_000_u64,
            "attributes": [{"key": "jvm.gc.pause_ms", "value": {"intValue": "2800"}}],
            "events": [{"name": "exception", "attributes": [text("exception.type", "Timeout")]}],
            "status": {"code": "STATUS_CODE_ERROR"},
        }]}],
    }]});
    let other = json!({"resourceMetrics": []});
    let files = Files::from_memory(vec![("spans".into(), format!("{other}\n{line}\n{line}\n").into_bytes())]);
    let [read, _] = &files.spans[..] else { panic!("{:?}", files.unused) };
    assert_eq!((read.kind, read.duration_micros, read.error), (SpanKind::Server, 3_000_000, true));
    assert_eq!((read.gc_pause_micros, read.exception.as_deref()), (Some(2_800_000), Some("Timeout")));
    assert_eq!(read.events, [inquest_schemas::SpanEvent { name: "exception".into(), error: true }]);
    assert_eq!((read.namespace.as_deref(), &read.parent), (Some("shop"), &None));
}

#[test]
fn a_spans_logs_are_its_events() {
    let pair = |key: &str, value: &str| json!({"key": key, "value": value});
    let logs = |fields: &str| {
        json!([
            {fields: [pair("message", "cache miss 12")]},
            {fields: [pair("event", "error"), pair("message", "no stock")]},
        ])
    };
    let jaeger = json!({"processes": {}, "spans": [{
        "traceID": "a", "spanID": "b", "processID": "p", "operationName": "buy", "startTime": 1, "duration": 1,
        "logs": logs("fields"),
    }]});
    let skywalking = json!({"spans": [{
        "traceId": "a", "segmentId": "s", "spanId": 0, "parentSpanId": -1, "serviceCode": "cart",
        "startTime": 1, "endTime": 2, "type": "Entry", "logs": logs("data"),
    }]});
    for trace in [jaeger, skywalking] {
        let span = formats::read(trace.to_string().as_bytes()).unwrap().remove(0);
        let events: Vec<_> = span.events.iter().map(|event| (&*event.name, event.error)).collect();
        assert_eq!(events, [("cache miss <*>", false), ("error", true)]);
        assert_eq!(span.exception.as_deref(), Some("no stock"));
    }
}
