mod restraint;
mod sampled;
mod signs;

use inquest_schemas::{Caller, Calls, Diagnosis, EvidenceKind, Interval, Signal, Spread, Tally, Verdict};
use serde_json::{Value, json};

use super::drilldown;
use crate::testkit::*;

/// The minutes ago in which a fault bites, the earliest first.
type During = (i64, i64);
type Alteration = fn(&mut Tally);
const NOW: During = (5, 0);
const NEVER: During = (-1, -1);

/// A reading a minute for the last half hour, which wavers a little.
fn readings(usual: f64, faulty: f64, (from, to): During) -> Vec<f64> {
    let level = |minutes| if (to..=from).contains(&minutes) { faulty } else { usual };
    (0..=30).rev().map(|minutes| level(minutes) * (1.0 + (minutes * 7 % 5) as f64 / 50.0)).collect()
}

/// Services that only telemetry names, unless a test adds their objects.
fn measure(cluster: &mut Cluster, signal: Signal, service: &str, more: Value, values: &[f64]) {
    let mut labels = json!({"namespace": NAMESPACE, "service": service});
    merge(&mut labels, more);
    cluster.series("Namespace", NAMESPACE, signal.metric(), labels, values);
}

/// `web` calls `orders`, which calls `stock`. `mail` stands apart.
fn chain(latencies: [f64; 4], during: During) -> Cluster {
    let mut cluster = Cluster::new();
    let services = [("web", None), ("orders", Some("web")), ("stock", Some("orders")), ("mail", None)];
    for ((service, client), latency) in services.into_iter().zip(latencies) {
        let labels = client.map_or(json!({}), |client| json!({"client": client}));
        measure(
            &mut cluster,
            Signal::LatencySeconds,
            service,
            labels.clone(),
            &readings(0.05, latency, during),
        );
        measure(&mut cluster, Signal::RequestsPerSecond, service, labels, &readings(10.0, 10.0, NEVER));
    }
    cluster.alert(1, json!({"alertname": "Slow"}));
    cluster
}

/// Twenty calls a minute, which take their one step, and which `fault` alters in the last minutes.
fn calls(caller: Option<&str>, service: &str, step: &str, fault: Alteration) -> Calls {
    let tally = |minutes| {
        let (time, gap) = (spread(30), caller.map(|_| spread(2)));
        let at = ago(minutes).as_millisecond();
        let mut tally =
            Tally { at, count: 20, duration: time, own: time, gap, steps: vec![20], ..Tally::default() };
        if minutes <= NOW.0 {
            fault(&mut tally);
        }
        tally
    };
    Calls {
        service: service.into(),
        operation: "get".into(),
        caller: caller.map(|name| Caller { namespace: None, service: name.into(), operation: "get".into() }),
        steps: vec![step.into()],
        bucket_seconds: 60,
        buckets: (1..30).rev().map(tally).collect(),
        ..Calls::default()
    }
}

fn record(cluster: &mut Cluster, calls: Calls) {
    cluster.record(
        EvidenceKind::Calls,
        named("Service", &calls.service),
        Interval::between(ago(30), ago(0)),
        json!(calls),
    );
}

fn spread(millis: u64) -> Spread {
    Spread { mean: millis * 1000, median: millis * 1000, max: millis * 1000 }
}

fn traced(orders: fn(&mut Tally), stock: fn(&mut Tally)) -> Cluster {
    let mut cluster = Cluster::new();
    record(&mut cluster, calls(None, "web", "call orders: get", |_| {}));
    record(&mut cluster, calls(Some("web"), "orders", "span save", orders));
    record(&mut cluster, calls(Some("orders"), "stock", "span query", stock));
    cluster
}

fn of_web(cluster: &Cluster) -> Diagnosis {
    cluster.diagnose("Service", "web")
}

#[test]
fn the_deepest_slow_service_is_blamed_with_its_onset_and_impact() {
    let diagnosis = of_web(&chain([3.0, 2.9, 2.8, 0.05], NOW));
    assert_eq!(outcome(&diagnosis), "suspected app.slow service/stock");
    let timing = diagnosis.timing.unwrap();
    assert_eq!((timing.onset, timing.recovered), (ago(5), false));
    assert!(diagnosis.impact[0].text.starts_with("web: mean latency went from"), "{:?}", diagnosis.impact);
}

#[test]
fn a_callee_that_lost_little_time_does_not_excuse_its_caller() {
    assert_eq!(outcome(&of_web(&chain([3.0, 2.9, 0.2, 0.05], NOW))), "suspected app.slow service/orders");
}

