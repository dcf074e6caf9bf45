//! What a span's attributes say, by OpenTelemetry's conventions and the older ones of OpenTracing.

use inquest_schemas::{Span, SpanEvent, SpanKind, cut};

use crate::condense::pattern;

const MAX_TEXT_BYTES: usize = 300;
const MAX_EVENTS: usize = 32;
/// The most exact first.
const PEERS: [&str; 7] = [
    "peer.service",
    "server.address",
    "net.peer.name",
    "peer.hostname",
    "rpc.service",
    "db.system.name",
    "db.system",
];
const STATUS_CODES: [&str; 2] = ["http.response.status_code", "http.status_code"];
const SHOWN: [&str; 6] = [
    "http.route",
    "http.request.method",
    "http.method",
    "rpc.grpc.status_code",
    "service.version",
    "k8s.node.name",
];

/// Fills in a span from its own attributes, its events' and its resource's. Its kind must be set.
pub fn apply<'a>(span: &mut Span, attributes: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let attributes: Vec<_> = attributes.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    let get = |wanted: &str| attributes.iter().find(|(key, _)| *key == wanted).map(|(_, value)| *value);
    let first = |keys: &[&str]| keys.iter().find_map(|key| get(key));
    let text = |value: &str| cut(value, MAX_TEXT_BYTES).into_owned();

    span.namespace = span.namespace.take().or(first(&["k8s.namespace.name", "istio.namespace"]).map(text));
    // Istio reports a service as `NAME.NAMESPACE`.
    let name = span.namespace.as_ref().and_then(|home| span.service.strip_suffix(home)?.strip_suffix('.'));
    span.service.truncate(name.map_or(span.service.len(), str::len));
    span.pod = span.pod.take().or(get("k8s.pod.name").map(text));
    if matches!(span.kind, SpanKind::Client | SpanKind::Producer) {
        span.peer = span.peer.take().or(first(&PEERS).map(text));
    }
    let status = first(&STATUS_CODES).and_then(|code| code.parse::<u16>().ok());
    span.error |= get("error") == Some("true") || status.is_some_and(|code| code >= 500);
    let thrown: Vec<&str> =
        [first(&["exception.type", "error.kind"]), get("exception.message")].into_iter().flatten().collect();
    if !thrown.is_empty() {
        span.exception = Some(text(&thrown.join(": ")));
    }
    span.gc_pause_micros =
        span.gc_pause_micros.or(attributes.iter().find_map(|(key, value)| pause(key, value)));
    let shown =
        SHOWN.iter().chain(&STATUS_CODES).filter_map(|key| Some(((*key).to_owned(), text(get(key)?))));
    span.attributes.extend(shown);
}

/// Records an event. An error's message becomes the span's exception, unless it has one.
pub fn add_event<'a>(span: &mut Span, name: &str, attributes: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let (mut error, mut message) = (matches!(name, "exception" | "error"), None);
    for (key, value) in attributes {
        match key {
            "level" | "severity" | "log.severity" => {
                error |= ["error", "fatal"].iter().any(|level| value.eq_ignore_ascii_case(level))
            }
            "message" | "log.message" => message = Some(value),
            _ => {}
        }
    }
    if error && span.exception.is_none() {
        span.exception = Some(cut(message.unwrap_or(name), MAX_TEXT_BYTES).into_owned());
    }
    let event = SpanEvent { name: cut(name, MAX_TEXT_BYTES).into_owned(), error };
    if span.events.len() < MAX_EVENTS && !span.events.contains(&event) {
        span.events.push(event);
    }
}

/// Records a log entry of OpenTracing's kind, which has its name among its fields.
pub fn add_log(span: &mut Span, fields: &[(&str, &str)]) {
    let field = |wanted: &str| fields.iter().find(|(key, _)| *key == wanted).map(|(_, value)| *value);
    // The name is often a sentence, whose numbers would make each a new kind of event.
    let name = pattern(field("event").or(field("message")).unwrap_or("log"));
    add_event(span, &name, fields.iter().copied());
}

/// No convention names this attribute, so any such as `jvm.gc.pause_ms` is read. Without a unit it is in milliseconds.
fn pause(key: &str, value: &str) -> Option<u64> {
    let words = || key.split(['.', '_']);
    if !(words().any(|word| word == "gc")
        && words().any(|word| ["pause", "duration", "time"].contains(&word)))
    {
        return None;
    }
    let scale = match words().next_back()? {
        "s" | "seconds" => 1e6,
        "us" | "micros" => 1.0,
        "ns" | "nanos" => 1e-3,
        _ => 1e3,
    };
    value.parse::<f64>().ok().filter(|amount| *amount > 0.0).map(|amount| (amount * scale) as u64)
}
