//! The Messages format.

use inquest_http::{Failure, Reply};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Answer, Billed, Expect, Message, Prompt, ToolCall, Usage, call_id};

pub const VERSION: &str = "2023-06-01";
/// An object is asked for as this tool's input, which every model there supports.
const ANSWER_TOOL: &str = "answer";

pub fn request(prompt: &Prompt) -> Value {
    let mut messages = Vec::new();
    for (turn, message) in prompt.messages.iter().enumerate() {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Assistant(text) => messages.push(json!({"role": "assistant", "content": text})),
            Message::Calls(calls) => {
                let numbered = || calls.iter().enumerate().map(|(index, call)| (call_id(turn, index), call));
                let uses = numbered().map(|(id, (call, _))| {
                    let input = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}));
                    json!({"type": "tool_use", "id": id, "name": call.name, "input": input})
                });
                let results = numbered().map(
                    |(id, (_, result))| json!({"type": "tool_result", "tool_use_id": id, "content": result}),
                );
                messages.push(json!({"role": "assistant", "content": uses.collect::<Value>()}));
                messages.push(json!({"role": "user", "content": results.collect::<Value>()}));
            }
        }
    }
    let tool =
        |name, description, schema| json!({"name": name, "description": description, "input_schema": schema});
    let (tools, choice): (Vec<_>, _) = match &prompt.expect {
        Expect::Calls(tools) => (
            tools.iter().map(|each| tool(each.name, each.description, &each.parameters)).collect(),
            json!({"type": "any"}),
        ),
        Expect::Json(schema) => (
            vec![tool(ANSWER_TOOL, "Give your answer.", schema)],
            json!({"type": "tool", "name": ANSWER_TOOL}),
        ),
    };
    json!({
        "system": prompt.system, "messages": messages, "temperature": prompt.temperature(),
        "tools": tools, "tool_choice": choice,
    })
}

#[derive(Deserialize)]
struct Said {
    content: Vec<Block>,
    stop_reason: Option<String>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        name: String,
        input: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
}

pub fn answer(reply: &Reply, prompt: &Prompt) -> Result<Billed<Answer>, Failure> {
    let Said { content, stop_reason, usage } = reply.json()?;
    let is_cut_off = matches!(stop_reason.as_deref(), Some("max_tokens" | "model_context_window_exceeded"));
    let mut answer = Answer { is_cut_off, ..Answer::default() };
    for block in content {
        match block {
            Block::Text { text } => answer.text += &text,
            Block::ToolUse { name, input } => {
                answer.calls.push(ToolCall { name, arguments: input.to_string() })
            }
            Block::Other => {}
        }
    }
    if let (Expect::Json(_), Some(call)) = (&prompt.expect, answer.calls.first()) {
        answer = Answer { text: call.arguments.clone(), calls: Vec::new(), is_cut_off };
    }
    let usage = usage.map(|tokens| {
        let cached =
            [tokens.cache_creation_input_tokens, tokens.cache_read_input_tokens].into_iter().flatten();
        let prompt_tokens = cached.fold(tokens.input_tokens, u64::saturating_add);
        Usage { prompt_tokens, completion_tokens: tokens.output_tokens }
    });
    Ok((answer, usage))
}
