use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;

/// In each, `§` stands for the secret.
const LEAKS: &[&str] = &[
    "dial postgres://app:§@db.shop:5432/orders failed",
    "redis://:§@cache:6379",
    "GET https://api.example.com/v1?user=ann&access_token=§&page=2",
    "app:§@tcp(mysql:3306)/orders",
    "Server=db;Pwd=§;Database=x",
    "DB_PASSWORD=§ DB_HOST=db",
    "spring.datasource.password = §",
    "connecting with password: § to db",
    "db:\n  password: §\n  host: db",
    "password: |\n  §\nhost: db",
    r#"{"user":"ann","clientSecret":"§","port":5432}"#,
    r#"body="{\"api_key\": \"§\"}""#,
    r#"{"name":"DB_PASS","value":"§"}"#,
    "EnvVar{Name:DB_PASSWORD,Value:§,ValueFrom:nil,}",
    "server --db-password § --port 80",
    "<password>§</password>",
    "Authorization: §",
    "sent Bearer § upstream",
    "Cookie: §",
    "mysql -h db -uroot -p§ orders",
    "curl -s -u ann:§ http://api",
    "requirepass §",
    "https://hooks.slack.com/services/§",
    "-----BEGIN RSA PRIVATE KEY-----§-----END RSA PRIVATE KEY-----",
];

const KEPT: &[&str] = &[
    r#"Error: secret "db" not found"#,
    r#"MountVolume.SetUp failed for volume "token" : secret "db" not found"#,
    "couldn't find key password in Secret ns/db",
    "Access denied for user 'x'@'y' (using password: YES)",
    r#"FATAL: password authentication failed for user "app""#,
    "failed to authorize: failed to fetch oauth token: unexpected status 401",
    "failed to fetch anonymous token: Get \"https://auth.example.com/token?scope=x\": dial tcp: i/o timeout",
    "pull access denied, authorization failed: no basic auth credentials",
    "secret=db-creds topologyKey=kubernetes.io/hostname key=dedicated",
    "docker-pullable://nginx:1.27@sha256:0123456789abcdef0123456789abcdef",
    r#"Back-off pulling image "registry.example.com/shop/auth:broken""#,
    "dial tcp auth:8080: connection refused",
    r#"User "system:serviceaccount:auth:default" cannot list resource "secrets""#,
    "TOKEN_SERVICE=tokens.shop:8080",
    "http://users:8080/find?mail=ann@example.com",
    "--tls-private-key=/etc/tls/tls.key --token-file /var/run/token PASSWORD=$(DB_PASSWORD)",
    "invalid bearer token, Basic authentication is off",
];

#[test]
fn secrets_go_and_their_surroundings_stay() {
    for leak in LEAKS {
        assert_eq!(text(&leak.replace('§', "s3cr3tXy9")), leak.replace('§', MARKER));
    }
}

