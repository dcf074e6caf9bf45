//! `dead-letters`.

use std::num::NonZeroUsize;

use anyhow::{Context as _, ensure};
use futures::{Stream, StreamExt, TryStreamExt, future::ready};
use inquest_archive::Archive;
use inquest_config::Settings;
use inquest_streams::{BrokerError, DeadLetter, Operator};
use serde_json::{Value, json};

use crate::{
    output::{self, Format},
    serving::running_private_broker,
};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List them, oldest first
    List {
        /// Only those that this consumer parked
        #[arg(long, value_name = "NAME")]
        consumer: Option<String>,
        /// The most to list
        #[arg(long, default_value = "100")]
        limit: NonZeroUsize,
        /// Begin at this id
        #[arg(long, value_name = "ID", default_value = "1")]
        from: u64,
    },
    /// Print one, with its message
    Show { id: u64 },
    /// Have the running stage that parked them handle them again; those that fail again stay
    Retry(Chosen),
    /// Delete them for good
    Discard(Chosen),
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Chosen {
    #[arg(value_name = "ID")]
    ids: Vec<u64>,
    /// All that this consumer parked
    #[arg(long, value_name = "NAME")]
    consumer: Option<String>,
    /// Every dead letter
    #[arg(long)]
    all: bool,
}

pub async fn run(action: Action, settings: &Settings, format: Format) -> anyhow::Result<()> {
    let broker = match settings.nats.url {
        Some(_) => Operator::connect(&settings.nats).await.context("nats.url")?,
        None => running_private_broker(settings).await.with_context(|| {
            let folder = settings.data_dir.display();
            format!("no `inquest serve` is running on {folder}. Start one, or set INQUEST_DATA_DIR or INQUEST_NATS__URL")
        })?,
    };
    match action {
        Action::List { consumer, limit, from } => {
            let letters = parked_by(&broker, consumer.as_deref(), from).take(limit.get().saturating_add(1));
            list(letters.try_collect().await?, limit.get(), format)
        }
        Action::Show { id } => show(&find(&broker, id).await?, &Archive::open(settings)?, format).await,
        Action::Retry(chosen) => {
            let retry = async |letter: &DeadLetter| broker.retry(letter).await;
            settle(chosen.letters(&broker).await?, "handled", retry, format).await
        }
        Action::Discard(chosen) => {
            let discard = async |letter: &DeadLetter| broker.discard(letter).await.map(Ok);
            settle(chosen.letters(&broker).await?, "discarded", discard, format).await
        }
    }
}

fn parked_by<'a>(
    broker: &'a Operator,
    consumer: Option<&'a str>,
    from: u64,
) -> impl Stream<Item = Result<DeadLetter, BrokerError>> + 'a {
    broker
        .dead_letters(from)
        .try_filter(move |letter| ready(consumer.is_none_or(|name| name == letter.consumer)))
}

async fn find(broker: &Operator, id: u64) -> anyhow::Result<DeadLetter> {
    let letter = broker.dead_letter(id).await?;
    letter
        .with_context(|| format!("there is no dead letter {id}; `inquest dead-letters list` shows their ids"))
}

impl Chosen {
    /// All are found before any is acted on, so that a wrong id changes nothing and a new letter is left alone.
    async fn letters(mut self, broker: &Operator) -> anyhow::Result<Vec<DeadLetter>> {
        if self.all || self.consumer.is_some() {
            return Ok(parked_by(broker, self.consumer.as_deref(), 1).try_collect().await?);
        }
        self.ids.sort();
        self.ids.dedup();
        futures::stream::iter(self.ids).then(|id| find(broker, id)).try_collect().await
    }
}

fn list(mut letters: Vec<DeadLetter>, limit: usize, format: Format) -> anyhow::Result<()> {
    let next = letters.get(limit).map(|letter| letter.id);
    letters.truncate(limit);
    if format == Format::Json {
        return Ok(output::json(&json!({"dead_letters": letters, "next": next}))?);
    }
    if letters.is_empty() {
        output::remark("No dead letters");
        return Ok(());
    }
    table(&letters, format)?;
    if let Some(next) = next {
        output::remark(&format!("There are more: add --from {next}"));
    }
    Ok(())
}

fn table(letters: &[DeadLetter], format: Format) -> std::io::Result<()> {
    let rows = letters.iter().map(|letter| {
        let parked = letter.parked_at.strftime("%Y-%m-%d %H:%M").to_string();
        let revision = letter.revision.clone().unwrap_or_default();
        [letter.id.to_string(), parked, letter.consumer.clone(), revision, letter.reason.clone()]
    });
    output::table(["ID", "PARKED (UTC)", "CONSUMER", "INCIDENT.REVISION", "REASON"], rows, format)
}

async fn show(letter: &DeadLetter, archive: &Archive, format: Format) -> anyhow::Result<()> {
    let message = letter.message(archive).await?.unwrap_or_else(|bytes| {
        // What Inquest did not write has not been redacted.
        Value::from(inquest_redact::text(&String::from_utf8_lossy(&bytes)))
    });
    if format == Format::Json {
        let mut whole = serde_json::to_value(letter)?;
        whole["message"] = message;
        return Ok(output::json(&whole)?);
    }
    table(std::slice::from_ref(letter), format)?;
    Ok(output::print(&format!("\n{}", output::verbatim(&serde_json::to_string_pretty(&message)?, format)))?)
}

async fn settle(
    letters: Vec<DeadLetter>,
    done: &str,
    act: impl AsyncFn(&DeadLetter) -> Result<Result<(), String>, BrokerError>,
    format: Format,
) -> anyhow::Result<()> {
    let mut results = Vec::new();
    for letter in &letters {
        results.push((letter, act(letter).await?.err()));
    }
    if format == Format::Json {
        let object = |(letter, error): &(&DeadLetter, _)| json!({"id": letter.id, "consumer": letter.consumer, "error": error});
        output::json(&Vec::from_iter(results.iter().map(object)))?;
    } else if results.is_empty() {
        output::remark("No dead letters");
    } else {
        let rows = results.iter().map(|(letter, error)| {
            let result = error.as_ref().map_or(done.to_owned(), |error| format!("still parked: {error}"));
            [letter.id.to_string(), letter.consumer.clone(), result]
        });
        output::table(["ID", "CONSUMER", "RESULT"], rows, format)?;
    }
    let failed = results.iter().filter(|(_, error)| error.is_some()).count();
    ensure!(failed == 0, "{failed} of {} failed", results.len());
    Ok(())
}
