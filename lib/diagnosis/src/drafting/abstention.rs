//! An abstention says what was seen, what is missing, and the one check that would settle it.

use inquest_schemas::{Claim, Diagnosis, NextStep, ObjectRef, Source, SourceStatus, Suspect};

use super::label;
use crate::{
    assessment::Assessment,
    finding::claim,
    impact,
    snapshot::Snapshot,
    steps,
    subject::is_broad,
    wording::{excerpt, list},
};

pub fn not_found<'a>(snapshot: &'a Snapshot<'a>, sources: &[Source]) -> Diagnosis {
    let scope = snapshot.scope;
    let subject = &scope.subject;
    let namespace = subject.namespace.as_deref();
    let absence = snapshot.absence(&subject.kind, namespace, &subject.name);
    let (summary, step) = if let Some(other) = &scope.foreign_cluster {
        (
            format!(
                "not investigated: the alert is from cluster {other:?}, and INQUEST_CLUSTER is {:?}",
                scope.cluster
            ),
            steps::advice(
                "Send the alert to that cluster's Inquest, or set INQUEST_CLUSTER to the alert's cluster label if this is that cluster",
            ),
        )
    } else if subject.kind == "Alert" {
        (
            "no subject: the alert's labels name no Kubernetes object".to_owned(),
            steps::advice(
                "Keep a namespace label and a pod, workload, service or node label in the alert's rule",
            ),
        )
    } else if let Some(blindness) = blindness(sources).filter(|_| absence.is_none()) {
        blindness
    } else {
        let summary =
            if absence.is_some() { "not found in the cluster" } else { "not found in what was collected" };
        (
            summary.to_owned(),
            steps::kubectl("Check its name and namespace", namespace, &["get", &subject.kind.to_lowercase()]),
        )
    };
    let listed = absence.map(|listing| {
        claim(format!("{} objects that exist: {}", subject.kind, list(&listing.names)), [listing.evidence])
    });
    Diagnosis {
        impact: Vec::from_iter(listed),
        next_steps: vec![step],
        ..Diagnosis::abstention(subject.clone(), summary)
    }
}

pub fn no_cause(
    assessment: &Assessment,
    subject: &ObjectRef,
    suspects: &[Suspect],
    sources: &[Source],
) -> Diagnosis {
    let snapshot = assessment.snapshot;
    let mut seen = Vec::from_iter(impact::availability(snapshot, subject));
    let (summary, step) = if let Some(Suspect { subject: troubled, reason, citations }) = suspects.first() {
        let text = if troubled == subject {
            reason.clone()
        } else {
            format!("{}: {reason}", label(troubled, subject))
        };
        seen.push(Claim { text: text.clone(), citations: citations.clone() });
        seen.dedup();
        seen.extend(impact::latest_warning(snapshot, troubled));
        let closest = impact::troubled_pod(snapshot, troubled).map_or(troubled, |pod| pod.object.id());
        (format!("no cause shown; {text}"), steps::describe("See its state and latest events", closest))
    } else if let Some(blindness) = blindness(sources)
        .filter(|_| snapshot.objects().is_empty() && !is_outside_kubernetes(snapshot, sources))
    {
        blindness
    } else if assessment.reach.entities().next().is_none() {
        let step = steps::kubectl("Check the namespace's name", None, &["get", "namespaces"]);
        ("nothing was found in it".to_owned(), step)
    } else {
        seen.extend(impact::latest_warning(snapshot, subject));
        let unseen =
            sources.iter().filter(|source| is_blind(source) && source.status != SourceStatus::NotConfigured);
        let unseen: Vec<_> = unseen.map(|source| source.name.as_str()).collect();
        let caveat =
            if unseen.is_empty() { String::new() } else { format!("; {} could not be read", list(unseen)) };
        (format!("no fault found in what was seen{caveat}"), look_closer(subject))
    };
    Diagnosis { impact: seen, next_steps: vec![step], ..Diagnosis::abstention(subject.clone(), summary) }
}

pub fn look_closer(subject: &ObjectRef) -> NextStep {
    match subject.kind.as_str() {
        "Deployment" | "StatefulSet" | "DaemonSet" | "Job" | "Pod" | "Service" => steps::on_object(
            "Look for errors in the application's own output",
            &["logs"],
            subject,
            &["--all-containers", "--tail=100"],
        ),
        _ if is_broad(subject) => {
            let everywhere = subject.home_namespace().is_none().then_some("--all-namespaces");
            let args: Vec<_> =
                ["get", "events", "--field-selector=type=Warning"].into_iter().chain(everywhere).collect();
            steps::kubectl("Look for new warnings", subject.home_namespace(), &args)
        }
        _ => steps::describe("See its state and latest events", subject),
    }
}

fn is_blind(source: &Source) -> bool {
    !matches!(source.status, SourceStatus::Ok | SourceStatus::Empty | SourceStatus::Partial)
}

/// Why the cluster could not be read, if it could not.
fn blindness(sources: &[Source]) -> Option<(String, NextStep)> {
    let source = sources.iter().find(|source| source.name == "kubernetes" && is_blind(source))?;
    let (why, remedy) = match source.status {
        SourceStatus::Denied => {
            ("access to Kubernetes was denied", "Let Inquest's account get, list and watch in this namespace")
        }
        SourceStatus::NotConfigured => {
            ("no Kubernetes cluster is configured", "Set KUBECONFIG, or run Inquest in the cluster")
        }
        SourceStatus::TimedOut => ("Kubernetes did not answer in time", "Check that the API server answers"),
        _ => ("Kubernetes could not be read", "Check that the API server answers"),
    };
    let detail = source.detail.as_deref().map(|detail| format!(" ({})", excerpt(detail))).unwrap_or_default();
    Some((format!("not seen: {why}{detail}"), steps::advice(remedy)))
}

/// With telemetry and no cluster, nothing that was meant to be seen is missing.
fn is_outside_kubernetes(snapshot: &Snapshot, sources: &[Source]) -> bool {
    let has_no_cluster =
        |source: &Source| source.name == "kubernetes" && source.status == SourceStatus::NotConfigured;
    snapshot.has_telemetry() && sources.iter().any(has_no_cluster)
}
