//! What a provider is, and what it hands to the evidence builder.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use inquest_config::Settings;
use inquest_http::Failure;
use inquest_schemas::{
    Calls, Event, Flow, Gap, Interval, Listing, Log, ObjectRef, OomKill, Series, Trace, messages::Request,
};
use inquest_streams::Journal;
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Files, kubernetes::Object};

pub struct Registration {
    pub name: &'static str,
    pub live: for<'a> fn(&'a Settings, Option<&'a Watching>) -> BoxFuture<'a, Opened>,
    /// Takes its share of the files.
    pub from_files: fn(&mut Files) -> Opened,
}

/// Given to live providers in a process that stays up, so that they may keep a cache.
pub struct Watching {
    pub journal: Journal,
    pub stop: CancellationToken,
    /// Work that should be let finish after `stop`.
    pub tasks: TaskTracker,
}

pub type Opened = Result<Box<dyn Provider>, Failure>;

#[async_trait]
pub trait Provider: Send + Sync {
    /// Returns by the deadline, with what it has by then.
    async fn observe(&self, request: &Request, deadline: Instant) -> Findings;

    fn is_ready(&self) -> bool {
        true
    }
}

#[derive(Default)]
pub struct Findings {
    pub observations: Vec<Observation>,
    pub gaps: Vec<Gap>,
}

impl Findings {
    pub fn absorb(&mut self, other: Self) {
        self.observations.extend(other.observations);
        self.gaps.extend(other.gaps);
    }
}

/// Evidence that is not yet checked, redacted or hashed.
pub struct Observation {
    pub query: Arc<str>,
    pub subject: ObjectRef,
    pub during: Interval,
    pub body: Body,
}

pub enum Body {
    Object(Arc<Object>),
    PastObject(Arc<Object>),
    Listing(Listing),
    Event(Event),
    Log(Log),
    OomKill(OomKill),
    Series(Series),
    Calls(Box<Calls>),
    Trace(Trace),
    Flow(Box<Flow>),
}
