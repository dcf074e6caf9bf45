//! Flows from a stand-in for Hubble Relay, and from its export.

use std::{convert::Infallible, path::Path, process::Command, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use inquest_config::HubbleSettings;
use inquest_schemas::Flow;
use prost::Message;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;

use super::*;
use crate::hubble::{Event, PROVIDER, Query};

const NAME: &str = "relay.hubble.test";

fn flow(minutes: i64, namespace: &str, verdict: &str) -> Value {
    let reason = (verdict == "DROPPED").then_some("POLICY_DENIED");
    json!({"time": ago(minutes), "flow": {
        "time": ago(minutes), "verdict": verdict, "drop_reason_desc": reason, "traffic_direction": "INGRESS",
        "IP": {"source": "10.0.0.1", "destination": "10.0.0.2"},
        "l4": {"TCP": {"source_port": 40_000 + minutes, "destination_port": 8080}},
        "source": {"namespace": namespace, "pod_name": "web-0"},
        "destination": {"namespace": namespace, "pod_name": "api-0"},
    }})
}

/// It reaches back beyond the window.
fn history() -> Vec<Value> {
    let mut reply = flow(9, "shop", "FORWARDED");
    reply["flow"]["is_reply"] = true.into();
    let mut events = vec![flow(90, "shop", "DROPPED"), flow(9, "shop", "FORWARDED"), reply];
    events.extend([flow(5, "shop", "AUDIT"), flow(3, "shop", "DROPPED"), flow(2, "shop", "DROPPED")]);
    events
}

#[derive(Clone, Default)]
struct Relay {
    buffer: Vec<Value>,
    /// The gRPC status that ends each answer.
    status: u16,
    tls: Option<TlsAcceptor>,
    authorization: Option<&'static str>,
}

impl Relay {
    fn holding(buffer: Vec<Value>) -> Self {
        Self { buffer, ..Self::default() }
    }

    async fn start(self) -> HubbleSettings {
        stand_in::use_tls();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap()).parse().ok();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let relay = self.clone();
                tokio::spawn(async move {
                    let Some(tls) = relay.tls.clone() else { return relay.serve(socket).await };
                    if let Ok(socket) = tls.accept(socket).await {
                        relay.serve(socket).await;
                    }
                });
            }
        });
        HubbleSettings { url, ..HubbleSettings::default() }
    }

    async fn serve(self, socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let service = hyper::service::service_fn(move |request: http::Request<Incoming>| {
            let mut relay = self.clone();
            async move {
                assert_eq!(request.uri().path(), "/observer.Observer/GetFlows");
                let sent = request.headers().get("authorization").map(|value| value.to_str().unwrap());
                if sent != relay.authorization {
                    relay = Relay { status: 16, ..Relay::default() };
                }
                let body = request.into_body().collect().await.unwrap().to_bytes();
                let frames = relay.answer(&Query::decode(&body[5..]).unwrap());
                let body = StreamBody::new(futures::stream::iter(
                    frames.into_iter().map(Ok::<_, Infallible>).collect::<Vec<_>>(),
                ));
                Response::builder().header("content-type", "application/grpc").body(body)
            }
        });
        let builder = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
        let _ = builder.serve_connection(TokioIo::new(socket), service).await;
    }

    fn answer(&self, query: &Query) -> Vec<Frame<Bytes>> {
        assert!((query.number > 0) != query.since.is_some(), "a number excludes a range of time");
        let passes = |event: &Event| {
            let Some(flow) = &event.flow else { return true };
            let namespace = format!("{}/", flow.source.as_ref().unwrap().namespace);
            let mut filters = query.whitelist.iter();
            query.since.is_none_or(|since| since.seconds <= flow.time.unwrap().seconds)
                && (query.whitelist.is_empty()
                    || filters.any(|filter| {
                        filter.source_pod.contains(&namespace) && filter.verdict.contains(&flow.verdict)
                    }))
        };
        let framed = |event: Event| {
            let length = (event.encoded_len() as u32).to_be_bytes();
            Frame::data([&[0][..], &length, &event.encode_to_vec()].concat().into())
        };
        let events = self.buffer.iter().map(|line| Event::read(line.to_string().as_bytes()).unwrap());
        let status = HeaderMap::from_iter([("grpc-status".parse().unwrap(), self.status.into())]);
        let events = events.filter(passes).take(if query.first { query.number as usize } else { usize::MAX });
        events.map(framed).chain([Frame::trailers(status)]).collect()
    }
}

