//! The OpenAPI document. `schemas/json/openapi.json` is a copy of it.

use std::sync::LazyLock;

use axum::{Json, Router, routing::get};
use inquest_archive::{PASSED_OVER, Page};
use inquest_schemas::{Digest, Evidence, EvidenceKind, Export, IncidentId, IncidentState, Report, Verdict};
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use super::session::COOKIE_NAME;

const JSON: &str = "application/json";

pub fn routes() -> Router {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(document);
    Router::new().route("/openapi.json", get(async || Json(&*DOCUMENT)))
}

fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut types = settings.for_serialize().into_generator();
    let paths = [reading(&mut types), pages(&mut types), posting(), operating()].concat();
    let mut schemas = types.take_definitions(true);
    schemas.insert("Error".into(), json!({
        "type": "object", "required": ["error"],
        "properties": {
            "error": {"type": "string"},
            "field": {"type": "string", "description": "The place in a webhook, such as `alerts[2].startsAt`."},
        },
    }));
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Inquest",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "On loopback, a token that is not set is not needed. Ignore fields that you do not know.",
            "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
        },
        "security": [{"bearer": []}, {"basic": []}, {"session": []}],
        "paths": Value::from_iter(paths),
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer", "description": "The read token, or for alerts the ingest token."},
                "basic": {"type": "http", "scheme": "basic", "description": "The token as the password, with any user name."},
                "session": {"type": "apiKey", "in": "cookie", "name": COOKIE_NAME, "description": "Set by `/sign-in`. It only reads."},
            },
        },
    })
}

