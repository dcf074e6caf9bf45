//! Requests to the API server. All are GETs but `doctor`'s access reviews, which store nothing.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::future::join_all;
use http::{Response, StatusCode};
use inquest_config::KubernetesSettings;
use inquest_http::{Failure, MIB, by, read_body, refusal};
use inquest_schemas::{Gap, SourceStatus};
use kube::{Client, Config, client::Body, config::KubeConfigOptions};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use tokio::time::Instant;
use url::form_urlencoded;

use super::{
    Object, RawLog,
    kinds::Served,
    lists::{List, is_valid_name},
};

const PAGE_ITEMS: &str = "500";
const MAX_PAGE_BYTES: usize = 128 * MIB;
const PAGE_WITHIN: Duration = Duration::from_secs(30);
const MAX_LIST_ITEMS: usize = 500_000;
const LOG_LINES: usize = 2000;
/// Asked for when `LOG_LINES` are more than `MAX_LOG_BYTES`, since the server then drops the newest.
const FEWER_LOG_LINES: usize = 50;
const MAX_LOG_BYTES: usize = MIB;
/// A log on a node that is down never comes, and must not hold up the report.
const LOG_WITHIN: Duration = Duration::from_secs(3);
const MAX_LOGGED_CONTAINERS: usize = 6;

#[derive(Clone)]
pub struct Api(Client);

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMetadata {
    r#continue: Option<String>,
    resource_version: String,
}

/// The server's own sentence is too long for a report that names several of these.
fn forbidden(verb: &str, resource: &str) -> Failure {
    Failure::new(SourceStatus::Denied, format!("no permission to {verb} {resource}"))
}

