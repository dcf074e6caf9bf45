use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::harness::*;

struct Session(Running, BufReader<ChildStdout>);

impl Session {
    fn open(home: &Home) -> Self {
        let mut child = home.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut session = Self(Running(child), answers);
        let client = json!({"name": "test", "version": "1"});
        session.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        session.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        session
    }

    fn send(&mut self, message: Value) {
        writeln!(self.0.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": rand::random::<u32>(), "method": method, "params": params}));
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    /// The tool's answer, or the words of its error.
    fn call(&mut self, name: &str, arguments: Value) -> Value {
        let mut result = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        if result["isError"] == true {
            result["content"][0]["text"].take()
        } else {
            result["structuredContent"].take()
        }
    }
}

#[test]
fn long_evidence_is_read_in_passages_and_mistakes_are_explained() {
    let home = Home::new();
    let data = Value::from_iter((0..9).map(|key| (key.to_string(), "é ".repeat(2000))));
    let metadata =
        json!({"name": "long", "namespace": "shop", "uid": "u", "creationTimestamp": "2026-03-01T02:00:00Z"});
    fs::create_dir(home.path("files")).unwrap();
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    fs::write(home.path("files/long.json"), object.to_string()).unwrap();
    let proven = analyzed(&home, "oom-kill");
    let id = home.json(&["analyze", "files"])["incident_id"].as_str().unwrap().to_owned();

    let mut session = Session::open(&home);
    let tools = session.ask("tools/list", json!({}))["tools"].take();
    assert_eq!(
        Vec::from_iter(tools.as_array().unwrap().iter().map(|tool| &tool["annotations"]["readOnlyHint"])),
        [true; 4]
    );
    let cursor = session.call("list_incidents", json!({"limit": 1}))["next_cursor"].take();
    for arguments in
        [json!({"cursor": cursor}), json!({"cause": "container", "namespace": "shop", "since": "1h"})]
    {
        assert_eq!(session.call("list_incidents", arguments)["incidents"][0]["id"], proven);
    }
    let report = session.call("read_report", json!({"incident_id": proven}));
    assert_eq!(report["untrusted_content"], home.run(&["show", &proven]));

    let listed = session.call("list_evidence", json!({"incident_id": id, "containing": "long"}));
    let hash = listed["untrusted_content"].as_str().unwrap().split(' ').nth(1).unwrap();
    let (mut offset, mut passages) = (json!(0), Vec::new());
    while !offset.is_null() {
        let mut passage =
            session.call("read_evidence", json!({"incident_id": id, "evidence": hash, "offset": offset}));
        passages.push(passage["untrusted_content"].as_str().unwrap().to_owned());
        offset = passage["next_offset"].take();
    }
    assert!(passages.len() > 1 && passages.iter().all(|passage| passage.chars().count() <= 16_000));
    assert_eq!(
        serde_json::from_str::<Value>(&passages.concat()).unwrap(),
        home.json(&["show", &id, "--evidence", hash])
    );

    for (tool, arguments, words) in [
        ("read_report", json!({"incident_id": "../index"}), "not an incident id"),
        ("read_report", json!({"incident_id": id, "offset": u64::MAX}), "the text ends at"),
        ("read_evidence", json!({"incident_id": id, "evidence": ""}), "no evidence"),
        ("list_incidents", json!({"since": "lately"}), "since: "),
    ] {
        let error = session.call(tool, arguments);
        assert!(error.as_str().is_some_and(|error| error.contains(words)), "{error}");
    }
}

#[test]
#[ignore = "needs mcp-python, a Python with the MCP SDK, on PATH: just test-services"]
fn the_official_python_client_reads_an_incident() {
    let home = Home::new();
    analyzed(&home, "oom-kill");
    let inquest = home.command(&[]);
    let mut client = Command::new("mcp-python");
    client.args(["-c", include_str!("mcp_client.py")]).arg(inquest.get_program()).current_dir(home.path(""));
    client.env_clear().envs(inquest.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let seen: Value =
        serde_json::from_slice(&client.stderr(Stdio::inherit()).output().unwrap().stdout).unwrap();
    assert_eq!((&seen["read_only"], &seen["missing"]), (&json!([true, true, true, true]), &json!(true)));
    assert!(seen["report"].as_str().unwrap().starts_with("PROVEN"));
    assert!(seen["evidence"].as_str().unwrap().contains("OOMKilled"));
}
