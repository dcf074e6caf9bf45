//! The cited evidence, and the way to the rest.

use inquest_render::printable;
use inquest_schemas::{Evidence, EvidenceKind};
use maud::{Markup, html};

use crate::{
    case::{Case, revision_href},
    words::spaced,
};

const SHOWN: usize = 30;

pub fn draw(case: &Case) -> Option<Markup> {
    let cited = case.relevant(&EvidenceKind::ALL).take_while(|item| case.cites(&item.id));
    (!case.collected().is_empty()).then(|| html! { (rows(case, cited.take(SHOWN))) (kinds(case)) })
}

pub fn rows<'a>(case: &Case, items: impl Iterator<Item = &'a Evidence>) -> Markup {
    html! {
        ul.exhibits {
            @for item in items {
                li {
                    span { (case.link(&item.id)) }
                    span.tag { (spaced(item.kind.as_str())) }
                    span { (printable(&item.subject.to_string())) }
                    code title=(printable(&item.query)) { (printable(&item.source)) ": " (printable(&item.query)) }
                }
            }
        }
    }
}

pub fn kinds(case: &Case) -> Markup {
    let href = format!("{}/evidence", revision_href(case.report));
    let counts = EvidenceKind::ALL
        .map(|kind| (kind.as_str(), case.collected().iter().filter(|item| item.kind == kind).count()));
    html! {
        p.kinds {
            a.button href=(href) { "All " (case.collected().len()) " collected" }
            @for (kind, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
                a href=(format!("{href}?kind={kind}")) { (spaced(kind)) " " span.quiet { (count) } }
            }
        }
    }
}
