//! One piece of evidence: what it shows, where it came from, and its hash.

use axum::extract::{Path, State};
use inquest_archive::Archive;
use inquest_render::printable;
use inquest_schemas::{Event, Evidence, EvidenceKind, Log, Report};
use maud::{Markup, html};
use serde_json::{Map, Value};

use crate::{
    api::find_evidence,
    case::{Case, named, revision_href},
    chart::Chart,
    frame::{Visitor, date_and_time, frame, preformatted},
    refusal::ErrorPage,
    sections::{logs, traces},
    words::spaced,
};

pub async fn page(
    visitor: Visitor,
    State(archive): State<Archive>,
    Path((id, hash)): Path<(String, String)>,
) -> Result<Markup, ErrorPage> {
    let (evidence, report) = find_evidence(&archive, id.parse()?, &hash).await?;
    let case = Case::new(&report, None);
    let (kind, shown, href) =
        (spaced(evidence.kind.as_str()), shown(&case, &evidence), case.href(&evidence.id));
    let json = evidence.body.parse::<Value>().map(|body| format!("{body:#}")).unwrap_or_default();
    let body = html! {
        p.back { a href=(revision_href(&report)) { "← " (named(&report.diagnosis.subject)) ", revision " (report.revision) } }
        article.card.exhibit {
            h1 { span.tag { (kind) } " " (printable(&evidence.subject.to_string())) }
            dl.pairs {
                @for (index, claim) in claims(&report, &evidence).enumerate() { @if index == 0 { dt { "Cited for" } } dd { (printable(claim)) } }
                dt { "Time" }
                dd {
                    (date_and_time(evidence.during.from))
                    @if evidence.during.to != evidence.during.from { " to " (date_and_time(evidence.during.to)) }
                }
                dt { "Source" } dd { (printable(&evidence.source)) }
                dt { "Query" } dd { code { (printable(&evidence.query)) } }
                dt { "SHA-256" }
                dd {
                    code { (printable(&evidence.id.0)) } " "
                    @if evidence.id == evidence.content_id() { span.tag.ok { "matches the content" } }
                    @else { span.tag.bad { "does not match the content" } }
                }
                dt { "Links" } dd { a href=(href) { "This page" } " · " a href=(format!("/v1{href}")) { "JSON" } }
            }
            @if let Some(shown) = &shown { (shown) }
            details open[shown.is_none()] { summary { "Content as stored" } (preformatted(&json)) }
        }
    };
    Ok(frame(visitor, &format!("{kind} of {}", evidence.subject), body))
}

fn claims<'a>(report: &'a Report, evidence: &Evidence) -> impl Iterator<Item = &'a str> {
    let diagnosis = &report.diagnosis;
    let proof = diagnosis.cause.iter().flat_map(|cause| &cause.proof);
    let claims = proof.chain(&diagnosis.chain).chain(&diagnosis.impact);
    claims.filter(|claim| claim.citations.contains(&evidence.id)).map(|claim| claim.text.as_str())
}

fn shown(case: &Case, evidence: &Evidence) -> Option<Markup> {
    Some(match evidence.kind {
        EvidenceKind::Series | EvidenceKind::Calls => html! {
            div.charts { @for chart in Chart::all_of(evidence) { (chart.draw(case.onset(), html! {})) } }
        },
        EvidenceKind::Trace => traces::waterfall(case, &evidence.body.parse().ok()?, usize::MAX),
        EvidenceKind::Event => {
            let event: Event = evidence.body.parse().ok()?;
            preformatted(&format!("{} ×{}\n{}", event.reason, event.count, event.message))
        }
        EvidenceKind::Log => {
            let log: Log = evidence.body.parse().ok()?;
            html! {
                @if log.truncated { p.quiet { "Some lines were left out when this was collected." } }
                (logs::lines(&log.lines))
                (logs::templates(log.templates.iter().map(|template| (template, html! {}))))
            }
        }
        EvidenceKind::Object | EvidenceKind::PastObject => {
            let mut parts = Vec::from_iter(evidence.body.parse::<Map<_, _>>().ok()?);
            parts.retain(|(_, part)| part.is_object() || part.is_array());
            // Most proofs rest on the status.
            parts.sort_by_key(|(name, _)| (name != "status", name == "metadata"));
            let claimed =
                Vec::from_iter(claims(case.report, evidence).flat_map(|claim| claim.split([' ', ',', '"'])));
            let is_claimed = |line: &str| {
                line.rsplit_once(": ").is_some_and(|(_, value)| value.len() > 2 && claimed.contains(&value))
            };
            html! {
                @for (name, part) in parts {
                    details open[name != "metadata"] {
                        summary { (printable(&name)) }
                        pre {
                            @for line in outline(&part) {
                                @if is_claimed(&line) { mark { (printable(&line)) } } @else { (printable(&line)) } "\n"
                            }
                        }
                    }
                }
            }
        }
        _ => return None,
    })
}

/// Laid out as `kubectl get -o yaml` would, to be read and not parsed. The long `conditions` come last.
fn outline(value: &Value) -> Vec<String> {
    let under = |first: &str, value| {
        let indents = std::iter::once(first).chain(std::iter::repeat("  "));
        Vec::from_iter(indents.zip(outline(value)).map(|(indent, line)| format!("{indent}{line}")))
    };
    match value {
        Value::Object(fields) if !fields.is_empty() => (fields
            .iter()
            .filter(|(name, _)| *name != "conditions"))
        .chain(fields.get_key_value("conditions"))
        .flat_map(|(name, field)| match field {
            Value::Object(inner) if !inner.is_empty() => {
                [vec![format!("{name}:")], under("  ", field)].concat()
            }
            Value::Array(items) if !items.is_empty() => [vec![format!("{name}:")], outline(field)].concat(),
            _ => under(&format!("{name}: "), field),
        })
        .collect(),
        Value::Array(items) if !items.is_empty() => items.iter().flat_map(|item| under("- ", item)).collect(),
        Value::String(text) => text.split('\n').map(str::to_owned).collect(),
        _ => vec![value.to_string()],
    }
}
