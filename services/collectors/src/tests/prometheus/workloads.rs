//! Twenty minutes of every shipped profile's metrics, and the signals that they must give from any source.

use inquest_schemas::{Labels, Series};

use super::*;

const LENGTH: i64 = 1200;
/// The fault lasts a minute from here, in seconds after the start.
const FAULT: i64 = 600;

pub struct Recording {
    pub window: Interval,
    pub series: Vec<Series>,
}

/// What a counter has gained that rises at `usual` a second, and at `faulty` during the fault.
fn rising(usual: f64, faulty: f64) -> impl Fn(i64) -> Option<f64> + Copy {
    move |t| Some(usual * t as f64 + (faulty - usual) * (t - FAULT).clamp(0, 60) as f64)
}

fn steady(rate: f64) -> impl Fn(i64) -> Option<f64> + Copy {
    rising(rate, rate)
}

/// A counter that first appears with this value, and stays there.
fn born(value: f64) -> impl Fn(i64) -> Option<f64> {
    move |t| (t > FAULT).then_some(value)
}

fn labels(text: &str) -> Labels {
    let pairs = text.split_whitespace().filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

impl Recording {
    pub fn new() -> Self {
        let end = Timestamp::from_second(ago(10).as_second() / 60 * 60).unwrap();
        let window = Interval::between(end - SignedDuration::from_secs(LENGTH), end);
        let mut all = Self { window, series: Vec::new() };
        all.add_calls();
        all.add_resources();
        all
    }

    fn add(&mut self, metric: &str, written: &str, value: impl Fn(i64) -> Option<f64>) {
        let every = if written.contains("job=rare") { 60 } else { 15 };
        let at = |t| Some((self.window.from.as_millisecond() + t * 1000, value(t)?));
        let points = (0..=LENGTH).step_by(every).filter_map(at).collect();
        self.series.push(Series { metric: metric.to_owned(), labels: labels(written), points });
    }

    /// Ten requests a second take 0.05 s, and 1.5 s during the fault.
    fn histogram(&mut self, metric: &str, written: &str, units_a_second: f64) {
        self.add(&format!("{metric}_count"), written, steady(10.0));
        self.add(&format!("{metric}_sum"), written, rising(0.5 * units_a_second, 15.0 * units_a_second));
        for (bound, faulty) in [(0.1, 0.0), (1.0, 0.0), (2.0, 10.0), (f64::INFINITY, 10.0)] {
            let bound = format!("{:?}", bound * units_a_second).replace("inf", "+Inf");
            self.add(&format!("{metric}_bucket"), &format!("{written} le={bound}"), rising(10.0, faulty));
        }
    }

    /// Of ten requests a second, four fail during the fault.
    fn requests(&mut self, metric: &str, written: &str, good: &str, bad: &str) {
        self.add(metric, &format!("{written} {good}"), rising(10.0, 6.0));
        self.add(metric, &format!("{written} {bad}"), |t| rising(0.0, 4.0)(t).filter(|total| *total > 0.0));
    }

    fn add_calls(&mut self) {
        let span = "namespace=tracing service_name=cart span_name=checkout span_kind=SPAN_KIND_SERVER";
        self.requests(
            "traces_span_metrics_calls_total",
            span,
            "status_code=STATUS_CODE_UNSET",
            "status_code=STATUS_CODE_ERROR",
        );
        self.add("traces_span_metrics_calls_total", &span.replace("SERVER", "CLIENT"), steady(99.0));
        self.histogram("traces_span_metrics_duration_milliseconds", span, 1000.0);

        let edge = "client=web server=cart";
        self.add("traces_service_graph_request_total", edge, steady(10.0));
        self.add("traces_service_graph_request_failed_total", edge, rising(0.0, 4.0));
        self.histogram("traces_service_graph_request_server_seconds", edge, 1.0);
        self.histogram("traces_service_graph_request_client_seconds", edge, 1.0);

        for reporter in ["source", "destination"] {
            let edge = format!(
                "reporter={reporter} source_workload=web source_workload_namespace=shop \
                 destination_service_name=cart destination_service_namespace=stock"
            );
            self.requests("istio_requests_total", &edge, "response_code=200", "response_code=503");
            self.histogram("istio_request_duration_milliseconds", &edge, 1000.0);
        }
        for side in [
            "direction=inbound deployment=cart",
            "direction=outbound deployment=web dst_namespace=shop dst_service=cart",
        ] {
            let side = format!("namespace=shop {side}");
            self.requests("response_total", &side, "classification=success", "classification=failure");
            self.histogram("response_latency_ms", &side, 1000.0);
        }
        let method = "namespace=shop job=shop/cart grpc_service=Cart grpc_method=Get grpc_type=unary";
        self.requests("grpc_server_handled_total", method, "grpc_code=NotFound", "grpc_code=Unavailable");
        self.histogram("grpc_server_handling_seconds", method, 1.0);

        let route = "namespace=shop service=cart job=cart instance=a handler=/buy";
        self.requests("http_requests_total", route, "code=200", "code=500");
        self.histogram("http_request_duration_seconds", route, 1.0);
        self.add("http_requests_total", "namespace=shop job=once code=200", steady(1.0));
        self.add("http_requests_total", "namespace=shop job=once code=500", born(1.0));
        self.add("http_requests_total", "namespace=shop job=found code=200", |t| {
            born(1e6)(t).map(|old| old + t as f64)
        });
        self.add("http_requests_total", "namespace=shop job=restarted", |t| steady(2.0)(t % FAULT));
        self.add("http_requests_total", "namespace=shop job=rare", steady(3.0));
        self.add("http_requests_total", "namespace=other job=stranger", steady(1.0));
        self.add("http_requests_total", "job=mainframe", steady(7.0));
    }

    fn add_resources(&mut self) {
        let jvm = "namespace=shop application=cart pod=cart-0 job=pods instance=b";
        self.add("jvm_gc_pause_seconds_sum", &format!("{jvm} action=minor"), |_| Some(5.0));
        self.add("jvm_gc_pause_seconds_sum", &format!("{jvm} action=major"), born(2.8));
        self.add("jvm_gc_pause_seconds_sum", &format!("{jvm} gc=ZGC_Cycles"), steady(0.5));
        self.add("go_gc_duration_seconds_sum", "namespace=shop app=web pod=web-0", steady(0.001));

        let (pod, container) =
            ("namespace=shop pod=cart-0 node=n1", "namespace=shop pod=cart-0 node=n1 container=app");
        for whose in [
            pod,
            &format!("{container} metrics_path=cadvisor"),
            &format!("{container} metrics_path=resource"),
        ] {
            self.add("container_cpu_usage_seconds_total", whose, steady(0.25));
        }
        self.add("container_cpu_cfs_periods_total", container, steady(10.0));
        self.add("container_cpu_cfs_throttled_periods_total", container, rising(0.0, 8.0));
        self.add("container_memory_working_set_bytes", container, |_| Some(123_456_789.0));
        for direction in ["receive", "transmit"] {
            self.add(&format!("container_network_{direction}_bytes_total"), pod, steady(100.0));
            self.add(&format!("container_network_{direction}_packets_dropped_total"), pod, steady(1.0));
        }
        self.add("node_netstat_Tcp_RetransSegs", "instance=n1:9100", rising(0.0, 30.0));
        self.add("kube_pod_container_status_restarts_total", container, |_| Some(3.0));
        self.add("up", "job=kubelet node=n1", |_| Some(1.0));
    }

    pub fn files(&self) -> Files {
        let result = self.series.iter().map(|series| {
            let mut labels = series.labels.clone();
            labels.insert("__name__".to_owned(), series.metric.clone());
            let values = series.points.iter().map(|(at, value)| (at / 1000, value.to_string()));
            json!({"metric": labels, "values": Vec::from_iter(values)})
        });
        let body = json!({"data": {"resultType": "matrix", "result": Vec::from_iter(result)}});
        // Twice, as from saved queries that overlap.
        Files::from_memory(["a", "b"].map(|name| (name.into(), body.to_string().into())).into())
    }

    pub fn about(&self, namespace: Option<&str>, service: &str) -> Request {
        Request::first(Scope::new("test", ObjectRef::new("Service", namespace, service), self.window))
    }

    pub async fn check(&self, collectors: &Collectors) {
        let found = collectors.collect("prometheus", &self.about(Some("shop"), "cart")).await;
        assert_eq!(found.source.status, SourceStatus::Ok, "{:?}", found.source);
        let all = series_of(&found);
        let reads = |signal: &str, whose: &str, usual: f64, peak: f64| {
            let points = &the_one(&all, signal, whose).points;
            let early = self.window.from.as_millisecond() + 300_000;
            let before = points.iter().find(|(at, _)| *at >= early).unwrap().1;
            let most = points.iter().map(|(_, value)| *value).fold(0.0, f64::max);
            assert!(near(before, usual) && near(most, peak), "{signal} {whose}: {before}, then {most}");
        };
        let edge = "service=cart client=web";
        for whose in [
            "profile=span-metrics service=cart operation=checkout namespace=",
            &format!("profile=service-graph {edge}"),
            &format!("profile=istio {edge} namespace=stock client_namespace=shop"),
            "profile=linkerd service=cart client=",
            "profile=grpc service=cart operation=Get",
            "profile=http service=cart operation=/buy",
        ] {
            reads("requests_per_second", whose, 10.0, 10.0);
            reads("errors_per_second", whose, 0.0, 4.0);
            reads("latency_seconds", &format!("{whose} quantile="), 0.05, 1.5);
            reads("latency_seconds", &format!("{whose} quantile=0.99"), 0.099, 1.99);
        }
        for profile in ["service-graph", "istio", "linkerd"] {
            reads("client_latency_seconds", &format!("profile={profile} {edge} quantile="), 0.05, 1.5);
        }
        reads("requests_per_second", "service=rare", 3.0, 3.0);
        reads("requests_per_second", "service=restarted", 2.0, 2.0);
        reads("gc_pause_ratio", "service=web pod=web-0", 0.001, 0.001);
        reads("cpu_cores", "pod=cart-0", 0.25, 0.25);
        reads("cpu_throttled_ratio", "container=app", 0.0, 0.8);
        reads("memory_bytes", "container=app", 123_456_789.0, 123_456_789.0);
        reads("sent_bytes_per_second", "pod=cart-0", 100.0, 100.0);
        reads("dropped_packets_per_second", "pod=cart-0", 2.0, 2.0);
        reads("retransmits_per_second", "node=n1", 0.0, 30.0);

        let total = |signal, whose| {
            the_one(&all, signal, whose).points.iter().map(|(_, rate)| rate * 15.0).sum::<f64>()
        };
        assert!(near(total("errors_per_second", "service=once"), 1.0), "a counter born at 1 is one error");
        assert!(
            near(total("gc_pause_ratio", "service=cart"), 2.8),
            "{}",
            total("gc_pause_ratio", "service=cart")
        );
        assert!(total("requests_per_second", "service=found") < 700.0, "a new target's past is not traffic");
        for metric in ["up", "kube_pod_container_status_restarts_total"] {
            assert!(all.iter().any(|series| series.metric == metric), "{metric}");
        }

        let outside = collectors.collect("prometheus", &self.about(None, "mainframe")).await;
        assert!(near(
            the_one(&series_of(&outside), "requests_per_second", "service=mainframe").points[9].1,
            7.0
        ));
    }
}

pub fn near(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= 0.01 * expected
}

pub fn series_of(found: &Collection) -> Vec<Series> {
    found.evidence.iter().map(|item| item.body.parse().unwrap()).collect()
}

/// `name=` stands for a label that is absent.
pub fn the_one<'a>(all: &'a [Series], signal: &str, whose: &str) -> &'a Series {
    let has = |series: &Series| {
        labels(whose).iter().all(|(name, value)| series.labels.get(name).map_or("", String::as_str) == value)
    };
    let found = all.iter().filter(|series| series.metric == format!("inquest:{signal}") && has(series));
    let [series] = found.collect::<Vec<_>>()[..] else { panic!("not exactly one {signal} has {whose}") };
    series
}

#[tokio::test]
async fn saved_responses_give_the_signals() {
    let recording = Recording::new();
    recording.check(&Collectors::from_files(&Settings::default(), recording.files())).await;
}
