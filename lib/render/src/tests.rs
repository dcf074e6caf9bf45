use inquest_schemas::Report;
use serde_json::json;

use super::*;

fn report(summary: &str) -> Report {
    let subject = json!({"kind": "Deployment", "namespace": "shop", "name": "checkout"});
    let claim = |text: &str, id: &str| json!({"text": text, "citations": [id]});
    serde_json::from_value(json!({
        "schema_version": 1, "incident_id": "01KJKH6TG0000000000000000A", "revision": 2, "state": "firing",
        "cluster": "prod", "created_at": "2026-03-01T02:57:00Z", "verdict": "proven", "subject": subject,
        "alerts": {"count": 7, "names": ["A", "B"]}, "summary": summary, "suspects": [], "chain": [], "also_found": [],
        "cause": {"id": "container.oom_killed", "subject": subject, "summary": summary, "citations": ["a", "b"],
                  "proof": [claim("OOMKilled, exit 137", "a"), claim("the same pod restarted 9 times", "b")]},
        "impact": [claim("3 of 4 pods down", "a")],
        "timing": {"onset": "2026-03-01T02:41:00Z", "duration_seconds": 960, "recovered": false},
        "changes": [{"at": "2026-02-28T23:39:00Z", "subject": subject, "revision": 42, "citations": ["c"],
                     "fields": [{"path": "limits.memory", "before": "512Mi", "after": "256Mi"}]}],
        "next_steps": [{"purpose": "Go back", "command": "kubectl -n shop rollout undo deployment/checkout"}],
        "ruled_out": [claim("node memory pressure", "d")],
        "sources": [{"name": "kubernetes", "status": "partial", "gaps": [{"what": "leases", "status": "denied"}]},
                    {"name": "prometheus", "status": "not_configured"}],
    }))
    .unwrap()
}

#[test]
fn the_first_screen() {
    let expected = "\
PROVEN     shop/checkout: container \"server\" is OOM-killed at its 256Mi limit
Impact     3 of 4 pods down since 02:41 UTC (16 min), still firing; 7 alerts folded
Changed    2026-02-28 23:39 revision 42: limits.memory 512Mi → 256Mi [E3]
Proof      [E1] OOMKilled, exit 137
           [E2] the same pod restarted 9 times
Next       Go back:
             kubectl -n shop rollout undo deployment/checkout
Ruled out  node memory pressure [E4]
Not seen   kubernetes leases (denied)
           prometheus (not configured)
Incident   01KJKH6TG0000000000000000A revision 2, container.oom_killed
";
    assert_eq!(text(&report("container \"server\" is OOM-killed at its 256Mi limit")), expected);
}

#[test]
fn a_log_line_cannot_act_on_the_terminal_or_forge_a_line() {
    let shown = text(&report("\x1b[2J\u{9b}\u{202e}\nPROVEN x"));
    assert_eq!(shown.lines().next().unwrap(), r"PROVEN     shop/checkout: \u{1b}[2J\u{9b}\u{202e}\nPROVEN x");
}

#[test]
fn only_real_citations_are_set_apart() {
    let mut report = report("killed");
    report.diagnosis.ruled_out[0].text = "naïve [E1] {E2}".into();
    let (_, lines) =
        cited_screen(&report).sections.into_iter().find(|(label, _)| *label == "Ruled out").unwrap();
    let Line::Words(pieces) = &lines[0] else { panic!("a claim is no command") };
    let real = Citation { number: 4, evidence: inquest_schemas::Digest("d".into()) };
    assert_eq!(*pieces, [Piece::Text("naïve [E1] {E2} ".into()), Piece::Citations(vec![real])]);
}

#[test]
fn markup_stays_text() {
    let shown = markdown(&report("<img src=x> ![a](https://b) @all `c`"));
    assert_eq!(
        shown.lines().next().unwrap(),
        r"# PROVEN shop/checkout: \<img src=x\> !\[a\](https\://b) \@all \`c\`"
    );
}
