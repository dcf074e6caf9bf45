//! Identifiers: time-ordered for incidents, content hashes for everything frozen.

use std::{fmt, str::FromStr};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use ulid::Ulid;

/// An incident's ULID. Ids sort by the time at which the incident opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct IncidentId(#[schemars(with = "String", regex(pattern = "^[0-9A-HJKMNP-TV-Z]{26}$"))] Ulid);

impl IncidentId {
    pub fn generate() -> Self {
        Self(Ulid::generate())
    }

    /// The id of an incident opened at `moment`. With a `serial` of 0, it sorts before all others opened then.
    pub fn at(moment: Timestamp, serial: u128) -> Self {
        Self(Ulid::from_parts(moment.as_millisecond().max(0).unsigned_abs(), serial))
    }

    pub fn opened_at(self) -> Timestamp {
        Timestamp::from_millisecond(self.0.timestamp_ms() as i64).unwrap_or(Timestamp::MAX)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an incident id: expected 26 letters and digits, as `inquest list` shows them")]
pub struct BadIncidentId(String);

impl FromStr for IncidentId {
    type Err = BadIncidentId;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ulid::from_string(text.trim()).map(Self).map_err(|_| BadIncidentId(text.to_owned()))
    }
}

impl fmt::Display for IncidentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One revision of one incident. Revisions count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct RevisionId {
    pub incident: IncidentId,
    pub number: u32,
}

impl fmt::Display for RevisionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.incident, self.number)
    }
}

/// A SHA-256 in lower-case hexadecimal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Digest(#[schemars(regex(pattern = "^[0-9a-f]{64}$"))] pub String);

pub type EvidenceId = Digest;
pub type ContextId = Digest;

impl Digest {
    pub fn of_bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// Hashes the compact JSON of `value`.
    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(serde_json::to_vec(value).expect("records have only string keys"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
