//! Orders the evidence, so that the first few pieces make a good first prompt.

use std::cmp::Reverse;

use inquest_diagnosis::examination::{Exhibit, Tone};
use inquest_schemas::{EvidenceKind, Scope};

use crate::terms::terms;

/// Moves the `count` best to the front: what the proofs rest on, and then the rest by worth, each pick making
/// its like worth less.
pub fn select(exhibits: &mut [Exhibit], scope: &Scope, count: usize) {
    let described =
        scope.alerts.iter().flat_map(|alert| alert.labels.values().chain(alert.annotations.values()));
    let wanted = terms(&described.chain(&scope.note).cloned().collect::<Vec<_>>().join(" "));
    let mut worths: Vec<_> = (exhibits.iter())
        .map(|exhibit| worth(exhibit, scope, terms(&preview(exhibit)).intersection(&wanted).count()))
        .collect();
    for place in 0..count.min(exhibits.len()) {
        let (chosen, rest) = exhibits.split_at(place);
        // The proofs may cite many replicas alike, and must leave room for what they overlooked.
        let rank = |index: usize| {
            let exhibit = &rest[index];
            let alike =
                |same: &dyn Fn(&Exhibit) -> bool| chosen.iter().filter(|each| same(each)).count() as i32;
            let twins = alike(&|each| each.kind == exhibit.kind && each.owner == exhibit.owner);
            let kin = alike(&|each| each.kind == exhibit.kind) + alike(&|each| each.owner == exhibit.owner);
            let is_needed = exhibit.cited && twins == 0 && place < count.div_ceil(2);
            (is_needed, worths[place + index] - 30 * twins - 6 * kin, Reverse(&exhibit.id))
        };
        let best = place + (0..rest.len()).max_by_key(|index| rank(*index)).expect("some are left");
        exhibits.swap(place, best);
        worths.swap(place, best);
    }
}

/// Relevance, quality and recency, in that order of weight.
fn worth(exhibit: &Exhibit, scope: &Scope, shared_terms: usize) -> i32 {
    let nearness = exhibit.distance.map_or(-100, |edges| 20 - 3 * edges.min(6) as i32);
    let trouble = match exhibit.lines.iter().map(|line| line.tone).max() {
        Some(Tone::Trouble) => 40,
        Some(Tone::Usual) => 10,
        Some(_) => 0,
        None => -100,
    };
    let quality = match exhibit.kind {
        EvidenceKind::Log | EvidenceKind::OomKill | EvidenceKind::PastObject => 12,
        EvidenceKind::Object if exhibit.title.contains("pod/") => 8,
        EvidenceKind::Calls | EvidenceKind::Trace | EvidenceKind::Series | EvidenceKind::Flow => 6,
        EvidenceKind::Object | EvidenceKind::Event => 0,
        EvidenceKind::Listing => -20,
    };
    let age = scope.window.to.duration_since(exhibit.during.to).as_mins().clamp(0, 60) as i32;
    nearness + trouble + 25 * i32::from(exhibit.cited) + quality + 2 * shared_terms.min(5) as i32 - age / 5
}

/// Its most telling line.
pub fn preview(exhibit: &Exhibit) -> String {
    let telling = exhibit.lines.iter().rev().max_by_key(|line| line.tone);
    telling.map(|line| inquest_schemas::cut(&line.text, 140).into_owned()).unwrap_or_default()
}
