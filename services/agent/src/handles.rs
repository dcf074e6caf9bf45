//! The short names by which a model speaks of evidence and of objects.

use std::{collections::BTreeSet, sync::LazyLock};

use inquest_diagnosis::examination::{Dossier, Exhibit};
use inquest_schemas::{Context, ObjectRef};
use regex::{Captures, Regex};

pub struct Handles<'a> {
    pub context: &'a Context,
    /// Its exhibits are E1, E2 and so on.
    pub dossier: Dossier,
}

pub fn handle(position: usize) -> String {
    format!("E{}", position + 1)
}

/// The number in `E3`, `[e3]` or `K3`, less one.
pub fn position(letter: char, text: &str) -> Option<usize> {
    let bare = text.trim_matches(|c: char| !c.is_alphanumeric()).to_ascii_uppercase();
    bare.strip_prefix(letter)?.parse::<usize>().ok()?.checked_sub(1)
}

impl Handles<'_> {
    pub fn exhibits(&self) -> &[Exhibit] {
        &self.dossier.exhibits
    }

    pub fn exhibit(&self, handle: &str) -> Option<(usize, &Exhibit)> {
        position('E', handle).and_then(|position| Some((position, self.exhibits().get(position)?)))
    }

    /// A handle would mean other evidence in a report.
    pub fn without_handles(&self, text: &str) -> String {
        static CITED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r" ?[\[(]E[0-9]+(?:,? ?E[0-9]+)*[\])]|\b(E[1-9][0-9]{0,2})\b")
                .expect("a valid pattern")
        });
        let replacement = |found: &Captures| match found.get(1) {
            Some(bare) => self.exhibit(bare.as_str()).map_or(bare.as_str(), |_| "the evidence").to_owned(),
            None => String::new(),
        };
        CITED.replace_all(text, replacement).trim().to_owned()
    }

    /// The subject's own and those that it depends on, nearest first.
    pub fn workloads(&self) -> Vec<&ObjectRef> {
        let kinds = ["Deployment", "StatefulSet", "DaemonSet", "Service"];
        let exhibits = self.exhibits().iter().filter(|exhibit| kinds.contains(&exhibit.owner.kind.as_str()));
        let reached: BTreeSet<_> =
            exhibits.filter_map(|exhibit| Some((exhibit.distance?, &exhibit.owner))).collect();
        reached.into_iter().map(|(_, owner)| owner).collect()
    }

    /// `kind/name`, with the namespace only where it is not the subject's.
    pub fn name(&self, object: &ObjectRef) -> String {
        self.shortened(&object.to_string())
    }

    pub fn shortened(&self, text: &str) -> String {
        let Some(home) = self.context.scope.subject.home_namespace() else { return text.to_owned() };
        let prefix = format!("{home}/");
        let words = text
            .split(' ')
            .map(|word| word.strip_prefix(&prefix).filter(|rest| rest.contains('/')).unwrap_or(word));
        words.collect::<Vec<_>>().join(" ")
    }

    /// What a person would fix, given its name or the name of a part of it. Of namesakes, the nearest.
    pub fn object(&self, name: &str) -> Option<&ObjectRef> {
        let name = name.trim().to_lowercase();
        let is_called = |object: &ObjectRef| {
            [object.to_string(), self.name(object), object.name.clone()]
                .iter()
                .any(|each| each.to_lowercase() == name)
        };
        let suspects = self.dossier.rules.suspects.iter().map(|suspect| (&suspect.subject, Some(0)));
        let owners = self.exhibits().iter().map(|exhibit| (&exhibit.owner, exhibit.distance));
        let named = suspects.chain(owners).filter(|(object, _)| is_called(object));
        let nearest = named.min_by_key(|(object, distance)| {
            (
                distance.is_none(),
                !["Deployment", "StatefulSet", "DaemonSet"].contains(&object.kind.as_str()),
                *distance,
            )
        });
        nearest.map(|(object, _)| object).or_else(|| {
            let part = self.context.evidence.iter().find(|item| is_called(&item.subject))?;
            self.exhibits().iter().find(|exhibit| exhibit.id == part.id).map(|exhibit| &exhibit.owner)
        })
    }
}
