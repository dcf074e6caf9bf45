//! Keeps a shelf current: list, then watch, and list again when the server has forgotten our place.

use std::{collections::HashSet, sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::{Buf, BytesMut};
use http::StatusCode;
use http_body_util::BodyExt;
use inquest_http::{Failure, MIB, by, read_body, refusal};
use inquest_schemas::SourceStatus;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until};

use super::shelf::{Health, Shelf};
use crate::kubernetes::{Api, kinds::EVENT};

/// The server ends each watch after this. One that stays silent for longer has lost its connection.
const WATCH_FOR: Duration = Duration::from_secs(60);
const GRACE: Duration = Duration::from_secs(10);
const LIST_WITHIN: Duration = Duration::from_mins(5);
/// How often a list that is denied or not installed is tried again.
const RECHECK: Duration = Duration::from_secs(60);
const SHORTEST_WATCH: Duration = Duration::from_millis(500);
const MAX_CHANGE_BYTES: usize = 16 * MIB;

#[derive(Deserialize)]
struct Change<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// An object, a bookmark or an error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Heading {
    metadata: Place,
    code: u16,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Place {
    resource_version: String,
}

pub struct Follower {
    api: Api,
    shelf: Arc<Shelf>,
    /// Where to go on from. With none, it must list.
    version: Option<String>,
    last_heard: Option<Timestamp>,
}

impl Follower {
    pub fn new(api: Api, shelf: Arc<Shelf>) -> Self {
        Self { api, shelf, version: None, last_heard: None }
    }

    /// Returns only if it need not `persist`, some time after it was denied.
    pub async fn run(mut self, persist: bool) {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(200))
            .with_max_delay(Duration::from_secs(5))
            .without_max_times()
            .with_jitter();
        let mut delays = backoff.build();
        loop {
            let outcome = match self.version.clone() {
                Some(version) => self.watch(&version).await.inspect(|()| delays = backoff.build()),
                None => self.list().await,
            };
            let Err(failure) = outcome else { continue };
            let is_denied = failure.status == SourceStatus::Denied;
            self.break_off(failure);
            if is_denied {
                self.version = None;
                sleep(RECHECK).await;
                if !persist {
                    return;
                }
            } else {
                sleep(delays.next().unwrap_or(RECHECK)).await;
            }
        }
    }

    fn break_off(&self, failure: Failure) {
        if !matches!(*self.shelf.health.borrow(), Health::Broken(..)) {
            let detail = inquest_redact::text(&failure.detail);
            tracing::warn!(list = self.shelf.list.what(), %detail, "cannot watch");
            self.end_coverage();
        }
        self.shelf.health.send_replace(Health::Broken(failure, self.last_heard));
    }

    /// The server keeps events for an hour, so a new list makes up for a break in their watch.
    fn end_coverage(&self) {
        if let Some(last_heard) = self.last_heard.filter(|_| self.shelf.list.kind != EVENT) {
            self.shelf.memory.watch_broke(last_heard);
        }
    }

    async fn list(&mut self) -> Result<(), Failure> {
        let until = self.last_heard.unwrap_or_else(Timestamp::now);
        let (mut names, mut unreadable) = (HashSet::new(), None);
        let listed = self.api.list(&self.shelf.list, |text| match self.shelf.put(&text, until) {
            Ok(name) => names.extend(name),
            Err(error) => unreadable = Some(error),
        });
        let version = by(Instant::now() + LIST_WITHIN, listed).await?;
        if let Some(error) = unreadable {
            tracing::warn!(
                list = self.shelf.list.what(),
                line = error.line(),
                "skipped an unreadable object"
            );
        }
        self.shelf.keep_only(&names, until);
        if version.is_none() {
            self.shelf.health.send_replace(Health::NotInstalled);
            sleep(RECHECK).await;
        }
        // The shelf counts as current once the watch is open.
        (self.last_heard, self.version) = (version.as_ref().map(|_| Timestamp::now()), version);
        Ok(())
    }

    async fn watch(&mut self, version: &str) -> Result<(), Failure> {
        let began = Instant::now();
        let response = by(began + GRACE, self.api.watch(&self.shelf.list, version, WATCH_FOR)).await?;
        let (code, mut body) = (response.status(), response.into_body());
        if !code.is_success() {
            return self.refused(code, &by(began + GRACE, read_body(body, MIB)).await?).await;
        }
        self.shelf.health.send_replace(Health::Current);
        let mut buffer = BytesMut::new();
        loop {
            let frame = by(Instant::now() + WATCH_FOR + GRACE, async { Ok(body.frame().await) }).await?;
            // An error in a frame may say that we were behind all along, so not every frame counts as news.
            if !matches!(frame, Some(Ok(_))) {
                self.last_heard = Some(Timestamp::now());
            }
            let Some(frame) = frame.transpose().map_err(|error| Failure::of(&error))? else { break };
            let mut searched = buffer.len();
            buffer.extend_from_slice(frame.data_ref().map_or(&[], Buf::chunk));
            while let Some(length) = buffer[searched..].iter().position(|byte| *byte == b'\n') {
                let line = buffer.split_to(searched + length + 1);
                searched = 0;
                if let Some(code) = self.apply(&line).map_err(|error| Failure::of(&error))? {
                    return self.refused(code, &[]).await;
                }
            }
            if buffer.len() > MAX_CHANGE_BYTES {
                self.version = None;
                return Err(Failure::new(SourceStatus::Failed, "a change is too large to read"));
            }
        }
        sleep_until(began + SHORTEST_WATCH).await;
        Ok(())
    }

    /// Returns the code of an error that ends the watch.
    fn apply(&mut self, line: &[u8]) -> serde_json::Result<Option<StatusCode>> {
        let Change { r#type, object } = serde_json::from_slice(line).inspect_err(|_| self.version = None)?;
        let heading: Heading = serde_json::from_str(object.get()).unwrap_or_default();
        if r#type == "ERROR" {
            return Ok(Some(StatusCode::from_u16(heading.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)));
        }
        self.version = Some(heading.metadata.resource_version).filter(|version| !version.is_empty());
        let now = Timestamp::now();
        self.last_heard = Some(now);
        if r#type != "BOOKMARK"
            && let (Some(name), "DELETED") = (self.shelf.put(object.get().as_bytes(), now)?, r#type)
        {
            self.shelf.remove(&name, now);
        }
        Ok(None)
    }

    async fn refused(&mut self, code: StatusCode, body: &[u8]) -> Result<(), Failure> {
        // A server that is only busy or away will go on from the same place.
        if matches!(code.as_u16(), 429 | 502 | 503) {
            return Err(refusal(code, body));
        }
        self.version = None;
        if code != StatusCode::GONE {
            return Err(refusal(code, body));
        }
        self.end_coverage();
        self.shelf.health.send_replace(Health::Listing);
        sleep(SHORTEST_WATCH / 5).await;
        Ok(())
    }
}
