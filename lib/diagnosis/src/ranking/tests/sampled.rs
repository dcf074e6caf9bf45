//! Spans that a backend's searches picked, favouring the failed and the slow.

use std::collections::BTreeMap;

use super::*;

const HOUR: i64 = 3600;
const BUCKET: i64 = 15;
const RUNS: u64 = 40;

/// An hour of five calls a second, searched in slices that halve towards the present.
/// Each search gives its slice's latest matches: `limit` failed calls, and twice as many of any outcome.
fn search(seed: u64, limit: usize, failing: impl Fn(i64) -> f64) -> Calls {
    let mut state = seed;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1u64 << 53) as f64
    };
    let mut buckets: BTreeMap<i64, Tally> = BTreeMap::new();
    for slice in 0..8 {
        let seconds_ago = if slice == 7 { 0 } else { HOUR >> (slice + 1) }..HOUR >> slice;
        let mut failures = 0;
        for (place, second) in seconds_ago.flat_map(|second| [second; 5]).enumerate() {
            let failed = random() < failing(second);
            failures += usize::from(failed);
            if place < 2 * limit || failed && failures <= limit {
                let at = ago(0).as_millisecond() - (second / BUCKET + 1) * BUCKET * 1000;
                let empty = Tally { at, duration: spread(30), own: spread(30), ..Tally::default() };
                let tally = buckets.entry(at).or_insert(empty);
                tally.count += 1;
                tally.own_errors += u32::from(failed);
            }
        }
    }
    Calls {
        service: "web".into(),
        operation: "get".into(),
        bucket_seconds: BUCKET as u32,
        buckets: buckets.into_values().collect(),
        sampled: true,
        ..Calls::default()
    }
}

fn accusations(calls: impl Fn(u64) -> Calls) -> u64 {
    let accuses = |seed: &u64| {
        let mut cluster = Cluster::new();
        record(cluster.alert(0, json!({"alertname": "Failing"})), calls(*seed));
        of_web(&cluster).cause.is_some()
    };
    (0..RUNS).filter(accuses).count() as u64
}

#[test]
fn steady_background_errors_accuse_nobody_though_the_sample_is_full_of_them() {
    let count = |sampled, rate| accusations(|seed| Calls { sampled, ..search(seed, 15, |_| rate) });
    assert_eq!([0.001, 0.02, 0.05].map(|rate| count(true, rate)), [0; 3]);
    // The same spans mislead when they are taken to be all that there were.
    assert_eq!(count(false, 0.05), 37);
}

#[test]
fn errors_that_are_new_are_found_in_a_sample() {
    assert_eq!(accusations(|seed| search(seed, 7, |second| if second < 180 { 0.3 } else { 0.0 })), RUNS);
}

/// Metrics show these latencies for the last two minutes, of which the sample has only `orders`'s one call, if any.
fn beside_metrics(latencies: [f64; 4], caught: Option<Alteration>) -> Cluster {
    let mut cluster = chain(latencies, (2, 0));
    let mut sample = Calls { sampled: true, ..calls(Some("web"), "orders", "span save", |_| {}) };
    let last = sample.buckets.last_mut().unwrap();
    (last.count, last.steps) = (1, vec![1]);
    caught.into_iter().for_each(|alter| alter(last));
    record(&mut cluster, sample);
    cluster
}

#[test]
fn metrics_count_where_a_sample_caught_little_or_nothing() {
    let slow: Alteration = |tally| (tally.duration, tally.own) = (spread(900), spread(900));
    for caught in [None, Some(slow)] {
        let cluster = beside_metrics([1.0, 0.9, 0.05, 0.05], caught);
        assert_eq!(outcome(&of_web(&cluster)), "suspected app.slow service/orders");
    }
}

#[test]
fn a_sample_that_shows_the_time_went_to_a_callee_excuses_the_caller() {
    let cluster = beside_metrics([1.0, 0.9, 0.05, 0.05], Some(|tally| tally.duration = spread(900)));
    assert_eq!(outcome(&of_web(&cluster)), "abstain");
}
