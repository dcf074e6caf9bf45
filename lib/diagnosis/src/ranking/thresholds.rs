//! The few numbers that decide most rankings. The product always uses the defaults; evaluation varies them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    /// The weight at which a sign is reported as the cause. Lighter ones only order the suspects.
    pub stands_out: f64,
    /// How much a share's odds must grow. A changing mix of requests moves shares too, but by less.
    pub odds_ratio: f64,
    /// The gap between two spans is usually short and steady, so the same factor says more there than in own time.
    pub gap_weight: f64,
    /// For going from idle to the CPU limit. That lengthens every time that others measure, so it outweighs them.
    pub cpu_weight: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { stands_out: 1.5, odds_ratio: 8.0, gap_weight: 2.0, cpu_weight: 20.0 }
    }
}
