//! Where each message goes, and what makes a repeat of it recognisable.

use bytes::Bytes;
use inquest_schemas::messages::{
    AlertBatch, Case, Collect, Collected, Concluded, Conclusion, Consult, Drafted, Frozen, Overdue,
    Projected, Proposed,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::topology::{self, Route};

pub trait Message: Serialize + DeserializeOwned + Send + Sync + 'static {
    const ROUTE: Route;

    /// The revision that it belongs to.
    fn case(&self) -> Option<&Case>;

    /// Lets the broker drop a prompt repeat. Later ones are harmless, only wasteful.
    fn id(&self) -> Option<String> {
        self.case().map(|case| case.revision.to_string())
    }
}

impl Message for AlertBatch {
    const ROUTE: Route = topology::ALERTS;

    fn case(&self) -> Option<&Case> {
        None
    }
}

impl Message for Overdue {
    const ROUTE: Route = topology::OVERDUE;

    /// Its revision has ended already.
    fn case(&self) -> Option<&Case> {
        None
    }
}

macro_rules! message_of_a_revision {
    ($message:ty => $route:ident $(, id = |$this:ident| $id:expr)?) => {
        impl Message for $message {
            const ROUTE: Route = topology::$route;

            fn case(&self) -> Option<&Case> {
                Some(&self.case)
            }

            $(fn id(&self) -> Option<String> {
                let $this = self;
                Some($id)
            })?
        }
    };
}

message_of_a_revision!(Collect => COLLECT, id = |m| format!("{}.{}", m.case.revision, m.request.round));
message_of_a_revision!(Collected => COLLECTED, id = |m| {
    format!("{}.{}.{}", m.case.revision, m.request.round, m.collections.first()?.source.name)
});
message_of_a_revision!(Projected => PROJECTED);
message_of_a_revision!(Frozen => FROZEN);
message_of_a_revision!(Consult => CONSULT);
message_of_a_revision!(Proposed => PROPOSED);
message_of_a_revision!(Drafted => DRAFTED);
message_of_a_revision!(Concluded => CONCLUDED, id = |m| match &m.conclusion {
    // A retry's success is no repeat of the failure.
    Conclusion::Failed { .. } => format!("{}.failed", m.case.revision),
    Conclusion::Revived { report } => format!("{}.{}", m.case.revision, report.context_revision?),
    _ => m.case.revision.to_string(),
});

/// An encoded message, which can be stored until it is published.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outgoing {
    pub(crate) subject: String,
    pub(crate) id: Option<String>,
    #[serde(with = "serde_bytes")]
    pub(crate) payload: Vec<u8>,
}

impl Outgoing {
    pub fn new<M: Message>(message: &M) -> Self {
        Self { subject: M::ROUTE.subject.to_owned(), id: message.id(), payload: encode(message) }
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("messages are plain data")
}

pub(crate) fn decode<T: DeserializeOwned>(payload: &Bytes) -> Result<T, rmp_serde::decode::Error> {
    rmp_serde::from_slice(payload)
}
