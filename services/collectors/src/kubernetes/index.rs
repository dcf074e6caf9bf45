//! A view sorted by name, and into families: a workload, what it owns, and what shares its name.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use inquest_redact::Secrets;
use inquest_schemas::{ObjectRef, Scope, likely_cron_job, likely_owner};

use super::{Object, Occurrence, Past, View};

/// Namespace (empty for none), kind and name.
pub type Key<'a> = (&'a str, &'a str, &'a str);
/// Namespace and name.
pub type Family<'a> = (&'a str, &'a str);

pub fn key(id: &ObjectRef) -> Key<'_> {
    (id.namespace.as_deref().unwrap_or(""), &id.kind, &id.name)
}

/// Everything known under one name. The object may be gone.
pub struct Member<'a> {
    pub id: &'a ObjectRef,
    pub current: Option<&'a Arc<Object>>,
    /// Oldest first.
    pub past: Vec<&'a Past>,
    pub events: Vec<&'a Occurrence>,
    pub troubled: bool,
}

impl<'a> Member<'a> {
    /// Its current state, or else its last.
    pub fn object(&self) -> Option<&'a Object> {
        self.current.or(self.past.last().map(|past| &past.object)).map(Arc::as_ref)
    }
}

pub struct Index<'a> {
    pub members: BTreeMap<Key<'a>, Member<'a>>,
    pub families: BTreeMap<Family<'a>, Vec<Key<'a>>>,
    /// Families by namespace and name, for names that do not live as long as the view.
    names: HashMap<&'a str, HashMap<&'a str, Family<'a>>>,
    /// From a Service's family to the families whose pods it selects.
    pub selects: BTreeMap<Family<'a>, BTreeSet<Family<'a>>>,
    pub selected_by: BTreeMap<Family<'a>, BTreeSet<Family<'a>>>,
}

impl<'a> Index<'a> {
    pub fn new(view: &'a View, scope: &Scope) -> Self {
        let mut index = Self {
            members: BTreeMap::new(),
            families: BTreeMap::new(),
            names: HashMap::new(),
            selects: BTreeMap::new(),
            selected_by: BTreeMap::new(),
        };
        for object in &view.objects {
            let member = index.member(&object.id);
            member.current = Some(object);
            member.troubled = object.troubled || object.restarted_since(scope.window.from);
        }
        let mut past: Vec<&Past> = view.past.iter().filter(|past| scope.covers(&past.during)).collect();
        past.sort_by_key(|past| (past.during.to, past.object.version));
        for past in past {
            let member = index.member(&past.object.id);
            member.past.push(past);
            member.troubled |= past.object.troubled && past.object.kind.name == "Pod";
        }
        for occurrence in view.events.iter().filter(|occurrence| scope.covers(&occurrence.during)) {
            let member = index.member(&occurrence.subject);
            member.events.push(occurrence);
            member.troubled |= occurrence.event.warning;
        }
        for pod in &view.logged {
            index.member(pod);
        }
        let namespaced = index.members.keys().filter(|(namespace, ..)| !namespace.is_empty());
        for (family, key) in namespaced.map(|key| (index.family_of(*key), *key)).collect::<Vec<_>>() {
            index.families.entry(family).or_default().push(key);
            index.names.entry(family.0).or_default().insert(family.1, family);
        }
        index.link_services();
        index
    }

    fn member(&mut self, id: &'a ObjectRef) -> &mut Member<'a> {
        let new = || Member { id, current: None, past: Vec::new(), events: Vec::new(), troubled: false };
        self.members.entry(key(id)).or_insert_with(new)
    }

    /// The object's owners, nearest first. The last may be known only by name.
    pub fn owners(&self, key: Key<'a>) -> impl Iterator<Item = Key<'a>> {
        let owner = |key: &Key<'a>| {
            let (kind, name) = self.members.get(key)?.object()?.owner.as_ref()?;
            // A node owns its static pods.
            (kind != "Node").then_some((key.0, kind.as_str(), name.as_str()))
        };
        // The limit ends a cycle.
        std::iter::successors(owner(&key), owner).take(4)
    }

    pub fn family_of(&self, key: Key<'a>) -> Family<'a> {
        let top @ (namespace, kind, name) = self.owners(key).last().unwrap_or(key);
        let guess = match kind {
            "Pod" => likely_owner(name).map(|owner| owner.name),
            _ if self.members.get(&top).is_some_and(|member| member.object().is_some()) => None,
            "ReplicaSet" => name.rsplit_once('-').map(|(deployment, _)| deployment),
            "Job" => likely_cron_job(name),
            _ => None,
        };
        (namespace, guess.unwrap_or(name))
    }

    /// What a pod may echo: the secrets in its spec, and in the ConfigMaps that it reads.
    pub fn secrets_of(&self, key: Key<'a>) -> Secrets {
        let Some(pod) = self.members[&key].object() else { return Secrets::default() };
        let (mut secrets, names) = (pod.secrets().clone(), pod.references());
        for (_, map) in
            self.of_kind(key.0, "ConfigMap").filter(|(map, _)| names.iter().any(|name| name == map.2))
        {
            // A running pod still holds the values that it started with.
            let states = map.object().into_iter().chain(map.past.iter().map(|past| &*past.object));
            states.for_each(|state| secrets.absorb(state.secrets()));
        }
        secrets
    }

    pub fn family_named(&self, namespace: &str, name: &str) -> Option<Family<'a>> {
        self.names.get(namespace)?.get(name).copied()
    }

    /// The members of one kind in a namespace, by name.
    pub fn of_kind(&self, namespace: &'a str, kind: &'a str) -> impl Iterator<Item = (Key<'a>, &Member<'a>)> {
        let from_first = self.members.range((namespace, kind, "")..).map(|(key, member)| (*key, member));
        from_first.take_while(move |(key, _)| (key.0, key.1) == (namespace, kind))
    }

    fn link_services(&mut self) {
        let mut labelled: HashMap<_, Vec<(&Object, Family)>> = HashMap::new();
        let mut services = Vec::new();
        for (family, keys) in &self.families {
            for object in keys.iter().filter_map(|key| self.members[key].object()) {
                match object.kind.name {
                    "Service" => services.push((object, *family)),
                    _ => object.labels.iter().for_each(|label| {
                        labelled.entry((family.0, label)).or_default().push((object, *family));
                    }),
                }
            }
        }
        for (service, family) in services {
            let bearers = |label| labelled.get(&(family.0, label)).map_or(&[][..], Vec::as_slice);
            let Some(fewest) = service.labels.iter().map(bearers).min_by_key(|pods| pods.len()) else {
                continue;
            };
            let mut has_endpoint = false;
            for (pod, workload) in fewest {
                if service.labels.iter().all(|label| pod.labels.contains(label)) {
                    has_endpoint |= !pod.troubled && self.members[&key(&pod.id)].current.is_some();
                    self.selects.entry(family).or_default().insert(*workload);
                    self.selected_by.entry(*workload).or_default().insert(family);
                }
            }
            self.member(&service.id).troubled |= !has_endpoint;
        }
    }
}
