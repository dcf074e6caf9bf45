//! Delivers reports to Slack, Teams, PagerDuty and webhooks. docs/sinks.md describes what people see.
//!
//! A sink works in two steps, both on its own consumer. `filing` puts each report into a notification and
//! sets that notification's timer; `sending` then sends it as it stands, however many reports came meanwhile.

mod filing;
mod message;
mod notification;
mod route;
mod sending;
mod sink;
mod targets;

use std::time::Duration;

use futures::future::{join, join_all};
use inquest_archive::Archive;
use inquest_config::Settings;
use inquest_streams::{Book, Broker, Ledger, Notice, Outcome};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use self::{
    notification::Notification,
    sink::{Configured, Sink},
};

pub struct Sinks {
    broker: Broker,
    sinks: Vec<Sink>,
}

impl Sinks {
    /// Fails with what is wrong in the settings.
    pub fn open(settings: &Settings, broker: &Broker, archive: &Archive) -> Result<Self, String> {
        let sinks = settings.sinks.iter().map(|(name, own)| {
            let configured = Configured::new(name, own).map_err(|why| format!("sinks.{name}: {why}"))?;
            Ok(Sink::new(name, configured, settings.public_url.clone(), broker, archive))
        });
        Ok(Self { broker: broker.clone(), sinks: sinks.collect::<Result<_, String>>()? })
    }

    /// Returns once each sink has its consumer, waiting for the broker for as long as it takes.
    pub async fn enrol(&self) {
        let names: Vec<_> = self.sinks.iter().map(|sink| sink.name).collect();
        while let Err(error) = self.broker.enrol_sinks(&names).await {
            tracing::warn!(%error, "waiting for the broker");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    pub async fn run(self, stop: CancellationToken) {
        let Self { broker, sinks } = self;
        if sinks.is_empty() {
            return;
        }
        // Not a sink's own ledger, whose locks are held while a slow service answers.
        let notifications = Ledger::new(broker.clone(), Book::Notified);
        let timers = notifications.keep_time(&stop, |key| queue(&broker, &notifications, key));
        let runners = sinks.into_iter().map(|sink| inquest_streams::run(broker.clone(), sink, stop.clone()));
        join(join_all(runners), timers).await;
    }
}

/// Only reads, since a write from outside the sink's consumer could race with a delivery.
async fn queue(broker: &Broker, notifications: &Ledger<Notification>, key: String) -> Outcome {
    let due = notifications.open(&key).await?.1.and_then(|notification| notification.due);
    if let (Some(at), Some((sink, id))) = (due.filter(|at| *at <= Timestamp::now()), key.split_once('.')) {
        broker.publish(&Notice::Due { sink: sink.into(), notification: id.into(), at }).await?;
    }
    Ok(())
}

/// For each sink: what was verified, or what is wrong and how to mend it. Nobody sees anything of this.
pub async fn check(settings: &Settings) -> Vec<(String, Result<String, String>)> {
    let checks = settings.sinks.iter().map(|(name, own)| async move {
        (name.clone(), async { Configured::new(name, own)?.target.check().await }.await)
    });
    join_all(checks).await
}
