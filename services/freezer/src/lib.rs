//! Writes each context as one immutable Parquet file.

use inquest_archive::Archive;
use inquest_schemas::messages::{Frozen, Projected};
use inquest_streams::{Broker, Consumer, Outcome, Stage};

pub struct Freezer {
    pub broker: Broker,
    pub archive: Archive,
}

impl Stage for Freezer {
    type Input = Projected;

    fn consumer(&self) -> Consumer {
        Consumer::Freezer
    }

    async fn handle(&self, Projected { case, context }: Projected) -> Outcome {
        let context_id = self.archive.freeze(&context).await?;
        self.broker.publish(&Frozen { case, context_id }).await?;
        self.broker.metrics().frozen(&context.sources);
        Ok(())
    }
}
