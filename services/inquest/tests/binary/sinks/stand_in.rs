//! Stands in for Slack, Teams, PagerDuty and a webhook's receiver, holding requests to their limits.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::harness::eventually;

pub const SLACK_TOKEN: &str = "xoxb-stand-in";
pub const PAGERDUTY_KEY: &str = "pagerduty-stand-in";
pub const SENDER: &str = "inquest@example.com";
const CHANNEL: &str = "C0123";

#[derive(Clone)]
pub struct StandIn {
    pub url: String,
    world: Arc<Mutex<World>>,
}

#[derive(Default)]
pub struct World {
    /// What people or programs were given.
    pub taken: Vec<Taken>,
    /// Requests that a real service would have refused.
    pub breaches: Vec<String>,
    /// The Slack channel, with its messages as last edited.
    pub channel: Vec<Value>,
    /// Paths that answer with a status, and perhaps a `Retry-After`.
    pub failing: HashMap<&'static str, (u16, Option<u64>)>,
    pub failed: usize,
    /// PagerDuty's open incidents, newest first: an id, and the `firing` detail of its alert.
    pub pages: Vec<(String, Value)>,
    not_before: HashMap<String, Instant>,
}

#[derive(Clone)]
pub struct Taken {
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

impl StandIn {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let this = Self { url: format!("http://{}", listener.local_addr().unwrap()), world: Arc::default() };
        tokio::spawn(
            axum::serve(listener, Router::new().fallback(answer).with_state(this.clone())).into_future(),
        );
        this
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    pub fn taken(&self, prefix: &str) -> Vec<Taken> {
        let world = self.world();
        assert_eq!(world.breaches, [""; 0]);
        world.taken.iter().filter(|taken| taken.path.starts_with(prefix)).cloned().collect()
    }

    /// All that was taken under `prefix`, once the latest holds `words`.
    pub async fn until(&self, prefix: &str, words: &str) -> Vec<Taken> {
        let has_come = |taken: &Vec<Taken>| taken.last().is_some_and(|last| last.text.contains(words));
        eventually(&format!("{words} at {prefix}"), async || Some(self.taken(prefix)).filter(has_come)).await
    }
}

async fn answer(
    State(stand_in): State<StandIn>,
    Query(query): Query<Vec<(String, String)>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    text: String,
) -> Response {
    let (mut world, path) = (stand_in.world(), uri.path().to_owned());
    if world.not_before.get(&path).is_some_and(|at| Instant::now() < *at) {
        world.breaches.push(format!("{path} came too soon"));
        return StatusCode::TOO_MANY_REQUESTS.into_response();
    }
    if let Some(&(status, wait)) = world.failing.get(path.as_str()) {
        world.failed += 1;
        world.rest(&path, wait.unwrap_or(0) * 1000);
        let wait = wait.map(|seconds| [("retry-after", seconds.to_string())]);
        return (StatusCode::from_u16(status).unwrap(), wait, format!("cannot POST {uri}")).into_response();
    }
    let request =
        Taken { body: serde_json::from_str(&text).unwrap_or_default(), path: path.clone(), headers, text };
    match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["slack", call] => Json(world.slack(call, request)).into_response(),
        ["pagerduty", ref rest @ ..] => world.pagerduty(rest, &query, request),
        _ if method != Method::POST => StatusCode::METHOD_NOT_ALLOWED.into_response(),
        ["incoming", ..] if request.body["text"].is_null() => {
            (StatusCode::BAD_REQUEST, "no_text").into_response()
        }
        ["incoming", ..] => {
            world.hold_to_slacks_limits(&request, 1_000);
            world.take(request, StatusCode::OK)
        }
        ["teams", ..] => {
            let card = &request.body["attachments"][0];
            world.require(card["contentType"] == "application/vnd.microsoft.card.adaptive", "not a card");
            world.require(request.text.encode_utf16().count() * 2 < 28_000, "over 28 KB");
            world.require(
                !request.text.contains(r#""TextBlock""#) && !request.text.contains("{{DATE("),
                "markup",
            );
            world.rest(&path, 250);
            world.take(request, StatusCode::ACCEPTED)
        }
        _ => world.take(request, StatusCode::NO_CONTENT),
    }
}

impl World {
    fn require(&mut self, holds: bool, breach: &str) {
        self.breaches.extend((!holds).then(|| breach.to_owned()));
    }

