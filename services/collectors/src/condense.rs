//! Condenses a log of any length, in one pass, into templates and the lines most worth reading.

mod entries;
mod excerpt;
mod miner;
mod severity;
mod shape;
mod tally;
mod templates;
#[cfg(test)]
mod tests;
mod words;

use std::sync::LazyLock;

use inquest_schemas::{Interval, Log, Scope};
use jiff::Timestamp;
use regex::Regex;

use self::{entries::entries, excerpt::Ends, miner::Miner, tally::Clock};
pub use self::{entries::split_time, shape::pattern};

/// A terminal's colour codes run into the words beside them, and hide levels and secrets' names.
static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("the pattern is valid"));

/// `text` is as `kubectl logs` prints it, with or without `--timestamps`. Lines after the window are dropped.
/// The templates come redacted; the lines are left to the evidence builder.
pub fn condense(text: &str, scope: &Scope) -> Log {
    let text = COLOUR.replace_all(text, "");
    let text = without_late_lines(&text, scope);
    let clock = span(text).map(|span| Clock::new(span, scope.window.from));
    let (mut miner, mut ends, mut in_baseline) = (Miner::new(clock), Ends::default(), 0);
    for entry in entries(text) {
        in_baseline += usize::from(clock.zip(entry.at).is_some_and(|(clock, at)| at <= clock.early.to));
        miner.add(entry);
        ends.add(entry);
    }
    let baseline = clock.and_then(|clock| clock.baseline(in_baseline));
    let mined = templates::by_interest(miner.finish(), baseline);
    let (lines, truncated) = ends.excerpt(&mined);
    let counted = clock.and_then(|clock| clock.counted);
    let templates = templates::describe(mined, counted, baseline);
    Log { truncated, lines, templates, counted, baseline, ..Log::default() }
}

fn without_late_lines<'a>(text: &'a str, scope: &Scope) -> &'a str {
    let is_late = |at: Timestamp| at > scope.window.to && !scope.covers(&Interval::at(at));
    let is_dropped =
        |line: &&str| line.trim().is_empty() || split_time(line.trim_end()).0.is_some_and(is_late);
    let late: usize = text.split_inclusive('\n').rev().take_while(is_dropped).map(str::len).sum();
    &text[..text.len() - late]
}

fn span(text: &str) -> Option<Interval> {
    let mut times = text.lines().filter_map(|line| split_time(line).0);
    let first = times.next()?;
    Some(Interval::between(first, times.next_back().unwrap_or(first)))
}
