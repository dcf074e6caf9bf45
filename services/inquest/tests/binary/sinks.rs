//! Sinks, against stand-ins for their services.

mod delivery;
mod examples;
mod folding;
mod pagerduty;
mod stand_in;

use std::fs;

use inquest_schemas::{
    Cause, Claim, Diagnosis, Digest, Draft, FoldedAlerts, IncidentId, IncidentState, NextStep, ObjectRef,
    RevisionId, Verdict,
    messages::{Case, Concluded, Conclusion},
};
use jiff::Timestamp;

use self::stand_in::*;
use crate::{harness::*, stages::Deployment};

const SECRET: &str = "whsec_c3RhbmQtaW4gc2lnbmluZyBrZXkgZm9yIHRlc3Rz";

/// Writes `inquest.toml`. Each sink is its name, its kind, its path on the stand-in, and further keys.
fn configure(home: &Home, stand_in: &StandIn, sinks: &[(&str, &str, &str, &str)]) {
    let mut file = "public_url = 'https://inquest.example.com/prod/'\n".to_owned();
    for (name, kind, path, more) in sinks {
        let own = match *kind {
            "slack" => format!("token = '{SLACK_TOKEN}'\nchannel = '#oncall'"),
            "pagerduty" => format!("token = '{PAGERDUTY_KEY}'\nfrom = '{SENDER}'"),
            "webhook" => format!("secret = '{SECRET}'"),
            _ => String::new(),
        };
        let wait = if more.contains("fold_wait") { "" } else { "fold_wait = '1ms'" };
        file += &format!(
            "[sinks.{name}]\nkind = '{kind}'\nurl = '{}{path}'\n{own}\n{wait}\n{more}\n",
            stand_in.url
        );
    }
    fs::write(home.path("inquest.toml"), file).unwrap();
}

fn resolved(mut alert: serde_json::Value) -> serde_json::Value {
    alert["status"] = "resolved".into();
    alert
}

/// Hands the reporter one incident's revisions, as the gate would.
struct Incident<'a> {
    deployment: &'a Deployment,
    id: IncidentId,
    subject: ObjectRef,
}

impl<'a> Incident<'a> {
    fn about(deployment: &'a Deployment, namespace: &str, name: &str) -> Self {
        Self {
            deployment,
            id: IncidentId::generate(),
            subject: ObjectRef::new("Deployment", Some(namespace), name),
        }
    }

    /// Any cause is on one node. Returns once the report is published.
    async fn report(&self, number: u32, state: IncidentState, verdict: Verdict, summary: &str) {
        let citations = vec![Digest::of_bytes("evidence")];
        let claim = Claim { text: summary.into(), citations: citations.clone() };
        let cause = (verdict != Verdict::Abstain).then(|| Cause {
            id: "node.kubelet_down".into(),
            subject: ObjectRef::new("Node", None, "node-1"),
            summary: summary.into(),
            citations,
            proof: vec![claim.clone(); 20],
        });
        let step =
            NextStep { purpose: "Look".into(), command: Some("kubectl get nodes".into()), warning: None };
        let diagnosis = Diagnosis {
            verdict,
            cause,
            impact: vec![claim.clone(); 20],
            chain: vec![claim; 20],
            next_steps: vec![step],
            ..Diagnosis::abstention(self.subject.clone(), summary.into())
        };
        let case = Case {
            revision: RevisionId { incident: self.id, number },
            begun_at: Timestamp::UNIX_EPOCH,
            cluster: "default".into(),
            subject: self.subject.clone(),
            state,
            alerts: FoldedAlerts { count: 1, names: vec!["A".into()], severity: Some("Critical".into()) },
        };
        let draft =
            Draft { schema_version: 1, context_id: Digest::of(&number), proofs_version: 1, diagnosis };
        let conclusion = Conclusion::Accepted { draft: Box::new(draft), sources: Vec::new() };
        self.deployment.broker.publish(&Concluded { case, conclusion }).await.unwrap();
        self.deployment.drained(&["INQUEST_CONCLUDED"]).await;
    }
}
