//! Lets a browser trade the read token for a cookie.
//!
//! The cookie is its expiry and a MAC of that under the token. So it does not hold the token, every replica
//! accepts it, and a new token ends all sessions.

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{
        HeaderMap, StatusCode,
        header::{COOKIE, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Redirect, Response},
    routing::post,
};
use hmac::{Hmac, KeyInit, Mac};
use inquest_config::{ExposeSecret, SecretString};
use jiff::Timestamp;
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::access::header;

pub const COOKIE_NAME: &str = "inquest_session";
/// One week on call.
const LIFE_SECONDS: i64 = 7 * 24 * 3_600;

pub fn routes(token: SecretString) -> Router {
    let sign_out = async |headers: HeaderMap| with_cookie(&headers, "", 0, "/");
    Router::new()
        .route("/sign-in", post(sign_in).get(async || Redirect::to("/")))
        .route("/sign-out", post(sign_out))
        .layer(DefaultBodyLimit::max(64 << 10))
        .with_state(token)
}

/// A challenge of `Basic` would open the browser's own dialog over the form.
pub fn ask(next: &str, refused: bool) -> Response {
    let challenge = [(WWW_AUTHENTICATE, "Bearer realm=\"inquest\"")];
    (StatusCode::UNAUTHORIZED, challenge, inquest_viewer::sign_in_page(next, refused)).into_response()
}

pub fn is_signed_in(headers: &HeaderMap, token: &str, now: Timestamp) -> bool {
    let cookies = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let mut sessions = cookies.filter_map(|cookie| {
        str::from_utf8(cookie).ok()?.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('=')
    });
    sessions.any(|given| {
        let expiry = given.split('.').next().and_then(|expiry| expiry.parse().ok());
        expiry.is_some_and(|expiry| now.as_second() < expiry && same(given, &session(token, expiry)))
    })
}

async fn sign_in(State(token): State<SecretString>, headers: HeaderMap, form: Bytes) -> Response {
    let field =
        |wanted| url::form_urlencoded::parse(&form).find(|(name, _)| name == wanted).unwrap_or_default().1;
    let (token, next) = (token.expose_secret().trim(), field("next"));
    if token.is_empty() || !same(field("token").trim(), token) {
        return ask(&next, true);
    }
    let session = session(token, Timestamp::now().as_second() + LIFE_SECONDS);
    with_cookie(&headers, &session, LIFE_SECONDS, if is_local(&next) { &next } else { "/" })
}

/// `Lax`, so that a link in a chat message opens signed in.
fn with_cookie(headers: &HeaderMap, session: &str, seconds: i64, next: &str) -> Response {
    let secure = if header(headers, ORIGIN).is_some_and(|origin| origin.starts_with("https://")) {
        "; Secure"
    } else {
        ""
    };
    let cookie =
        format!("{COOKIE_NAME}={session}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}");
    ([(SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}

fn session(token: &str, expiry: i64) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(token.as_bytes()).expect("HMAC takes a key of any length");
    let mac = mac.chain_update(format!("inquest session until {expiry}")).finalize().into_bytes();
    format!("{expiry}.{}", hex::encode(mac))
}

fn same(given: &str, expected: &str) -> bool {
    given.as_bytes().ct_eq(expected.as_bytes()).into()
}

/// Browsers read `//` and `/\` as the start of another host, and drop tabs and line breaks first.
fn is_local(path: &str) -> bool {
    path.starts_with('/')
        && !path[1..].starts_with(['/', '\\'])
        && path.bytes().all(|byte| byte.is_ascii_graphic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_ends_at_its_expiry_or_with_its_token_and_cannot_be_stretched() {
        let accepts = |session: &str, token, now| {
            let headers =
                HeaderMap::from_iter([(COOKIE, format!("a=b; {COOKIE_NAME}={session}").parse().unwrap())]);
            is_signed_in(&headers, token, Timestamp::from_second(now).unwrap())
        };
        let given = session("token", 100);
        assert!(accepts(&given, "token", 99));
        assert!(!accepts(&given, "token", 100));
        assert!(!accepts(&given, "another", 99));
        assert!(!accepts(&given.replacen("100.", "900.", 1), "token", 500));
    }

    #[test]
    fn signing_in_leads_only_to_this_origin() {
        assert!(is_local("/") && is_local("/?q=a%2F%2Fb"));
        for elsewhere in ["", "//a.example", "/\\a.example", "/\t/a.example", "https://a.example"] {
            assert!(!is_local(elsewhere), "{elsewhere:?}");
        }
    }
}
