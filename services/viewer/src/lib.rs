//! Serves the archive over HTTP.

use axum::{
    Json, Router,
    extract::{Path, Query, State, rejection::QueryRejection},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use inquest_archive::{Archive, ArchiveError, PASSED_OVER, Page, Search};
use inquest_schemas::{IncidentId, Report, RevisionId};
use serde::Deserialize;
use serde_json::json;

const DEFAULT_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1_000;

/// The routes that read. The caller adds authentication.
pub fn routes(archive: Archive) -> Router {
    Router::new()
        .route("/v1/incidents", get(incidents))
        .route("/v1/incidents/{id}/report", get(report))
        .with_state(archive)
}

#[derive(Deserialize)]
struct PageQuery {
    limit: Option<usize>,
    cursor: Option<String>,
}

async fn incidents(
    State(archive): State<Archive>,
    query: Result<Query<PageQuery>, QueryRejection>,
) -> Result<Json<Page>, Refusal> {
    let Query(query) = query?;
    let limit = query.limit.unwrap_or(DEFAULT_PAGE).min(LARGEST_PAGE);
    if limit == 0 {
        return Err(Refusal(StatusCode::BAD_REQUEST, "limit: must be at least 1".into()));
    }
    let cursor = query.cursor.filter(|cursor| !cursor.is_empty()).map(|cursor| cursor.parse()).transpose();
    let cursor = cursor.map_err(|error| Refusal(StatusCode::BAD_REQUEST, format!("cursor: {error}")))?;
    Ok(Json(archive.page(&Search::default(), cursor, limit, PASSED_OVER).await?))
}

#[derive(Deserialize)]
struct ReportQuery {
    revision: Option<u32>,
}

async fn report(
    State(archive): State<Archive>,
    Path(id): Path<String>,
    query: Result<Query<ReportQuery>, QueryRejection>,
) -> Result<Json<Report>, Refusal> {
    let incident =
        id.parse::<IncidentId>().map_err(|error| Refusal(StatusCode::NOT_FOUND, error.to_string()))?;
    Ok(Json(match query?.revision {
        Some(number) => archive.report(RevisionId { incident, number }).await?,
        None => archive.latest_report(incident).await?,
    }))
}

struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

impl From<ArchiveError> for Refusal {
    fn from(error: ArchiveError) -> Self {
        let status = match error {
            ArchiveError::Missing(_) => StatusCode::NOT_FOUND,
            ArchiveError::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            ArchiveError::Settings(_) | ArchiveError::Unreadable { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.to_string())
    }
}
