//! Asks the API server whether Inquest may read all that it reads, and whether it may do more.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, future::try_join, stream};
use inquest_config::KubernetesSettings;
use inquest_http::{Failure, by};
use inquest_schemas::SourceStatus;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::{
    Api, PROVIDER,
    kinds::Served,
    lists::{List, plan},
    view::Reach,
};
use crate::checkup::{Check, Health};

const REVIEWS_AT_ONCE: usize = 32;
const MOST_NAMED: usize = 30;
const READING: [&str; 3] = ["get", "list", "watch"];
/// Reading these gives credentials, or a way to run commands.
const MORE_THAN_READING: [&str; 6] =
    ["*", "secrets", "pods/exec", "pods/attach", "pods/portforward", "nodes/proxy"];
/// Asked one by one, since an authorizer other than RBAC may list no rules.
const TELLTALES: [(&str, &str, &str); 3] =
    [("get", "", "secrets"), ("delete", "", "pods"), ("patch", "apps", "deployments")];

#[derive(Clone, PartialEq)]
struct Permission {
    verb: &'static str,
    group: &'static str,
    /// With any subresource after a slash.
    resource: &'static str,
    namespace: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    allowed: bool,
    resource_rules: Option<Vec<Rule>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule {
    verbs: Vec<String>,
    resources: Vec<String>,
}

pub async fn check(settings: &KubernetesSettings, deadline: Instant) -> Vec<Check> {
    let reviewed = by(deadline, async {
        let api = Api::connect(settings).await?;
        try_join(permissions(&api, &settings.namespaces), excess(&api, &settings.namespaces)).await
    });
    let failure = match reviewed.await {
        Ok((permissions, excess)) => return vec![permissions, excess],
        Err(failure) => failure,
    };
    let remedy = match failure.status {
        SourceStatus::NotConfigured => return vec![Check::unreachable(PROVIDER.name, failure)],
        SourceStatus::Denied => "Renew the credentials in the kubeconfig, or the service account's token",
        _ => "Check that `kubectl auth whoami` works with the same KUBECONFIG and kubernetes.context",
    };
    vec![Check::new(PROVIDER.name, Health::Failed, failure.detail).remedy(remedy)]
}

async fn permissions(api: &Api, namespaces: &[String]) -> Result<Check, Failure> {
    let mut needed = Vec::new();
    for list in plan(&Reach::All, namespaces).0 {
        // An add-on that is not installed needs no permission.
        if list.kind.served == Served::Always || !api.is_absent(&list, http::StatusCode::FORBIDDEN).await {
            needed.extend(Permission::to_read(&list));
        }
    }
    let (count, denied) = (needed.len(), having(api, needed, false).await?);
    let place = match namespaces {
        [] => "every namespace".to_owned(),
        _ => few(namespaces.to_vec()),
    };
    if denied.is_empty() {
        return Ok(Check::new(
            PROVIDER.name,
            Health::Ok,
            format!("has all {count} permissions to read {place}"),
        ));
    }
    // Roles in single namespaces are a choice, and cannot reach nodes or volumes.
    let within: Vec<_> =
        denied.iter().filter(|each| namespaces.is_empty() || each.namespace.is_some()).collect();
    if within.is_empty() {
        return Ok(Check::new(PROVIDER.name, Health::Warning, format!("reads {place}, but may not {}", describe(&denied)))
            .remedy("Reports will name these as not seen. A ClusterRoleBinding for them lets Inquest prove faults of nodes and volumes"));
    }
    Ok(Check::new(PROVIDER.name, Health::Failed, format!("may not {}", describe(within))).remedy(
        "Grant these, as the role in docs/sources.md does. If it is bound in single namespaces, list those in kubernetes.namespaces",
    ))
}

async fn excess(api: &Api, namespaces: &[String]) -> Result<Check, Failure> {
    // A namespace's rules include those granted cluster-wide.
    let places = if namespaces.is_empty() { &[api.own_namespace().to_owned()] } else { namespaces };
    let mut more = BTreeSet::new();
    for namespace in places {
        let status: Status = api.review("SelfSubjectRulesReview", json!({"namespace": namespace})).await?;
        more.extend(status.resource_rules.iter().flatten().flat_map(Rule::beyond_reading));
    }
    if more.is_empty() {
        let namespace = places.first().cloned();
        let asked = TELLTALES.map(|(verb, group, resource)| Permission {
            verb,
            group,
            resource,
            namespace: namespace.clone(),
        });
        let held = having(api, asked.into(), true).await?;
        more.extend(held.iter().map(|each| format!("{} {}", each.verb, each.resource)));
    }
    let (name, place) = ("kubernetes: read-only", few(places.to_vec()));
    if more.is_empty() {
        return Ok(Check::new(
            name,
            Health::Ok,
            format!("may neither write nor read Secrets, cluster-wide or in {place}"),
        ));
    }
    let more = match more.contains("* *") {
        true => "do anything".to_owned(),
        false => format!("also {}", few(Vec::from_iter(more))),
    };
    Ok(Check::new(name, Health::Warning, format!("these credentials may {more}"))
        .remedy("Inquest uses none of that. Give it a service account with only the role in docs/sources.md"))
}

/// Those of the permissions whose review says `allowed`.
async fn having(api: &Api, permissions: Vec<Permission>, allowed: bool) -> Result<Vec<Permission>, Failure> {
    let review = |permission: Permission| async move {
        let Permission { verb, group, resource, namespace } = &permission;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let spec = json!({"resourceAttributes": {
            "verb": verb, "group": group, "resource": resource, "subresource": subresource, "namespace": namespace,
        }});
        let status: Status = api.review("SelfSubjectAccessReview", spec).await?;
        Ok::<_, Failure>((status.allowed == allowed).then_some(permission))
    };
    let answers: Vec<_> =
        stream::iter(permissions).map(review).buffered(REVIEWS_AT_ONCE).try_collect().await?;
    Ok(answers.into_iter().flatten().collect())
}

impl Permission {
    fn to_read(list: &List) -> Vec<Self> {
        let group = list.kind.api_version.split_once('/').map_or("", |(group, _)| group);
        let to = |verb, resource| Self { verb, group, resource, namespace: list.namespace().map(Into::into) };
        let mut needed = vec![to("list", list.kind.plural), to("watch", list.kind.plural)];
        needed.extend((list.kind.name == "Pod").then(|| to("get", "pods/log")));
        needed
    }

