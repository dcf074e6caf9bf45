use axum::{
    Json, Router,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use inquest_config::HttpSettings;
use inquest_http::Endpoint;

use super::{stand_in::serve, *};

fn settings(written: Value) -> HttpSettings {
    serde_json::from_value(written).unwrap()
}

async fn ask(endpoint: &Endpoint) -> Result<Value, Failure> {
    endpoint.send(endpoint.request(Method::GET, &["api", "a/b?"])).await?.json()
}

#[tokio::test]
async fn a_request_carries_the_prefix_the_tenant_and_the_current_credentials() {
    let echo = async |uri: Uri, headers: HeaderMap| {
        let header = |name| headers.get(name).map(|value| value.to_str().unwrap().to_owned());
        Json(json!([uri.path(), header("authorization"), header("x-scope-orgid"), header("thanos-tenant")]))
    };
    let url = serve(Router::new().fallback(echo)).await + "/prefix/";
    let file = tempfile::NamedTempFile::new().unwrap();
    let rotating = settings(json!({"url": url, "token_file": file.path(), "tenant": "a|b"}));
    let rotating = Endpoint::new("source", &rotating).unwrap();
    for token in ["one", "two"] {
        std::fs::write(&file, format!("{token}\n")).unwrap();
        let expected = json!(["/prefix/api/a%2Fb%3F", format!("Bearer {token}"), "a|b", null]);
        assert_eq!(ask(&rotating).await.unwrap(), expected);
    }
    let basic = json!({"url": url, "username": "u", "password": "p", "tenant": "t", "tenant_header": "THANOS-TENANT"});
    let answer = ask(&Endpoint::new("source", &settings(basic)).unwrap()).await.unwrap();
    assert_eq!(answer.as_array().unwrap()[1..], [json!("Basic dTpw"), json!(null), json!("t")]);
}

#[tokio::test]
async fn a_refusal_is_given_in_the_servers_words() {
    for (code, body, detail) in [
        (401, "no org id\n", "401 Unauthorized: no org id"),
        (404, r#"{"error": {"root_cause": [{"reason": "no such index"}]}}"#, "404 Not Found: no such index"),
        (502, "<html>", "502 Bad Gateway"),
    ] {
        let url =
            serve(Router::new().fallback(async move || (StatusCode::from_u16(code).unwrap(), body))).await;
        let endpoint = Endpoint::new("source", &settings(json!({"url": url}))).unwrap();
        assert_eq!(ask(&endpoint).await.unwrap_err().detail, detail);
    }
}

#[test]
fn settings_that_cannot_work_are_named() {
    let empty = tempfile::NamedTempFile::new().unwrap();
    for (mut written, named) in [
        (json!({"token": "t", "username": "u"}), "not both"),
        (json!({"password": "p"}), "needs source.username"),
        (json!({"tenant": "a\nb"}), "source.tenant"),
        (json!({"ca_file": empty.path()}), "no PEM certificate"),
    ] {
        written["url"] = json!("https://127.0.0.1");
        let failure = Endpoint::new("source", &settings(written)).err().unwrap();
        assert!(failure.detail.contains(named), "{failure:?}");
    }
}
