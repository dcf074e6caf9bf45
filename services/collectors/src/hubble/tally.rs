//! Adds flows up by their ends, port and fate, and notes what Hubble did not see.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use inquest_http::Failure;
use inquest_schemas::{Flow, Gap, Interval, ObjectRef, Scope, cut};
use jiff::Timestamp;

use super::messages::{self, DIRECTIONS, DROP_REASONS, DROPPED, End, Event, NODE_CONNECTED, VERDICTS, name};
use crate::provider::{Body, Findings, Observation};

const MAX_KINDS: usize = 500;
const MAX_NAME_BYTES: usize = 253;
const MAX_POLICIES: usize = 4;

pub struct Tally<'a> {
    scope: &'a Scope,
    /// The keys' counts are 0.
    kinds: BTreeMap<Flow, (u64, Interval)>,
    overran: bool,
    silent_nodes: BTreeSet<String>,
    pub gaps: Vec<Gap>,
}

impl<'a> Tally<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self {
            scope,
            kinds: BTreeMap::new(),
            overran: false,
            silent_nodes: BTreeSet::new(),
            gaps: Vec::new(),
        }
    }

    pub fn add(&mut self, event: &Event) {
        self.overran |= event.lost_events.is_some();
        if let Some(status) =
            event.node_status.as_ref().filter(|status| status.state_change != NODE_CONNECTED)
        {
            self.silent_nodes.extend(status.node_names.iter().cloned());
        }
        let at = event.at().map(Interval::at).filter(|at| self.scope.covers(at));
        if let Some((at, kind)) = at.zip(event.flow.as_ref().and_then(kind)) {
            let (count, during) = self.kinds.entry(kind).or_insert((0, at));
            (*count, *during) = (*count + 1, during.hull(&at));
        }
    }

    /// Notes the part of the window that lies before the oldest flow that Hubble still has.
    pub fn reaches_back_to(&mut self, oldest: Option<Timestamp>, why: &str) {
        let window = self.scope.window;
        let to = oldest.map_or(window.to, |oldest| oldest.min(window.to));
        if oldest.is_none() || to > window.from {
            let failure = Failure::partial(format!("{why}, so the lack of a drop proves nothing"));
            self.gaps
                .push(Gap { during: Some(Interval::between(window.from, to)), ..failure.gap("older flows") });
        }
    }

    pub fn findings(mut self, query: &Arc<str>) -> Findings {
        let mut miss = |what: &str, detail: String| self.gaps.push(Failure::partial(detail).gap(what));
        if self.overran {
            miss("lost flows", "Hubble's buffers overran, so the lack of a drop proves nothing".into());
        }
        if let Some(first) = self.silent_nodes.first() {
            let (count, first) = (self.silent_nodes.len(), cut(first, MAX_NAME_BYTES));
            miss(
                "flows of some nodes",
                format!("the relay could not read {count} of the nodes, among them {first}"),
            );
        }
        if self.kinds.len() > MAX_KINDS {
            miss("rarer flows", format!("only {MAX_KINDS} of {} kinds of flow are kept", self.kinds.len()));
        }
        let home = self.scope.subject.home_namespace();
        let mut kinds: Vec<_> = self.kinds.into_iter().collect();
        kinds.sort_by_key(|(flow, (count, _))| {
            let is_near = [&flow.source, &flow.destination].iter().any(|end| end.home_namespace() == home);
            Reverse((is_near, flow.verdict != "FORWARDED", flow.source.kind == "Pod", *count))
        });
        let observation = |(flow, (count, during)): (Flow, _)| Observation {
            query: query.clone(),
            subject: flow.source.clone(),
            during,
            body: Body::Flow(Box::new(Flow { count, ..flow })),
        };
        Findings {
            observations: kinds.into_iter().take(MAX_KINDS).map(observation).collect(),
            gaps: self.gaps,
        }
    }
}

/// Null for what has met no fate yet, and for a reply that got through, whose port says nothing.
fn kind(flow: &messages::Flow) -> Option<Flow> {
    let (verdict, is_dropped) = (name(VERDICTS, flow.verdict)?, flow.verdict == DROPPED);
    if flow.is_reply.unwrap_or(flow.reply) && !is_dropped {
        return None;
    }
    let ports = flow.l4.iter().flat_map(|l4| [("TCP", l4.tcp), ("UDP", l4.udp), ("SCTP", l4.sctp)]);
    let (protocol, port) =
        ports.into_iter().find_map(|(protocol, ports)| Some((protocol, ports?.destination_port))).unzip();
    let ip = flow.ip.as_ref();
    let policy = |policy: &messages::Policy| {
        let namespace = Some(policy.namespace.as_str()).filter(|namespace| !namespace.is_empty());
        let likely =
            if namespace.is_some() { "CiliumNetworkPolicy" } else { "CiliumClusterwideNetworkPolicy" };
        reference(if policy.kind.is_empty() { likely } else { &policy.kind }, namespace, &policy.name)
    };
    let policies = flow.ingress_denied_by.iter().chain(&flow.egress_denied_by);
    Some(Flow {
        source: end(flow.source.as_ref(), ip.map(|ip| &ip.source)),
        destination: end(
            flow.destination.as_ref(),
            flow.destination_names.first().or(ip.map(|ip| &ip.destination)),
        ),
        protocol: protocol.map(Into::into),
        port: port.and_then(|port| port.try_into().ok()),
        verdict: verdict.to_owned(),
        drop_reason: (is_dropped && flow.drop_reason_desc != 0)
            .then(|| name(DROP_REASONS, flow.drop_reason_desc).unwrap_or("OTHER").to_owned()),
        direction: name(DIRECTIONS, flow.traffic_direction).filter(|_| is_dropped).map(str::to_lowercase),
        denied_by: policies.filter(|policy| !policy.name.is_empty()).take(MAX_POLICIES).map(policy).collect(),
        count: 0,
    })
}

fn end(end: Option<&End>, host: Option<&String>) -> ObjectRef {
    match end.filter(|end| !end.pod_name.is_empty()) {
        Some(pod) => reference("Pod", Some(&pod.namespace), &pod.pod_name),
        None => reference("Host", None, host.map_or("unknown", |host| host.trim_end_matches('.'))),
    }
}

fn reference(kind: &str, namespace: Option<&str>, name: &str) -> ObjectRef {
    let short = |text| cut(text, MAX_NAME_BYTES);
    ObjectRef::new(&short(kind), namespace.map(short).as_deref(), &short(name))
}
