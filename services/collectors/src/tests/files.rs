use super::*;

const POD: &str = "web-7d9f8b6c5d-bbbbb";

fn files(named: &[(&str, &[u8])]) -> Files {
    Files::from_memory(named.iter().map(|(path, bytes)| (path.into(), bytes.to_vec())).collect())
}

async fn collect(files: Files, request: &Request) -> Collection {
    Collectors::from_files(&Settings::default(), files).collect("kubernetes", request).await
}

async fn logs_from(path: &str, text: &str) -> Vec<Log> {
    let pod = pod("web", "bbbbb").to_string();
    let files = files(&[("pod.json", pod.as_bytes()), (path, text.as_bytes())]);
    logs(&collect(files, &about("Deployment", "web")).await)
}

#[tokio::test]
async fn every_spelling_of_a_file_gives_the_same_evidence() {
    let request = about("ConfigMap", "a");
    let item = |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "shop"}, "data": {"on": "é"}});
    let json = format!("{:#}\n{:#}\n", item("a"), item("b"));
    let document = |name| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: shop\ndata:\n  \"on\": é\n"
        )
    };
    let yaml = format!("{}---\n{}", document("a"), document("b"));
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = collect(files(&[("x", json.as_bytes())]), &request).await;
    assert_eq!(bodies(&clean, EvidenceKind::Object), [item("a"), item("b")]);
    let array = json!([item("b"), item("a")]).to_string();
    let crlf = yaml.replace('\n', "\r\n");
    for spelling in
        [format!("\u{feff}{json}").into(), utf16(&json), utf16(&crlf), yaml.into_bytes(), array.into()]
    {
        assert_eq!(collect(files(&[("x", &spelling)]), &request).await, clean);
    }
}

#[tokio::test]
async fn both_shapes_of_an_event_are_one() {
    let (at, about_pod) = (ago(5), json!({"kind": "Pod", "namespace": "shop", "name": POD, "uid": "u"}));
    let core = json!({"kind": "Event", "metadata": {"name": "e"}, "involvedObject": about_pod, "message": "m", "count": 4, "lastTimestamp": at});
    let newer = json!({"kind": "Event", "apiVersion": "events.k8s.io/v1", "metadata": {"name": "e"}, "regarding": about_pod, "note": "m", "eventTime": at, "series": {"count": 4}});
    let request = about("Deployment", "web");
    let found = collect(files(&[("x", core.to_string().as_bytes())]), &request).await;
    assert_eq!(
        (bodies(&found, EvidenceKind::Event)[0]["count"].as_u64(), found.evidence[0].subject.uid.as_deref()),
        (Some(4), Some("u"))
    );
    assert_eq!(collect(files(&[("x", newer.to_string().as_bytes())]), &request).await, found);
    assert_eq!(gaps(&found), [("pods", SourceStatus::NotConfigured)]);
}

#[tokio::test]
async fn logs_are_tied_to_pods_by_name_or_marker() {
    let marked = format!(
        "==== START logs for container side of pod shop/{POD} ====\nup\n==== END logs for container side of pod shop/{POD} ====\n"
    );
    for (path, text, container, previous) in [
        (format!("{POD}.log"), "up\r\n", "app", false),
        (format!("deep/{POD}.previous.log"), "up", "app", true),
        (format!("shop/{POD}/side.previous.log"), "up", "side", true),
        (format!("{POD}/logs.txt"), "up", "app", false),
        ("any.txt".to_owned(), &marked, "side", false),
    ] {
        let [log] = &logs_from(&path, text).await[..] else { panic!("{path} gave no single log") };
        assert_eq!(
            (log.container.as_deref(), log.previous, &*log.lines[0].text),
            (Some(container), previous, "up")
        );
    }
    assert_eq!(logs_from(&format!("{POD}.log"), "unable to retrieve container logs for x").await, []);
    assert_eq!(logs_from(&format!("{POD}.log"), "{\"msg\":1}\n{\"kind\":2}").await[0].lines.len(), 2);
}

#[tokio::test]
async fn a_long_log_keeps_its_start_its_errors_and_its_end() {
    let line = |number| format!("{} {} {number}\n", ago(5), if number == 500 { "panic:" } else { "fine" });
    let text = (0..3000).map(line).collect::<String>() + &format!("{} after the window\n", ago(-10));
    let log = logs_from(&format!("{POD}.log"), &text).await.remove(0);
    assert!(log.truncated && log.lines[0].at.is_some());
    assert_eq!([0, 20, 220].map(|at| &*log.lines[at].text), ["fine 0", "panic: 500", "fine 2999"]);
    assert_eq!(log.lines.len(), 221);
    let counts: Vec<_> = log.templates.iter().map(|each| (&*each.pattern, each.count)).collect();
    assert_eq!(counts, [("panic: <*>", 1), ("fine <*>", 2999)]);
}

