//! The JSON routes.

use axum::{
    Json,
    extract::{Path, Query, State, rejection::QueryRejection},
    http::{HeaderName, header::CONTENT_DISPOSITION},
    response::IntoResponse,
};
use inquest_archive::{Archive, ArchiveError, Page};
use inquest_schemas::{Evidence, IncidentId, Report, RevisionId};
use serde::Deserialize;

use crate::{query::ListQuery, refusal::Refusal};

pub async fn incidents(
    State(archive): State<Archive>,
    query: Result<Query<ListQuery>, QueryRejection>,
) -> Result<Json<Page>, Refusal> {
    Ok(Json(query?.page(&archive).await?))
}

#[derive(Deserialize)]
pub struct ReportQuery {
    revision: Option<u32>,
}

pub async fn report(
    State(archive): State<Archive>,
    Path(id): Path<String>,
    query: Result<Query<ReportQuery>, QueryRejection>,
) -> Result<Json<Report>, Refusal> {
    let incident = id.parse()?;
    Ok(Json(match query?.revision {
        Some(number) => archive.report(RevisionId { incident, number }).await?,
        None => archive.latest_report(incident).await?,
    }))
}

pub async fn evidence(
    State(archive): State<Archive>,
    Path((id, hash)): Path<(String, String)>,
) -> Result<Json<Evidence>, Refusal> {
    Ok(Json(find_evidence(&archive, id.parse()?, &hash).await?.0))
}

pub async fn export(
    State(archive): State<Archive>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, Refusal> {
    let incident: IncidentId = id.parse()?;
    Ok((download(&format!("{incident}.json")), Json(archive.export(incident).await?)))
}

pub fn download(name: &str) -> [(HeaderName, String); 1] {
    [(CONTENT_DISPOSITION, format!("attachment; filename=\"inquest-{name}\""))]
}

/// A piece of evidence from any of the incident's contexts, with the latest report that rests on that context.
pub async fn find_evidence(
    archive: &Archive,
    incident: IncidentId,
    hash: &str,
) -> Result<(Evidence, Report), ArchiveError> {
    let mut reports = archive.reports(incident).await?;
    reports.reverse();
    // Most links are citations, so this finds the right context first.
    reports.sort_by_cached_key(|report| !inquest_render::handles(report).iter().any(|id| id.0 == hash));
    let mut searched = Vec::new();
    for report in reports {
        let revision = report.context_revision_id().unwrap_or(report.revision_id());
        if searched.contains(&revision) {
            continue;
        }
        searched.push(revision);
        let evidence = match archive.context(revision).await {
            Err(ArchiveError::Missing(_)) => continue,
            context => context?.evidence,
        };
        if let Some(found) = evidence.into_iter().find(|item| item.id.0 == hash) {
            return Ok((found, report));
        }
    }
    Err(ArchiveError::Missing(format!("evidence {hash} of incident {incident}")))
}
