//! Tries the configured model, for `inquest doctor`.

use inquest_archive::Archive;
use inquest_config::{ModelSettings, ToolMode};
use inquest_model::ModelError;
use tokio::time::timeout;

use crate::{Consultant, repair, tools::Kind, transcript::Transcript};

/// Each part's name, with what was verified or what to mend. It sends a few hundred tokens and no evidence.
pub async fn check(settings: &ModelSettings) -> Vec<(String, Result<String, String>)> {
    let consultant = match Consultant::new(settings, Archive::in_memory(), Archive::in_memory()) {
        Ok(Some(consultant)) => consultant,
        Ok(None) => return Vec::new(),
        Err(error) => return vec![("model".into(), Err(error.to_string()))],
    };
    let limit = settings.budget.time;
    let late = |_| Err(format!("no answer in {limit:?}: check the server, or raise model.budget.time"));
    let mut results =
        vec![("model".to_owned(), timeout(limit, chat(&consultant)).await.unwrap_or_else(late))];
    if let Some(embedder) = &consultant.embedder {
        let embed = async {
            let (vectors, _) = embedder.embed(&["ready"]).await.map_err(|error| error.to_string())?;
            Ok(format!("gives vectors of {} numbers", vectors[0].len()))
        };
        results.push(("embeddings".into(), timeout(limit, embed).await.unwrap_or_else(late)));
    }
    results
}

async fn chat(consultant: &Consultant) -> Result<String, String> {
    let (name, mode) = (consultant.name(), consultant.settings.tools);
    let ask = async |is_native| {
        let (opening, tools) = ("This is a test. Call conclude.".to_owned(), vec![Kind::Conclude]);
        let transcript = Transcript { opening, tools, is_native, turns: Vec::new(), room: usize::MAX };
        consultant.client.ask(&transcript.next_step()).await.map(|(answer, _)| answer)
    };
    if mode != ToolMode::Schema {
        match ask(true).await {
            Ok(answer) if !answer.calls.is_empty() => return Ok(format!("{name} makes tool calls")),
            Err(error @ ModelError::Failed(_)) => return Err(error.to_string()),
            _ if mode == ToolMode::Native => {
                return Err(format!("{name} made no tool call: set model.tools to \"schema\""));
            }
            _ => {}
        }
    }
    let answer = ask(false).await.map_err(|error| error.to_string())?;
    let hint = if mode == ToolMode::Auto {
        "; setting model.tools to \"schema\" saves a call in each run"
    } else {
        ""
    };
    match repair::object(&answer.text, true) {
        Some(_) => Ok(format!("{name} answers in JSON{hint}")),
        None if answer.is_cut_off => Err(format!("{name} ran out of tokens: raise model.answer_tokens")),
        None => Err(format!("{name} neither calls tools nor answers in JSON: choose another model")),
    }
}
