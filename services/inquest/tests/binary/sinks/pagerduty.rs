//! Finding the PagerDuty incident that an alert opened.

use serde_json::json;

use super::*;
use crate::stages::deployment;

fn page(id: &str, deployment: &str, more: &str) -> (String, serde_json::Value) {
    let labels = format!(" - alertname = A\n{more} - deployment = {deployment}\n - namespace = shop\n");
    (id.to_owned(), format!("Labels:\n{labels}Annotations:\nSource: \n").into())
}

#[tokio::test]
async fn notes_go_to_the_page_with_the_same_alert_even_if_it_comes_later() {
    let (deployment, stand_in) = (deployment().await, StandIn::start().await);
    configure(&deployment.home, &stand_in, &[("pager", "pagerduty", "/pagerduty", "")]);
    let others = (0..110).map(|n| page(&format!("P{n}"), &format!("web{n}"), ""));
    let alike =
        [page("ELSEWHERE", "web", " - cluster = eu\n"), page("ONE", "twin", ""), page("TWO", "twin", "")];
    stand_in.world().pages = others.chain(alike).collect();
    let server = deployment.home.serve("").await;
    server.post(&[alert("A", "web"), alert("A", "twin")]).await;

    let parked = deployment.first_message("INQUEST_DEAD").await;
    assert!(parked.headers.get("Inquest-Reason").unwrap().as_str().contains("set services"));
    assert!(stand_in.taken("/pagerduty").is_empty());
    stand_in.world().pages.push(("RIGHT".into(), json!([alert("A", "web")])));
    stand_in.until("/pagerduty", "Inquest: ABSTAIN shop/web").await;

    stand_in.world().pages.clear();
    server.post(&[resolved(alert("A", "web"))]).await;
    let notes = stand_in.until("/pagerduty", "RESOLVED").await;
    assert_eq!(
        notes.iter().map(|note| &note.path).collect::<Vec<_>>(),
        ["/pagerduty/incidents/RIGHT/notes"; 2]
    );
}
