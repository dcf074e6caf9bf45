//! One revision of an incident.

use axum::{
    extract::{Path, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
};
use futures::future::{join, try_join};
use inquest_archive::{Archive, ArchiveError};
use inquest_render::{cited_screen, printable};
use inquest_schemas::{Audit, IncidentId, IncidentState, ModelRun, Report, RevisionId};
use maud::{Markup, html};

use crate::{
    api::download,
    case::{Case, named, revision_href},
    frame::{Visitor, badge, date_and_time, frame, outcome, state},
    refusal::{ErrorPage, Refusal},
    sections::{evidence, graph, logs, metrics, model, revisions, screen, sources, timeline, traces},
};

pub async fn standing(
    visitor: Visitor,
    State(archive): State<Archive>,
    Path(id): Path<String>,
) -> Result<Markup, ErrorPage> {
    let incident = id.parse()?;
    let reports = archive.reports(incident).await?;
    match reports.last() {
        Some(report) => Ok(page(visitor, &archive, report, &reports).await),
        None => pending(visitor, &archive, incident).await,
    }
}

pub async fn revision(
    visitor: Visitor,
    State(archive): State<Archive>,
    path: RevisionPath,
) -> Result<Markup, ErrorPage> {
    let report = report_at(&archive, path).await?;
    Ok(page(visitor, &archive, &report, &archive.reports(report.incident_id).await?).await)
}

pub async fn markdown(
    State(archive): State<Archive>,
    path: RevisionPath,
) -> Result<impl IntoResponse, ErrorPage> {
    let report = report_at(&archive, path).await?;
    let name = download(&format!("{}.md", report.revision_id()));
    Ok((name, [(CONTENT_TYPE, "text/markdown; charset=utf-8")], inquest_render::markdown(&report)))
}

pub type RevisionPath = Path<(String, String)>;

pub async fn report_at(archive: &Archive, Path((id, number)): RevisionPath) -> Result<Report, Refusal> {
    let no_number = |_| Refusal(StatusCode::NOT_FOUND, format!("{number:?} is not a revision's number"));
    Ok(archive
        .report(RevisionId { incident: id.parse()?, number: number.parse().map_err(no_number)? })
        .await?)
}

async fn pending(visitor: Visitor, archive: &Archive, incident: IncidentId) -> Result<Markup, ErrorPage> {
    let opening =
        archive.opening(incident).await?.ok_or(ArchiveError::Missing(format!("incident {incident}")))?;
    let body = html! {
        header.card.hero.pending data-incident=(incident) data-revision="0" {
            div.verdict { (badge("pending")) span { "The report appears here as soon as it is written." } }
            h1 { strong { (named(&opening.subject)) } " is being investigated" }
            p.facts { (state(opening.state)) span { "opened " (date_and_time(opening.opened_at)) } }
        }
    };
    Ok(frame(visitor, &named(&opening.subject), body))
}

/// The report is shown even when the records beside it cannot be read.
async fn page(visitor: Visitor, archive: &Archive, report: &Report, reports: &[Report]) -> Markup {
    let context = async {
        match report.context_revision_id() {
            Some(revision) => archive.context(revision).await.map(Some),
            None => Ok(None),
        }
    };
    let drafts = try_join(archive.runs(report.incident_id), archive.audits(report.incident_id));
    let (context, drafts) = join(context, drafts).await;
    let problems = Vec::from_iter(
        context.as_ref().err().into_iter().chain(drafts.as_ref().err()).map(ToString::to_string),
    );
    let (context, (runs, audits)) = (context.unwrap_or_default(), drafts.unwrap_or_default());
    draw(visitor, &Case::new(report, context.as_ref()), reports, &runs, &audits, &problems)
}

fn draw(
    visitor: Visitor,
    case: &Case,
    reports: &[Report],
    runs: &[ModelRun],
    audits: &[Audit],
    problems: &[String],
) -> Markup {
    let (report, first) = (case.report, cited_screen(case.report));
    let standing = reports.last().unwrap_or(report);
    let (charts, graph) = (metrics::charts(case), graph::draw(case));
    let has_graph_beside = graph.as_ref().is_some_and(|graph| !graph.is_wide);
    let (beside, below) = charts.split_at(charts.len().min(if has_graph_beside { 1 } else { 2 }));
    let sections = [
        ("metrics", "Metrics", metrics::draw(below)),
        ("timeline", "Timeline", timeline::draw(case)),
        ("traces", "Traces", traces::draw(case)),
        ("logs", "Logs", logs::draw(case)),
        ("evidence", "Evidence", evidence::draw(case)),
        ("sources", "Sources and gaps", sources::draw(case)),
        ("model", "Model", model::draw(case, runs)),
        ("rejected", "Rejected drafts", model::rejected(runs, audits)),
        ("revisions", "Revisions", Some(revisions::draw(report, reports))),
    ];
    let sections =
        Vec::from_iter(sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))));
    let body = html! {
        p.notice #newer role="status" hidden[standing.revision == report.revision] {
            "A later revision has replaced this one. "
            a href=(format!("/incidents/{}", report.incident_id)) { "Read the report that stands" }
        }
        @for problem in problems { p.notice { "Part of this incident cannot be shown: " (printable(problem)) } }
        (hero(case, &first.headline))
        div.lead {
            section.card.screen aria-label="Report" { (screen::draw(case, &first)) }
            div.beside {
                @if let Some(graph) = graph.as_ref().filter(|graph| !graph.is_wide) { (graph.card) }
                @for chart in beside { div.card { (chart) } }
            }
        }
        @if let Some(graph) = graph.as_ref().filter(|graph| graph.is_wide) { (graph.card) }
        nav.contents aria-label="Sections" { @for (id, title, _) in &sections { a href=(format!("#{id}")) { (title) } } }
        @for (id, title, body) in &sections { section.card id=(id) { h2 { (title) } (body) } }
    };
    frame(visitor, &format!("{} {}", first.verdict, first.headline), body)
}

fn hero(case: &Case, headline: &str) -> Markup {
    let report = case.report;
    let outcome = outcome(report.state, Some(report.diagnosis.verdict));
    let meaning = match outcome {
        "proven" => "A registered proof holds on the cited evidence.",
        "suspected" => "The evidence points here, but does not prove it.",
        "abstain" => "No cause could be shown. That is no promise of health.",
        _ => "No acceptable report could be made.",
    };
    let (name, headline) = (named(case.blamed().unwrap_or(&report.diagnosis.subject)), printable(headline));
    let (name, rest) = headline.strip_prefix(&name).map_or(("", &*headline), |rest| (&*name, rest));
    html! {
        header.card.hero.(outcome) data-incident=(report.incident_id) data-revision=(report.revision) {
            div.verdict { (badge(outcome)) span { (meaning) } }
            h1 { strong { (name) } (rest) }
            p.facts {
                @if report.state != IncidentState::Failed { (state(report.state)) }
                @if let Some(severity) = &report.alerts.severity { span { (printable(severity)) } }
                span { "cluster " (printable(&report.cluster)) }
                span { "opened " (date_and_time(report.incident_id.opened_at())) }
                a href=(revision_href(report)) title="A link that always shows this revision" { "revision " (report.revision) }
            }
            div.actions {
                a.button href=(format!("{}/report.md", revision_href(report))) download { "Markdown" }
                a.button href=(format!("/v1/incidents/{}/export", report.incident_id)) download
                    title="Every revision with its evidence, for inquest verify" { "Export" }
            }
        }
    }
}
