//! The routes of one process.

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    middleware::map_response_with_state,
    response::{IntoResponse, Response},
    routing::get,
};

use super::{
    Shared, StageName,
    access::{guarded, readable},
    openapi,
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn router(shared: &Shared) -> Router {
    let auth = &shared.settings.auth;
    let probes = Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(readiness));
    let metrics = Router::new().route("/metrics", get(metrics)).with_state(shared.clone());
    let reading = inquest_viewer::routes(shared.archive.clone()).merge(metrics).merge(openapi::routes());
    let viewer = readable(reading, auth.read_token.clone()).merge(inquest_viewer::assets());
    let router = probes.with_state(shared.clone()).merge(inquest_viewer::with_browser_policy(viewer));
    if !shared.stages.contains(&StageName::Ingest) {
        return router;
    }
    let ingest = inquest_ingest::routes(shared.broker.clone(), &shared.settings.cluster);
    let counted = map_response_with_state(shared.clone(), count_refusal);
    router.merge(guarded(ingest, auth.ingest_token.clone()).route_layer(counted))
}

async fn count_refusal(State(shared): State<Shared>, response: Response) -> Response {
    shared.broker.metrics().webhook_answered(response.status().as_u16());
    response
}

async fn readiness(State(shared): State<Shared>) -> (StatusCode, &'static str) {
    let caches_filled = shared.collectors.get().is_some_and(|collectors| collectors.is_ready());
    if !shared.broker.is_ready() {
        (StatusCode::SERVICE_UNAVAILABLE, "waiting for the broker\n")
    } else if shared.stages.contains(&StageName::Collectors) && !caches_filled {
        (StatusCode::SERVICE_UNAVAILABLE, "waiting for the collectors' caches\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}

async fn metrics(State(shared): State<Shared>) -> impl IntoResponse {
    let survey = shared.broker.survey().await.inspect_err(|error| tracing::debug!(%error, "no survey"));
    ([(CONTENT_TYPE, OPEN_METRICS)], shared.broker.metrics().render(survey.ok()))
}
