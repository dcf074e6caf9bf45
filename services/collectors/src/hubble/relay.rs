//! Asks Hubble Relay for the flows that the nodes still remember.

use async_trait::async_trait;
use futures::future::join3;
use http::uri::PathAndQuery;
use inquest_config::HubbleSettings;
use inquest_http::{Failure, by, failed};
use inquest_schemas::{SourceStatus, cut, messages::Request};
use tokio::time::Instant;
use tonic::{Code, client::Grpc};
use tonic_prost::ProstCodec;
use url::Url;

use super::{
    messages::{AUDIT, DROPPED, ERROR, Event, FORWARDED, Filter, Query},
    tally::Tally,
    transport::Transport,
};
use crate::provider::{Findings, Provider};

const MAX_NODES: usize = 10_000;

pub struct Relay {
    url: Url,
    settings: HubbleSettings,
}

impl Relay {
    pub fn new(settings: &HubbleSettings) -> Result<Self, Failure> {
        let url = settings.url.clone().ok_or_else(|| Failure::not_configured("hubble.url is not set"))?;
        if settings.cert_file.is_some() != settings.key_file.is_some() {
            return Err(failed("set both hubble.cert_file and hubble.key_file, or neither".into()));
        }
        let wants_tls =
            settings.cert_file.is_some() || settings.ca_file.is_some() || settings.server_name.is_some();
        if wants_tls && url.scheme() != "https" {
            return Err(failed("hubble.url must start with https:// for the TLS settings to apply".into()));
        }
        Ok(Self { url, settings: settings.clone() })
    }
}

#[async_trait]
impl Provider for Relay {
    async fn observe(&self, request: &Request, deadline: Instant) -> Findings {
        let places = places(request);
        if places.is_empty() {
            return Findings::default();
        }
        let transport = match by(deadline, Transport::new(&self.url, &self.settings)).await {
            Ok(transport) => transport,
            Err(failure) => return Findings { gaps: vec![failure.gap("flows")], ..Findings::default() },
        };
        let window = request.scope.window;
        let in_window = |verdicts: &[i32]| Query {
            whitelist: places
                .iter()
                .map(|place| Filter { verdict: verdicts.to_vec(), ..place.clone() })
                .collect(),
            since: Some(window.from.into()),
            until: Some(window.to.into()),
            ..Query::default()
        };
        // Drops have a budget of their own, so that ordinary traffic cannot crowd them out.
        let limit = self.settings.max_flows;
        let (dropped, forwarded, (oldest, _)) = join3(
            ask(&transport, in_window(&[DROPPED, ERROR, AUDIT]), limit, deadline),
            ask(&transport, in_window(&[FORWARDED]), limit, deadline),
            ask(&transport, Query { number: 1, first: true, ..Query::default() }, MAX_NODES, deadline),
        )
        .await;

        let mut tally = Tally::new(&request.scope);
        for (what, (events, outcome)) in [("dropped flows", dropped), ("forwarded flows", forwarded)] {
            events.iter().for_each(|event| tally.add(event));
            tally.gaps.extend(outcome.err().map(|failure| failure.gap(what)));
        }
        // The window is covered only from where the node with the shortest memory begins.
        match oldest.iter().filter_map(Event::at).max() {
            None => tally.reaches_back_to(None, "Hubble's buffers are empty or could not be read"),
            oldest => tally.reaches_back_to(oldest, "Hubble's buffers do not reach back that far"),
        }
        let names: Vec<_> =
            places.iter().flat_map(|place| place.source_pod.iter().chain(&place.node_name)).collect();
        tally.findings(&format!("GetFlows from and to {names:?}").into())
    }
}

/// The filters for the namespaces and nodes that the first round has not covered.
fn places(request: &Request) -> Vec<Filter> {
    let subject = &request.scope.subject;
    let mut filters = Vec::new();
    for target in request.targets.iter().filter(|_| request.round == 0 || subject.kind != "Cluster") {
        let own = match target.home_namespace() {
            Some(name) if request.round > 0 && subject.home_namespace() == Some(name) => Vec::new(),
            Some(name) => vec![
                Filter { source_pod: vec![format!("{name}/")], ..Filter::default() },
                Filter { destination_pod: vec![format!("{name}/")], ..Filter::default() },
            ],
            None if target.kind == "Node" => {
                vec![Filter { node_name: vec![target.name.clone()], ..Filter::default() }]
            }
            None if target.kind == "Cluster" => vec![Filter::default()],
            None => Vec::new(),
        };
        if !own.iter().all(|filter| filters.contains(filter)) {
            filters.extend(own);
        }
    }
    filters
}

/// The events that came, and whether they were all.
async fn ask(
    transport: &Transport,
    query: Query,
    limit: usize,
    deadline: Instant,
) -> (Vec<Event>, Result<(), Failure>) {
    let mut events = Vec::new();
    let outcome = by(deadline, async {
        let (path, codec) =
            (PathAndQuery::from_static("/observer.Observer/GetFlows"), ProstCodec::<Query, Event>::default());
        let mut grpc = Grpc::new(transport.clone());
        let mut stream = grpc
            .server_streaming(tonic::Request::new(query), path, codec)
            .await
            .map_err(refusal)?
            .into_inner();
        while let Some(event) = stream.message().await.map_err(refusal)? {
            if events.len() >= limit {
                return Err(Failure::partial(format!("only the first {limit} were read")));
            }
            events.push(event);
        }
        Ok(())
    })
    .await;
    (events, outcome)
}

fn refusal(status: tonic::Status) -> Failure {
    let kind = match status.code() {
        Code::Unauthenticated | Code::PermissionDenied => SourceStatus::Denied,
        Code::DeadlineExceeded => SourceStatus::TimedOut,
        _ => SourceStatus::Failed,
    };
    Failure::new(kind, format!("{:?}: {}", status.code(), cut(status.message(), 400)))
}
