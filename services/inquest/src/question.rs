//! What a person asks about, when no alert does.

use anyhow::{bail, ensure};
pub use inquest_schemas::Moment;
use inquest_schemas::{Interval, ObjectRef, Scope};
use jiff::{SignedDuration, Timestamp};

const DEFAULT_WINDOW: SignedDuration = SignedDuration::from_hours(1);

/// Each kind, and kubectl's short name for it.
const KINDS: [(&str, &str); 16] = [
    ("Deployment", "deploy"),
    ("StatefulSet", "sts"),
    ("DaemonSet", "ds"),
    ("ReplicaSet", "rs"),
    ("Rollout", "ro"),
    ("CronJob", "cj"),
    ("Job", "job"),
    ("Pod", "po"),
    ("Service", "svc"),
    ("Ingress", "ing"),
    ("HorizontalPodAutoscaler", "hpa"),
    ("PersistentVolumeClaim", "pvc"),
    ("ResourceQuota", "quota"),
    ("PersistentVolume", "pv"),
    ("Node", "no"),
    ("Namespace", "ns"),
];
const CLUSTER_WIDE: [&str; 3] = ["PersistentVolume", "Node", "Namespace"];

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Question {
    /// What to investigate, such as deployment/checkout [default: everything in the namespace]
    #[arg(value_name = "KIND/NAME", value_parser = object, conflicts_with = "service")]
    pub object: Option<ObjectRef>,
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The window's start: a time such as 2026-03-01T02:00Z, or an age such as 30m [default: an hour before its end]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub from: Option<Moment>,
    /// The window's end [default: now]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub to: Option<Moment>,
    /// The service that shows the problem
    #[arg(long, value_name = "NAME")]
    pub service: Option<String>,
    /// The id of a trace that shows the problem
    #[arg(long, value_name = "ID")]
    pub trace: Option<String>,
    /// What is wrong, in your words, kept with the evidence
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
}

impl Question {
    /// The object or service that it names, if it names one.
    pub(crate) fn named_subject(&self, namespace: Option<&str>) -> anyhow::Result<Option<ObjectRef>> {
        let service = self.service.as_ref().map(|name| ObjectRef::new("Service", None, name));
        let Some(mut subject) = self.object.clone().or(service) else {
            return Ok(None);
        };
        if !CLUSTER_WIDE.contains(&subject.kind.as_str()) {
            // A service outside Kubernetes has no namespace.
            ensure!(
                namespace.is_some() || self.object.is_none(),
                "which namespace is {subject} in? Add -n NAMESPACE"
            );
            subject.namespace = namespace.map(str::to_owned);
        }
        Ok(Some(subject))
    }

    pub(crate) fn scope(&self, cluster: &str, subject: ObjectRef, now: Timestamp) -> anyhow::Result<Scope> {
        let to = self.to.map_or(now, |to| to.resolve(now));
        let from = to.checked_sub(DEFAULT_WINDOW).unwrap_or(Timestamp::MIN);
        self.narrow(Scope::new(cluster, subject, Interval { from, to }), now)
    }

    /// Applies whatever the person said outright.
    pub(crate) fn narrow(&self, mut scope: Scope, now: Timestamp) -> anyhow::Result<Scope> {
        let Interval { from, to } = &mut scope.window;
        *from = self.from.map_or(*from, |moment| moment.resolve(now));
        *to = self.to.map_or(*to, |moment| moment.resolve(now));
        ensure!(from < to, "the window is empty: it runs from {from} to {to}");
        let redacted =
            |text: &Option<String>| text.as_deref().map(|text| inquest_redact::text(text).into_owned());
        Ok(Scope { trace: redacted(&self.trace), note: redacted(&self.note), ..scope })
    }
}

fn object(text: &str) -> anyhow::Result<ObjectRef> {
    let Some((kind, name)) = text.split_once('/').filter(|(_, name)| !name.is_empty() && !name.contains('/'))
    else {
        bail!("expected KIND/NAME, such as deployment/checkout");
    };
    // kubectl also prints `deployment.apps`.
    let word = kind.split('.').next().unwrap_or(kind).to_lowercase();
    let names_it = |(kind, short): &&(&str, &str)| {
        word == *short
            || word.strip_prefix(&kind.to_lowercase()).is_some_and(|end| ["", "s", "es"].contains(&end))
    };
    match KINDS.iter().find(names_it) {
        Some((kind, _)) => Ok(ObjectRef::new(kind, None, name)),
        None => bail!("the kind must be one of {}", KINDS.map(|(kind, _)| kind.to_lowercase()).join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_are_read_as_kubectl_reads_them() {
        for text in ["deploy/web", "Deployment/web", "deployments/web", "deployment.apps/web"] {
            assert_eq!(object(text).unwrap(), ObjectRef::new("Deployment", None, "web"));
        }
        assert_eq!(object("ingresses/a").unwrap().kind, "Ingress");
        assert_eq!(object("persistentvolumeclaims/a").unwrap().kind, "PersistentVolumeClaim");
        assert!(object("web").is_err() && object("secret/a").is_err());
    }
}
