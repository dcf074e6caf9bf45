//! Grafana Tempo's HTTP API.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;
use http::{Method, StatusCode, header::ACCEPT};
use inquest_http::{Endpoint, Failure, Reply};
use inquest_schemas::{Interval, ObjectRef};
use serde::Deserialize;
use serde_json::Value;

use super::{
    backend::{Backend, Found, Search, Selector, Sort, service_name},
    formats,
};

const MAX_PROBES: usize = 4;

pub struct Tempo(pub Endpoint);

#[derive(Deserialize)]
struct Matches {
    #[serde(default)]
    traces: Vec<Match>,
}

#[derive(Deserialize)]
struct Match {
    #[serde(rename = "traceID")]
    id: String,
}

impl Tempo {
    async fn get(&self, path: &[&str], query: &[(&str, String)]) -> Result<Reply, Failure> {
        self.0.send(self.0.request(Method::GET, path).header(ACCEPT, "application/json").query(query)).await
    }

    async fn matches(&self, condition: &str, during: Interval, limit: usize) -> Result<Vec<String>, Failure> {
        let query = [
            ("q", format!("{{ {condition} }}")),
            ("start", during.from.as_second().to_string()),
            ("end", (during.to.as_second() + 1).to_string()),
            ("limit", limit.to_string()),
            ("spss", "1".to_owned()),
        ];
        let matches: Matches = self.get(&["api", "search"], &query).await?.json()?;
        Ok(matches.traces.into_iter().map(|found| found.id).collect())
    }

    /// Keeps to the namespace if the service's spans name it, so that a namesake does not use up the budget.
    async fn condition(
        &self,
        target: &ObjectRef,
        probe: Option<Interval>,
    ) -> Result<Option<String>, Failure> {
        let is = |attribute: &str, value: &str| format!("resource.{attribute} = {}", quoted(value));
        let name = &target.name;
        Ok(Some(match (service_name(target), &target.namespace) {
            (Some(name), None) => is("service.name", name),
            (Some(name), Some(namespace)) => {
                let (own, home) = (is("service.name", name), is("k8s.namespace.name", namespace));
                let exact = format!("({own} || {}) && {home}", is("k8s.deployment.name", name));
                match probe {
                    Some(window) if !self.matches(&exact, window, 1).await?.is_empty() => exact,
                    _ => format!("({own} || {})", is("service.name", &format!("{name}.{namespace}"))),
                }
            }
            _ if target.kind == "Namespace" => {
                let meshed = quoted(&format!("^.+[.]{}$", regex::escape(name)));
                format!("({} || resource.service.name =~ {meshed})", is("k8s.namespace.name", name))
            }
            _ if target.kind == "Node" => is("k8s.node.name", name),
            _ if target.kind == "Cluster" => "resource.service.name != \"\"".to_owned(),
            _ => return Ok(None),
        }))
    }
}

#[async_trait]
impl Backend for Tempo {
    /// Whether only the first version of the lookup by id exists.
    type Dialect = AtomicBool;

    async fn open(
        &self,
        targets: &[ObjectRef],
        window: Interval,
    ) -> Result<(AtomicBool, Vec<Selector>), Failure> {
        let mut selectors = Vec::new();
        for (place, target) in targets.iter().enumerate() {
            let name = service_name(target).unwrap_or(&target.name).to_owned();
            let probe = (place < MAX_PROBES).then_some(window);
            selectors.extend(self.condition(target, probe).await?.map(|key| Selector { name, key }));
        }
        Ok((AtomicBool::new(false), selectors))
    }

    async fn search(&self, _: &AtomicBool, search: &Search) -> Result<Found, Failure> {
        let key = &search.selector.key;
        let condition = match search.sort {
            Sort::Ordinary => key.clone(),
            Sort::Failed => format!("{key} && status = error"),
            Sort::SlowerThan(usual) => format!("{key} && duration > {}ms", usual.as_millis()),
        };
        Ok(Found { ids: self.matches(&condition, search.during, search.limit).await?, ..Found::default() })
    }

    async fn trace(&self, is_old: &AtomicBool, id: &str, _: Interval) -> Result<Found, Failure> {
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Found::default());
        }
        if !is_old.load(Relaxed) {
            // This version answers 200 for a trace that is missing, so 404 is about the route.
            let reply = self.get(&["api", "v2", "traces", id], &[]).await?;
            if reply.code != StatusCode::NOT_FOUND {
                return formats::answer(&reply);
            }
            is_old.store(true, Relaxed);
        }
        let reply = self.get(&["api", "traces", id], &[]).await?;
        if reply.code == StatusCode::NOT_FOUND { Ok(Found::default()) } else { formats::answer(&reply) }
    }
}

/// TraceQL reads strings as Go does, which knows every escape that JSON is written with here.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
