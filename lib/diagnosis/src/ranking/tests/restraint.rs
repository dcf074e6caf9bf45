//! Changes that are real, and still must not be named or proven.

use super::*;

fn throttle(cluster: &mut Cluster, service: &str, during: During) {
    measure(cluster, Signal::CpuThrottledRatio, service, json!({}), &readings(0.02, 0.8, during));
}

#[test]
fn a_flare_is_named_only_when_an_alert_says_that_it_was_felt() {
    let flare: Alteration =
        |tally| tally.own_errors = if tally.at == ago(1).as_millisecond() { tally.count } else { 0 };
    let mut cluster = traced(|_| {}, flare);
    let diagnosis = of_web(&cluster);
    assert_eq!(outcome(&diagnosis), "abstain");
    assert!(diagnosis.suspects[0].reason.ends_with("too brief to name as the cause"), "{diagnosis:?}");
    cluster.alert(0, json!({"alertname": "Failing"}));
    assert_eq!(outcome(&of_web(&cluster)), "suspected app.exception service/stock");
}

#[test]
fn a_change_that_began_long_after_the_alert_is_only_listed() {
    let mut cluster = chain([3.0, 2.9, 2.8, 0.05], NOW);
    cluster.alerts[0].starts_at = ago(20);
    let diagnosis = of_web(&cluster);
    assert_eq!(
        (outcome(&diagnosis).as_str(), diagnosis.suspects[0].subject.name.as_str()),
        ("abstain", "stock")
    );
}

#[test]
fn throttling_that_ended_well_before_the_alert_is_not_proven() {
    let mut cluster = chain([1.0, 1.0, 0.05, 0.05], (14, 9));
    throttle(&mut cluster, "orders", (14, 9));
    assert_eq!(outcome(&of_web(&cluster)), "suspected container.cpu_throttled service/orders");
}

#[test]
fn a_throttled_dependency_that_lost_little_of_the_time_is_not_proven() {
    let mut cluster = chain([3.0, 2.9, 0.15, 0.05], NOW);
    throttle(&mut cluster, "stock", NOW);
    assert_ne!(of_web(&cluster).verdict, Verdict::Proven);
}

#[test]
fn a_throttled_dependency_that_answers_as_fast_as_ever_gives_way_to_a_slow_one() {
    let mut cluster = chain([3.0, 2.9, 0.05, 0.05], NOW);
    throttle(&mut cluster, "stock", NOW);
    assert_eq!(outcome(&of_web(&cluster)), "suspected app.slow service/orders");
}

#[test]
fn more_calls_from_a_caller_that_never_needed_a_step_skip_nothing() {
    let mut cluster = traced(|_| {}, |tally| (tally.count, tally.steps) = (2, vec![2]));
    let mut other = calls(Some("web"), "stock", "span cache", |_| {});
    for tally in other.buckets.iter_mut().filter(|tally| tally.at < ago(NOW.0).as_millisecond()) {
        (tally.count, tally.steps) = (2, vec![2]);
    }
    record(&mut cluster, other);
    assert_eq!(outcome(&of_web(&cluster)), "abstain");
}
