//! A model server that says what a test tells it to, and remembers what it was asked.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use regex::Regex;
use serde_json::{Value, json};

use super::incident::{self, FAULT};
use crate::harness::Home;

#[derive(Clone)]
pub struct Request {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    /// Every string in its messages.
    pub fn text(&self) -> String {
        fn gather(value: &Value) -> String {
            match value {
                Value::String(text) => format!("{text}\n"),
                Value::Array(items) => items.iter().map(gather).collect(),
                Value::Object(fields) => fields.values().map(gather).collect(),
                _ => String::new(),
            }
        }
        gather(&self.body["messages"])
    }

    pub fn last(&self) -> String {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
    }

    /// How many times the model has spoken before.
    pub fn turn(&self) -> usize {
        self.body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == "assistant")
            .count()
    }

    pub fn is_final(&self) -> bool {
        self.text().contains("Now conclude")
    }

    /// 0 for the likeliest answer.
    pub fn sample(&self) -> u64 {
        self.body["seed"].as_u64().unwrap_or(0)
    }

    /// The handle of a workload's log, as the prompt gives it.
    pub fn log(&self, workload: &str) -> String {
        let pattern = Regex::new(&format!(r"(E\d+) log of pod/{workload}-")).unwrap();
        pattern.captures(&self.text()).unwrap_or_else(|| panic!("no log of {workload} in {}", self.text()))[1]
            .to_owned()
    }

    /// Calls tools in the way that the request asks for.
    pub fn call(&self, calls: &[(&str, &str)]) -> Reply {
        if self.body["tools"].is_null() {
            let calls: Vec<_> =
                calls.iter().map(|(tool, value)| json!({"tool": tool, "value": value})).collect();
            return say(json!({"analysis": "Let me see.", "calls": calls}));
        }
        let calls = calls.iter().map(|(tool, value)| {
            json!({"id": "x", "type": "function", "function": {"name": tool, "arguments": json!({"value": value}).to_string()}})
        });
        completion(json!({"content": null, "tool_calls": calls.collect::<Value>()}))
    }

    pub fn honest_draft(&self) -> Value {
        json!({
            "citations": [{"evidence": self.log("ledger"), "quote": FAULT}],
            "culprit": "deployment/ledger", "fault": "other", "verdict": "suspected",
            "summary": "cannot write, since segment 41 is locked by writer-7",
            "to_do": "Find out why the other writer holds the lock",
        })
    }

    /// Reads both logs, and blames the ledger.
    pub fn honestly(&self) -> Reply {
        match self.turn() {
            _ if self.is_final() => say(self.honest_draft()),
            0 => self
                .call(&[("inspect_evidence", &self.log("ledger")), ("inspect_evidence", &self.log("api"))]),
            _ => self.call(&[("conclude", "")]),
        }
    }
}

pub enum Reply {
    Json(u16, Value),
    Never,
}

fn completion(message: Value) -> Reply {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 50});
    Reply::Json(200, json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}))
}

pub fn say(content: impl ToString) -> Reply {
    completion(json!({"content": content.to_string()}))
}

pub fn refuse(status: u16, message: &str) -> Reply {
    Reply::Json(status, json!({"error": {"message": message}}))
}

pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    pub async fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let (script, requests) = (Arc::new(script), Arc::new(Mutex::new(Vec::new())));
        let seen = requests.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| -> Response {
            let request = Request { uri, headers, body };
            seen.lock().unwrap().push(request.clone());
            match script(&request) {
                Reply::Json(429, body) => {
                    (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "20")], Json(body)).into_response()
                }
                Reply::Json(status, body) => {
                    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
                }
                Reply::Never => std::future::pending().await,
            }
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, Router::new().fallback(answer)).await });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn home(&self) -> Home {
        home_with(&self.url)
    }
}

/// With the incident's files in `incident`.
pub fn home_with(url: &str) -> Home {
    let home = Home::new().with("INQUEST_MODEL__URL", url).with("INQUEST_MODEL__NAME", "scripted");
    incident::write_all(&home.path("incident"));
    home
}

pub fn analyze(home: &Home) -> Value {
    home.json(&["analyze", "incident"])
}

pub fn export(home: &Home, report: &Value) -> Value {
    serde_json::from_str(&home.run(&["export", report["incident_id"].as_str().unwrap()])).unwrap()
}

/// The verdict, and how the model's run ended.
pub fn ending(report: &Value) -> (&str, &str) {
    (report["verdict"].as_str().unwrap(), report["model"]["outcome"].as_str().unwrap_or_default())
}