    /// As `kubectl auth can-i` takes it.
    fn object(&self) -> String {
        let group = if self.group.is_empty() { String::new() } else { format!(".{}", self.group) };
        let place = self.namespace.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        format!("{}{group}{place}", self.resource)
    }
}

impl Rule {
    fn beyond_reading(&self) -> impl Iterator<Item = String> {
        // Everyone may ask what they may do.
        let resources = self.resources.iter().filter(|resource| !resource.starts_with("selfsubject"));
        resources.flat_map(|resource| {
            let is_more = |verb: &&String| {
                !READING.contains(&verb.as_str()) || MORE_THAN_READING.contains(&resource.as_str())
            };
            self.verbs.iter().filter(is_more).map(move |verb| format!("{verb} {resource}"))
        })
    }
}

fn describe<'a>(permissions: impl IntoIterator<Item = &'a Permission>) -> String {
    let permissions = Vec::from_iter(permissions);
    let mut by_verbs = BTreeMap::<String, Vec<String>>::new();
    for same in permissions.chunk_by(|a, b| a.object() == b.object()) {
        let verbs = Vec::from_iter(same.iter().map(|each| each.verb)).join(" or ");
        by_verbs.entry(verbs).or_default().push(same[0].object());
    }
    Vec::from_iter(by_verbs.into_iter().map(|(verbs, objects)| format!("{verbs} {}", few(objects))))
        .join("; nor ")
}

fn few(mut items: Vec<String>) -> String {
    let more = items.len().saturating_sub(MOST_NAMED);
    items.truncate(MOST_NAMED);
    items.extend((more > 0).then(|| format!("and {more} more")));
    items.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_and_reading_credentials_are_more_than_reading() {
        let more = |verbs: &[&str], resources: &[&str]| {
            let rule: Rule = serde_json::from_value(json!({"verbs": verbs, "resources": resources})).unwrap();
            Vec::from_iter(rule.beyond_reading())
        };
        assert!(more(&["get", "list", "watch"], &["pods", "pods/log"]).is_empty());
        assert!(more(&["create"], &["selfsubjectaccessreviews"]).is_empty());
        assert_eq!(more(&["list", "delete"], &["jobs"]), ["delete jobs"]);
        assert_eq!(more(&["get"], &["pods", "secrets", "*"]), ["get secrets", "get *"]);
    }
}