impl Api {
    pub async fn connect(settings: &KubernetesSettings) -> Result<Self, Failure> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let has_usual_file = std::env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
        // A broken kubeconfig must not lead quietly to the cluster that this pod runs in.
        let config = if is_set("KUBECONFIG") || has_usual_file || settings.context.is_some() {
            let options = KubeConfigOptions { context: settings.context.clone(), ..Default::default() };
            Config::from_kubeconfig(&options).await.map_err(|error| {
                // A parser's message goes on to quote the file, which holds credentials.
                let detail = Failure::of(&error).detail;
                Failure::new(SourceStatus::Failed, detail.lines().next().unwrap_or_default())
            })?
        } else if is_set("KUBERNETES_SERVICE_HOST") {
            Config::incluster().map_err(|error| Failure::of(&error))?
        } else {
            return Err(Failure::not_configured("no KUBECONFIG, ~/.kube/config or service account"));
        };
        Self::new(config)
    }

    pub fn new(config: Config) -> Result<Self, Failure> {
        Client::try_from(config).map(Self).map_err(|error| Failure::of(&error))
    }

    async fn send(&self, path: &str, query: &[(&str, &str)]) -> Result<Response<Body>, Failure> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let request = http::Request::get(format!("{path}?{query}")).body(Body::empty());
        let request = request.map_err(|error| Failure::of(&error))?;
        self.0.send(request).await.map_err(|error| Failure::of(&error))
    }

    async fn get(
        &self,
        path: &str,
        query: &[(&str, &str)],
        limit: usize,
    ) -> Result<(StatusCode, Bytes), Failure> {
        let response = self.send(path, query).await?;
        Ok((response.status(), read_body(response.into_body(), limit).await?))
    }

    pub fn own_namespace(&self) -> &str {
        self.0.default_namespace()
    }

    /// Asks what these credentials may do, and returns the review's status.
    pub async fn review<T: DeserializeOwned>(&self, kind: &str, spec: Value) -> Result<T, Failure> {
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec});
        let request = http::Request::post(format!("/apis/authorization.k8s.io/v1/{}s", kind.to_lowercase()))
            .header(http::header::CONTENT_TYPE, "application/json")
            .body(Body::from(review.to_string().into_bytes()));
        let request = request.map_err(|error| Failure::of(&error))?;
        let response = self.0.send(request).await.map_err(|error| Failure::of(&error))?;
        let (code, body) = (response.status(), read_body(response.into_body(), 16 * MIB).await?);
        if !code.is_success() {
            return Err(refusal(code, &body));
        }
        let status =
            serde_json::from_slice::<Value>(&body).and_then(|review| T::deserialize(&review["status"]));
        status.map_err(|error| Failure::of(&error))
    }

    /// Hands over each item, page by page, and returns the list's version: none if its API is not installed.
    pub async fn list(&self, list: &List, mut take: impl FnMut(Bytes)) -> Result<Option<String>, Failure> {
        let mut token = String::new();
        let mut count = 0;
        loop {
            let mut query = vec![("limit", PAGE_ITEMS)];
            query.extend(list.filter.iter().map(|(name, value)| (*name, value.as_str())));
            query.extend((!token.is_empty()).then_some(("continue", token.as_str())));
            let (code, body) =
                by(Instant::now() + PAGE_WITHIN, self.get(&list.path(), &query, MAX_PAGE_BYTES)).await?;
            if !code.is_success() {
                return match self.is_absent(list, code).await {
                    true => Ok(None),
                    false if code == StatusCode::FORBIDDEN => Err(forbidden("list", list.kind.plural)),
                    false => Err(refusal(code, &body)),
                };
            }
            let page: Page = serde_json::from_slice(&body).map_err(|error| Failure::of(&error))?;
            for item in page.items.unwrap_or_default() {
                take(body.slice_ref(item.get().as_bytes()));
                count += 1;
            }
            match page.metadata.r#continue.filter(|next| !next.is_empty()) {
                None => return Ok(Some(page.metadata.resource_version)),
                Some(_) if count >= MAX_LIST_ITEMS => {
                    return Err(Failure::partial(format!("the list has over {MAX_LIST_ITEMS} items")));
                }
                Some(next) => token = next,
            }
        }
    }

    pub async fn watch(
        &self,
        list: &List,
        version: &str,
        length: Duration,
    ) -> Result<Response<Body>, Failure> {
        let seconds = length.as_secs().to_string();
        let mut query = vec![
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", version),
            ("timeoutSeconds", &seconds),
        ];
        query.extend(list.filter.iter().map(|(name, value)| (*name, value.as_str())));
        self.send(&list.path(), &query).await
    }

    /// Permission is checked first, so an API that is not installed may answer 403. Discovery tells.
    pub async fn is_absent(&self, list: &List, code: StatusCode) -> bool {
        let discovery = async || self.get(&format!("/apis/{}", list.kind.api_version), &[], MIB).await;
        let lacks_kind = |(code, body): (StatusCode, Bytes)| {
            let quoted = format!("\"{}\"", list.kind.plural);
            code == StatusCode::NOT_FOUND
                || (code.is_success() && !String::from_utf8_lossy(&body).contains(&quoted))
        };
        list.kind.served == Served::Sometimes
            && (code == StatusCode::NOT_FOUND
                || (code == StatusCode::FORBIDDEN && discovery().await.is_ok_and(lacks_kind)))
    }

    /// The latest and the previous run of each container that has had them.
    pub async fn logs(&self, pod: Option<&Object>, deadline: Instant) -> Vec<Result<RawLog, Gap>> {
        let Some(pod) = pod else { return Vec::new() };
        let namespace = pod.id.namespace.as_deref().unwrap_or_default();
        if !is_valid_name(namespace) || !is_valid_name(&pod.id.name) {
            return Vec::new();
        }
        let path = format!("/api/v1/namespaces/{namespace}/pods/{}/log", pod.id.name);
        let containers = pod.containers.iter().filter(|each| !each.done).take(MAX_LOGGED_CONTAINERS);
        let deadline = deadline.min(Instant::now() + LOG_WITHIN);
        let mut reads = Vec::new();
        for container in containers {
            for (run, previous) in [(container.latest_run, false), (container.previous_run, true)] {
                reads.extend(run.map(|_| by(deadline, self.log(&path, &container.name, previous))));
            }
        }
        let gap = |failure: Failure| failure.gap(format!("logs of pod {namespace}/{}", pod.id.name));
        join_all(reads).await.into_iter().filter_map(|read| read.map_err(gap).transpose()).collect()
    }

    async fn log(&self, path: &str, container: &str, previous: bool) -> Result<Option<RawLog>, Failure> {
        let read = async |lines: usize| {
            let (lines, bytes, previous) =
                (lines.to_string(), MAX_LOG_BYTES.to_string(), previous.to_string());
            let query = [
                ("container", container),
                ("previous", &previous),
                ("timestamps", "true"),
                ("tailLines", &lines),
                ("limitBytes", &bytes),
            ];
            self.get(path, &query, 2 * MAX_LOG_BYTES).await
        };
        let (mut code, mut text) = read(LOG_LINES).await?;
        let is_overlong = text.len() >= MAX_LOG_BYTES;
        if is_overlong {
            (code, text) = read(FEWER_LOG_LINES).await?;
        }
        match code {
            StatusCode::OK => Ok(Some(RawLog {
                origin: Arc::from(format!("GET {path}?container={container}&previous={previous}")),
                container: Some(container.to_owned()),
                previous,
                truncated: is_overlong || text.iter().filter(|byte| **byte == b'\n').count() >= LOG_LINES,
                text,
            })),
            // The run, or the pod, has gone since its status was read.
            StatusCode::NO_CONTENT | StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND => Ok(None),
            StatusCode::FORBIDDEN => Err(forbidden("get", "pods/log")),
            _ => Err(refusal(code, &text)),
        }
    }
}
