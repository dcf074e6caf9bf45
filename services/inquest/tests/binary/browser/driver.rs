//! As much of WebDriver as the tests need.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{Running, eventually, free_port};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";

pub struct Browser {
    session: String,
    client: reqwest::Client,
    _driver: Running,
}

impl Browser {
    pub async fn start() -> Self {
        let port = free_port();
        let driver = Command::new("chromedriver").arg(format!("--port={port}")).stdout(Stdio::null()).spawn();
        let driver = Running(driver.expect("chromedriver must be on PATH"));
        // Over a pipe, so that the browser ends with its driver even when a test fails.
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --no-proxy-server --remote-debugging-pipe";
        let mut args = Vec::from_iter(flags.split(' '));
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"args": args},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }}});
        let (client, url) = (
            reqwest::Client::builder().no_proxy().build().unwrap(),
            format!("http://127.0.0.1:{port}/session"),
        );
        let answer =
            eventually("chromedriver", async || client.post(&url).json(&wanted).send().await.ok()).await;
        let answer: Value = answer.json().await.unwrap();
        let id = answer["value"]["sessionId"].as_str().unwrap_or_else(|| panic!("{answer}"));
        Self { session: format!("{url}/{id}"), client, _driver: driver }
    }

    async fn send(&self, command: &str, body: Value) -> Result<Value, Value> {
        let response =
            self.client.post(format!("{}/{command}", self.session)).json(&body).send().await.unwrap();
        let (ok, value) =
            (response.status().is_success(), response.json::<Value>().await.unwrap()["value"].take());
        if ok { Ok(value) } else { Err(value) }
    }

    pub async fn open(&self, url: &str) {
        self.send("url", json!({"url": url})).await.unwrap();
    }

    async fn try_value(&self, expression: &str) -> Result<Value, Value> {
        let script = format!("const $ = (selector) => document.querySelector(selector); return {expression}");
        self.send("execute/sync", json!({"script": script, "args": []})).await
    }

    /// `$` finds an element.
    pub async fn value(&self, expression: &str) -> Value {
        self.try_value(expression).await.unwrap()
    }

    pub async fn until(&self, condition: &str) {
        eventually(condition, async || (self.try_value(condition).await == Ok(true.into())).then_some(()))
            .await;
    }

    pub async fn press(&self, keys: &str) {
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": Value::from_iter(strokes)});
        self.send("actions", json!({"actions": [keyboard]})).await.unwrap();
    }

    pub async fn narrow_to(&self, width: u32) {
        let params = json!({"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": false});
        self.send("goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": params}))
            .await
            .unwrap();
    }

    /// The messages of a log since it was last read.
    pub async fn log(&self, kind: &str) -> Vec<String> {
        let entries = self.send("se/log", json!({"type": kind})).await.unwrap();
        entries
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["message"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The addresses that pages have asked for since the last call.
    pub async fn requested(&self) -> Vec<String> {
        let events = self
            .log("performance")
            .await
            .into_iter()
            .map(|text| serde_json::from_str::<Value>(&text).unwrap());
        events
            .filter_map(|event| Some(event["message"]["params"]["request"]["url"].as_str()?.to_owned()))
            .collect()
    }

    pub async fn quit(self) {
        self.client.delete(&self.session).send().await.unwrap();
    }
}
