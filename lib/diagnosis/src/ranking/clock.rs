//! How well a period fits the time of the symptom. Moments are Unix milliseconds.

use inquest_schemas::{Interval, Scope};
use jiff::Timestamp;

pub const MINUTE: i64 = 60_000;
/// Scraping, evaluating and grouping put this much between a fault and its alert.
const PROMPT: i64 = 3 * MINUTE;
/// The longest that common rules look back.
const RULE_RANGE: i64 = 15 * MINUTE;
/// What a period counts for when it ended before the prompt time, or began after the alert.
const UNTIMELY: f64 = 0.15;
/// What one that ended just before the alert counts for beyond that.
const JUST_ENDED: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub from: i64,
    pub to: i64,
}

impl Period {
    /// Allows for measures that are sampled a minute apart.
    pub fn meets(self, other: Self) -> bool {
        self.from <= other.to + MINUTE && other.from <= self.to + MINUTE
    }

    pub fn length(self) -> i64 {
        self.to - self.from
    }

    pub fn hull(self, other: Self) -> Self {
        Self { from: self.from.min(other.from), to: self.to.max(other.to) }
    }

    pub fn contains(self, at: i64) -> bool {
        (self.from..=self.to).contains(&at)
    }

    pub fn interval(self) -> Interval {
        let moment = |at| Timestamp::from_millisecond(at).unwrap_or_default();
        Interval::between(moment(self.from), moment(self.to))
    }
}

#[derive(Clone, Copy)]
pub struct Clock {
    pub window: Period,
    /// From the first alert's start to the last one's.
    alerts: Option<Period>,
}

impl Clock {
    pub fn new(scope: &Scope) -> Self {
        let starts = scope.alerts.iter().map(|alert| alert.starts_at.as_millisecond());
        Self {
            window: Period { from: scope.window.from.as_millisecond(), to: scope.window.to.as_millisecond() },
            alerts: starts.map(|at| Period { from: at, to: at }).reduce(Period::hull),
        }
    }

    /// When whatever raised the alert was certainly at work. With no alert, the end of the window.
    pub fn current(&self) -> Period {
        Period { from: self.alerts.map_or(self.window.to, |alerts| alerts.from) - PROMPT, ..self.window }
    }

    pub fn has_alert(&self) -> bool {
        self.alerts.is_some()
    }

    /// Whether it began too long after the alerts to have raised them.
    pub fn is_late(&self, period: Period) -> bool {
        self.alerts.is_some_and(|alerts| period.from > alerts.to + PROMPT)
    }

    /// From 1, for a period that fits the alert, to 0 for one that cannot have raised it.
    pub fn timeliness(&self, period: Period) -> f64 {
        match self.alerts {
            Some(alerts) if period.to < alerts.from - RULE_RANGE => 0.0,
            _ if self.is_late(period) || period.to < self.current().from => UNTIMELY,
            _ => 1.0,
        }
    }

    /// The same for a change that is seen to have ended: it is less likely to have raised a later alert.
    pub fn timeliness_of_ended(&self, period: Period) -> f64 {
        let lead = self.alerts.map_or(0, |alerts| alerts.from - period.to);
        let most =
            if lead > 0 { UNTIMELY + JUST_ENDED * (1.0 - lead as f64 / PROMPT as f64).max(0.0) } else { 1.0 };
        self.timeliness(period).min(most)
    }
}

/// The longest silence that does not split a change in two: sparse data has long ones.
pub fn longest_silence(moments: impl Iterator<Item = i64>) -> i64 {
    let moments: Vec<i64> = moments.collect();
    let mut gaps: Vec<i64> = moments.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable();
    (3 * gaps.get(gaps.len().saturating_sub(1) / 2).unwrap_or(&0)).clamp(3 * MINUTE / 2, 10 * MINUTE)
}
