//! One named sink, as a stage.

use std::time::Duration;

use inquest_archive::Archive;
use inquest_config::SinkSettings;
use inquest_streams::{Book, Broker, Consumer, Ledger, Notice, Outcome, Stage};
use jiff::Timestamp;
use url::Url;

use crate::{filing::Placement, notification::Notification, route::Route, targets::Target};

const LONGEST_NAME: usize = 64;

pub struct Configured {
    pub route: Route,
    pub target: Target,
    pub fold_wait: Duration,
}

impl Configured {
    pub fn new(name: &str, settings: &SinkSettings) -> Result<Self, String> {
        let allowed = |c| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-');
        if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(allowed) {
            return Err(format!("name it with up to {LONGEST_NAME} lower-case letters, digits, _ and -"));
        }
        let target = Target::new(settings)?;
        let fold_wait = if matches!(target, Target::Slack(_)) { Duration::ZERO } else { settings.fold_wait };
        Ok(Self { route: Route::new(settings)?, target, fold_wait })
    }
}

pub struct Sink {
    pub name: &'static str,
    pub configured: Configured,
    pub public_url: Option<Url>,
    pub broker: Broker,
    pub archive: Archive,
    pub notifications: Ledger<Notification>,
    /// By incident.
    pub placements: Ledger<Placement>,
    /// The id of the latest notification of each proven cause.
    pub causes: Ledger<String>,
    /// When each namespace may next send.
    pub turns: Ledger<Timestamp>,
}

impl Sink {
    pub fn new(
        name: &str,
        configured: Configured,
        public_url: Option<Url>,
        broker: &Broker,
        archive: &Archive,
    ) -> Self {
        Self {
            // A sink lasts as long as the process.
            name: name.to_owned().leak(),
            configured,
            public_url,
            broker: broker.clone(),
            archive: archive.clone(),
            notifications: Ledger::new(broker.clone(), Book::Notified),
            placements: Ledger::new(broker.clone(), Book::Notified),
            causes: Ledger::new(broker.clone(), Book::Notified),
            turns: Ledger::new(broker.clone(), Book::Notified),
        }
    }

    pub fn key(&self, rest: &str) -> String {
        format!("{}.{rest}", self.name)
    }
}

impl Stage for Sink {
    type Input = Notice;

    fn consumer(&self) -> Consumer {
        Consumer::Sink(self.name)
    }

    async fn handle(&self, notice: Notice) -> Outcome {
        match notice {
            Notice::Reported(revision) => self.file(revision).await,
            Notice::Due { sink, notification, at } if sink == self.name => self.send(&notification, at).await,
            Notice::Due { .. } => Ok(()),
        }
    }
}
