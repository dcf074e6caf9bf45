//! The model that investigates what the proofs leave open.

use std::{
    num::{NonZeroU8, NonZeroU32},
    path::PathBuf,
    time::Duration,
};

use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::values;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// Unset, no model runs.
    #[serde(deserialize_with = "values::http_url")]
    pub url: Option<Url>,
    pub name: Option<String>,
    pub key: Option<SecretString>,
    /// Unset, it follows from the host in `url`.
    pub api: Option<ModelApi>,
    pub ca_file: Option<PathBuf>,
    pub tools: ToolMode,
    pub when: ModelTrigger,
    pub context_tokens: NonZeroU32,
    /// The most that one answer may take, reasoning included.
    pub answer_tokens: NonZeroU32,
    /// Final answers that vote.
    pub samples: NonZeroU8,
    /// Runs that one replica works on at once.
    pub concurrency: NonZeroU8,
    pub budget: ModelBudget,
    pub embeddings: EmbeddingSettings,
    /// A folder of Markdown runbooks and notes.
    pub references: Option<PathBuf>,
    /// A checkout of the services' source.
    pub code: Option<PathBuf>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            url: None,
            name: None,
            key: None,
            api: None,
            ca_file: None,
            tools: ToolMode::default(),
            when: ModelTrigger::default(),
            context_tokens: const { NonZeroU32::new(8192).unwrap() },
            answer_tokens: const { NonZeroU32::new(700).unwrap() },
            samples: const { NonZeroU8::new(3).unwrap() },
            concurrency: const { NonZeroU8::new(2).unwrap() },
            budget: ModelBudget::default(),
            embeddings: EmbeddingSettings::default(),
            references: None,
            code: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelApi {
    Openai,
    Azure,
    Anthropic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolMode {
    /// Native tool calls, until the server or the model turns out not to make them.
    #[default]
    Auto,
    Native,
    /// Each turn is one JSON object, held to a schema.
    Schema,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelTrigger {
    #[default]
    Unproven,
    Always,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelBudget {
    pub controller_calls: NonZeroU8,
    pub tool_calls: u8,
    /// Pieces of evidence in the first prompt.
    pub candidates: NonZeroU8,
    #[serde(deserialize_with = "values::duration")]
    pub time: Duration,
    pub incident_tokens: u64,
    /// For each day in UTC, over every process that shares the archive.
    pub daily_tokens: u64,
}

impl Default for ModelBudget {
    fn default() -> Self {
        Self {
            controller_calls: const { NonZeroU8::new(6).unwrap() },
            tool_calls: 12,
            candidates: const { NonZeroU8::new(8).unwrap() },
            time: Duration::from_secs(60),
            incident_tokens: 100_000,
            daily_tokens: 2_000_000,
        }
    }
}

/// An OpenAI-compatible server, for the log expert's vectors.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbeddingSettings {
    #[serde(deserialize_with = "values::http_url")]
    pub url: Option<Url>,
    pub name: Option<String>,
    pub key: Option<SecretString>,
}