type Paths = Vec<(&'static str, Value)>;

fn schema<T: JsonSchema>(types: &mut SchemaGenerator) -> Value {
    types.subschema_for::<T>().into()
}

fn answer(description: &str, media: &str, schema: Value) -> Value {
    json!({"description": description, "content": {media: {"schema": schema}}})
}

fn text(description: &str, media: &str) -> Value {
    answer(description, media, json!({"type": "string"}))
}

fn error(description: &str) -> Value {
    answer(description, JSON, json!({"$ref": "#/components/schemas/Error"}))
}

fn query(name: &str, description: &str, schema: Value) -> Value {
    json!({"name": name, "in": "query", "description": description, "schema": schema})
}

/// A route that takes the read token. Its path parameters are read from `path`.
fn read(
    types: &mut SchemaGenerator,
    [path, id, summary]: [&'static str; 3],
    found: Value,
    queries: &[Value],
) -> (&'static str, Value) {
    let in_path = [
        ("id", schema::<IncidentId>(types)),
        ("number", json!({"type": "integer", "minimum": 1})),
        ("hash", schema::<Digest>(types)),
    ];
    let in_path = (in_path.into_iter().filter(|(name, _)| path.contains(&format!("{{{name}}}"))))
        .map(|(name, schema)| json!({"name": name, "in": "path", "required": true, "schema": schema}));
    let mut refused = error(
        "400: a bad parameter. 401: no token. 403: another origin. 404: not in the archive. 5xx: the archive failed.",
    );
    refused["content"]["text/html"] = json!({"schema": {"type": "string"}});
    let operation = json!({
        "operationId": id, "summary": summary,
        "parameters": Value::from_iter(in_path.chain(queries.iter().cloned())),
        "responses": {"200": found, "4XX": refused, "5XX": refused},
    });
    (path, json!({"get": operation}))
}

fn list_parameters(types: &mut SchemaGenerator) -> Vec<Value> {
    let words = |name, description| query(name, description, json!({"type": "string"}));
    let all = format!("Do not stop after passing over {PASSED_OVER} incidents that do not match.");
    vec![
        query(
            "limit",
            "More than 1,000 counts as 1,000.",
            json!({"type": "integer", "minimum": 1, "default": 50}),
        ),
        query("cursor", "An earlier page's `next_cursor`.", schema::<IncidentId>(types)),
        words("q", "Words that must all occur in the id, the subjects, the cause's id or the summary."),
        words("namespace", "Of the subject or of the cause."),
        query("verdict", "Of the report that stands.", schema::<Verdict>(types)),
        query("state", "Of the report that stands.", schema::<IncidentState>(types)),
        words("cause", "A cause's id, or its family, such as `image`."),
        words("since", "Opened since a time such as `2026-03-01T02:00Z`, or an age such as `7d`."),
        words("until", "Opened until such a time or age."),
        query("all", &all, json!({"type": "boolean", "default": false})),
    ]
}

fn reading(types: &mut SchemaGenerator) -> Paths {
    let revision = query("revision", "An earlier revision.", json!({"type": "integer", "minimum": 1}));
    let routes = [
        (
            ["/v1/incidents", "listIncidents", "Incidents, newest first"],
            schema::<Page>(types),
            list_parameters(types),
        ),
        (
            ["/v1/incidents/{id}/report", "getReport", "The report that stands"],
            schema::<Report>(types),
            vec![revision],
        ),
        (
            ["/v1/incidents/{id}/evidence/{hash}", "getEvidence", "A piece of evidence"],
            schema::<Evidence>(types),
            vec![],
        ),
        (
            ["/v1/incidents/{id}/export", "exportIncident", "The whole incident, as a download"],
            schema::<Export>(types),
            vec![],
        ),
        (["/openapi.json", "getOpenApi", "This document"], json!({"type": "object"}), vec![]),
    ];
    routes.map(|(route, schema, queries)| read(types, route, answer(route[2], JSON, schema), &queries)).into()
}

fn pages(types: &mut SchemaGenerator) -> Paths {
    let collected = vec![
        query("kind", "Only evidence of this kind.", schema::<EvidenceKind>(types)),
        query("skip", "How many to leave out at the start.", json!({"type": "integer", "minimum": 0})),
    ];
    let (html, markdown) = ("text/html", "text/markdown");
    let routes = [
        (["/", "viewList", "The list page"], html, list_parameters(types)),
        (["/incidents/{id}", "viewIncident", "The page of the report that stands"], html, vec![]),
        (["/incidents/{id}/revisions/{number}", "viewRevision", "The page of one revision"], html, vec![]),
        (
            ["/incidents/{id}/revisions/{number}/evidence", "viewCollected", "All its evidence"],
            html,
            collected,
        ),
        (
            ["/incidents/{id}/revisions/{number}/report.md", "getMarkdown", "Its report, as a download"],
            markdown,
            vec![],
        ),
        (
            ["/incidents/{id}/evidence/{hash}", "viewEvidence", "The page of a piece of evidence"],
            html,
            vec![],
        ),
        (["/metrics", "getMetrics", "Inquest's own metrics"], "application/openmetrics-text", vec![]),
    ];
    routes.map(|(route, media, queries)| read(types, route, text(route[2], media), &queries)).into()
}

fn posting() -> Paths {
    let status = json!({"enum": ["firing", "resolved"]});
    let labels = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let time = json!({"type": "string", "format": "date-time"});
    let alert = json!({
        "type": "object", "required": ["labels"],
        "properties": {"status": status, "labels": labels, "annotations": labels, "startsAt": time, "endsAt": time},
    });
    let webhook = json!({
        "type": "object", "required": ["alerts"],
        "properties": {"status": status, "alerts": {"type": "array", "items": alert}},
    });
    let accepted =
        json!({"type": "object", "required": ["accepted"], "properties": {"accepted": {"type": "integer"}}});
    let alerts = json!({
        "operationId": "postAlerts", "summary": "Takes an Alertmanager or Grafana webhook, with the ingest token",
        "security": [{"bearer": []}, {"basic": []}],
        "requestBody": {"required": true, "content": {JSON: {"schema": webhook}}},
        "responses": {
            "200": answer("Every alert is on the broker's disk", JSON, accepted),
            "400": error("None was taken"), "401": error("No token"), "403": error("Another origin"),
            "413": error("The body is over 64 MiB"), "503": error("The broker is away or full"),
        },
    });
    let form = json!({
        "type": "object", "required": ["token"],
        "properties": {"token": {"type": "string"}, "next": {"type": "string", "description": "The path to go on to."}},
    });
    let sign_in = json!({
        "operationId": "signIn", "summary": "Trades the read token, if one is set, for a cookie", "security": [],
        "requestBody": {"required": true, "content": {"application/x-www-form-urlencoded": {"schema": form}}},
        "responses": {"303": {"description": "Signed in"}, "401": text("A wrong token", "text/html"), "403": error("Another origin")},
    });
    let sign_out = json!({
        "operationId": "signOut", "summary": "Removes the cookie", "security": [],
        "responses": {"303": {"description": "Signed out"}, "403": error("Another origin")},
    });
    [("/v1/alerts", alerts), ("/sign-in", sign_in), ("/sign-out", sign_out)]
        .map(|(path, it)| (path, json!({"post": it})))
        .into()
}

fn operating() -> Paths {
    let probe = |id, summary, responses| json!({"get": {"operationId": id, "summary": summary, "security": [], "responses": responses}});
    let (ok, waiting) = (text("It does", "text/plain"), text("What it is waiting for", "text/plain"));
    vec![
        ("/healthz", probe("getHealth", "Whether the process runs", json!({"200": ok}))),
        (
            "/readyz",
            probe(
                "getReadiness",
                "Whether it has its broker and its caches",
                json!({"200": ok, "503": waiting}),
            ),
        ),
    ]
}
