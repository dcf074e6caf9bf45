//! The Chat Completions format.

use inquest_http::{Failure, Reply, failed};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Answer, Billed, Expect, Message, Prompt, ToolCall, Usage, call_id};

pub fn request(prompt: &Prompt) -> Value {
    let mut messages = vec![json!({"role": "system", "content": prompt.system})];
    for (turn, message) in prompt.messages.iter().enumerate() {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Assistant(text) => messages.push(json!({"role": "assistant", "content": text})),
            Message::Calls(calls) => {
                let numbered = || calls.iter().enumerate().map(|(index, call)| (call_id(turn, index), call));
                let made = numbered().map(|(id, (ToolCall { name, arguments }, _))| {
                    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
                });
                messages
                    .push(json!({"role": "assistant", "content": "", "tool_calls": made.collect::<Value>()}));
                messages.extend(
                    numbered().map(
                        |(id, (_, result))| json!({"role": "tool", "tool_call_id": id, "content": result}),
                    ),
                );
            }
        }
    }
    let mut body = json!({"messages": messages, "temperature": prompt.temperature()});
    if let Some(seed) = prompt.sample {
        body["seed"] = seed.into();
    }
    match &prompt.expect {
        Expect::Calls(tools) => {
            body["tools"] = tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
            body["tool_choice"] = "required".into();
        }
        Expect::Json(schema) => {
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}});
        }
    }
    body
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Choice {
    message: Said,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Said {
    content: Option<String>,
    tool_calls: Option<Vec<Call>>,
}

#[derive(Deserialize)]
struct Call {
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    /// A string by the specification, and an object from some servers.
    #[serde(default)]
    arguments: Value,
}

pub fn answer(reply: &Reply) -> Result<Billed<Answer>, Failure> {
    let Completion { choices, usage } = reply.json()?;
    let Choice { message, finish_reason } =
        choices.into_iter().next().ok_or_else(|| failed("its answer holds no choice".into()))?;
    let calls =
        message.tool_calls.into_iter().flatten().map(|Call { function: Function { name, arguments } }| {
            ToolCall { name, arguments: arguments.as_str().map_or_else(|| arguments.to_string(), Into::into) }
        });
    let is_cut_off = finish_reason.as_deref() == Some("length");
    Ok((Answer { text: message.content.unwrap_or_default(), calls: calls.collect(), is_cut_off }, usage))
}
