//! Finds when a larger share of calls than usual did something, such as fail or skip a step.

use super::clock::{Clock, Period, longest_silence};

/// Fewer calls say nothing of what is usual.
const LEAST_BASELINE: f64 = 5.0;
/// What happens to more calls than this, at the best of times, is an ordinary branch.
const MOST_USUAL: f64 = 0.45;
const BRANCH: f64 = 0.1;
const LEAST_DIFFERENCE: f64 = 0.05;
/// Thousands of shares are tested, so one counts only when it is about e^this times likelier changed than not.
const LEAST_SURPRISE: f64 = 6.0;
/// A search finds every stray failure, so a few prove nothing.
const LEAST_SAMPLED: f64 = 5.0;
/// In a sample, something is new when it is found this many times as often as in all the time before.
const NOVELTY: f64 = 10.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub hits: f64,
    pub count: f64,
}

impl std::iter::Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), |a, b| Self { hits: a.hits + b.hits, count: a.count + b.count })
    }
}

impl Share {
    /// Never 0 or 1, however few the calls.
    fn rate(self) -> f64 {
        (self.hits + 0.5) / (self.count + 1.0)
    }

    /// The logarithm of how much likelier it is at one rate than at the usual one.
    fn surprise(self, rate: f64, usual: f64) -> f64 {
        self.hits * (rate / usual).ln() + (self.count - self.hits) * ((1.0 - rate) / (1.0 - usual)).ln()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub period: Period,
    pub ended: bool,
    pub usual: Share,
    pub during: Share,
    pub surprise: f64,
    /// Whether some calls do this at the best of times, so that another mix of requests could be behind it.
    pub is_branch: bool,
}

impl Shift {
    /// Whether it would show however the calls were picked: it hardly happened before, and now it does.
    pub fn is_new(&self) -> bool {
        self.during.hits >= LEAST_SAMPLED.max(NOVELTY * self.usual.hits)
    }
}

/// `shares` are in order of time, and `outside` holds the calls of other times.
pub fn find(shares: &[(i64, Share)], outside: Share, odds_ratio: f64, clock: &Clock) -> Option<Shift> {
    let sum = |shares: &[(i64, Share)]| shares.iter().map(|(_, share)| *share).sum::<Share>();
    if sum(shares).hits == 0.0 {
        return None;
    }
    let (earlier, current) = shares.split_at(shares.partition_point(|(at, _)| *at < clock.current().from));
    let calmest = [outside, sum(earlier), sum(&shares[..shares.len() / 3])].into_iter();
    let calm =
        calmest.filter(|share| share.count >= LEAST_BASELINE).map(Share::rate).min_by(f64::total_cmp)?;
    if calm > MOST_USUAL {
        return None;
    }
    let (first, last) = likeliest_run(shares, sum(current).rate().clamp(calm + 0.1, 0.95), calm, clock)?;
    let during = sum(&shares[first..=last]);
    let usual: Share = [outside, sum(&shares[..first])].into_iter().sum();
    let odds = |rate: f64| rate / (1.0 - rate);
    let surprise = during.surprise(during.rate(), usual.rate());
    let is_marked = odds(during.rate()) >= odds_ratio * odds(usual.rate())
        && during.rate() >= usual.rate() + LEAST_DIFFERENCE;
    let after = sum(&shares[last + 1..]);
    (usual.count >= LEAST_BASELINE && is_marked && surprise >= LEAST_SURPRISE).then_some(Shift {
        period: Period { from: shares[first].0, to: shares[last].0 },
        ended: after.surprise(usual.rate(), during.rate()) >= LEAST_SURPRISE,
        usual,
        during,
        surprise,
        is_branch: calm >= BRANCH,
    })
}

/// The run of buckets that most favours the changed rate over the calm one.
fn likeliest_run(shares: &[(i64, Share)], changed: f64, calm: f64, clock: &Clock) -> Option<(usize, usize)> {
    let silence = longest_silence(shares.iter().map(|(at, _)| *at));
    let (mut first, mut total, mut best) = (0, 0.0, (0.0, None));
    for (last, (at, share)) in shares.iter().enumerate() {
        if total <= 0.0 || at - shares[last - 1].0 > silence {
            (first, total) = (last, 0.0);
        }
        let gain = share.surprise(changed, calm);
        total += gain;
        let fit = total.max(0.0).ln_1p() * clock.timeliness(Period { from: shares[first].0, to: *at });
        if gain > 0.0 && fit > best.0 {
            best = (fit, Some((first, last)));
        }
    }
    best.1
}
