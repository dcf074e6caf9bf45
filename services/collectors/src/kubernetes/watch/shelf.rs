//! The cached objects of one list.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex},
};

use inquest_http::{Failure, by};
use inquest_schemas::{Gap, Interval, SourceStatus};
use jiff::Timestamp;
use tokio::{sync::watch, time::Instant};

use super::{
    changes::{Cached, Remembered},
    history::Fact,
    memory::{Memory, lock},
};
use crate::kubernetes::{Complete, Object, Occurrence, View, kinds::EVENT, lists::List};

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Listing,
    Current,
    NotInstalled,
    /// With when the cache was last known to be current, if ever.
    Broken(Failure, Option<Timestamp>),
}

impl Health {
    pub fn is_denied(&self) -> bool {
        matches!(self, Self::Broken(failure, _) if failure.status == SourceStatus::Denied)
    }
}

/// Namespace and name.
pub type Name = (String, String);

pub struct Shelf {
    pub list: List,
    pub health: watch::Sender<Health>,
    pub memory: Memory,
    origin: Arc<str>,
    objects: Mutex<BTreeMap<Name, Cached>>,
}

fn name(object: &Object) -> Name {
    (object.id.namespace.clone().unwrap_or_default(), object.id.name.clone())
}

impl Shelf {
    pub fn new(list: List, memory: Memory) -> Self {
        let origin = format!("WATCH {}", list.path()).into();
        Self { list, health: watch::Sender::new(Health::Listing), memory, origin, objects: Mutex::default() }
    }

    /// Takes in an object's new state. What it replaces was last known to hold at `until`.
    pub fn put(&self, text: &[u8], until: Timestamp) -> serde_json::Result<Option<Name>> {
        // Events outlive their objects in the history, so the cache has no use for them.
        if self.list.kind == EVENT {
            let mut occurrence = Occurrence::parse(text, &self.origin)?;
            inquest_redact::lines([&mut occurrence.event.message]);
            let key = format!("{}.{}", occurrence.subject, occurrence.name);
            self.memory.remember(&key, Fact::Event(occurrence.into()));
            return Ok(None);
        }
        let now = Timestamp::now();
        let mut cached = Cached::parse(self.list.kind, text, &self.origin, now)?;
        let name = name(&cached.object);
        let mut objects = lock(&self.objects);
        self.remember(cached.succeed(objects.get(&name), until, now));
        objects.insert(name.clone(), cached);
        Ok(Some(name))
    }

    pub fn remove(&self, name: &Name, until: Timestamp) {
        let mut objects = lock(&self.objects);
        self.remember(objects.remove(name).and_then(|cached| cached.deleted(until)));
    }

    /// Drops what a fresh list no longer has.
    pub fn keep_only(&self, listed: &HashSet<Name>, until: Timestamp) {
        let gone: Vec<Name> =
            lock(&self.objects).keys().filter(|name| !listed.contains(name)).cloned().collect();
        gone.iter().for_each(|name| self.remove(name, until));
    }

    fn remember(&self, states: impl IntoIterator<Item = Remembered>) {
        states.into_iter().for_each(|(key, past)| self.memory.remember(&key, Fact::State(past)));
    }

    /// Its health, once the list that it is busy with has come.
    pub async fn settled(&self, deadline: Instant) -> Health {
        let mut health = self.health.subscribe();
        let settled = async {
            let settled = health.wait_for(|health| *health != Health::Listing).await;
            settled.map(|health| health.clone()).map_err(|error| Failure::of(&error))
        };
        by(deadline, settled).await.unwrap_or_else(|failure| Health::Broken(failure, None))
    }

    /// Adds the part that `wanted` asks for, and the keys of the failing states among it.
    pub fn show(&self, wanted: &List, health: Health, view: &mut View, holding: &mut HashSet<String>) {
        match health {
            Health::Current if wanted.filter.is_none() => view.complete.push(Complete {
                kind: wanted.kind,
                namespace: wanted.namespace().map(Into::into),
                origin: self.origin.clone(),
            }),
            Health::Broken(failure, last_heard) => {
                let during = last_heard.map(|from| Interval::between(from, Timestamp::now()));
                view.gaps.push(Gap { during, ..failure.gap(wanted.what()) });
                let Some(last_heard) = last_heard else { return };
                view.stale.push((self.origin.clone(), last_heard));
            }
            _ => {}
        }
        let objects = lock(&self.objects);
        let from_first = objects.range((wanted.namespace().unwrap_or("").to_owned(), String::new())..);
        for (_, cached) in
            from_first.take_while(|(name, _)| wanted.namespace().is_none_or(|only| name.0 == only))
        {
            view.objects.push(cached.object.clone());
            holding.extend(cached.object.troubled.then(|| cached.key()));
        }
    }
}
