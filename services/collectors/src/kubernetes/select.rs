//! Chooses, within a budget, the objects that a request is about and the pods whose logs to read.

mod cluster_level;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use inquest_http::Failure;
use inquest_schemas::{Gap, ObjectRef, messages::Request};

pub use self::cluster_level::SYSTEM_LABELS;
use super::{
    index::{Family, Index, Key, key},
    kinds::Kind,
};

const MAX_OBJECTS: usize = 2000;
const MAX_PODS_OF_NODE: usize = 250;
/// How many troubled pods of a workload are kept, and how many healthy ones. Doubled for a target.
const POD_SAMPLE: (usize, usize) = (10, 5);
const RECENT_REVISIONS: usize = 5;
const LOGGED_PODS_OF_TARGET: usize = 4;
const LOGGED_TROUBLED_WORKLOADS: usize = 10;
const MAX_LOGGED_PODS: usize = 100;

#[derive(Default)]
pub struct Selection<'a> {
    /// Most relevant first.
    pub chosen: Vec<Key<'a>>,
    pub logged: Vec<Key<'a>>,
    /// The namespaces to give listings of. The empty name stands for the cluster.
    pub listed: Vec<&'a str>,
    pub gaps: Vec<Gap>,
    /// Whether no state is known of a target, or of a pod that an alert names.
    pub misses_something: bool,
}

pub fn select<'a>(index: &Index<'a>, request: &'a Request) -> Selection<'a> {
    let mut selector = Selector::new(index, request);
    selector.choose_families();
    selector.choose_logs();
    selector.choose_cluster_level();
    let is_known = |key: &Key<'a>| index.members.get(key).is_some_and(|member| member.object().is_some());
    // A target's kind may be a guess, so its family stands in for it.
    let has_kin =
        |key: &Key<'a>| index.families.get(&(key.0, key.2)).is_some_and(|keys| keys.iter().any(is_known));
    let is_missing = |key: &Key<'a>| Kind::named(key.1).is_some() && !is_known(key) && !has_kin(key);
    Selection { misses_something: selector.pinned.iter().any(is_missing), ..selector.selection }
}

struct Selector<'i, 'a> {
    index: &'i Index<'a>,
    request: &'a Request,
    /// The families that the targets belong to or stand for.
    focus: BTreeSet<Family<'a>>,
    /// Objects that are kept whatever the sample: those named, and the pods of a named node.
    pinned: BTreeSet<Key<'a>>,
    /// Namespaces taken whole. The flag says that the namespace is itself a target.
    whole: BTreeMap<&'a str, bool>,
    admitted: BTreeMap<Family<'a>, Vec<Key<'a>>>,
    seen: BTreeSet<Key<'a>>,
    selection: Selection<'a>,
}

impl<'i, 'a> Selector<'i, 'a> {
    fn new(index: &'i Index<'a>, request: &'a Request) -> Self {
        let (focus, pinned, whole, admitted, seen, selection) = Default::default();
        let mut selector = Self { index, request, focus, pinned, whole, admitted, seen, selection };
        for target in &request.targets {
            selector.aim_at(target);
        }
        if let (0, Some(namespace)) = (request.round, request.scope.subject.home_namespace()) {
            for pod in &request.scope.pods {
                selector.pinned.insert((namespace, "Pod", pod));
                selector.focus.insert(index.family_of((namespace, "Pod", pod)));
            }
        }
        selector
    }

    fn aim_at(&mut self, target: &'a ObjectRef) {
        let index = self.index;
        match (target.kind.as_str(), target.home_namespace()) {
            ("Cluster", _) => {
                self.whole.extend(index.families.keys().map(|(namespace, _)| (*namespace, true)))
            }
            ("Namespace" | "Alert", Some(namespace)) => self.whole.extend([(namespace, true)]),
            (_, None) => {
                let on_node = |node: &String| target.kind == "Node" && *node == target.name;
                let pods = index.members.iter().filter(|(_, member)| {
                    member.object().is_some_and(|object| object.node.as_ref().is_some_and(on_node))
                });
                let mut pods: Vec<_> = pods.map(|(key, member)| (!member.troubled, *key)).collect();
                pods.sort();
                self.pinned.extend(pods.into_iter().take(MAX_PODS_OF_NODE).map(|(_, key)| key));
                self.pinned.insert(key(target));
            }
            (kind, Some(namespace)) => {
                let subject = &self.request.scope.subject;
                let already_given = subject.kind == "Cluster" || subject.home_namespace() == Some(namespace);
                if self.request.round == 0 || !already_given {
                    self.whole.entry(namespace).or_insert(false);
                }
                self.pinned.insert(key(target));
                let mut families = vec![index.family_of(key(target))];
                if matches!(kind, "Ingress" | "HTTPRoute" | "HorizontalPodAutoscaler") {
                    families.extend(self.referenced_by(key(target)));
                }
                if matches!(kind, "Service" | "Ingress" | "HTTPRoute") {
                    let selected = families.iter().filter_map(|family| index.selects.get(family));
                    self.focus.extend(selected.flatten());
                }
                self.focus.extend(families);
            }
        }
    }

