//! Recognises Inquest's alerts in PagerDuty's.
//!
//! Alertmanager's key for a page is a hash of its route, which Inquest's webhook does not share. But the
//! page lists its alerts' labels, and equal labels are the same alert.

use inquest_schemas::{Digest, Labels};
use serde_json::Value;

/// Stands for a set of redacted labels.
pub fn mark(labels: &Labels) -> u64 {
    u64::from_str_radix(&Digest::of(labels).0[..16], 16).expect("a digest is hexadecimal")
}

/// The marks of the alerts in a page's `firing` detail: JSON from recent Alertmanagers, and a list in
/// words from earlier ones and Grafana.
pub fn marks_in(firing: &Value) -> Vec<u64> {
    let sets = match firing {
        Value::Array(alerts) => {
            alerts.iter().filter_map(|alert| serde_json::from_value(alert["labels"].clone()).ok()).collect()
        }
        Value::String(text) => match serde_json::from_str(text) {
            Ok(alerts) => return marks_in(&Value::Array(alerts)),
            Err(_) => listed(text),
        },
        _ => Vec::new(),
    };
    let redacted =
        |(name, value): (&String, &String)| (name.clone(), inquest_redact::named(name, value).into_owned());
    sets.iter().map(|labels| mark(&labels.iter().map(redacted).collect())).collect()
}

fn listed(text: &str) -> Vec<Labels> {
    let pair = |line: &str| {
        let (name, value) = line.strip_prefix(" - ")?.split_once(" = ")?;
        Some((name.to_owned(), value.to_owned()))
    };
    let (mut lines, mut sets) = (text.lines(), Vec::new());
    while lines.any(|line| line == "Labels:") {
        sets.push(lines.clone().map_while(pair).collect());
    }
    sets
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_way_of_listing_alerts_gives_the_same_marks() {
        let alerts = json!([
            {"labels": {"alertname": "A", "note": "x = y", "api_token": "tok123456"}},
            {"labels": {"alertname": "B"}, "annotations": {"summary": "s"}},
        ]);
        let words = "Labels:\n - alertname = A\n - api_token = tok123456\n - note = x = y\nAnnotations:\nSource: \n\
                     Value: B=1\nLabels:\n - alertname = B\nAnnotations:\n - summary = s\nSource: http://p/graph\n";
        let token = inquest_redact::named("api_token", "tok123456");
        let stored =
            [json!({"alertname": "A", "note": "x = y", "api_token": token}), json!({"alertname": "B"})];
        let expected = stored.map(|labels| mark(&serde_json::from_value(labels).unwrap()));
        for firing in [json!(alerts.to_string()), json!(words), alerts] {
            assert_eq!(marks_in(&firing), expected);
        }
    }
}