#[tokio::test]
async fn a_log_does_not_echo_the_secrets_of_its_pod_or_its_config_map() {
    let (mut pod, mut map) = (pod("web", "bbbbb"), object("ConfigMap", "web", Value::Null));
    pod["spec"]["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "web"}}]);
    map["data"] = json!({"API_TOKEN": "open.sesame"});
    let objects = json!([pod, map]).to_string();
    let files = files(&[("all", objects.as_bytes()), (&format!("{POD}.log"), b"tried hunter2, open.sesame")]);
    let found = collect(files, &about("Deployment", "web")).await;
    assert_eq!(logs(&found)[0].lines[0].text, "tried [redacted], [redacted]");
    assert!(!mentions(&found, "hunter") && !mentions(&found, "sesame"));
}

#[tokio::test]
async fn only_a_whole_list_gives_a_listing_and_no_secret_is_kept() {
    let secret =
        json!({"kind": "Secret", "metadata": {"name": "db", "namespace": "shop"}, "data": {"a": "aHVudGVy"}});
    let list = json!({"kind": "List", "items": [object("Service", "web", json!({})), secret]}).to_string();
    let page =
        json!({"kind": "JobList", "metadata": {"continue": "x"}, "items": [object("Job", "j", json!({}))]})
            .to_string();
    let single = object("Deployment", "web", json!({})).to_string();
    let empty = br#"{"kind": "ConfigMapList", "items": null}"#;
    let files =
        files(&[("a", list.as_bytes()), ("b", page.as_bytes()), ("c", single.as_bytes()), ("shop/d", empty)]);
    assert_eq!(files.namespaces(), ["shop"]);
    let found = collect(files, &about("Deployment", "web")).await;
    let listings = ["Service", "ConfigMap", "Job", "Deployment"].map(|kind| listed(&found, kind));
    assert_eq!(listings, [Some(json!(["web"])), Some(json!([])), None, None]);
    assert!(!mentions(&found, "aHVudGVy"));
}

#[test]
fn each_unused_file_is_named_with_its_reason() {
    let folder = tempfile::tempdir().unwrap();
    let kill = format!("Task in /pod{}/{} killed as a result of limit of /", "a".repeat(32), "b".repeat(64));
    let cases: [(&str, &[u8], &str); 8] = [
        ("a.json", br#"{"kind": "PodList", "items": [{"#, "not valid JSON"),
        ("b.yaml", b"apiVersion: v1\nkind: Secret\nmetadata: {name: x}", "not read: Secret"),
        ("c.yaml", b"apiVersion: v1\nkind: Pod\nmetadata: {name: x}", "manifest"),
        ("d.log", b"hello", "named after a pod"),
        ("e.gz", b"\x1f\x8b\0\0", "not text"),
        ("f.txt", b"\n", "empty"),
        ("g.md", b"# Notes", "not Kubernetes objects"),
        ("h.txt", kill.as_bytes(), "kubectl get pods"),
    ];
    for (name, bytes, _) in cases {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    std::fs::write(folder.path().join("hook"), br#"{"version": "4", "alerts": []}"#).unwrap();
    let files = Files::read(folder.path()).unwrap();
    assert_eq!((files.is_empty(), files.unused.len(), files.webhooks.len()), (true, cases.len(), 1));
    for (unused, (name, _, reason)) in files.unused.iter().zip(cases) {
        assert!(unused.path.ends_with(name) && unused.reason.contains(reason), "{unused:?}");
    }
    assert!(
        Files::read(&folder.path().join("absent")).is_err_and(|error| error.to_string().contains("absent"))
    );
}

#[test]
fn the_latest_moment_is_one_that_has_happened() {
    let mut pod = crashing(pod("web", "bbbbb"));
    pod["metadata"]["deletionTimestamp"] = json!(ago(-30));
    let finished = &pod["status"]["containerStatuses"][0]["lastState"]["terminated"]["finishedAt"];
    assert_eq!(json!(files(&[("x", pod.to_string().as_bytes())]).latest()), *finished);
}
