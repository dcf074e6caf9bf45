//! The HTTP client of every service that the settings give an address.

use std::{path::Path, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use inquest_config::{ExposeSecret, HttpSettings};
use inquest_schemas::{SourceStatus, cut};
use reqwest::{Certificate, ClientBuilder, RequestBuilder, redirect::Policy};
use serde::Deserialize;
use url::Url;

use crate::{Failure, MIB, read_body, refusal, response::retry_after};

const MAX_ANSWER_BYTES: usize = 32 * MIB;

pub struct Endpoint {
    /// The source's section in the settings.
    name: &'static str,
    http: reqwest::Client,
    base: Url,
    settings: HttpSettings,
}

/// An answer of any status.
pub struct Reply {
    source: &'static str,
    pub code: StatusCode,
    pub body: Bytes,
    /// How long the server asks to be left alone.
    pub retry_after: Option<Duration>,
}

impl Endpoint {
    pub fn new(name: &'static str, settings: &HttpSettings) -> Result<Self, Failure> {
        let base =
            settings.url.clone().ok_or_else(|| Failure::not_configured(format!("{name}.url is not set")))?;
        let has_token = settings.token.is_some() || settings.token_file.is_some();
        if has_token && settings.username.is_some() {
            return Err(failed(format!("set either a token or {name}.username, not both")));
        }
        if settings.password.is_some() && settings.username.is_none() {
            return Err(failed(format!("{name}.password needs {name}.username")));
        }
        let headers = tenant_header(settings).ok_or_else(|| {
            failed(format!("{name}.tenant or {name}.tenant_header cannot stand in a header"))
        })?;
        let http = client_for(&base, settings.ca_file.as_deref())?.default_headers(headers);
        let http = http.build().map_err(|error| Failure::of(&error))?;
        Ok(Self { name, http, base, settings: settings.clone() })
    }

    /// Each part of `path` is escaped, and follows the configured prefix.
    pub fn request(&self, method: http::Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop_if_empty().extend(path);
        }
        self.http.request(method, url)
    }

    /// Adds the credentials, and reads an answer of bounded size. The caller sets the deadline.
    pub async fn send(&self, mut request: RequestBuilder) -> Result<Reply, Failure> {
        let HttpSettings { token, token_file, username, password, .. } = &self.settings;
        if let Some(path) = token_file {
            let token = tokio::fs::read_to_string(path).await.map_err(|error| unreadable(path, error))?;
            request = request.bearer_auth(token.trim());
        } else if let Some(token) = token {
            request = request.bearer_auth(token.expose_secret().trim());
        } else if let Some(username) = username {
            request = request.basic_auth(username, password.as_ref().map(ExposeSecret::expose_secret));
        }
        let response = request.send().await.map_err(|error| Failure::of(&error.without_url()))?;
        let (code, retry_after) = (response.status(), retry_after(response.headers()));
        let body = read_body(reqwest::Body::from(response), MAX_ANSWER_BYTES).await?;
        Ok(Reply { source: self.name, code, body, retry_after })
    }
}

impl Reply {
    /// The body of a 2xx answer; any other is a failure, in the server's words.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Failure> {
        if !self.code.is_success() {
            return Err(refusal(self.code, &self.body));
        }
        serde_json::from_slice(&self.body).map_err(|error| {
            failed(format!("not an answer of {}: {}", self.source, cut(&error.to_string(), 200)))
        })
    }
}

pub fn client_for(base: &Url, ca_file: Option<&Path>) -> Result<ClientBuilder, Failure> {
    // A redirect leads to an address that the user did not configure.
    let http = reqwest::Client::builder().redirect(Policy::none());
    Ok(match ca_file {
        Some(path) => http.tls_certs_only(certificates(path)?),
        // Loading the system's certificates takes time, and fails where there are none.
        None if base.scheme() == "http" => http.tls_certs_only([]),
        None => http,
    })
}

fn tenant_header(settings: &HttpSettings) -> Option<HeaderMap> {
    let Some(tenant) = &settings.tenant else { return Some(HeaderMap::new()) };
    let name = HeaderName::try_from(settings.tenant_header.as_deref().unwrap_or("X-Scope-OrgID")).ok()?;
    Some(HeaderMap::from_iter([(name, HeaderValue::try_from(tenant).ok()?)]))
}

fn certificates(path: &Path) -> Result<Vec<Certificate>, Failure> {
    let pem = std::fs::read(path).map_err(|error| unreadable(path, error))?;
    let found = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| failed(format!("{} holds no PEM certificate", path.display())))
}

pub fn unreadable(path: &Path, error: std::io::Error) -> Failure {
    failed(format!("cannot read {}: {error}", path.display()))
}

pub fn failed(detail: String) -> Failure {
    Failure::new(SourceStatus::Failed, detail)
}
