//! Network flows from Hubble: its relay, or its exported JSON lines.

mod messages;
mod relay;
mod tally;
mod transport;

use std::sync::Arc;

use async_trait::async_trait;
use inquest_http::Failure;
use inquest_schemas::messages::Request;
use tokio::time::Instant;

pub use self::messages::Event;
#[cfg(test)]
pub use self::messages::Query;
use self::{relay::Relay, tally::Tally};
use crate::provider::{Findings, Provider, Registration};

pub const PROVIDER: Registration = Registration {
    name: "hubble",
    live: |settings, _| Box::pin(async { Ok(Box::new(Relay::new(&settings.hubble)?) as Box<dyn Provider>) }),
    from_files: |files| match std::mem::take(&mut files.flows) {
        events if events.is_empty() => Err(Failure::not_configured("the files hold no Hubble flows")),
        events => Ok(Box::new(Saved(events))),
    },
};

struct Saved(Vec<Event>);

#[async_trait]
impl Provider for Saved {
    async fn observe(&self, request: &Request, _: Instant) -> Findings {
        // The first round took all that there is.
        if request.round > 0 {
            return Findings::default();
        }
        let mut tally = Tally::new(&request.scope);
        self.0.iter().for_each(|event| tally.add(event));
        tally.reaches_back_to(
            self.0.iter().filter_map(Event::at).min(),
            "the export begins later than the window",
        );
        tally.findings(&Arc::from("flows in files"))
    }
}
