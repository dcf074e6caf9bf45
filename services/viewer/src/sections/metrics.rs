//! The cited series, and then those of the cause and the subject that moved most.

use std::collections::HashSet;

use inquest_schemas::{Evidence, EvidenceKind};
use maud::{Markup, html};

use crate::{case::Case, chart::Chart};

const SHOWN: usize = 7;
const CONSIDERED: usize = 40;

/// The most telling first.
pub fn charts(case: &Case) -> Vec<Markup> {
    // Other series may be counters, whose raw values say little.
    let is_signal = |item: &Evidence| item.body.as_str().contains(r#""metric":"inquest:"#);
    let candidates = (case.relevant(&[EvidenceKind::Series, EvidenceKind::Calls]))
        .filter(|item| case.cites(&item.id) || item.kind == EvidenceKind::Calls || is_signal(item));
    let (mut charts, mut others): (Vec<_>, Vec<_>) = (candidates.take(CONSIDERED))
        .filter_map(|item| Some((item, Chart::all_of(item).into_iter().next()?)))
        .partition(|(item, _)| case.cites(&item.id));
    others.retain(|(_, chart)| !chart.is_zero());
    others.sort_by(|a, b| b.1.shift().total_cmp(&a.1.shift()));
    charts.extend(others);
    let mut seen = HashSet::new();
    charts.retain(|(item, chart)| seen.insert((chart.title.clone(), &item.subject.name)));
    charts.iter().take(SHOWN).map(|(item, chart)| chart.draw(case.onset(), case.link(&item.id))).collect()
}

pub fn draw(charts: &[Markup]) -> Option<Markup> {
    (!charts.is_empty()).then(|| html! { div.charts { @for chart in charts { (chart) } } })
}