#[test]
fn a_fault_that_ended_is_reported_as_recovered() {
    let timing = of_web(&chain([3.0, 2.9, 2.8, 0.05], (7, 3))).timing.unwrap();
    assert_eq!((timing.recovered, timing.duration_seconds), (true, 240));
}

#[test]
fn calm_a_bystander_an_old_fault_and_a_warm_up_all_abstain() {
    let slow = [3.0, 2.9, 2.8, 0.05];
    for cluster in [
        chain(slow, NEVER),
        chain([0.05, 0.05, 0.05, 3.0], NOW),
        chain(slow, (25, 20)),
        chain(slow, (30, 26)),
    ] {
        assert_eq!(outcome(&of_web(&cluster)), "abstain");
    }
}

#[test]
fn an_earlier_and_larger_fault_gives_way_to_the_current_one() {
    let mut cluster = chain([0.9, 0.8, 0.05, 0.05], NOW);
    measure(&mut cluster, Signal::CpuLimitRatio, "stock", json!({}), &readings(0.1, 0.9, (14, 10)));
    let diagnosis = of_web(&cluster);
    assert_eq!(outcome(&diagnosis), "suspected app.slow service/orders");
    assert!(diagnosis.suspects[1].reason.ends_with("at another time"), "{:?}", diagnosis.suspects);
}

#[test]
fn throttling_is_proven_only_with_slow_calls() {
    for (latency, verdict) in [(1.0, "proven"), (0.05, "suspected")] {
        let mut cluster = chain([latency, latency, 0.05, 0.05], NOW);
        measure(&mut cluster, Signal::CpuThrottledRatio, "orders", json!({}), &readings(0.02, 0.8, NOW));
        assert_eq!(outcome(&of_web(&cluster)), format!("{verdict} container.cpu_throttled service/orders"));
    }
}

#[test]
fn errors_are_blamed_where_they_begin() {
    let mut cluster = chain([0.05; 4], NEVER);
    for (service, client) in [("orders", "web"), ("stock", "orders")] {
        measure(
            &mut cluster,
            Signal::ErrorsPerSecond,
            service,
            json!({"client": client}),
            &readings(0.0, 4.0, NOW),
        );
    }
    assert_eq!(outcome(&of_web(&cluster)), "suspected app.exception service/stock");
}

#[test]
fn spans_tell_own_time_the_network_errors_and_skipped_work_apart() {
    let faults: [(Alteration, &str); 4] = [
        (|tally| tally.own = spread(900), "app.slow"),
        (|tally| tally.gap = Some(spread(300)), "network.delay"),
        (|tally| tally.own_errors = 12, "app.exception"),
        (|tally| tally.steps = vec![2], "app.wrong_result"),
    ];
    for (fault, cause) in faults {
        assert_eq!(outcome(&of_web(&traced(|_| {}, fault))), format!("suspected {cause} service/stock"));
    }
}

#[test]
fn a_delay_on_two_links_is_proven_only_when_it_is_felt_and_the_cpu_is_calm() {
    let delayed: fn(&mut Tally) = |tally| tally.gap = Some(spread(300));
    let mut cluster = traced(delayed, delayed);
    assert_eq!(outcome(&of_web(&cluster)), "suspected network.delay service/orders");
    measure(&mut cluster, Signal::CpuCores, "orders", json!({}), &readings(0.2, 0.2, NEVER));
    assert_eq!(outcome(&of_web(&cluster)), "suspected network.delay service/orders");
    measure(&mut cluster, Signal::LatencySeconds, "web", json!({}), &readings(0.05, 0.65, NOW));
    assert_eq!(outcome(&of_web(&cluster)), "proven network.delay service/orders");
}

#[test]
fn a_node_that_loses_packets_is_blamed_for_its_slow_service() {
    let mut cluster = chain([1.0, 1.0, 0.05, 0.05], NOW);
    cluster.add("Node", "n7", json!({})).deployment("orders", 1, json!({"nodeName": "n7", "containers": []}));
    let retransmits = Signal::RetransmitsPerSecond.metric();
    cluster.series("Node", "n7", retransmits, json!({"node": "n7"}), &readings(0.1, 9.0, NOW));
    assert_eq!(outcome(&of_web(&cluster)), "suspected node.packet_loss node/n7");
}

#[test]
fn the_drilldown_follows_callees_that_move_with_their_caller() {
    let cluster = chain([3.0, 2.9, 0.05, 3.0], (6, 2));
    let context = cluster.context(cluster.scope("Service", "web"));
    let names: Vec<_> =
        drilldown(&context.scope, &context.evidence).into_iter().map(|found| found.name).collect();
    assert_eq!(names, ["orders", "web"]);
}
