//! The Kubernetes provider. One selection serves a cluster that is listed, watched or read from files.

mod access;
mod api;
mod direct;
mod event;
mod index;
pub mod kinds;
mod lists;
mod logs;
mod object;
mod observe;
mod saved;
mod select;
mod trim;
mod view;
mod watch;

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use inquest_config::Settings;
use inquest_http::Failure;
use inquest_redact::Secrets;
use inquest_schemas::{ObjectRef, messages::Request};
use jiff::Timestamp;
use tokio::time::Instant;

use self::view::Cluster;
pub use self::{
    access::check,
    api::Api,
    direct::Direct,
    event::Occurrence,
    logs::RawLog,
    object::Object,
    saved::Saved,
    view::{Complete, Item, Past, View},
    watch::{Memory, Watched},
};
use crate::kernel::WithKills;
use crate::provider::{Findings, Opened, Provider, Registration, Watching};

pub const PROVIDER: Registration = Registration {
    name: "kubernetes",
    live: |settings, watching| Box::pin(open(settings, watching)),
    from_files: |files| match files.cluster.take() {
        Some(saved) => Ok(Box::new(WithKills(Kubernetes(saved), std::mem::take(&mut files.kills)))),
        None => Err(Failure::not_configured("the files hold no Kubernetes objects")),
    },
};

const CONCURRENT_PODS: usize = 12;

async fn open(settings: &Settings, watching: Option<&Watching>) -> Opened {
    let api = Api::connect(&settings.kubernetes).await?;
    let allowed = settings.kubernetes.namespaces.clone();
    let Some(Watching { journal, stop, tasks }) = watching else {
        return Ok(Box::new(Kubernetes(Direct { api, allowed })));
    };
    let memory = Memory::new(settings.kubernetes.journal_retention, settings.kubernetes.journal_bytes());
    // The present is worth having without the past, which then shows as not watched.
    if let Err(error) = memory.load(journal).await {
        tracing::warn!(%error, "starting without the journal's history");
    }
    tasks.spawn(memory.clone().keep_saving(journal.clone(), stop.clone()));
    Ok(Box::new(Kubernetes(Watched::start(api, allowed, memory, stop.clone()))))
}

pub struct Kubernetes<C>(pub C);

#[async_trait]
impl<C: Cluster> Provider for Kubernetes<C> {
    async fn observe(&self, request: &Request, deadline: Instant) -> Findings {
        // One slow list must leave time for the logs.
        let view_deadline = deadline - deadline.saturating_duration_since(Instant::now()) / 3;
        let view = self.0.view(request, view_deadline).await;
        let now = self.0.now(request);
        let (mut findings, pods) = choose(&view, request, now);

        let read = |(pod, object, secrets): LoggedPod| async move {
            let mut findings = Findings::default();
            for log in self.0.logs(&pod, object.as_deref(), deadline).await {
                match log {
                    Ok(log) => findings.observations.extend(log.observation(
                        &pod,
                        object.as_deref(),
                        &secrets,
                        &request.scope,
                        now,
                    )),
                    Err(gap) => findings.gaps.push(gap),
                }
            }
            findings
        };
        let mut reads = stream::iter(pods).map(read).buffer_unordered(CONCURRENT_PODS);
        while let Some(logs) = reads.next().await {
            findings.absorb(logs);
        }
        findings
    }

    fn is_ready(&self) -> bool {
        self.0.is_ready()
    }
}

type LoggedPod = (ObjectRef, Option<Arc<Object>>, Secrets);

/// Everything but the logs, and the pods whose logs are wanted.
fn choose(view: &View, request: &Request, now: Timestamp) -> (Findings, Vec<LoggedPod>) {
    let index = index::Index::new(view, &request.scope);
    let selection = select::select(&index, request);
    let pods = selection.logged.iter().map(|key| (&index.members[key], index.secrets_of(*key)));
    let pods = pods.map(|(member, secrets)| (member.id.clone(), member.current.cloned(), secrets)).collect();
    (observe::observe(view, &index, &selection, &request.scope, now), pods)
}
