//! Chooses the lines that are kept as they were written.

use std::collections::{HashSet, VecDeque};

use foldhash::fast::FixedState;
use inquest_schemas::{LogLine, LogSeverity, cut};
use jiff::Timestamp;

use super::{
    entries::{Entry, Line, Role, lines, split_time},
    miner::Template,
    shape::MAX_LINE_BYTES,
};

const KIB: usize = 1 << 10;
const TAIL: Budget = Budget { lines: 200, bytes: 48 * KIB };
/// A program says at its start which ports it serves.
const HEAD: Budget = Budget { lines: 20, bytes: 16 * KIB };
const DISTINCT_ERRORS: Budget = Budget { lines: 200, bytes: 64 * KIB };
const WHOLE_TRACES: Budget = Budget { lines: 400, bytes: 48 * KIB };
const REPEATS: Budget = Budget { lines: 100, bytes: 24 * KIB };
/// A longer stack trace keeps this much of its start, and its last causes.
const ENTRY: Budget = Budget { lines: 400, bytes: 48 * KIB };
const MAX_CAUSES: usize = 8;

/// The entry that overdraws a budget is still kept.
#[derive(Clone, Copy)]
struct Budget {
    lines: usize,
    bytes: usize,
}

impl Budget {
    fn is_left(&self) -> bool {
        self.lines > 0 && self.bytes > 0
    }

    fn spend(&mut self, line: &str) {
        self.lines = self.lines.saturating_sub(1);
        self.bytes = self.bytes.saturating_sub(line.len().min(MAX_LINE_BYTES));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Frames {
    Kept,
    LeftOut,
}

/// The first and the last entries.
#[derive(Default)]
pub struct Ends<'a> {
    head: Vec<Entry<'a>>,
    tail: VecDeque<Entry<'a>>,
    line_count: usize,
}

impl<'a> Ends<'a> {
    pub fn add(&mut self, entry: Entry<'a>) {
        self.line_count += entry.line_count;
        if self.head.len() < HEAD.lines {
            self.head.push(entry);
        }
        if self.tail.len() == TAIL.lines {
            self.tail.pop_front();
        }
        self.tail.push_back(entry);
    }

    /// The lines, and whether any were left out. `mined` is ordered by interest.
    pub fn excerpt(self, mined: &[Template<'a>]) -> (Vec<LogLine>, bool) {
        let errors =
            || mined.iter().filter(|each| each.severity > LogSeverity::Routine).map(|each| &each.tally);
        let latest = || errors().map(|tally| tally.latest);
        let of_each_address = errors().flat_map(|tally| {
            let is_last =
                |at: &usize| tally.recent[at + 1..].iter().all(|later| later.0 != tally.recent[*at].0);
            (0..tally.recent.len()).rev().filter(is_last).map(|at| tally.recent[at].1)
        });
        let recent = errors().flat_map(|tally| tally.recent.iter().rev().map(|(_, entry)| *entry));

        let mut kept = Kept::default();
        kept.take(self.tail.into_iter().rev(), TAIL, Frames::Kept);
        kept.take(self.head, HEAD, Frames::Kept);
        kept.take(latest().chain(of_each_address), DISTINCT_ERRORS, Frames::LeftOut);
        kept.take(latest().filter(|entry| entry.line_count > 1), WHOLE_TRACES, Frames::Kept);
        kept.take(errors().map(|tally| tally.first).chain(recent), REPEATS, Frames::LeftOut);

        let truncated = kept.lines.len() < self.line_count;
        kept.lines.sort_by_key(|(offset, _)| *offset);
        (kept.lines.into_iter().map(|(_, line)| line).collect(), truncated)
    }
}

#[derive(Default)]
struct Kept {
    /// Each with its offset in the log.
    lines: Vec<(usize, LogLine)>,
    offsets: HashSet<usize, FixedState>,
    /// The offsets of the entries that have nothing more to give.
    spent: HashSet<usize, FixedState>,
}

impl Kept {
    fn take<'a>(&mut self, entries: impl IntoIterator<Item = Entry<'a>>, mut budget: Budget, frames: Frames) {
        for entry in entries {
            if !budget.is_left() {
                return;
            }
            if entry.line_count == 1 {
                self.keep(entry.offset, (entry.at, entry.head), &mut budget);
            } else if !self.spent.contains(&entry.offset) {
                self.spent.extend((frames == Frames::Kept).then_some(entry.offset));
                for line in abridged(entry, frames) {
                    self.keep(entry.offset + line.offset, split_time(line.whole), &mut budget);
                }
            }
        }
    }

    fn keep(&mut self, offset: usize, (at, text): (Option<Timestamp>, &str), budget: &mut Budget) {
        if self.offsets.insert(offset) {
            budget.spend(text);
            self.lines.push((offset, LogLine { at, text: cut(text, MAX_LINE_BYTES).into_owned() }));
        }
    }
}

fn abridged(entry: Entry<'_>, frames: Frames) -> impl Iterator<Item = Line<'_>> {
    let (mut start, mut causes, mut budget) = (Vec::new(), VecDeque::new(), ENTRY);
    // With no cause to look for, the rest of the trace need not be read.
    let wanted = if frames == Frames::LeftOut && entry.cause.is_none() { 1 } else { entry.line_count };
    for line in lines(entry.text).take(wanted) {
        if line.role == Role::Head || (frames == Frames::Kept && budget.is_left()) {
            budget.spend(line.text);
            start.push(line);
        } else if line.role == Role::Cause {
            if causes.len() == MAX_CAUSES {
                causes.pop_front();
            }
            causes.push_back(line);
        }
    }
    start.into_iter().chain(causes)
}
