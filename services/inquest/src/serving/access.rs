//! Who may post alerts and read reports.

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{
        HeaderMap, Method, StatusCode,
        header::{ACCEPT, AUTHORIZATION, AsHeaderName, HOST, ORIGIN, WWW_AUTHENTICATE},
    },
    middleware::{Next, from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use inquest_config::{ExposeSecret, SecretString, Settings};
use inquest_viewer::Visitor;
use jiff::Timestamp;
use serde_json::json;
use subtle::ConstantTimeEq;
use url::{Host, Url};

use super::session;

pub fn require_tokens(settings: &Settings, ingests: bool) -> anyhow::Result<()> {
    let needed = [
        (ingests && settings.auth.ingest_token.is_none())
            .then_some("INQUEST_AUTH__INGEST_TOKEN (for posting alerts)"),
        settings.auth.read_token.is_none().then_some("INQUEST_AUTH__READ_TOKEN (for reading reports)"),
    ];
    let needed: Vec<_> = needed.into_iter().flatten().collect();
    anyhow::ensure!(
        needed.is_empty() || settings.listen.ip().is_loopback(),
        "{} can be reached from other machines, so tokens are required: set {}",
        settings.listen,
        needed.join(" and ")
    );
    Ok(())
}

/// With no token, which only a loopback listener allows, the routes are open to this machine's programs.
pub fn guarded(routes: Router, token: Option<SecretString>) -> Router {
    routes.route_layer(from_fn_with_state(Lock { token, takes_sessions: false }, guard))
}

/// As `guarded`, and a browser may sign in with the token.
pub fn readable(routes: Router, token: Option<SecretString>) -> Router {
    let routes =
        routes.route_layer(from_fn_with_state(Lock { token: token.clone(), takes_sessions: true }, guard));
    let signing = token.map(|token| session::routes(token).route_layer(from_fn(same_origin)));
    routes.merge(signing.unwrap_or_default())
}

#[derive(Clone)]
struct Lock {
    token: Option<SecretString>,
    takes_sessions: bool,
}

async fn guard(State(lock): State<Lock>, mut request: Request, next: Next) -> Response {
    let headers = request.headers();
    match lock.token.as_ref().map(|token| token.expose_secret().trim()) {
        _ if is_cross_origin(&request) => {}
        Some(token) if presents(headers, token) => {}
        Some(token) if lock.takes_sessions && session::is_signed_in(headers, token, Timestamp::now()) => {
            request.extensions_mut().insert(Visitor { can_sign_out: true });
        }
        Some(_) if lock.takes_sessions && is_from_a_browser(headers) => {
            return session::ask(&request.uri().to_string(), false);
        }
        Some(_) => {
            let error = "give the token as a bearer token, or as the password of basic authentication";
            return (
                [(WWW_AUTHENTICATE, "Basic realm=\"inquest\"")],
                refusal(StatusCode::UNAUTHORIZED, error),
            )
                .into_response();
        }
        // A page could otherwise point its own name at 127.0.0.1, and become same-origin.
        None if !names_this_machine(headers) => {
            return refusal(
                StatusCode::FORBIDDEN,
                "without a token, the Host header must be localhost or a loopback address",
            );
        }
        None => {}
    }
    same_origin(request, next).await
}

async fn same_origin(request: Request, next: Next) -> Response {
    if is_cross_origin(&request) {
        return refusal(StatusCode::FORBIDDEN, "pages from another origin may not call Inquest");
    }
    next.run(request).await
}

fn refusal(status: StatusCode, error: &str) -> Response {
    (status, Json(json!({"error": error}))).into_response()
}

pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn presents(headers: &HeaderMap, token: &str) -> bool {
    let matches = |given: &[u8]| bool::from(given.ct_eq(token.as_bytes()));
    let Some((scheme, credentials)) = header(headers, AUTHORIZATION).and_then(|value| value.split_once(' '))
    else {
        return false;
    };
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => matches(credentials.trim().as_bytes()),
        "basic" => (BASE64_STANDARD.decode(credentials.trim()))
            .is_ok_and(|pair| pair.splitn(2, |byte| *byte == b':').nth(1).is_some_and(matches)),
        _ => false,
    }
}

fn is_from_a_browser(headers: &HeaderMap) -> bool {
    header(headers, ACCEPT).is_some_and(|accepted| accepted.contains("text/html"))
}

/// Another origin's page may link to Inquest, and nothing else.
fn is_cross_origin(request: &Request) -> bool {
    let headers = request.headers();
    match header(headers, "sec-fetch-site") {
        // The browser's own word also holds behind a proxy that rewrites Host.
        Some("same-origin" | "none") => false,
        Some(_) => request.method() != Method::GET || header(headers, "sec-fetch-dest") != Some("document"),
        // Browsers send it only over HTTPS and to loopback.
        None => header(headers, ORIGIN).is_some_and(|origin| {
            origin.split_once("://").is_none_or(|(_, host)| Some(host) != header(headers, HOST))
        }),
    }
}

fn names_this_machine(headers: &HeaderMap) -> bool {
    let Some(host) = header(headers, HOST) else {
        return true;
    };
    Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}
