//! A cluster that is listed anew for each request.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use inquest_http::{Failure, by};
use inquest_schemas::{Gap, ObjectRef, messages::Request};
use tokio::time::Instant;

use super::{
    Api, Cluster, Complete, Item, Object, RawLog, View,
    lists::{List, plan},
    view::Reach,
};

const CONCURRENT_LISTS: usize = 32;

pub struct Direct {
    pub api: Api,
    pub allowed: Vec<String>,
}

impl Direct {
    /// The items that came, and whether they are all: `Ok(false)` when the kind is not installed.
    async fn read(
        &self,
        list: List,
        deadline: Instant,
    ) -> (List, Arc<str>, Vec<Item>, Result<bool, Failure>) {
        let origin = Arc::from(format!("GET {}", list.path()));
        let (mut items, mut unreadable) = (Vec::new(), None);
        let listed = self.api.list(&list, |text| match Item::parse(list.kind, text, &origin) {
            Ok(item) => items.push(item),
            Err(error) => unreadable = Some(Failure::of(&error)),
        });
        let outcome = by(deadline, listed).await.map(|version| version.is_some());
        (list, origin, items, unreadable.map_or(outcome, Err))
    }
}

#[async_trait]
impl Cluster for Direct {
    async fn view(&self, request: &Request, deadline: Instant) -> Arc<View> {
        let (lists, gaps) = plan(&Reach::of(request), &self.allowed);
        let mut view = View { gaps, ..View::default() };
        let mut reads =
            stream::iter(lists).map(|list| self.read(list, deadline)).buffer_unordered(CONCURRENT_LISTS);
        while let Some((list, origin, items, outcome)) = reads.next().await {
            items.into_iter().for_each(|item| view.add(item));
            match outcome {
                Ok(true) if list.filter.is_none() => {
                    view.complete.push(Complete {
                        kind: list.kind,
                        namespace: list.namespace().map(Into::into),
                        origin,
                    });
                }
                Ok(_) => {}
                Err(failure) => view.gaps.push(failure.gap(list.what())),
            }
        }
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
}
