//! Requests to one service, and what its answers mean for a retry. No error holds a credential.

use std::time::Duration;

use http::Method;
use inquest_config::{ExposeSecret, HttpSettings, SinkSettings};
use inquest_http::{Endpoint, Reply, by, refusal};
use inquest_render::printable;
use inquest_streams::Setback;
use reqwest::RequestBuilder;
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use url::Url;

/// Within the time that a process is given to drain, so that what was sent is recorded.
const TIMEOUT: Duration = Duration::from_secs(12);
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);
const SHORTEST_SECRET: usize = 6;

pub struct Client {
    endpoint: Endpoint,
    url: Url,
    /// A server may quote the request's path or token in its refusal.
    secrets: Vec<String>,
}

impl Client {
    pub fn new(settings: &SinkSettings, default_url: &str) -> Result<Self, String> {
        let url = Url::parse(settings.url.as_ref().map_or(default_url, ExposeSecret::expose_secret)).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("set url to an address that starts with https:// or http://")?;
        let http =
            HttpSettings { url: Some(url.clone()), ca_file: settings.ca_file.clone(), ..Default::default() };
        let endpoint = Endpoint::new("the sink", &http).map_err(|failure| failure.detail)?;

        let parts = url[url::Position::BeforePath..].split(['/', '?', '&', '=']).chain(url.password());
        let decoded = url.query_pairs().map(|(_, value)| value.into_owned());
        let secrets = parts.map(str::to_owned).chain(decoded).chain([token(settings)]);
        let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET).collect();
        Ok(Self { endpoint, url, secrets })
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.endpoint.request(method, path)
    }

    /// A POST to the address just as it was given, with any slash at its end.
    pub fn to_hook(&self) -> RequestBuilder {
        self.request(Method::POST, if self.url.path().ends_with('/') { &[""] } else { &[] })
    }

    /// A request for `/`, which names no webhook.
    pub fn to_host(&self, method: Method) -> RequestBuilder {
        let (http, _) = self.to_hook().build_split();
        http.request(method, self.url.origin().ascii_serialization())
    }

    /// An answer of any status.
    pub async fn exchange(&self, request: RequestBuilder) -> Result<Reply, Setback> {
        let reply = by(Instant::now() + TIMEOUT, self.endpoint.send(request)).await;
        reply.map_err(|failure| Setback::Retry(self.scrub(&failure.detail)))
    }

    /// A 2xx answer.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply, Setback> {
        let reply = self.exchange(request).await?;
        match reply.code.as_u16() {
            200..300 => Ok(reply),
            408 | 425 | 429 | 500.. => Err(later(self.explain(&reply), &reply)),
            _ => Err(Setback::Reject(self.explain(&reply))),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T, Setback> {
        reply.json().map_err(|failure| Setback::Reject(self.scrub(&failure.detail)))
    }

    pub fn explain(&self, reply: &Reply) -> String {
        self.scrub(&refusal(reply.code, &reply.body).detail)
    }

    pub fn scrub(&self, text: &str) -> String {
        printable(&self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "…")))
    }
}

pub fn later(reason: String, reply: &Reply) -> Setback {
    match reply.retry_after {
        Some(wait) => Setback::RetryAfter(reason, wait.min(LONGEST_RETRY_AFTER)),
        None => Setback::Retry(reason),
    }
}

/// Trimmed, since a secret that was saved to a file often ends in a line break.
pub fn token(settings: &SinkSettings) -> String {
    settings.token.as_ref().map_or("", ExposeSecret::expose_secret).trim().to_owned()
}
