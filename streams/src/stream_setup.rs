//! Brings one stream to its configuration.

use async_nats::jetstream::{self, stream::Config};
use inquest_schemas::Digest;

use crate::BrokerError;

const APPLIED: &str = "inquest.applied";

/// Leaves alone a stream that was last given this configuration. A NATS cluster refuses an update that overlaps
/// another, so processes that start together would otherwise keep each other from ever finishing.
pub async fn ensure(jetstream: &jetstream::Context, mut config: Config) -> Result<(), BrokerError> {
    let wanted = Digest::of(&config).to_string();
    let present = jetstream.get_stream(&config.name).await;
    if present.is_ok_and(|stream| stream.cached_info().config.metadata.get(APPLIED) == Some(&wanted)) {
        return Ok(());
    }
    let doing = format!("set up the stream {}", config.name);
    config.metadata.insert(APPLIED.to_owned(), wanted);
    jetstream.create_or_update_stream(config).await.map(drop).map_err(BrokerError::at(doing))
}
