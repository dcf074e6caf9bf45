//! When the cluster was watched, and so when it was not.

use inquest_http::Failure;
use inquest_schemas::{Gap, Interval};
use jiff::{SignedDuration, Timestamp};

use super::history::{Fact, History};
use crate::kubernetes::View;

/// How often the journal is told that the watch goes on. A crash makes a gap look up to this much longer.
const MARK_EVERY: SignedDuration = SignedDuration::from_secs(15);
/// A shorter gap is reported only when something that the alert names cannot be found.
const LONG_GAP: SignedDuration = SignedDuration::from_secs(60);

/// This process's unbroken span of watching, as last marked.
#[derive(Default)]
pub struct Coverage(Option<Interval>);

impl Coverage {
    pub fn go_on(&mut self, history: &mut History, now: Timestamp) {
        if self.0.is_none_or(|span| now.duration_since(span.to) >= MARK_EVERY) {
            self.mark(history, self.0.map_or(now, |span| span.from), now);
        }
    }

    pub fn end(&mut self, history: &mut History, last_heard: Timestamp) {
        if let Some(span) = self.0 {
            self.mark(history, span.from, last_heard.max(span.from));
        }
        self.0 = None;
    }

    fn mark(&mut self, history: &mut History, from: Timestamp, to: Timestamp) {
        self.0 = Some(Interval { from, to });
        history.remember(&format!("watched.{from}"), Fact::Watched(Interval { from, to }));
    }

    /// Adds the parts of `window` that no process watched.
    pub fn add_gaps(&self, history: &History, window: Interval, view: &mut View) {
        let marked = history.of(Some("")).filter_map(|(_, fact)| match fact {
            Fact::Watched(span) => Some(*span),
            _ => None,
        });
        let mut spans: Vec<Interval> = marked.collect();
        // Lists that are broken at this moment have gaps of their own.
        spans.push(Interval {
            from: self.0.map_or_else(Timestamp::now, |span| span.from),
            to: Timestamp::MAX,
        });
        spans.sort();
        let mut add = |from: Timestamp, to: Timestamp, detail: &str, always: bool| {
            if from < to && window.overlaps(&Interval { from, to }) {
                let during = Some(Interval { from: from.max(window.from), to });
                let gap = Gap { during, ..Failure::partial(detail).gap("history") };
                if always { &mut view.gaps } else { &mut view.minor_gaps }.push(gap);
            }
        };
        add(window.from, spans[0].from, "the cluster was not yet being watched", false);
        add(window.from, history.crowded_out.unwrap_or(window.from), "over kubernetes.journal_mib", false);
        let mut watched_until = spans[0].to;
        for span in spans {
            let is_long = span.from.duration_since(watched_until) >= LONG_GAP;
            add(watched_until, span.from, "the cluster was not being watched", is_long);
            watched_until = watched_until.max(span.to);
        }
    }
}
