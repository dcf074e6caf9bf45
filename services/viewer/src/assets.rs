//! The files that pages load, and the policy that keeps them from loading any other.

use std::sync::LazyLock;

use axum::{
    Router,
    http::{
        HeaderValue,
        header::{CACHE_CONTROL, CONTENT_TYPE},
    },
    middleware::map_response,
    response::Response,
    routing::get,
};
use inquest_schemas::Digest;

/// Name, type and content.
const FILES: [(&str, &str, &str); 3] = [
    ("viewer.css", "text/css; charset=utf-8", include_str!("../assets/viewer.css")),
    ("viewer.js", "text/javascript; charset=utf-8", include_str!("../assets/viewer.js")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

const POLICY: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// They hold nothing of the archive, and the sign-in page needs them, so they take no token.
pub fn assets() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (name, kind, content)| {
        let headers = [(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=86400")];
        router.route(&format!("/assets/{name}"), get((headers, content)))
    })
}

/// An address that changes with the files, so that a new release never meets a cached one.
pub fn asset(name: &str) -> String {
    static VERSION: LazyLock<Digest> = LazyLock::new(|| Digest::of(&FILES));
    format!("/assets/{name}?{:.8}", VERSION.0)
}

pub fn with_browser_policy(router: Router) -> Router {
    router.layer(map_response(async |mut response: Response| {
        for (name, value) in POLICY {
            response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
        }
        response
    }))
}
