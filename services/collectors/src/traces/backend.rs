//! What sampling needs of a tracing backend.

use std::time::Duration;

use async_trait::async_trait;
use inquest_http::Failure;
use inquest_schemas::{Interval, ObjectRef, Span, likely_owner};

#[async_trait]
pub trait Backend: Send + Sync {
    /// What was learnt of the server's version and habits, for one round.
    type Dialect: Send + Sync;

    /// Makes first contact, and says how to search for the targets.
    async fn open(
        &self,
        targets: &[ObjectRef],
        window: Interval,
    ) -> Result<(Self::Dialect, Vec<Selector>), Failure>;

    async fn search(&self, dialect: &Self::Dialect, search: &Search) -> Result<Found, Failure>;

    /// Finds no spans if there is no such trace.
    async fn trace(&self, dialect: &Self::Dialect, id: &str, window: Interval) -> Result<Found, Failure>;
}

#[derive(Clone)]
pub struct Selector {
    /// The service, or the namespace, as a person would name it.
    pub name: String,
    /// What stands for it in the backend's queries.
    pub key: String,
}

pub struct Search {
    pub selector: Selector,
    pub during: Interval,
    pub sort: Sort,
    pub limit: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Ordinary,
    Failed,
    SlowerThan(Duration),
}

#[derive(Default)]
pub struct Found {
    /// Traces that are still to be fetched.
    pub ids: Vec<String>,
    pub spans: Vec<Span>,
    /// Why the server gave only a part.
    pub shortfall: Option<String>,
}

impl From<Vec<Span>> for Found {
    fn from(spans: Vec<Span>) -> Self {
        Self { spans, ..Self::default() }
    }
}

/// The name under which a target's spans are likely reported. Null for what is no service.
pub fn service_name(target: &ObjectRef) -> Option<&str> {
    match target.kind.as_str() {
        "Pod" => Some(likely_owner(&target.name).map_or(&target.name, |owner| owner.name)),
        "Namespace" | "Cluster" | "Node" | "Alert" => None,
        _ => Some(&target.name),
    }
}

/// Of the services that a backend lists, each with its key, those that the targets mean.
pub fn select(services: Vec<(String, String)>, targets: &[ObjectRef]) -> Vec<Selector> {
    let mut selectors: Vec<Selector> = (services.into_iter())
        .filter_map(|(listed, key)| {
            let name = targets.iter().find_map(|target| meant(&listed, target))?;
            Some(Selector { name: name.to_owned(), key })
        })
        .collect();
    selectors.sort_by(|a, b| a.key.cmp(&b.key));
    selectors
}

/// The bare name of a listed service, if it is the target or lies in it.
fn meant<'a>(listed: &'a str, target: &ObjectRef) -> Option<&'a str> {
    let (name, namespace) = split_name(listed);
    let undotted = target.home_namespace().and_then(|home| name.strip_suffix(home)?.strip_suffix('.'));
    let is_at_home = undotted.is_some() || (namespace.is_some() && namespace == target.home_namespace());
    let name = undotted.unwrap_or(name);
    let is_meant = match target.kind.as_str() {
        "Cluster" => true,
        "Namespace" => is_at_home,
        _ => {
            service_name(target) == Some(name)
                && (is_at_home || namespace.is_none() || target.namespace.is_none())
        }
    };
    is_meant.then_some(name)
}

/// The name and namespace in `NAMESPACE/NAME`, or in SkyWalking's `GROUP::NAME|NAMESPACE|CLUSTER`.
pub fn split_name(listed: &str) -> (&str, Option<&str>) {
    let ungrouped = listed.split_once("::").map_or(listed, |(_, name)| name);
    if let Some((namespace, name)) = ungrouped.split_once('/') {
        return (name, Some(namespace));
    }
    let mut parts = ungrouped.split('|');
    (parts.next().unwrap_or(ungrouped), parts.next().filter(|namespace| !namespace.is_empty()))
}
