//! A cluster that is watched, so that a request costs the API server no list and finds what has since gone.

mod changes;
mod coverage;
mod follow;
mod history;
mod memory;
mod shelf;
#[cfg(test)]
mod tests;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use futures::future::join_all;
use inquest_http::Failure;
use inquest_schemas::{Gap, ObjectRef, messages::Request};
use jiff::Timestamp;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::memory::Memory;
use self::{
    follow::Follower,
    memory::lock,
    shelf::{Health, Shelf},
};
use super::{
    Api, Cluster, Object, RawLog, View,
    kinds::EVENT,
    lists::{List, plan},
    view::Reach,
};

/// Room for about 100 namespaces that are watched one by one because incidents named them.
const MAX_SHELVES: usize = 2000;
/// How long after the window's end a change made within it may still be on its way to us.
const IN_FLIGHT: Duration = Duration::from_millis(20);
const CHECK_EVERY: Duration = Duration::from_millis(250);

type Shelves = Arc<Mutex<Vec<Arc<Shelf>>>>;

pub struct Watched {
    api: Api,
    allowed: Vec<String>,
    memory: Memory,
    shelves: Shelves,
    /// The shelves opened at the start, which readiness waits for.
    first: Vec<Arc<Shelf>>,
    stop: CancellationToken,
}

impl Watched {
    pub fn start(api: Api, allowed: Vec<String>, memory: Memory, stop: CancellationToken) -> Self {
        let (lists, _) = plan(&Reach::All, &allowed);
        let mut watched = Self { api, allowed, memory, shelves: Shelves::default(), first: Vec::new(), stop };
        watched.first = lists.into_iter().map(|list| watched.open(list, true)).collect();
        lock(&watched.shelves).clone_from(&watched.first);
        let coverage = mark_coverage(watched.shelves.clone(), watched.memory.clone());
        tokio::spawn(watched.stop.clone().run_until_cancelled_owned(coverage));
        watched
    }

    fn open(&self, list: List, persist: bool) -> Arc<Shelf> {
        let shelf = Arc::new(Shelf::new(list, self.memory.clone()));
        let (follower, shelves, own) =
            (Follower::new(self.api.clone(), shelf.clone()), self.shelves.clone(), shelf.clone());
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(async move {
            follower.run(persist).await;
            lock(&shelves).retain(|shelf| !Arc::ptr_eq(shelf, &own));
        }));
        shelf
    }

    /// The shelf that holds `wanted`. Where a wider list is denied, a narrower one is opened.
    async fn shelf_for(&self, wanted: &List, deadline: Instant) -> Option<(Arc<Shelf>, Health)> {
        if let Some(wide) = self.first.iter().find(|shelf| shelf.list.includes(wanted)) {
            let health = wide.settled(deadline).await;
            if !health.is_denied() || wide.list == *wanted {
                return Some((wide.clone(), health));
            }
        }
        let narrow = {
            let mut shelves = lock(&self.shelves);
            let known = shelves.iter().find(|shelf| shelf.list == *wanted).cloned();
            if known.is_none() && shelves.len() >= self.first.len() + MAX_SHELVES {
                return None;
            }
            known.unwrap_or_else(|| shelves.push_mut(self.open(wanted.clone(), false)).clone())
        };
        let health = narrow.settled(deadline).await;
        Some((narrow, health))
    }
}

async fn mark_coverage(shelves: Shelves, memory: Memory) {
    loop {
        let (mut is_any_current, mut is_any_broken) = (false, false);
        for shelf in lock(&shelves).iter().filter(|shelf| shelf.list.kind != EVENT) {
            let health = shelf.health.borrow();
            is_any_current |= *health == Health::Current;
            is_any_broken |= matches!(*health, Health::Broken(_, Some(_))) && !health.is_denied();
        }
        if is_any_current && !is_any_broken {
            memory.watch_goes_on();
        }
        tokio::time::sleep(CHECK_EVERY).await;
    }
}

#[async_trait]
impl Cluster for Watched {
    async fn view(&self, request: &Request, deadline: Instant) -> Arc<View> {
        let age = Timestamp::now().duration_since(request.scope.window.to);
        tokio::time::sleep(IN_FLIGHT.saturating_sub(age.try_into().unwrap_or_default())).await;

        let (lists, gaps) = plan(&Reach::of(request), &self.allowed);
        let shelves = join_all(lists.iter().map(|list| self.shelf_for(list, deadline))).await;
        let (mut view, mut holding) = (View { gaps, ..View::default() }, HashSet::new());
        let too_many =
            Failure::partial("too many namespaces are watched one by one; set kubernetes.namespaces");
        for (list, shelf) in lists.iter().zip(shelves) {
            match shelf {
                Some((shelf, health)) => shelf.show(list, health, &mut view, &mut holding),
                None => view.gaps.push(too_many.gap(list.what())),
            }
        }
        let whole = lists.iter().filter(|list| list.kind == EVENT && list.filter.is_none());
        let mut namespaces: Vec<Option<&str>> = whole.map(List::namespace).collect();
        namespaces.extend((!namespaces.contains(&None)).then_some(Some("")));
        for namespace in namespaces {
            self.memory.recall(namespace, |key| holding.contains(key), &mut view);
        }
        self.memory.add_gaps(request.scope.window, &mut view);
        Arc::new(view)
    }

    async fn logs(
        &self,
        _: &ObjectRef,
        object: Option<&Object>,
        deadline: Instant,
    ) -> Vec<Result<RawLog, Gap>> {
        self.api.logs(object, deadline).await
    }

    fn is_ready(&self) -> bool {
        self.first.iter().all(|shelf| *shelf.health.borrow() != Health::Listing)
    }
}
