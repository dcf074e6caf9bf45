//! Each kind of server, as its own documentation describes it.

use serde_json::{Value, json};

use super::script::*;

#[tokio::test(flavor = "multi_thread")]
async fn openai_and_azure_get_their_own_credentials_and_paths() {
    let model = Model::new(Request::honestly).await;
    let home = model.home().with("INQUEST_MODEL__KEY", "k1");
    assert_eq!(ending(&analyze(&home)), ("suspected", "adopted"));
    let request = &model.requests()[1];
    assert_eq!(
        (request.uri.path(), &request.headers["authorization"]),
        ("/v1/chat/completions", &"Bearer k1".parse().unwrap())
    );
    let messages = &request.body["messages"];
    assert_eq!(messages[2]["tool_calls"][1]["id"], messages[4]["tool_call_id"]);

    let url = model.url.replace("/v1", "/openai/deployments/d?api-version=2024-10-21");
    analyze(&home.with("INQUEST_MODEL__URL", url).with("INQUEST_MODEL__API", "azure"));
    let request = model.requests().pop().unwrap();
    assert_eq!(request.uri, "/openai/deployments/d/chat/completions?api-version=2024-10-21");
    assert!(request.headers["api-key"] == "k1" && !request.headers.contains_key("authorization"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reasoning_model_is_sent_only_the_fields_that_it_takes() {
    let model = Model::new(|request| match &request.body {
        body if body.get("max_tokens").is_some() => {
            refuse(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        }
        body if body.get("temperature").is_some() => {
            refuse(400, "Unsupported value: 'temperature' does not support 0.")
        }
        _ => request.honestly(),
    });
    let model = model.await;
    assert_eq!(ending(&analyze(&model.home())), ("suspected", "adopted"));
    assert_eq!(
        (model.requests().len(), &model.requests()[6].body["max_completion_tokens"]),
        (7, &json!(700))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_without_tool_calls_is_held_to_a_schema() {
    let refuses: fn() -> Reply = || refuse(400, "this model does not support tools");
    for unable in [refuses, || say("I would look at the logs.")] {
        let model = Model::new(
            move |request| if request.body["tools"].is_null() { request.honestly() } else { unable() },
        )
        .await;
        assert_eq!(ending(&analyze(&model.home())), ("suspected", "adopted"));
        assert_eq!(model.requests()[1].body["response_format"]["type"], "json_schema");
        let insisting = analyze(&model.home().with("INQUEST_MODEL__TOOLS", "native"));
        assert_eq!(insisting["verdict"], "abstain");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn anthropic_gets_the_messages_format() {
    let model = Model::new(|request| {
        let (body, messages) = (&request.body, request.body["messages"].as_array().unwrap());
        let alternates = messages
            .iter()
            .zip(["user", "assistant"].iter().cycle())
            .all(|(message, role)| message["role"] == *role);
        let ids = |message: &Value, key: &str| -> Vec<Value> {
            message["content"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|block| block.get(key).cloned())
                .collect()
        };
        let is_answered = messages.windows(2).all(|pair| ids(&pair[0], "id") == ids(&pair[1], "tool_use_id"));
        let is_whole = body["max_tokens"].is_u64()
            && body["system"].is_string()
            && body["tools"][0]["input_schema"].is_object();
        let is_signed =
            request.headers["x-api-key"] == "k1" && request.headers["anthropic-version"] == "2023-06-01";
        if !(alternates && is_answered && is_whole && is_signed && request.uri == "/v1/messages")
            || body.get("seed").is_some()
        {
            return refuse(400, "invalid request");
        }
        let (name, input) = match request.turn() {
            _ if request.is_final() => ("answer", request.honest_draft()),
            0 => ("inspect_evidence", json!({"value": request.log("ledger")})),
            _ => ("conclude", json!({})),
        };
        let content = json!([{"type": "thinking", "thinking": ""}, {"type": "text", "text": "Looking."},
                             {"type": "tool_use", "id": "toolu_1", "name": name, "input": input}]);
        let usage = json!({"input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": null});
        Reply::Json(200, json!({"content": content, "stop_reason": "tool_use", "usage": usage}))
    });
    let model = model.await;
    let report =
        analyze(&model.home().with("INQUEST_MODEL__API", "anthropic").with("INQUEST_MODEL__KEY", "k1"));
    assert_eq!(
        (ending(&report), &report["model"]["prompt_tokens"]),
        (("suspected", "adopted"), &json!(5000))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_tries_the_model() {
    let model = Model::new(|request| request.call(&[("conclude", "")])).await;
    assert!(
        model
            .home()
            .with("INQUEST_LISTEN", "127.0.0.1:0")
            .run(&["doctor"])
            .contains("scripted makes tool calls")
    );
    let model = Model::new(|_| refuse(401, "no such key")).await;
    assert!(model.home().fail(&["doctor"]).contains("check model.key"));
}
