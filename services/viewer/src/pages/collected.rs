//! All the evidence that a revision rests on, cited or not.

use axum::extract::{Query, State, rejection::QueryRejection};
use inquest_archive::{Archive, ArchiveError};
use inquest_schemas::EvidenceKind;
use maud::{Markup, html};
use serde::Deserialize;

use super::incident::{RevisionPath, report_at};
use crate::{
    case::{Case, named, revision_href},
    frame::{Visitor, frame},
    refusal::ErrorPage,
    sections::evidence,
};

const PAGE: usize = 200;

#[derive(Deserialize)]
pub struct Wanted {
    kind: Option<EvidenceKind>,
    #[serde(default)]
    skip: usize,
}

pub async fn page(
    visitor: Visitor,
    State(archive): State<Archive>,
    path: RevisionPath,
    wanted: Result<Query<Wanted>, QueryRejection>,
) -> Result<Markup, ErrorPage> {
    let (Query(Wanted { kind, skip }), report) = (wanted?, report_at(&archive, path).await?);
    let revision =
        report.context_revision_id().ok_or(ArchiveError::Missing("evidence of a failed incident".into()))?;
    let context = archive.context(revision).await?;
    let case = Case::new(&report, Some(&context));
    let mut items =
        context.evidence.iter().filter(|item| kind.is_none_or(|kind| item.kind == kind)).skip(skip);
    let body = html! {
        p.back { a href=(revision_href(&report)) { "← " (named(&report.diagnosis.subject)) ", revision " (report.revision) } }
        section.card {
            h1 { "Collected evidence" }
            (evidence::kinds(&case))
            (evidence::rows(&case, items.by_ref().take(PAGE)))
        }
        @if items.next().is_some() {
            @let kind = kind.map(|kind| format!("&kind={}", kind.as_str())).unwrap_or_default();
            nav.onward { a.button href=(format!("?skip={}{kind}", skip + PAGE)) { "More" } }
        }
    };
    Ok(frame(visitor, "Collected evidence", body))
}
