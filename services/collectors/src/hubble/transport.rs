//! Carries gRPC over the HTTP client that the other sources use, which spares a second TLS stack.

use std::task::{Context, Poll};

use futures::future::BoxFuture;
use http_body_util::BodyExt;
use inquest_config::{ExposeSecret, HubbleSettings, SecretString};
use inquest_http::{Failure, client_for, failed, unreadable};
use reqwest::Identity;
use tonic::client::GrpcService;
use url::Url;

#[derive(Clone)]
pub struct Transport {
    http: reqwest::Client,
    base: Url,
    token: Option<SecretString>,
}

impl Transport {
    pub async fn new(url: &Url, settings: &HubbleSettings) -> Result<Self, Failure> {
        let mut http = client_for(url, settings.ca_file.as_deref())?.http2_prior_knowledge().no_proxy();
        if let Some((certificate, key)) = settings.cert_file.as_ref().zip(settings.key_file.as_ref()) {
            let mut pem = Vec::new();
            for path in [certificate, key] {
                pem.extend(tokio::fs::read(path).await.map_err(|error| unreadable(path, error))?);
                pem.push(b'\n');
            }
            let unusable =
                |_| failed("hubble.cert_file and hubble.key_file hold no PEM certificate and key".into());
            http = http.identity(Identity::from_pem(&pem).map_err(unusable)?);
        }
        let mut base = url.clone();
        if let Some(name) = &settings.server_name {
            // The name is only for TLS: the connection still goes to the configured address.
            let address = format!(
                "{}:{}",
                url.host_str().unwrap_or_default(),
                url.port_or_known_default().unwrap_or(0)
            );
            let addresses: Vec<_> =
                tokio::net::lookup_host(address).await.map_err(|error| Failure::of(&error))?.collect();
            let domain = base.set_host(Some(name)).ok().and(base.domain());
            let domain = domain.ok_or_else(|| failed("hubble.server_name is no DNS name".into()))?;
            http = http.resolve_to_addrs(domain, &addresses);
        }
        let token = match &settings.token_file {
            Some(path) => {
                Some(tokio::fs::read_to_string(path).await.map_err(|error| unreadable(path, error))?.into())
            }
            None => settings.token.clone(),
        };
        Ok(Self { http: http.build().map_err(|error| Failure::of(&error))?, base, token })
    }
}

impl GrpcService<tonic::body::Body> for Transport {
    type ResponseBody = reqwest::Body;
    type Error = tonic::Status;
    type Future = BoxFuture<'static, Result<http::Response<reqwest::Body>, tonic::Status>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<tonic::body::Body>) -> Self::Future {
        let (head, body) = request.into_parts();
        let mut url = self.base.clone();
        url.set_path(head.uri.path());
        let mut request = self.http.post(url).headers(head.headers);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret().trim());
        }
        Box::pin(async move {
            let body = body.collect().await?.to_bytes();
            let response = request.body(body).send().await;
            response
                .map(Into::into)
                .map_err(|error| tonic::Status::unavailable(Failure::of(&error.without_url()).detail))
        })
    }
}