async fn collect(hubble: HubbleSettings) -> Collection {
    let settings = Settings { hubble, ..Settings::default() };
    let providers = vec![(PROVIDER.name, (PROVIDER.live)(&settings, None).await)];
    Collectors::new(providers, Duration::from_secs(60))
        .collect(PROVIDER.name, &about("Deployment", "web"))
        .await
}

async fn from_export(events: &[Value]) -> Collection {
    let lines: Vec<String> = events.iter().map(Value::to_string).collect();
    let files = Files::from_memory(vec![("events.log".into(), lines.join("\n").into_bytes())]);
    assert!(!files.is_empty() && files.unused.is_empty());
    Collectors::from_files(&Settings::default(), files)
        .collect(PROVIDER.name, &about("Deployment", "web"))
        .await
}

fn fates(found: &Collection) -> Vec<(String, u64, bool)> {
    let flows: Vec<Flow> = serde_json::from_value(bodies(found, EvidenceKind::Flow).into()).unwrap();
    assert!(
        flows.iter().all(|flow| flow.port == Some(8080) && flow.destination.to_string() == "shop/pod/api-0")
    );
    flows.iter().map(|flow| (flow.verdict.clone(), flow.count, flow.is_policy_drop())).collect()
}

#[tokio::test]
async fn flows_are_added_up_alike_from_the_relay_and_the_export() {
    let relay = Relay::holding([history(), vec![flow(1, "other", "DROPPED")]].concat());
    for found in [collect(relay.start().await).await, from_export(&history()).await] {
        assert_eq!(found.source.status, SourceStatus::Ok, "{:?}", found.source);
        let expected =
            [("FORWARDED".into(), 1, false), ("AUDIT".into(), 1, false), ("DROPPED".into(), 2, true)];
        assert_eq!(fates(&found), expected);
    }
}

#[tokio::test]
async fn a_short_or_overrun_buffer_and_a_silent_node_are_gaps() {
    let events = vec![
        flow(2, "shop", "FORWARDED"),
        json!({"lost_events": {"source": "HUBBLE_RING_BUFFER", "num_events_lost": "12"}}),
        json!({"node_status": {"state_change": "NODE_UNAVAILABLE", "node_names": ["n2"]}}),
    ];
    for found in [from_export(&events).await, collect(Relay::holding(events).start().await).await] {
        let what: Vec<_> = gaps(&found).into_iter().map(|(what, _)| what).collect();
        assert_eq!(what, ["flows of some nodes", "lost flows", "older flows"]);
        let older = found.source.gaps[2].during.unwrap();
        assert!(older.contains(ago(3)) && !older.contains(ago(1)));
    }
}

#[tokio::test]
async fn an_empty_buffer_is_not_a_clean_one() {
    let source = collect(Relay::default().start().await).await.source;
    assert_eq!(source.status, SourceStatus::Partial);
    assert!(source.detail.unwrap().ends_with("proves nothing"));
}

#[tokio::test]
async fn ordinary_traffic_cannot_crowd_out_a_drop() {
    let events = [
        vec![flow(90, "shop", "AUDIT")],
        vec![flow(9, "shop", "FORWARDED"); 50],
        vec![flow(1, "shop", "DROPPED")],
    ];
    let found =
        collect(HubbleSettings { max_flows: 10, ..Relay::holding(events.concat()).start().await }).await;
    assert_eq!(fates(&found), [("FORWARDED".into(), 10, false), ("DROPPED".into(), 1, true)]);
    assert_eq!(gaps(&found), [("forwarded flows", SourceStatus::Partial)]);
}

