//! The tools that look through the frozen context.

use std::{cmp::Reverse, collections::HashSet};

use inquest_diagnosis::examination::{Exhibit, Tone};
use inquest_schemas::{EvidenceKind, ObjectRef};

use super::Outcome;
use crate::{
    handles::{Handles, handle},
    selector::preview,
    terms::{search, terms},
};

const MAX_RESULTS: usize = 60;
const COLLECTABLE: [&str; 7] =
    ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Service", "Node"];

pub fn inspect(handles: &Handles, value: &str) -> Outcome {
    if let Some((position, exhibit)) = handles.exhibit(value) {
        return Outcome::of(whole(position, exhibit), "It is empty.");
    }
    let owner = handles.object(value);
    let mut about: Vec<_> =
        handles.exhibits().iter().enumerate().filter(|(_, each)| Some(&each.owner) == owner).collect();
    about.sort_by_key(|(_, exhibit)| Reverse(exhibit.lines.iter().map(|line| line.tone).max()));
    let previews = about.into_iter().map(|(position, exhibit)| {
        (None, format!("{} {}: {}", handle(position), handles.shortened(&exhibit.title), preview(exhibit)))
    });
    Outcome::of(previews, "Nothing has that name. Give a handle such as E1.")
}

fn whole(position: usize, exhibit: &Exhibit) -> impl Iterator<Item = (Option<usize>, String)> {
    exhibit.lines.iter().map(move |line| (Some(position), line.text.clone()))
}

fn of_kinds<'a>(handles: &'a Handles, kinds: &[EvidenceKind]) -> Vec<(usize, &'a Exhibit)> {
    let mut found: Vec<_> =
        handles.exhibits().iter().enumerate().filter(|(_, each)| kinds.contains(&each.kind)).collect();
    found.sort_by_key(|(_, exhibit)| (!exhibit.cited, exhibit.distance.is_none()));
    found
}

/// Lines that differ only in their figures are shown once for each workload.
pub fn search_logs(handles: &Handles, query: &str) -> Outcome {
    let exhibits = of_kinds(handles, &[EvidenceKind::Log, EvidenceKind::Event, EvidenceKind::OomKill]);
    let lines = exhibits
        .iter()
        .flat_map(|(position, exhibit)| exhibit.lines.iter().map(move |line| (*position, *exhibit, line)));
    let mut lines: Vec<_> = lines.filter(|(.., line)| line.tone != Tone::Withheld).collect();
    lines.sort_by_key(|(.., line)| Reverse(line.tone));
    let found =
        search(query, lines.iter().map(|(_, exhibit, line)| format!("{} {}", exhibit.owner.name, line.text)));
    let mut seen = HashSet::new();
    let distinct = found.into_iter().map(|index| lines[index]).filter(|(_, exhibit, line)| {
        let words: Vec<_> =
            terms(&line.text).into_iter().filter(|term| !term.contains(char::is_numeric)).collect();
        seen.insert((&exhibit.owner, words))
    });
    let results = distinct.take(MAX_RESULTS).map(|(position, _, line)| (Some(position), line.text.clone()));
    Outcome::of(results, "No line has those words. Try words that a log would use, such as error or timeout.")
}

pub fn query_metrics(handles: &Handles, query: &str) -> Outcome {
    let exhibits = of_kinds(handles, &[EvidenceKind::Series, EvidenceKind::Calls]);
    let headed: Vec<_> = exhibits
        .iter()
        .filter_map(|(position, exhibit)| Some((*position, exhibit, &exhibit.lines.first()?.text)))
        .collect();
    let found = search(query, headed.iter().map(|(_, exhibit, head)| format!("{} {head}", exhibit.title)));
    let results =
        found.into_iter().take(MAX_RESULTS).map(|index| (Some(headed[index].0), headed[index].2.clone()));
    Outcome::of(
        results,
        "No metric has those words. Give a service's name with cpu, memory, latency or errors.",
    )
}

pub fn trace(handles: &Handles, value: &str) -> Outcome {
    let traces = of_kinds(handles, &[EvidenceKind::Trace]);
    let text =
        |exhibit: &Exhibit| exhibit.lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join(" ");
    let best =
        || search(value, traces.iter().map(|(_, exhibit)| text(exhibit))).first().map(|index| traces[*index]);
    let found =
        handles.exhibit(value).filter(|(_, exhibit)| exhibit.kind == EvidenceKind::Trace).or_else(best);
    let lines = found.into_iter().flat_map(|(position, exhibit)| whole(position, exhibit));
    Outcome::of(lines, "No trace fits that. Give a service's name.")
}

/// The target is a well-formed name in a namespace that the context already touches.
pub fn collect(handles: &Handles, value: &str) -> Outcome {
    let home = handles.context.scope.subject.home_namespace();
    let parts: Vec<_> = value.split('/').collect();
    let (namespace, kind, name) = match parts[..] {
        [kind, name] => (home, kind, name),
        [namespace, kind, name] => (Some(namespace), kind, name),
        _ => (None, "", ""),
    };
    let is_name = (1..=253).contains(&name.len())
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c));
    let is_known = namespace.is_some()
        && (namespace == home
            || handles
                .exhibits()
                .iter()
                .any(|each| each.distance.is_some() && each.owner.namespace.as_deref() == namespace));
    let kind = COLLECTABLE.into_iter().find(|each| each.eq_ignore_ascii_case(kind));
    let Some(kind) = kind.filter(|kind| is_name && (is_known || *kind == "Node")) else {
        return Outcome::refused(
            "Give a workload or Service of this namespace, or a node, such as deployment/cart.",
        );
    };
    let target = ObjectRef::new(kind, namespace.filter(|_| kind != "Node"), name);
    let is_its_log =
        |exhibit: &Exhibit| exhibit.kind == EvidenceKind::Log && exhibit.owner.same_name(&target);
    if target.same_name(&handles.dossier.rules.subject) || handles.exhibits().iter().any(is_its_log) {
        return Outcome::refused("That was collected already. Call inspect_evidence with its name.");
    }
    Outcome::Collect(target)
}
