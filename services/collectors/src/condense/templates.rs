//! Chooses the templates that are kept, and words them.

use std::{cmp::Reverse, collections::HashSet};

use inquest_redact as redact;
use inquest_schemas::{Interval, LogSeverity, LogTemplate, cut};

use super::{
    miner::Template,
    shape::{self, MAX_LINE_BYTES},
};

/// Kept for their number, since a surge or a silence shows in them.
const COMMONEST: usize = 20;
const MOST_ALARMING: usize = 40;
const RAREST_ROUTINE: usize = 20;
const MAX_PATTERN_BYTES: usize = 400;
const MAX_EXAMPLE_LINE_BYTES: usize = 600;
const VARIABLE: &str = "<*>";

/// The gravest first; then the new, the rare and the recent.
pub fn by_interest(mut templates: Vec<Template>, baseline: Option<Interval>) -> Vec<Template> {
    templates.sort_by_key(|template| {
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
    let chosen: HashSet<usize> = (by_count.into_iter().take(COMMONEST))
        .chain(alarming.into_iter().take(MOST_ALARMING))
        .chain(routine.into_iter().take(RAREST_ROUTINE))
        .collect();

    let (mut kept, mut others) = (Vec::new(), Default::default());
    for (at, template) in mined.into_iter().enumerate() {
        if chosen.contains(&at) && !template.words.is_empty() {
            kept.push(template);
        } else {
            template.retire(&mut others);
        }
    }
    kept.extend(others.into_iter().rev().flatten());
    let described = |template: &Template| {
        let entry = template.tally.latest;
        let lines = [entry.head].into_iter().chain(entry.cause);
        let lines: Vec<String> = lines.map(|line| redact::text(&cut(line, MAX_LINE_BYTES)).into()).collect();
        let shortened: Vec<_> = lines.iter().map(|line| cut(line, MAX_EXAMPLE_LINE_BYTES)).collect();
        LogTemplate {
            pattern: pattern(&lines, &template.words),
            severity: template.severity,
            count: template.tally.count,
            during: template.tally.during,
            example: shortened.join("\n"),
            new: is_new(template, baseline),
            buckets: counted.map_or_else(Vec::new, |_| template.tally.buckets.to_vec()),
        }
    };
    kept.iter().map(described).collect()
}

/// Made from the redacted example: what masking leaves of a secret would no longer be recognised as one.
fn pattern(example: &[String], constant_words: &[u64]) -> String {
    if constant_words.is_empty() {
        return VARIABLE.to_owned();
    }
    let constant: HashSet<&u64> = constant_words.iter().collect();
    let line_pattern = |line: &String| {
        let mut masked = Vec::new();
        shape::mask(line, &mut masked);
        let pieces = shape::pieces(&masked).map(|piece| {
            let is_kept = !shape::is_word(piece[0])
                || constant.contains(&shape::hash(piece))
                || piece == redact::MARKER.trim_matches(['[', ']']).as_bytes();
            str::from_utf8(piece).ok().filter(|_| is_kept).unwrap_or(VARIABLE)
        });
        cut(&pieces.collect::<String>(), MAX_PATTERN_BYTES).into_owned()
    };
    example.iter().map(line_pattern).collect::<Vec<_>>().join("\n")
}