#[tokio::test]
async fn a_refusal_becomes_a_status() {
    for (status, expected) in [(7, SourceStatus::Denied), (14, SourceStatus::Failed)] {
        assert_eq!(collect(Relay { status, ..Relay::default() }.start().await).await.source.status, expected);
    }
}

#[tokio::test]
async fn a_token_is_sent_and_its_file_comes_first() {
    let bare = Relay { authorization: Some("Bearer t0ken"), ..Relay::holding(history()) }.start().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "t0ken\n").unwrap();
    for (token, token_file, expected) in [
        (None, None, SourceStatus::Denied),
        (Some("t0ken"), None, SourceStatus::Ok),
        (Some("stale"), Some(file.path().into()), SourceStatus::Ok),
    ] {
        let settings = HubbleSettings { token: token.map(Into::into), token_file, ..bare.clone() };
        assert_eq!(collect(settings).await.source.status, expected);
    }
}

#[tokio::test]
async fn an_export_may_begin_with_the_agents_own_events() {
    let started = vec![json!({"agent_event": {"type": "IPCACHE_UPSERTED"}, "time": ago(91)}); 5000];
    assert_eq!(fates(&from_export(&[started, history()].concat()).await).len(), 3);
}

#[test]
fn a_list_of_flows_is_read_and_a_garbled_one_is_named() {
    let mut events = history();
    events[0]["flow"]["l4"] = "TCP".into();
    let files = Files::from_memory(vec![("flows.json".into(), json!(events).to_string().into_bytes())]);
    assert_eq!(files.flows.len(), events.len() - 1);
    assert!(files.unused[0].reason.starts_with("used in part: a Hubble flow"));
}

/// Writes `NAME.pem` and `NAME.key`.
fn certificate(folder: &Path, name: &str, more: &str) {
    let common = format!(
        "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} -out {name}.pem -keyout {name}.key {more}"
    );
    let made = Command::new("openssl").args(common.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(made.status.success(), "{made:?}");
}

#[tokio::test]
async fn both_sides_prove_themselves_under_a_private_authority() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    let leaf = format!(
        "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{NAME}"
    );
    for (name, more) in [("ca", ""), ("stranger", ""), ("server", &leaf), ("client", &leaf)] {
        certificate(folder.path(), name, more);
    }
    let read = |name| CertificateDer::from_pem_file(file(name)).unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(read("ca.pem")).unwrap();
    stand_in::use_tls();
    let ring = rustls::crypto::CryptoProvider::get_default().unwrap().clone();
    let mut server = rustls::ServerConfig::builder_with_provider(ring.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(
            rustls::server::WebPkiClientVerifier::builder_with_provider(roots.into(), ring).build().unwrap(),
        )
        .with_single_cert(vec![read("server.pem")], PrivateKeyDer::from_pem_file(file("server.key")).unwrap())
        .unwrap();
    server.alpn_protocols = vec![b"h2".to_vec()];
    let right = HubbleSettings {
        ca_file: Some(file("ca.pem")),
        cert_file: Some(file("client.pem")),
        key_file: Some(file("client.key")),
        server_name: Some(NAME.into()),
        ..Relay { tls: Some(Arc::new(server).into()), ..Relay::holding(history()) }.start().await
    };
    let source = collect(right.clone()).await.source;
    assert_eq!(source.status, SourceStatus::Ok, "{source:?}");
    for wrong in [
        HubbleSettings { ca_file: Some(file("stranger.pem")), ..right.clone() },
        HubbleSettings { cert_file: None, key_file: None, ..right.clone() },
        HubbleSettings { server_name: None, ..right },
    ] {
        assert_eq!(collect(wrong).await.source.status, SourceStatus::Failed);
    }
}
