//! Sends a prompt, in the form that the server turns out to take.

use std::sync::Mutex;

use http::{HeaderValue, Method, StatusCode};
use inquest_config::{EmbeddingSettings, ExposeSecret, HttpSettings, ModelApi, ModelSettings, SecretString};
use inquest_http::{Endpoint, Reply, refusal};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Answer, Billed, Expect, ModelError, Prompt, Usage, anthropic, openai};

pub struct Client {
    server: Server,
    name: String,
    answer_tokens: u32,
    /// The optional fields that this server has refused.
    refused: Mutex<Vec<&'static str>>,
}

/// Reasoning models refuse some of these, and small servers others. A refusal costs no tokens.
const OPTIONAL: [&str; 5] = ["max_tokens", "temperature", "seed", "response_format", "tool_choice"];

impl Client {
    /// Null when no model is configured.
    pub fn new(settings: &ModelSettings) -> Result<Option<Self>, ModelError> {
        let (Some(url), Some(name)) = (&settings.url, &settings.name) else { return Ok(None) };
        let api = settings.api.unwrap_or(match url.host_str().unwrap_or_default() {
            "api.anthropic.com" => ModelApi::Anthropic,
            host if host.ends_with(".azure.com") => ModelApi::Azure,
            _ => ModelApi::Openai,
        });
        let http =
            HttpSettings { url: Some(url.clone()), ca_file: settings.ca_file.clone(), ..Default::default() };
        Ok(Some(Self {
            server: Server::new(api, &http, settings.key.clone())?,
            name: name.clone(),
            answer_tokens: settings.answer_tokens.get(),
            refused: Mutex::default(),
        }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The caller sets the deadline.
    pub async fn ask(&self, prompt: &Prompt) -> Result<Billed<Answer>, ModelError> {
        let is_anthropic = self.server.api == ModelApi::Anthropic;
        let (path, mut body): (&[&str], _) = match is_anthropic {
            true => (&["messages"], anthropic::request(prompt)),
            false => (&["chat", "completions"], openai::request(prompt)),
        };
        (body["model"], body["max_tokens"]) = (json!(self.name), json!(self.answer_tokens));
        loop {
            self.refused().iter().for_each(|field| leave_out(field, &mut body));
            let reply = self.server.post(path, &body).await?;
            if reply.code.is_success() {
                let read =
                    if is_anthropic { anthropic::answer(&reply, prompt) } else { openai::answer(&reply) };
                return read.map_err(|failure| self.server.failed(&failure.detail));
            }
            // llama.cpp answers 500 where others answer 400.
            let is_about_request = [400, 422, 500, 501].contains(&reply.code.as_u16());
            let words =
                if is_about_request { refusal(reply.code, &reply.body).detail } else { String::new() };
            let is_named = |field: &&str| match *field {
                "max_tokens" => words.contains("max_completion_tokens"),
                field => words.contains(field),
            };
            match OPTIONAL.into_iter().filter(|field| body.get(field).is_some()).find(is_named) {
                Some(field) => self.refused().push(field),
                None if matches!(prompt.expect, Expect::Calls(_)) && words.contains("tool") => {
                    return Err(ModelError::NoTools(self.server.without_secrets(&words)));
                }
                None => return Err(self.server.refused(&reply)),
            }
        }
    }

    fn refused(&self) -> std::sync::MutexGuard<'_, Vec<&'static str>> {
        self.refused.lock().expect("nothing panics while it is held")
    }
}

fn leave_out(field: &str, body: &mut Value) {
    let removed = body.as_object_mut().and_then(|body| body.remove(field));
    // Ollama ignores the newer name, so the older is tried first.
    if let ("max_tokens", Some(limit)) = (field, removed) {
        body["max_completion_tokens"] = limit;
    }
}

pub struct Embedder {
    server: Server,
    name: String,
}

impl Embedder {
    pub fn new(settings: &ModelSettings) -> Result<Option<Self>, ModelError> {
        let EmbeddingSettings { url: Some(url), name: Some(name), key } = settings.embeddings.clone() else {
            return Ok(None);
        };
        let http = HttpSettings { url: Some(url), ca_file: settings.ca_file.clone(), ..Default::default() };
        Ok(Some(Self { server: Server::new(ModelApi::Openai, &http, key)?, name }))
    }

    /// One vector for each text, in order.
    pub async fn embed(&self, texts: &[&str]) -> Result<Billed<Vec<Vec<f32>>>, ModelError> {
        #[derive(Deserialize)]
        struct Embeddings {
            data: Vec<Embedding>,
            usage: Option<Usage>,
        }
        #[derive(Deserialize)]
        struct Embedding {
            index: usize,
            embedding: Vec<f32>,
        }
        let body = json!({"model": self.name, "input": texts, "encoding_format": "float"});
        let reply = self.server.post(&["embeddings"], &body).await?;
        let Embeddings { mut data, usage } =
            reply.json().map_err(|failure| self.server.failed(&failure.detail))?;
        if data.len() != texts.len() {
            return Err(self.server.failed("it gave another number of vectors than of texts"));
        }
        data.sort_by_key(|each| each.index);
        Ok((data.into_iter().map(|each| each.embedding).collect(), usage))
    }
}

struct Server {
    api: ModelApi,
    endpoint: Endpoint,
    key: Option<SecretString>,
}

impl Server {
    fn new(api: ModelApi, http: &HttpSettings, key: Option<SecretString>) -> Result<Self, ModelError> {
        let endpoint =
            Endpoint::new("a model server", http).map_err(|failure| ModelError::Failed(failure.detail))?;
        Ok(Self { api, endpoint, key: key.filter(|key| !key.expose_secret().trim().is_empty()) })
    }

    fn key(&self) -> Option<&str> {
        self.key.as_ref().map(|key| key.expose_secret().trim())
    }

    async fn post(&self, path: &[&str], body: &Value) -> Result<Reply, ModelError> {
        let mut request = self.endpoint.request(Method::POST, path).json(body);
        if self.api == ModelApi::Anthropic {
            request = request.header("anthropic-version", anthropic::VERSION);
        }
        if let Some(key) = self.key() {
            let (name, value) = match self.api {
                ModelApi::Openai => ("authorization", format!("Bearer {key}")),
                ModelApi::Azure => ("api-key", key.to_owned()),
                ModelApi::Anthropic => ("x-api-key", key.to_owned()),
            };
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| ModelError::Failed("the model's key cannot stand in a header".into()))?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        self.endpoint.send(request).await.map_err(|failure| self.failed(&failure.detail))
    }

    fn refused(&self, reply: &Reply) -> ModelError {
        let hint = match (reply.code, reply.retry_after) {
            (_, Some(wait)) => format!("; it asks to wait {} s", wait.as_secs_f64().ceil()),
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => "; check model.key".to_owned(),
            (StatusCode::NOT_FOUND, _) => "; check model.name, and that model.url ends in /v1".to_owned(),
            _ => String::new(),
        };
        self.failed(&(refusal(reply.code, &reply.body).detail + &hint))
    }

    fn failed(&self, detail: &str) -> ModelError {
        ModelError::Failed(format!("the model server failed: {}", self.without_secrets(detail)))
    }

    /// A server may echo the key, and its words reach the report.
    fn without_secrets(&self, words: &str) -> String {
        let words = self.key().map_or(words.to_owned(), |key| words.replace(key, inquest_redact::MARKER));
        inquest_redact::text(&words).into_owned()
    }
}
