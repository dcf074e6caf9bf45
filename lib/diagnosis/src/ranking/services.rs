//! Telemetry sorted by the service that it is about, and the calls between services.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use inquest_schemas::{Calls, ObjectRef, RelationKind, Series, Signal, likely_owner};

use super::{Thresholds, clock::Clock, rise::Reading};
use crate::{
    graph::{Links, Names},
    snapshot::{Seen, Snapshot, same_object},
    subject::{self, is_broad},
};

/// A workload, or a service that only telemetry names. Others are named by their place in `Services::all`.
pub struct Service<'a> {
    pub id: ObjectRef,
    pub callees: BTreeSet<usize>,
    pub nodes: BTreeSet<&'a str>,
    series: Vec<(Signal, Seen<'a, Series>)>,
    /// The calls that it served.
    pub calls: Vec<Seen<'a, Calls>>,
    /// Whether the subject is it, or depends on it.
    pub in_reach: bool,
}

impl<'a> Service<'a> {
    pub fn series(&self, wanted: Signal) -> impl Iterator<Item = Seen<'a, Series>> {
        self.series.iter().filter(move |(signal, _)| *signal == wanted).map(|(_, series)| *series)
    }

    /// Whether anything measures how long its calls take.
    pub fn is_timed(&self) -> bool {
        !self.calls.is_empty() || self.series(Signal::LatencySeconds).next().is_some()
    }
}

pub struct Services<'a> {
    pub snapshot: &'a Snapshot<'a>,
    pub clock: Clock,
    pub thresholds: Thresholds,
    pub all: Vec<Service<'a>>,
    /// Null when the subject is not one service.
    pub subject: Option<usize>,
    /// Each node's own series.
    pub nodes: BTreeMap<&'a str, Vec<(Signal, Seen<'a, Series>)>>,
    names: Names<'a>,
    places: HashMap<ObjectRef, usize>,
    /// The workload behind each Kubernetes Service.
    backends: HashMap<ObjectRef, ObjectRef>,
}

impl<'a> Services<'a> {
    pub fn new(snapshot: &'a Snapshot<'a>, links: &Links, thresholds: Thresholds) -> Self {
        let ends = |wanted: RelationKind| {
            let edges = links.edges().filter(move |edge| edge.kind == wanted);
            edges.map(|edge| (&links.entities()[edge.from], &links.entities()[edge.to]))
        };
        let mut this = Self {
            snapshot,
            clock: Clock::new(snapshot.scope),
            thresholds,
            all: Vec::new(),
            subject: None,
            nodes: BTreeMap::new(),
            names: Names::new(snapshot),
            places: HashMap::new(),
            backends: ends(RelationKind::Selects).map(|(from, to)| (from.clone(), to.clone())).collect(),
        };
        for (caller, callee) in ends(RelationKind::Calls) {
            let (caller, callee) = (this.intern(caller), this.intern(callee));
            this.all[caller].callees.extend((caller != callee).then_some(callee));
        }
        for calls in snapshot.calls() {
            let place = this
                .intern(&this.names.workload(calls.evidence.subject.namespace.as_deref(), &calls.service));
            this.all[place].calls.push(calls);
        }
        for signal in Signal::ALL {
            snapshot.series(signal.metric()).for_each(|series| this.add_series(signal, series));
        }
        for service in &mut this.all {
            service
                .nodes
                .extend(snapshot.pods_of(&service.id).filter_map(|pod| pod.view.spec.node_name.as_deref()));
        }
        this.mark_reach(links);
        this
    }

    fn add_series(&mut self, signal: Signal, series: Seen<'a, Series>) {
        let label = |name: &str| series.body.labels.get(name).map(String::as_str);
        let namespace = label("namespace");
        let pod = label("pod").map(|pod| ObjectRef::new("Pod", namespace, pod));
        let owner = match (label("service"), pod) {
            (Some(service), _) => self.names.workload(namespace, service),
            (None, Some(pod)) if self.snapshot.find(&pod).is_some() => self.snapshot.top_owner(&pod),
            (None, Some(pod)) => {
                self.names.workload(namespace, likely_owner(&pod.name).map_or(&pod.name, |owner| owner.name))
            }
            (None, None) => {
                if let Some(node) = label("node") {
                    self.nodes.entry(node).or_default().push((signal, series));
                }
                return;
            }
        };
        let place = self.intern(&owner);
        self.all[place].series.push((signal, series));
    }

    fn mark_reach(&mut self, links: &Links) {
        // The gate runs a proof again on only what it cites, where the subject may be absent.
        let subject =
            subject::resolve(self.snapshot, links).unwrap_or_else(|| ObjectRef::new("Cluster", None, ""));
        let is_inside = |service: &Service| match subject.kind.as_str() {
            "Node" => service.nodes.contains(subject.name.as_str()),
            _ => subject.kind == "Cluster" || service.id.home_namespace() == Some(&subject.name),
        };
        let starts: Vec<usize> = if is_broad(&subject) || subject.kind == "Node" {
            (0..self.all.len()).filter(|place| is_inside(&self.all[*place])).collect()
        } else {
            self.subject = self.place(&subject);
            let reached = links.reach([&subject]);
            reached.entities().filter_map(|entity| self.place(entity)).collect()
        };
        for place in self.below(starts) {
            self.all[place].in_reach = true;
        }
    }

    fn owner(&self, entity: &ObjectRef) -> ObjectRef {
        self.snapshot.top_owner(self.backends.get(entity).unwrap_or(entity))
    }

    fn place(&self, entity: &ObjectRef) -> Option<usize> {
        self.places.get(&self.owner(entity)).copied()
    }

    fn intern(&mut self, entity: &ObjectRef) -> usize {
        let id = self.owner(entity);
        *self.places.entry(id.clone()).or_insert_with(|| {
            let (callees, nodes) = Default::default();
            self.all.push(Service {
                id,
                callees,
                nodes,
                series: Vec::new(),
                calls: Vec::new(),
                in_reach: false,
            });
            self.all.len() - 1
        })
    }

    /// The service that telemetry calls by this name.
    pub fn named(&self, namespace: Option<&str>, name: &str) -> Option<usize> {
        self.place(&self.names.workload(namespace, name))
    }

    pub fn caller(&self, calls: &Calls) -> Option<usize> {
        calls.caller.as_ref().and_then(|caller| self.named(caller.namespace.as_deref(), &caller.service))
    }

    /// These, and all that they call, directly or not.
    pub fn below(&self, starts: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let (mut waiting, mut found) = (Vec::from_iter(starts), BTreeSet::new());
        while let Some(place) = waiting.pop() {
            if found.insert(place) {
                waiting.extend(&self.all[place].callees);
            }
        }
        found
    }

    /// The objects in which callers feel a service's fault. The newest pod leads, so that its rollout is shown.
    pub fn fronts(&self, service: &Service) -> Vec<ObjectRef> {
        let mut pods: Vec<_> = self.snapshot.pods_of(&service.id).map(|pod| pod.object).collect();
        pods.sort_by_key(|pod| Reverse(pod.created_at()));
        let pods = pods.into_iter().map(|pod| pod.id());
        let fronts = self.backends.iter().filter(|(_, backend)| same_object(backend, &service.id));
        let fronts: BTreeSet<_> = fronts.map(|(front, _)| front).collect();
        pods.chain(fronts).chain([&service.id]).cloned().collect()
    }

    pub fn readings(&self, series: &Series) -> Vec<Reading> {
        let inside = series.points.iter().filter(|(at, _)| self.clock.window.contains(*at));
        inside.map(|&(at, value)| Reading { at, value, count: 1.0 }).collect()
    }
}
