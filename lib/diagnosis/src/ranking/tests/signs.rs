//! The signs from CPU, packets, nodes, logs and changes.

use super::*;
use crate::project;

/// `web` calls `orders` and `stock`, which are equally slow and run on these nodes.
fn siblings(nodes: [&str; 3]) -> Cluster {
    let mut cluster = Cluster::new();
    cluster.add("Node", "n7", json!({})).alert(1, json!({"alertname": "Slow"}));
    for (service, node) in ["web", "orders", "stock"].into_iter().zip(nodes) {
        let mut spec = server(json!({}));
        spec["nodeName"] = node.into();
        cluster.deployment(service, 1, spec);
        let labels = if service == "web" { json!({}) } else { json!({"client": "web"}) };
        measure(&mut cluster, Signal::LatencySeconds, service, labels.clone(), &readings(0.05, 1.0, NOW));
        measure(&mut cluster, Signal::RequestsPerSecond, service, labels, &readings(10.0, 10.0, NEVER));
    }
    cluster
}

fn apart() -> Cluster {
    siblings(["node-1", "node-1", "n7"])
}

fn blamed(cluster: &Cluster) -> String {
    outcome(&cluster.diagnose("Deployment", "web"))
}

fn log_error(cluster: &mut Cluster, service: &str, new: bool) {
    let during = Interval::between(ago(5), ago(0));
    let template = json!({"pattern": "no price for <*>", "severity": "error", "count": 400, "example": "no price for 7", "new": new, "during": during});
    let log = json!({"container": "server", "previous": false, "truncated": false, "lines": [], "templates": [template]});
    let pod = reference(cluster.object("Pod", &format!("{service}-0")));
    cluster.record(EvidenceKind::Log, pod, during, log);
}

#[test]
fn a_new_error_in_a_log_decides_between_equals_and_an_old_one_does_not() {
    for (new, old) in [("orders", "stock"), ("stock", "orders")] {
        let mut cluster = apart();
        log_error(&mut cluster, new, true);
        log_error(&mut cluster, old, false);
        assert_eq!(blamed(&cluster), format!("suspected app.slow deployment/{new}"));
    }
}

#[test]
fn a_new_error_in_a_log_alone_makes_a_suspect_but_no_cause() {
    let mut cluster = chain([0.05; 4], NEVER);
    cluster.deployment("stock", 1, server(json!({})));
    log_error(&mut cluster, "stock", true);
    let diagnosis = of_web(&cluster);
    assert_eq!(outcome(&diagnosis), "abstain");
    assert!(diagnosis.suspects[0].reason.starts_with("logged a new error 400 times"), "{diagnosis:?}");
}

#[test]
fn a_callee_that_logs_a_new_error_takes_the_blame_for_a_caller_that_stops_short() {
    for (new, verdict) in
        [(true, "app.exception deployment/stock"), (false, "app.wrong_result deployment/orders")]
    {
        let mut cluster = traced(|tally| tally.steps = vec![2], |_| {});
        for service in ["orders", "stock"] {
            log_error(cluster.deployment(service, 1, server(json!({}))), service, new);
        }
        assert_eq!(outcome(&of_web(&cluster)), format!("suspected {verdict}"));
    }
}

#[test]
fn a_rollout_just_before_decides_between_equals() {
    for (service, node) in [("orders", "node-1"), ("stock", "n7")] {
        let mut spec = server(json!({"image": "registry.example/app:v2"}));
        spec["nodeName"] = node.into();
        let diagnosis = apart().roll_out(service, spec).diagnose("Deployment", "web");
        assert_eq!(outcome(&diagnosis), format!("suspected app.slow deployment/{service}"));
        assert_eq!(diagnosis.changes.len(), 1);
    }
}

#[test]
fn a_node_is_blamed_when_only_its_services_wait_and_others_run_elsewhere() {
    assert_eq!(blamed(&siblings(["node-1", "n7", "n7"])), "suspected node.network_delay node/n7");
    for cluster in [apart(), siblings(["n7"; 3])] {
        assert!(blamed(&cluster).starts_with("suspected app.slow"), "{}", blamed(&cluster));
    }
}

#[test]
fn another_round_asks_for_the_suspects_whose_logs_are_unread() {
    let further = |cluster: &Cluster| {
        let context = cluster.context(cluster.scope("Deployment", "web"));
        let wanted = project(&context.scope, &context.evidence).further;
        wanted.into_iter().filter(|each| each.kind == "Deployment").map(|each| each.name).collect::<Vec<_>>()
    };
    let mut cluster = apart();
    assert_eq!(further(&cluster), ["orders", "stock"]);
    cluster.log("orders-0", "server", &["listening"]);
    assert_eq!(further(&cluster), ["stock"]);
    measure(&mut cluster, Signal::CpuLimitRatio, "stock", json!({}), &readings(0.1, 0.9, NOW));
    assert_eq!(further(&cluster), [""; 0]);
}

#[test]
fn lost_packets_outweigh_the_slowness_that_they_cause() {
    let mut cluster = chain([1.0, 1.0, 0.05, 0.05], NOW);
    measure(&mut cluster, Signal::RetransmitsPerSecond, "orders", json!({}), &readings(0.1, 9.0, NOW));
    assert_eq!(outcome(&of_web(&cluster)), "suspected network.packet_loss service/orders");
}

#[test]
fn more_cpu_is_saturation_only_against_a_known_limit() {
    for (limits, verdict) in [
        (json!({"cpu": "8"}), "proven container.cpu_saturated deployment/orders"),
        (json!({}), "suspected app.slow deployment/orders"),
    ] {
        let mut cluster = chain([3.0, 3.0, 0.05, 0.05], NOW);
        cluster.deployment("orders", 1, server(json!({"resources": {"limits": limits}})));
        measure(
            &mut cluster,
            Signal::CpuCores,
            "orders",
            json!({"pod": "orders-0"}),
            &readings(0.1, 7.0, NOW),
        );
        assert_eq!(outcome(&of_web(&cluster)), verdict);
    }
}

#[test]
fn much_more_cpu_with_no_limit_and_no_other_sign_is_other() {
    let mut cluster = chain([0.05; 4], NEVER);
    measure(&mut cluster, Signal::CpuCores, "orders", json!({}), &readings(0.1, 7.0, NOW));
    assert_eq!(outcome(&of_web(&cluster)), "suspected other service/orders");
}

#[test]
fn idle_time_is_the_baseline_of_throttling_but_unmeasured_work_is_not() {
    for (cores_before, verdict) in [(0.0, "proven container.cpu_throttled"), (0.05, "suspected app.slow")] {
        let mut cluster = chain([1.0, 1.0, 0.05, 0.05], NOW);
        measure(&mut cluster, Signal::CpuThrottledRatio, "orders", json!({}), &[0.8; 6]);
        measure(&mut cluster, Signal::CpuCores, "orders", json!({}), &readings(cores_before, 0.05, NOW));
        assert_eq!(outcome(&of_web(&cluster)), format!("{verdict} service/orders"));
    }
}