    fn referenced_by(&self, key: Key<'a>) -> Vec<Family<'a>> {
        let object = self.index.members.get(&key).and_then(|member| member.object());
        let names = object.map(|object| object.references()).unwrap_or_default();
        names.iter().filter_map(|name| self.index.family_named(key.0, name)).collect()
    }

    fn is_troubled(&self, family: &Family<'a>) -> bool {
        self.index.families[family].iter().any(|key| self.index.members[key].troubled)
    }

    fn choose_families(&mut self) {
        let index = self.index;
        let of_pinned: Vec<Family> = self.pinned.iter().map(|key| index.family_of(*key)).collect();
        for family in self.focus.clone() {
            self.admit_with_neighbours(family, true);
        }
        for family in &of_pinned {
            self.admit(*family);
        }
        let mut others: Vec<Family> =
            index.families.keys().filter(|family| self.whole.contains_key(family.0)).copied().collect();
        let is_policy = |key: &Key| matches!(key.1, "ResourceQuota" | "LimitRange" | "NetworkPolicy");
        others.sort_by_cached_key(|family| {
            (!self.is_troubled(family), !index.families[family].iter().any(is_policy))
        });
        // When everything fits, there is no need to find out what refers to what.
        let is_tight = others.iter().map(|family| index.families[family].len()).sum::<usize>() > MAX_OBJECTS;
        for family in &others {
            self.admit_with_neighbours(*family, is_tight && self.is_troubled(family));
        }
        let wanted = others.iter().chain(&of_pinned).filter(|family| index.families.contains_key(family));
        let left_out: BTreeSet<_> = wanted.filter(|family| !self.admitted.contains_key(family)).collect();
        if !left_out.is_empty() {
            let what = format!("{} workloads and other objects", left_out.len());
            let detail = format!("over the budget of {MAX_OBJECTS} objects; healthy ones are left out first");
            self.selection.gaps.push(Failure::partial(detail).gap(what));
        }
        let by_relevance = self.selection.chosen.iter().map(|key| key.0).chain(self.whole.keys().copied());
        let mut unlisted: BTreeSet<&str> = self.whole.keys().copied().collect();
        self.selection.listed = by_relevance.filter(|namespace| unlisted.remove(namespace)).collect();
    }

    fn admit_with_neighbours(&mut self, family: Family<'a>, with_references: bool) {
        if self.selection.chosen.len() >= MAX_OBJECTS {
            return;
        }
        self.admit(family);
        let index = self.index;
        let services =
            [&index.selected_by, &index.selects].into_iter().filter_map(|links| links.get(&family));
        let mut neighbours: BTreeSet<Family> = services.flatten().copied().collect();
        if with_references {
            let mut kinds = BTreeSet::new();
            for key in self.admitted.get(&family).into_iter().flatten().filter(|key| kinds.insert(key.1)) {
                neighbours.extend(self.referenced_by(*key));
            }
        }
        // A Service without its pods would look as if it selected none, so the budget bends for one of them.
        if let Some(workload) = index.selects.get(&family).and_then(BTreeSet::first) {
            self.take(*workload);
        }
        neighbours.into_iter().for_each(|neighbour| self.admit(neighbour));
    }

    fn admit(&mut self, family: Family<'a>) {
        if self.selection.chosen.len() < MAX_OBJECTS {
            self.take(family);
        }
    }

    fn take(&mut self, family: Family<'a>) {
        let index = self.index;
        let Some(keys) = index.families.get(&family).filter(|_| !self.admitted.contains_key(&family)) else {
            return;
        };
        let sample = self.sample(keys, self.focus.contains(&family));
        for key in &sample {
            self.choose(*key);
            index.owners(*key).for_each(|owner| self.choose(owner));
        }
        self.admitted.insert(family, sample);
    }

    fn choose(&mut self, key: Key<'a>) {
        if self.index.members.contains_key(&key) && self.seen.insert(key) {
            self.selection.chosen.push(key);
        }
    }

    /// A family's members, most telling first, with only some of its pods and revisions.
    fn sample(&self, keys: &[Key<'a>], is_focus: bool) -> Vec<Key<'a>> {
        let mut members: Vec<_> = keys.iter().map(|key| (*key, &self.index.members[key])).collect();
        members.sort_by_key(|(_, member)| {
            Reverse(member.object().map(|object| (object.revision, object.created)))
        });
        // Each owner takes its turn, so that the old revision of a rollout is seen beside the new.
        let mut turns = BTreeMap::new();
        let mut ranked = Vec::new();
        for (key, member) in members {
            let owner = member.object().and_then(|object| object.owner.as_ref());
            let turn = count(&mut turns, (key.1, owner, member.troubled));
            let is_ailing = member.current.is_some_and(|object| object.troubled);
            ranked.push((!self.pinned.contains(&key), !member.troubled, !is_ailing, turn, key, member));
        }
        ranked.sort_by_key(|(unpinned, healthy, well, turn, ..)| (*unpinned, *healthy, *well, *turn));
        let mut taken = BTreeMap::new();
        ranked.retain(|(unpinned, _, _, _, key, member)| {
            let limit = match key.1 {
                "Pod" if member.troubled => POD_SAMPLE.0 << usize::from(is_focus),
                "Pod" => POD_SAMPLE.1 << usize::from(is_focus),
                "ReplicaSet" | "ControllerRevision" | "Job" => RECENT_REVISIONS,
                _ => MAX_OBJECTS / 20,
            };
            !unpinned || count(&mut taken, (key.1, member.troubled, member.current.is_some())) < limit
        });
        ranked.into_iter().map(|(.., key, _)| key).collect()
    }

    fn choose_logs(&mut self) {
        let index = self.index;
        let mut ranked = Vec::new();
        for (family, sample) in &self.admitted {
            let mut pods: Vec<Key> = sample.iter().copied().filter(|key| key.1 == "Pod").collect();
            // A pod that is gone, or never started, has no log to give unless a file holds it.
            let has_run = |key: &Key<'a>| {
                let object = index.members[key].current;
                object.is_some_and(|pod| pod.containers.iter().any(|each| each.latest_run.is_some()))
            };
            pods.sort_by_key(|key| !has_run(key));
            let Some(first) = pods.first() else { continue };
            let is_troubled = index.members[first].troubled;
            let whole = self.whole.get(family.0);
            let (rank, wanted) = match (self.focus.contains(family), is_troubled) {
                (true, _) => (0, LOGGED_PODS_OF_TARGET),
                (_, true) if whole == Some(&true) => (1, 1),
                (_, true) if whole.is_some() || self.pinned.contains(first) => (2, 1),
                _ if whole == Some(&true) => (3, 1),
                _ => continue,
            };
            ranked.extend(pods.iter().take(wanted).map(|key| (rank, !has_run(key), *key)));
        }
        ranked.sort_by_key(|(rank, is_silent, _)| (*rank, *is_silent));
        let mut bystanders = 0..LOGGED_TROUBLED_WORKLOADS;
        ranked.retain(|(rank, ..)| *rank != 2 || bystanders.next().is_some());
        let wanted = ranked.into_iter().map(|(.., key)| key).collect();
        self.selection.logged = self.limited(wanted, MAX_LOGGED_PODS, "logs of pods");
    }

    fn limited(&mut self, mut keys: Vec<Key<'a>>, limit: usize, what: &str) -> Vec<Key<'a>> {
        if keys.len() > limit {
            let detail = format!("only the {limit} most relevant of {} are kept", keys.len());
            self.selection.gaps.push(Failure::partial(detail).gap(what));
            keys.truncate(limit);
        }
        keys
    }
}

/// How many times `key` was counted before.
fn count<K: Ord>(counts: &mut BTreeMap<K, usize>, key: K) -> usize {
    *counts.entry(key).and_modify(|count| *count += 1).or_insert(0)
}
