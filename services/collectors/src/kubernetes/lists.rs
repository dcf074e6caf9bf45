//! Which lists must be read to see a set of namespaces.

use inquest_http::Failure;
use inquest_schemas::Gap;

use super::{
    kinds::{EVENT, KINDS, Kind, LEASE, POD, Served},
    select::SYSTEM_LABELS,
    view::Reach,
};

/// The objects of one kind, in one namespace or in all.
#[derive(Clone, Debug, PartialEq)]
pub struct List {
    pub kind: &'static Kind,
    namespace: Option<String>,
    /// A query parameter that narrows it.
    pub filter: Option<(&'static str, String)>,
}

impl List {
    fn new(kind: &'static Kind, namespace: Option<&str>) -> Self {
        Self { kind, namespace: namespace.map(Into::into), filter: None }
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.filter.is_none()
            && (self.namespace.is_none() || self.namespace == other.namespace)
    }

    pub fn path(&self) -> String {
        let root = if self.kind.api_version == "v1" { "api" } else { "apis" };
        let namespace = self.namespace().map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        format!("/{root}/{}{namespace}/{}", self.kind.api_version, self.kind.plural)
    }

    /// Its name in a gap.
    pub fn what(&self) -> String {
        match (self.kind.name, &self.filter, self.namespace()) {
            ("Event", Some(_), _) => "node events".to_owned(),
            ("Pod", Some(_), _) => "control plane".to_owned(),
            (_, _, Some(namespace)) => format!("{} in {namespace}", self.kind.plural),
            (_, _, None) => self.kind.plural.to_owned(),
        }
    }
}

/// Whether Kubernetes could have given an object this name. Nothing else goes into a path.
pub fn is_valid_name(name: &str) -> bool {
    name.len() <= 253
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-' || b == b'.')
}

/// The lists to read, and what stays unseen. An empty `allowed` allows every namespace.
pub fn plan(reach: &Reach, allowed: &[String]) -> (Vec<List>, Vec<Gap>) {
    let is_allowed = |name: &str| allowed.is_empty() || allowed.iter().any(|each| each == name);
    let outside = Failure::not_configured("outside kubernetes.namespaces");
    let mut gaps = Vec::new();
    let mut namespaces: Vec<Option<&str>> = match reach {
        Reach::All if allowed.is_empty() => vec![None],
        Reach::All => {
            gaps.push(outside.gap("other namespaces"));
            allowed.iter().map(|name| Some(name.as_str())).collect()
        }
        Reach::Namespaces(names) => names.iter().map(|name| Some(name.as_str())).collect(),
    };
    namespaces.retain(|namespace| {
        let unseen = match namespace {
            Some(name) if !is_valid_name(name) => Failure::not_configured("no namespace can have this name"),
            Some(name) if !is_allowed(name) => outside.clone(),
            _ => return true,
        };
        gaps.push(unseen.gap(format!("namespace {}", namespace.unwrap_or_default())));
        false
    });

    let mut lists = Vec::new();
    for kind in KINDS.iter().filter(|kind| kind.served != Served::InFiles && **kind != LEASE) {
        let places = if kind.namespaced { &namespaces[..] } else { &[None] };
        lists.extend(places.iter().map(|namespace| List::new(kind, *namespace)));
    }
    let is_covered = |name| namespaces.contains(&None) || namespaces.contains(&Some(name));
    let mut shared = vec![List::new(LEASE, Some("kube-node-lease")), List::new(LEASE, Some("kube-system"))];
    if !is_covered("default") {
        let filter = Some(("fieldSelector", "involvedObject.kind=Node".to_owned()));
        shared.push(List { filter, ..List::new(EVENT, Some("default")) });
    }
    if !is_covered("kube-system") {
        shared.extend(SYSTEM_LABELS.map(|(name, values)| List {
            filter: Some(("labelSelector", format!("{name} in ({values})"))),
            ..List::new(POD, Some("kube-system"))
        }));
    }
    for list in shared {
        if list.namespace().is_some_and(is_allowed) {
            lists.push(list);
        } else {
            gaps.push(outside.gap(list.what()));
        }
    }
    (lists, gaps)
}
