//! Keeps credentials out of the output, even when a server quotes them back.

use inquest_collectors::Check;
use inquest_config::{ExposeSecret, Settings};
use url::Url;

/// Replacing anything shorter would garble the text, and show what it was by where it is missing.
const SHORTEST_SECRET: usize = 6;

pub fn removed(mut checks: Vec<Check>, settings: &Settings) -> Vec<Check> {
    let mut secrets = configured(settings);
    secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for Check { detail, .. } in &mut checks {
        let hidden =
            secrets.iter().fold(std::mem::take(detail), |text, secret| text.replace(secret, "[redacted]"));
        *detail = inquest_redact::text(&hidden).into_owned();
    }
    checks
}

fn configured(settings: &Settings) -> Vec<String> {
    let Settings { auth, model, loki, opensearch, prometheus, tempo, jaeger, skywalking, .. } = settings;
    let sources = [loki, opensearch, prometheus, tempo, jaeger, skywalking];
    let named = (sources.iter().flat_map(|source| [&source.token, &source.password]))
        .chain([&auth.ingest_token, &auth.read_token, &model.key, &model.embeddings.key])
        .chain(settings.sinks.values().flat_map(|sink| [&sink.url, &sink.token, &sink.secret]))
        .flatten();
    let options = settings.archive.options.iter();
    let options =
        options.filter(|(name, _)| ["key", "secret", "token"].iter().any(|word| name.contains(word)));
    let given = named.chain(options.map(|(_, value)| value)).map(|secret| secret.expose_secret().to_owned());

    let in_files =
        sources.iter().filter_map(|source| std::fs::read_to_string(source.token_file.as_ref()?).ok());
    let brokers = settings.nats.url.iter().flat_map(|urls| urls.expose_secret().split(','));
    let urls = brokers
        .filter_map(|url| Url::parse(url.trim()).ok())
        .chain(sources.iter().filter_map(|source| source.url.clone()));
    let in_urls = urls.map(|url| url.password().unwrap_or(url.username()).to_owned());
    given.chain(in_files).chain(in_urls).map(|secret| secret.trim().to_owned()).collect()
}
