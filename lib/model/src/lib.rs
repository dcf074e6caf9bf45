//! Clients for OpenAI-compatible servers and Anthropic.

mod anthropic;
mod client;
mod openai;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::client::{Client, Embedder};

#[derive(Clone, Debug, Serialize)]
pub struct Prompt {
    pub system: String,
    pub messages: Vec<Message>,
    pub expect: Expect,
    /// Null for the likeliest answer; otherwise the seed of a sample.
    pub sample: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Message {
    User(String),
    Assistant(String),
    /// Native tool calls, each with its result.
    Calls(Vec<(ToolCall, String)>),
}

#[derive(Clone, Debug, Serialize)]
pub enum Expect {
    Calls(Vec<Tool>),
    /// One object that fits this JSON Schema.
    Json(Value),
}

#[derive(Clone, Debug, Serialize)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    /// JSON, or what the model made of it.
    pub arguments: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Whether it ran out of tokens.
    pub is_cut_off: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    #[serde(default)]
    pub prompt_tokens: u64,
    #[serde(default)]
    pub completion_tokens: u64,
}

/// With what it cost, where the server says.
pub type Billed<T> = (T, Option<Usage>);

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("the model server makes no tool calls ({0}); set model.tools to \"schema\"")]
    NoTools(String),
    #[error("{0}")]
    Failed(String),
}

const SAMPLE_TEMPERATURE: f64 = 0.7;

impl Prompt {
    fn temperature(&self) -> f64 {
        self.sample.map_or(0.0, |_| SAMPLE_TEMPERATURE)
    }
}

/// Nine letters and digits, which is the only form that every chat template takes.
fn call_id(turn: usize, call: usize) -> String {
    format!("call{turn:03}{call:02}")
}