    fn rest(&mut self, path: &str, milliseconds: u64) {
        self.not_before.insert(path.to_owned(), Instant::now() + Duration::from_millis(milliseconds));
    }

    fn take(&mut self, request: Taken, status: StatusCode) -> Response {
        self.taken.push(request);
        status.into_response()
    }

    fn hold_to_slacks_limits(&mut self, Taken { path, body, .. }: &Taken, rest: u64) {
        let (text, blocks) = (body["text"].as_str().unwrap(), body["blocks"].to_string());
        self.require(body["blocks"].as_array().unwrap().len() <= 50, "over 50 blocks");
        self.require(blocks.len() < 13_000 && text.len() <= 4_000, "msg_too_long");
        self.require(!blocks.contains(r#""text":"""#), "an empty text");
        self.require(!text.contains('<') && body["parse"] == "none" && !blocks.contains("mrkdwn"), "markup");
        self.rest(path, rest);
    }

    fn slack(&mut self, call: &str, request: Taken) -> Value {
        let refusal = |error| json!({"ok": false, "error": error});
        let index =
            request.body["ts"].as_str().and_then(|ts| ts.strip_suffix(".0001")?.parse::<usize>().ok());
        let channel = request.body["channel"].as_str().unwrap_or_default();
        match (call, index) {
            _ if request.headers["authorization"] != format!("Bearer {SLACK_TOKEN}") => {
                return refusal("invalid_auth");
            }
            ("auth.test", _) => return json!({"ok": true, "user": "inquest", "team": "Example"}),
            ("conversations.info", _) => return json!({"ok": true, "channel": {"is_member": false}}),
            ("chat.postMessage", _) if [CHANNEL, "#oncall"].contains(&channel) => {
                self.hold_to_slacks_limits(&request, 1_000);
                self.channel.push(request.body.clone());
            }
            ("chat.update", Some(index)) if channel == CHANNEL => {
                self.hold_to_slacks_limits(&request, 1_200);
                match self.channel.get_mut(index).filter(|message| !message.is_null()) {
                    Some(message) => *message = request.body.clone(),
                    None => return refusal("message_not_found"),
                }
            }
            _ => return refusal("channel_not_found"),
        }
        self.taken.push(request);
        json!({"ok": true, "channel": CHANNEL, "ts": format!("{}.0001", index.unwrap_or(self.channel.len() - 1))})
    }

    fn pagerduty(&mut self, path: &[&str], query: &[(String, String)], request: Taken) -> Response {
        if request.headers["authorization"] != format!("Token token={PAGERDUTY_KEY}") {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let number = |name, default| {
            query.iter().find(|(key, _)| key == name).map_or(default, |it| it.1.parse().unwrap())
        };
        let (limit, offset): (usize, usize) = (number("limit", 25).min(100), number("offset", 0));
        Json(match path {
            ["incidents"] => {
                let page = self.pages.iter().skip(offset).take(limit);
                let page: Vec<_> =
                    page.map(|(id, _)| json!({"id": id, "alert_counts": {"all": 1}})).collect();
                json!({"incidents": page, "more": offset + limit < self.pages.len()})
            }
            ["incidents", id, "alerts"] => {
                let firing = self.pages.iter().find(|page| page.0 == *id).map(|page| &page.1);
                json!({"alerts": [{"body": {"details": {"firing": firing}}}], "more": false})
            }
            ["incidents", _, "notes"] => {
                self.require(request.headers["from"] == SENDER, "not from a user");
                self.require(request.body["note"]["content"].is_string(), "not a note");
                return self.take(request, StatusCode::CREATED);
            }
            ["users"] => json!({"users": [{"email": SENDER}], "more": false}),
            _ => return StatusCode::NOT_FOUND.into_response(),
        })
        .into_response()
    }
}
