//! Chooses the templates that are kept, and words them.

use std::cmp::Reverse;

use inquest_redact as redact;
use inquest_schemas::{Interval, LogSeverity, LogTemplate, cut};

use super::{
    miner::{Template, WILDCARD},
    shape::{self, MAX_LINE_BYTES, VARIABLE, worded},
    words::{MASK, is_word, pieces},
};

/// Kept for their number, since a surge or a silence shows in them.
const COMMONEST: usize = 20;
const MOST_ALARMING: usize = 40;
const RAREST_ROUTINE: usize = 20;
const MAX_PATTERN_BYTES: usize = 400;
const MAX_EXAMPLE_LINE_BYTES: usize = 600;

/// The gravest first; then the new, the rare and the recent.
pub fn by_interest(mut templates: Vec<Template>, baseline: Option<Interval>) -> Vec<Template> {
    templates.sort_by_cached_key(|template| {
        let is_old = is_new(template, baseline) == Some(false);
        (Reverse(template.severity), is_old, template.tally.count, Reverse(template.tally.latest.offset))
    });
    templates
}

fn is_new(template: &Template, baseline: Option<Interval>) -> Option<bool> {
    let is_new = template.tally.during?.from > baseline?.to;
    (!(is_new && template.may_be_older)).then_some(is_new)
}

/// `mined` is ordered by interest, and so is the result.
pub fn describe(
    mined: Vec<Template>,
    counted: Option<Interval>,
    baseline: Option<Interval>,
) -> Vec<LogTemplate> {
    let mut by_count: Vec<usize> = (0..mined.len()).collect();
    by_count.sort_by_key(|at| Reverse(mined[*at].tally.count));
    let (routine, alarming): (Vec<usize>, Vec<usize>) =
        (0..mined.len()).partition(|at| mined[*at].severity == LogSeverity::Routine);
    let mut is_chosen = vec![false; mined.len()];
    (by_count.into_iter().take(COMMONEST))
        .chain(alarming.into_iter().take(MOST_ALARMING))
        .chain(routine.into_iter().take(RAREST_ROUTINE))
        .for_each(|at| is_chosen[at] = true);

    let (mut kept, mut others) = (Vec::with_capacity(mined.len()), Default::default());
    for (at, template) in mined.into_iter().enumerate() {
        if is_chosen[at] && !template.words.is_empty() {
            kept.push(template);
        } else {
            template.retire(&mut others);
        }
    }
    kept.extend(others.into_iter().rev().flatten());
    let mut masked = Vec::new();
    kept.iter().map(|template| described(template, counted, baseline, &mut masked)).collect()
}

/// The pattern is made from the redacted example: what masking leaves of a secret would no longer be
/// recognised as one.
fn described(
    template: &Template,
    counted: Option<Interval>,
    baseline: Option<Interval>,
    masked: &mut Vec<u8>,
) -> LogTemplate {
    let (mut pattern, mut example) = (String::new(), String::new());
    let entry = template.tally.latest;
    for (line, separator) in [entry.head].into_iter().chain(entry.cause).zip(["", "\n"]) {
        let shortened = cut(line, MAX_LINE_BYTES);
        let redacted = redact::text(&shortened);
        example.extend([separator, &cut(&redacted, MAX_EXAMPLE_LINE_BYTES)]);
        masked.clear();
        shape::mask(&redacted, masked);
        // Otherwise the template is just this line's shape.
        if redacted != line || template.words.contains(&WILDCARD) {
            *masked = with_only(&template.words, masked);
        }
        pattern.extend([separator, &cut(&worded(masked), MAX_PATTERN_BYTES)]);
    }
    LogTemplate {
        pattern: if template.words.is_empty() { VARIABLE.to_owned() } else { pattern },
        severity: template.severity,
        count: template.tally.count,
        during: template.tally.during,
        example,
        new: is_new(template, baseline),
        buckets: counted.map_or_else(Vec::new, |_| template.tally.buckets.to_vec()),
    }
}

/// Masks every other word too.
fn with_only(constant_words: &[u64], shape: &[u8]) -> Vec<u8> {
    let marker = redact::MARKER.trim_matches(['[', ']']).as_bytes();
    let mut result = Vec::with_capacity(shape.len());
    pieces(shape, |piece| {
        let is_kept = !is_word(piece[0]) || constant_words.contains(&shape::hash(piece)) || piece == marker;
        result.extend_from_slice(if is_kept { piece } else { &[MASK] });
    });
    result
}
