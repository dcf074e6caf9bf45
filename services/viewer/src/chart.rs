//! Values over time, with the onset marked.

use inquest_render::printable;
use inquest_schemas::{Calls, Evidence, EvidenceKind, Series, Signal, Tally};
use jiff::Timestamp;
use maud::{Markup, html};

use crate::words::{Unit, percent};

/// A longer series is drawn as the extremes of this many runs of its points.
const RUNS: usize = 150;
/// The line breaks where samples are this many usual steps apart.
const GAP_STEPS: i64 = 4;
const LABELS_SHOWN: usize = 4;

pub struct Chart {
    pub title: String,
    pub whose: String,
    unit: Unit,
    points: Vec<(i64, f64)>,
}

impl Chart {
    /// Each chart has at least one point.
    pub fn all_of(evidence: &Evidence) -> Vec<Self> {
        let mut charts = match evidence.kind {
            EvidenceKind::Series => {
                Vec::from_iter(evidence.body.parse().map(|series| Self::of_series(evidence, series)))
            }
            EvidenceKind::Calls => {
                evidence.body.parse().map(|calls| Self::of_calls(&calls)).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        charts.retain(|chart| !chart.points.is_empty());
        charts
    }

    fn of_series(evidence: &Evidence, Series { metric, mut labels, points }: Series) -> Self {
        let (mut title, unit) = match Signal::of_metric(&metric) {
            Some(signal) => (describe(signal).0.to_owned(), describe(signal).1),
            None if metric.ends_with("_bytes") => (metric, Unit::Bytes),
            None if metric.is_empty() => ("Expression".to_owned(), Unit::Plain),
            None => (metric, Unit::Plain),
        };
        if let Some(quantile) = labels.get("quantile").and_then(|quantile| quantile.parse::<f64>().ok()) {
            title += &format!(" p{}", Unit::Plain.write(quantile * 100.0));
            labels.remove("quantile");
        }
        let subject = &evidence.subject;
        labels.remove("profile");
        labels.retain(|_, value| *value != subject.name && Some(&*value) != subject.namespace.as_ref());
        let labels = labels.iter().take(LABELS_SHOWN).map(|(name, value)| format!(" · {name} {value}"));
        Self { title, whose: format!("{}{}", subject.name, String::from_iter(labels)), unit, points }
    }

    fn of_calls(calls: &Calls) -> Vec<Self> {
        let caller = calls.caller.as_ref().map(|caller| format!("{} → ", caller.service)).unwrap_or_default();
        let chart = |title: &str, unit, value: fn(&Tally) -> Option<f64>| Self {
            title: title.to_owned(),
            whose: format!("{caller}{} · {}", calls.service, calls.operation),
            unit,
            points: calls.buckets.iter().filter_map(|tally| Some((tally.at, value(tally)?))).collect(),
        };
        let failed = |tally: &Tally| Some(f64::from(tally.errors) / f64::from(tally.count.max(1)));
        let mut charts = vec![
            // A sample that favours failures shows that they happened, but not how often.
            if calls.sampled {
                chart("Failed spans in the sample", Unit::Plain, |tally| Some(tally.errors.into()))
            } else {
                chart("Failed spans", Unit::Ratio, failed)
            },
            chart("Duration, median", Unit::Seconds, |tally| Some(tally.duration.median as f64 / 1e6)),
            chart("Own time, median", Unit::Seconds, |tally| Some(tally.own.median as f64 / 1e6)),
            chart("Network time, median", Unit::Seconds, |tally| Some(tally.gap?.median as f64 / 1e6)),
        ];
        // Failures lead, and then the part of the duration that explains most of its change, if one does.
        if let Some(part) = (2..charts.len()).find(|part| charts[*part].range() > charts[1].range() / 2.0) {
            charts.swap(1, part);
        }
        charts.retain(|chart| !chart.is_zero());
        charts
    }

    pub fn is_zero(&self) -> bool {
        self.extremes() == (0.0, 0.0)
    }

    /// How far its later part lies from its earlier part, from 0 to 1.
    pub fn shift(&self) -> f64 {
        let third = self.points.len().div_ceil(3);
        let means = self
            .points
            .chunks(third)
            .map(|part| part.iter().map(|point| point.1.abs()).sum::<f64>() / part.len() as f64);
        let (low, high) = extremes(means);
        if high > 0.0 { 1.0 - low / high } else { 0.0 }
    }

    fn extremes(&self) -> (f64, f64) {
        extremes(self.points.iter().map(|point| point.1))
    }

    fn range(&self) -> f64 {
        self.extremes().1 - self.extremes().0
    }

    pub fn draw(&self, onset: Option<Timestamp>, link: Markup) -> Markup {
        let (first, last) = (self.points[0], self.points[self.points.len() - 1]);
        let (from, span) = (first.0 as f64, last.0 as f64 - first.0 as f64);
        let (low, peak) = self.extremes();
        let (bottom, top) = (low.min(0.0), if peak == low.min(0.0) { peak + 1.0 } else { peak });
        let place = |(at, value): &(i64, f64)| {
            (
                if span > 0.0 { 1000.0 * (*at as f64 - from) / span } else { 500.0 },
                100.0 * (top - value) / (top - bottom),
            )
        };
        let (mut line, mut area) = (String::new(), String::new());
        for stretch in self.stretches() {
            let places = Vec::from_iter(stretch.iter().map(place));
            let steps = String::from_iter(places.iter().map(|(x, y)| format!("L{x:.0} {y:.1}")));
            line += &format!("M{:.0} {:.1}{steps}", places[0].0, places[0].1);
            area += &format!("M{:.0} 100{steps}V100Z", places[0].0);
        }
        let clock = |at: i64| {
            let format = if span < 1_200_000.0 { "%H:%M:%S" } else { "%H:%M" };
            Timestamp::from_millisecond(at).map(|at| at.strftime(format).to_string()).unwrap_or_default()
        };
        let onset = onset.map(Timestamp::as_millisecond);
        let [start, now, highest] = [first.1, last.1, peak].map(|value| self.unit.write(value));
        html! {
            figure.chart {
                figcaption {
                    strong { (printable(&self.title)) } (link) span.last { span.quiet { "last " } (now) }
                    small { (printable(&self.whose)) }
                }
                svg.plot role="img" aria-label=(format!("From {start} to {now}, and at most {highest}")) {
                    @for y in ["0", "50%", "100%"] { line.grid x1="0" x2="100%" y1=(y) y2=(y) {} }
                    svg viewBox="0 0 1000 100" preserveAspectRatio="none" {
                        path.area d=(area) {} path.line d=(line) {}
                    }
                    text x="0" y="-5" { (self.unit.write(top)) }
                    @if bottom < 0.0 { text x="0" y="100%" dy="-4" { (self.unit.write(bottom)) } }
                    @if let Some(at) = onset.filter(|at| (first.0..=last.0).contains(at)) {
                        @let (x, share) = (percent(at as f64 - from, span), (at as f64 - from) / span);
                        line.onset x1=(x) x2=(x) y1="0" y2="100%" {}
                        text.onset x=(x) y=(if share < 0.3 { "14" } else { "-5" }) dx=(if share < 0.3 { "5" } else { "0" })
                            text-anchor=(if share < 0.3 { "start" } else if share > 0.8 { "end" } else { "middle" }) {
                            "onset " (clock(at))
                        }
                    } @else if let Some(at) = onset {
                        text.onset x="100%" y="-5" text-anchor="end" {
                            "onset " (if at < first.0 { "before" } else { "after" }) " this"
                        }
                    }
                    text x="0" y="100%" dy="15" { (clock(first.0)) }
                    text x="100%" y="100%" dy="15" text-anchor="end" { (clock(last.0)) }
                }
            }
        }
    }

    /// The points to draw, split where samples are missing. Thinning keeps every spike.
    fn stretches(&self) -> Vec<Vec<(i64, f64)>> {
        let mut steps =
            Vec::from_iter(self.points.windows(2).map(|pair| pair[1].0.saturating_sub(pair[0].0)));
        steps.sort_unstable();
        let longest = steps.get(steps.len() / 2).map_or(0, |usual| usual.saturating_mul(GAP_STEPS));
        let by_value = |a: &&(i64, f64), b: &&(i64, f64)| a.1.total_cmp(&b.1);
        let thinned = |stretch: &[(i64, f64)]| {
            let runs = stretch.chunks(self.points.len().div_ceil(RUNS));
            let mut kept = Vec::from_iter(
                runs.flat_map(|run| [run.iter().min_by(by_value), run.iter().max_by(by_value)])
                    .flatten()
                    .copied(),
            );
            kept.sort_by_key(|point| point.0);
            kept.dedup();
            kept
        };
        self.points.chunk_by(|a, b| b.0.saturating_sub(a.0) <= longest).map(thinned).collect()
    }
}

fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
}

fn describe(signal: Signal) -> (&'static str, Unit) {
    match signal {
        Signal::RequestsPerSecond => ("Requests", Unit::PerSecond),
        Signal::ErrorsPerSecond => ("Errors", Unit::PerSecond),
        Signal::LatencySeconds => ("Latency", Unit::Seconds),
        Signal::ClientLatencySeconds => ("Latency at the caller", Unit::Seconds),
        Signal::CpuCores => ("CPU cores", Unit::Plain),
        Signal::CpuLimitRatio => ("CPU, of its limit", Unit::Ratio),
        Signal::CpuThrottledRatio => ("CPU periods throttled", Unit::Ratio),
        Signal::MemoryBytes => ("Memory", Unit::Bytes),
        Signal::GcPauseRatio => ("Time in GC pauses", Unit::Ratio),
        Signal::ReceivedBytesPerSecond => ("Received", Unit::BytesPerSecond),
        Signal::SentBytesPerSecond => ("Sent", Unit::BytesPerSecond),
        Signal::DroppedPacketsPerSecond => ("Dropped packets", Unit::PerSecond),
        Signal::RetransmitsPerSecond => ("Retransmits", Unit::PerSecond),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_a_spike_and_a_gap_breaks_the_line() {
        let points = (0..9_000)
            .filter(|at| !(100..200).contains(at))
            .map(|at| (at, if at == 4_321 { 9.0 } else { 1.0 }));
        let chart =
            Chart { title: String::new(), whose: String::new(), unit: Unit::Plain, points: points.collect() };
        let stretches = chart.stretches();
        assert_eq!(stretches.len(), 2);
        assert!(stretches[1].len() <= 2 * RUNS && stretches[1].contains(&(4_321, 9.0)));
    }
}
