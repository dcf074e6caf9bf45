//! One revision of an incident, with its evidence ordered by how much it matters.

use std::collections::{HashMap, HashSet};

use inquest_render::{handles, name, printable};
use inquest_schemas::{
    Context, Evidence, EvidenceId, EvidenceKind, Graph, IncidentId, ObjectRef, RelationKind, Report,
};
use jiff::Timestamp;
use maud::{Markup, html};

pub struct Case<'a> {
    pub report: &'a Report,
    /// Absent in a failed incident, and when it cannot be read.
    pub context: Option<&'a Context>,
    pub cited: Vec<&'a EvidenceId>,
    /// What is cited, then what is about the cause, then what is about the subject.
    relevant: Vec<&'a Evidence>,
}

type Name<'a> = (Option<&'a str>, &'a str);

impl<'a> Case<'a> {
    pub fn new(report: &'a Report, context: Option<&'a Context>) -> Self {
        let (cited, diagnosis) = (handles(report), &report.diagnosis);
        let mut ranked = Vec::new();
        if let Some(context) = context {
            let places: HashMap<_, _> = cited.iter().copied().zip(0..).collect();
            let foci = diagnosis.cause.iter().map(|cause| &cause.subject).chain([&diagnosis.subject]);
            let families = Vec::from_iter(foci.map(|focus| family(&context.graph, focus)));
            let everything = diagnosis.cause.is_none()
                && ["Namespace", "Cluster"].contains(&diagnosis.subject.kind.as_str());
            ranked.extend(context.evidence.iter().filter_map(|item| {
                let near = || families.iter().position(|names| names.contains(&name_of(&item.subject)));
                let near = || near().or(everything.then_some(families.len())).map(|rank| cited.len() + rank);
                Some((places.get(&item.id).copied().or_else(near)?, item))
            }));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Self { report, context, cited, relevant: ranked.into_iter().map(|(_, item)| item).collect() }
    }

    pub fn relevant(&self, kinds: &'static [EvidenceKind]) -> impl Iterator<Item = &'a Evidence> {
        self.relevant.iter().copied().filter(|item| kinds.contains(&item.kind))
    }

    pub fn collected(&self) -> &'a [Evidence] {
        self.context.map_or(&[], |context| &context.evidence)
    }

    pub fn cites(&self, id: &EvidenceId) -> bool {
        self.cited.contains(&id)
    }

    pub fn blamed(&self) -> Option<&'a ObjectRef> {
        self.report.diagnosis.cause.as_ref().map(|cause| &cause.subject)
    }

    pub fn onset(&self) -> Option<Timestamp> {
        self.report.diagnosis.timing.map(|timing| timing.onset)
    }

    pub fn href(&self, id: &EvidenceId) -> String {
        evidence_href(self.report.incident_id, id)
    }

    /// A link that reads as the evidence's handle or, if it is not cited, as the start of its hash.
    pub fn link(&self, id: &EvidenceId) -> Markup {
        let handle = self.cited.iter().position(|cited| *cited == id).map(|index| format!("E{}", index + 1));
        html! {
            a.cite.uncited[handle.is_none()] href=(self.href(id)) data-evidence {
                (handle.clone().unwrap_or_else(|| format!("{:.6}", id.0)))
            }
        }
    }
}

pub fn evidence_href(incident: IncidentId, id: &EvidenceId) -> String {
    format!(
        "/incidents/{incident}/evidence/{}",
        String::from_iter(url::form_urlencoded::byte_serialize(id.0.as_bytes()))
    )
}

pub fn revision_href(report: &Report) -> String {
    format!("/incidents/{}/revisions/{}", report.incident_id, report.revision)
}

pub fn named(object: &ObjectRef) -> String {
    printable(&name(object))
}

/// Without the kind, since metrics and spans know a workload and its Service only by their name.
fn name_of(object: &ObjectRef) -> Name<'_> {
    (object.namespace.as_deref(), &object.name)
}

/// An object, and all that it owns or selects.
fn family<'a>(graph: &'a Graph, head: &'a ObjectRef) -> HashSet<Name<'a>> {
    let heads = graph.entities.iter().filter(|entity| name_of(&entity.object) == name_of(head));
    let mut keys: HashSet<&str> = heads.map(|entity| entity.key.as_str()).collect();
    let ties =
        graph.relations.iter().filter(|tie| matches!(tie.kind, RelationKind::Owns | RelationKind::Selects));
    let mut known = 0;
    while std::mem::replace(&mut known, keys.len()) < keys.len() {
        for tie in ties.clone() {
            if keys.contains(tie.from.as_str()) {
                keys.insert(&tie.to);
            }
        }
    }
    let members = graph.entities.iter().filter(|entity| keys.contains(entity.key.as_str()));
    members.map(|entity| name_of(&entity.object)).chain([name_of(head)]).collect()
}
