//! The envelope of internal messages: a format version, and a reference in place of a payload that
//! is too large for the broker.

use async_nats::HeaderMap;
use bytes::Bytes;
use inquest_schemas::{SCHEMA_VERSION, check_version};
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;

use crate::{Broker, BrokerError, Setback, message::decode, topology};

const VERSION_HEADER: &str = "Inquest-Version";
pub(crate) const SPOOL_HEADER: &str = "Inquest-Spool";
/// Room for headers, and for the Base64 in which the broker returns a stored message.
const USABLE_SHARE_OF_PAYLOAD_LIMIT: f64 = 0.7;
/// Covers a payload that is spooled but not yet published, and clocks that differ.
const SWEEP_MARGIN: SignedDuration = SignedDuration::from_hours(1);

impl Broker {
    pub(crate) fn payload_limit(&self) -> usize {
        (self.jetstream().client().server_info().max_payload as f64 * USABLE_SHARE_OF_PAYLOAD_LIMIT) as usize
    }

    pub(crate) async fn pack(&self, payload: Bytes) -> Result<(HeaderMap, Bytes), BrokerError> {
        let mut headers = HeaderMap::new();
        headers.insert(VERSION_HEADER, SCHEMA_VERSION.to_string());
        if payload.len() <= self.payload_limit() {
            return Ok((headers, payload));
        }
        headers.insert(SPOOL_HEADER, self.archive.spool(payload).await?);
        Ok((headers, Bytes::new()))
    }

    pub(crate) async fn unpack<T: DeserializeOwned>(
        &self,
        headers: Option<&HeaderMap>,
        payload: &Bytes,
    ) -> Result<T, Setback> {
        let header = |name: &'static str| headers?.get(name).map(|value| value.as_str());
        // During an upgrade, a newer replica can take what this one cannot read.
        let version = header(VERSION_HEADER).and_then(|version| version.parse().ok());
        check_version(version.unwrap_or(SCHEMA_VERSION)).map_err(Setback::retry)?;
        let payload = match header(SPOOL_HEADER) {
            Some(key) => &self.archive.spooled(key).await?,
            None => payload,
        };
        decode(payload).map_err(|error| Setback::Reject(format!("the message cannot be decoded: {error}")))
    }

    /// Deletes spooled payloads that are older than every message that could refer to one.
    pub async fn sweep_spool(&self) -> Result<(), BrokerError> {
        let mut oldest = Timestamp::now();
        for route in topology::spooling_routes() {
            let info = self.stream(route.stream).await?.get_info().await;
            let state = info.map_err(BrokerError::at(format!("look at {}", route.stream)))?.state;
            if state.messages > 0 {
                oldest = oldest
                    .min(Timestamp::from_second(state.first_timestamp.unix_timestamp()).unwrap_or(oldest));
            }
        }
        Ok(self.archive.sweep_spool(oldest - SWEEP_MARGIN).await?)
    }
}

/// The headers that a copy of a message needs in order to be unpacked.
pub(crate) fn envelope(headers: Option<&HeaderMap>) -> HeaderMap {
    let mut kept = HeaderMap::new();
    for name in [VERSION_HEADER, SPOOL_HEADER] {
        if let Some(value) = headers.and_then(|headers| headers.get(name)) {
            kept.insert(name, value.clone());
        }
    }
    kept
}