#[test]
fn awkward_secrets_go_whole() {
    for (leak, clean) in [
        ("amqp://app:p@ss@mq:5672", "amqp://app:[redacted]@mq:5672"),
        ("amqp://app:pa/ss@mq:5672", "amqp://app:[redacted]@mq:5672"),
        (r#"password="two \" words" x"#, r#"password="[redacted]" x"#),
        ("{user:ann password:1234}", "{user:ann password:[redacted]}"),
        ("password=a,b&c next", "password=[redacted] next"),
        ("got Authorization: Basic YTpi", "got Authorization: [redacted]"),
        ("jwt eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln ok", "jwt [redacted] ok"),
        (&format!("id AKIA{} ghp_{}", "A".repeat(16), "a".repeat(36)), "id [redacted] [redacted]"),
    ] {
        assert_eq!(text(leak), clean);
    }
}

#[test]
fn what_diagnosis_reads_is_kept() {
    for kept in KEPT {
        assert_eq!(text(kept), *kept);
    }
}

#[test]
fn a_name_decides_for_the_whole_value() {
    for name in ["PGPASSWORD", "apiKey", "STRIPE_KEY", "X-Auth-Token", "DB_PASSWORD_2", "SECRET"] {
        assert_eq!(named(name, "two words"), MARKER, "{name}");
    }
    for name in ["secret", "secretName", "topologyKey", "key", "TOKEN_URL", "AUTH_SERVICE_ADDR", "bypass"] {
        assert_eq!(named(name, "db-creds"), "db-creds", "{name}");
    }
}

#[test]
fn a_key_is_followed_across_lines() {
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC";
    let mut log =
        ["-----BEGIN PRIVATE KEY-----", body, "Ab3=", "-----END PRIVATE KEY-----", body].map(String::from);
    lines(&mut log);
    assert_eq!(log[1..], [MARKER, MARKER, "-----END PRIVATE KEY-----", body]);

    let mut cut = ["starting up", body, "-----END PRIVATE KEY-----"].map(String::from);
    lines(&mut cut);
    assert_eq!(cut[..2], ["starting up", MARKER]);
}

#[test]
fn objects_keep_their_references() {
    let pod = |secret: &str| {
        json!({
            "metadata": {"annotations": {"example.com/api-token": secret, "team": "shop"}},
            "data": {"secret": secret, "host": "db"},
            "binaryData": {"store.jks": secret},
            "command": ["mysql", format!("-p{secret}"), "--password"],
            "args": [secret, format!("--token={secret}"), "--port", "3306"],
            "env": [
                {"name": "DB_PASSWORD", "value": secret},
                {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}},
            ],
            "httpHeaders": [{"name": "Authorization", "value": secret}],
            "volumes": [{"secret": {"secretName": "db"}}],
        })
    };
    let mut redacted = pod("two words");
    object(&mut redacted);
    assert_eq!(redacted, pod(MARKER));
}

#[test]
fn what_an_object_loses_is_hidden_where_it_is_echoed() {
    let variable = |name: &str, value: &str| json!({"name": name, "value": value});
    let mut pod = json!({
        "spec": {"args": ["--token", "t0k-t0k"], "env": [
            variable("DB_PASSWORD", "hunter2"),
            variable("OLD_PASSWORD", "hunter2-old"),
            variable("QUEUES", "amqp://a:f1rst!@mq amqp://b:s3cond!@mq"),
            variable("PGPASSWORD", "postgres"),
            variable("AUTH", "auth.shop:8080"),
            variable("CACHE_PASSWORD", "cache-7"),
            variable("CACHE_HOST", "cache-7"),
        ]},
        "status": {"containerStatuses": [{"terminated": {"message": "tried hunter2"}}]},
    });
    let secrets = object(&mut pod);
    for secret in ["t0k-t0k", "hunter2", "hunter2-old", "f1rst!", "s3cond!"] {
        assert_eq!(secrets.hide(&format!("got '{secret}'")), "got '[redacted]'");
    }
    let ordinary = "postgres at cache-7 asked auth.shop:8080";
    assert_eq!(secrets.hide(ordinary), ordinary);
    assert!(!format!("{pod} {secrets:?}").contains("hunter2"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn redacting_twice_changes_nothing(
        input in r#"(password|--token|Cookie|secret|Bearer|://|mysql -p|[ =:@"'\\\n,|<>/é]|[a-z0-9]{1,5}){0,14}"#
    ) {
        let once = text(&input);
        prop_assert_eq!(text(&once), once.as_ref());
    }
}

#[test]
fn variables_are_judged_by_any_part_of_their_name() {
    for name in
        ["API_KEY_PROD", "DB_PASS_PROD", "DBPASS", "DB_PW", "ENCRYPTION_KEYS", "KEY", "PAGERDUTY_ROUTING_KEY"]
    {
        let mut variable = serde_json::json!({"name": name, "value": "hunter2"});
        crate::object(&mut variable);
        assert_eq!(variable["value"], MARKER, "{name}");
    }
}
