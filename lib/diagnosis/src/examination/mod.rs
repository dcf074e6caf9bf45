//! A context as a model is shown it. The gate holds a model's draft to this same text.

mod instructions;
mod object;
mod prose;

use std::collections::{HashMap, HashSet};

use inquest_schemas::{Context, Diagnosis, Evidence, EvidenceId, EvidenceKind, Interval, ObjectRef};

pub use self::{
    instructions::{WITHHELD, showable},
    prose::{Line, Tone, lines},
};
use crate::{
    assessment::{Assessment, overlaps_alert},
    causes,
    drafting::diagnose,
    finding::Effect,
    gate::{is_open, is_supported},
    graph::{Links, Names},
    snapshot::{Snapshot, key},
    subject::is_broad,
};

pub struct Dossier {
    /// What the rules made of the context.
    pub rules: Diagnosis,
    /// The evidence that touches the window.
    pub exhibits: Vec<Exhibit>,
    /// The causes of which the proofs found something.
    found: Vec<&'static str>,
}

pub struct Exhibit {
    pub id: EvidenceId,
    pub kind: EvidenceKind,
    /// Such as `log of shop/pod/web-0`.
    pub title: String,
    /// What a person would fix, if this showed a fault.
    pub owner: ObjectRef,
    pub during: Interval,
    pub lines: Vec<Line>,
    /// Whether the rules' diagnosis rests on it.
    pub cited: bool,
    /// Edges from the subject to its owner. Null when the subject does not depend on that.
    pub distance: Option<usize>,
}

impl Exhibit {
    /// Whether this line of it can support a kind of fault. A spec that merely mentions DNS cannot.
    pub fn shows_fault(&self, line: &Line) -> bool {
        line.tone == Tone::Trouble
            || self.cited && matches!(self.kind, EvidenceKind::Series | EvidenceKind::Calls)
    }
}

impl Dossier {
    /// The ids that the gate could accept from a model that has inspected these.
    pub fn nameable_causes(&self, inspected: &[EvidenceId]) -> Vec<&'static str> {
        let seen = self.exhibits.iter().filter(|exhibit| inspected.contains(&exhibit.id));
        let faults = seen.flat_map(|exhibit| exhibit.lines.iter().filter(|line| exhibit.shows_fault(line)));
        let faults = faults.map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
        let ids = causes::all().map(|cause| cause.id);
        ids.filter(|id| self.found.contains(id) || is_open(id) && is_supported(id, &faults)).collect()
    }

    pub fn of(context: &Context) -> Self {
        let snapshot = Snapshot::new(&context.scope, &context.evidence);
        let links = Links::new(&snapshot);
        let assessment = Assessment::new(&snapshot, &links);
        let examiner = Examiner::new(&assessment, context);
        let in_window = context.evidence.iter().filter(|item| context.scope.covers(&item.during));
        Self {
            exhibits: in_window.map(|item| examiner.exhibit(item)).collect(),
            found: assessment.blamed.iter().map(|judged| judged.cause.id).collect(),
            rules: examiner.rules,
        }
    }
}

pub(crate) struct Examiner<'a> {
    pub assessment: &'a Assessment<'a>,
    pub rules: Diagnosis,
    cited: HashSet<EvidenceId>,
    names: Names<'a>,
    /// By each top owner's key, the nearest part of it that the subject depends on, and how near.
    nearest: HashMap<String, (usize, &'a ObjectRef)>,
}

impl<'a> Examiner<'a> {
    pub fn new(assessment: &'a Assessment<'a>, context: &Context) -> Self {
        let snapshot = assessment.snapshot;
        let rules = diagnose(assessment, &context.sources);
        let cited = (rules.cause.iter().flat_map(|cause| &cause.citations))
            .chain(rules.suspects.iter().flat_map(|suspect| &suspect.citations))
            .chain(rules.changes.iter().flat_map(|change| &change.citations));
        let mut nearest = HashMap::new();
        for entity in assessment.reach.entities() {
            let here = (assessment.reach.path(entity).map_or(0, |path| path.len()), entity);
            let best = nearest.entry(key(&snapshot.top_owner(entity))).or_insert(here);
            *best = here.min(*best);
        }
        Self { cited: cited.cloned().collect(), names: Names::new(snapshot), nearest, assessment, rules }
    }

    /// The part of `owner` through which the subject depends on it.
    pub fn reached(&self, owner: &ObjectRef) -> Option<&'a ObjectRef> {
        self.nearest.get(&key(owner)).map(|(_, entity)| *entity)
    }

    pub fn exhibit(&self, item: &Evidence) -> Exhibit {
        let owner = self.owner(&item.subject);
        let cited = self.cited.contains(&item.id);
        let mut lines = lines(item);
        for line in &mut lines {
            line.tone = self.tone(line, item, cited);
        }
        Exhibit {
            id: item.id.clone(),
            kind: item.kind,
            title: prose::title(item),
            during: item.during,
            distance: self.nearest.get(&key(&owner)).map(|(distance, _)| *distance),
            owner,
            lines,
            cited,
        }
    }

    fn owner(&self, subject: &ObjectRef) -> ObjectRef {
        let snapshot = self.assessment.snapshot;
        // Telemetry names a service where it means the workload.
        let is_observed_name = subject.kind == "Service" && subject.uid.is_none();
        if is_observed_name {
            self.names.workload(subject.namespace.as_deref(), &subject.name)
        } else {
            snapshot.top_owner(subject)
        }
    }

    /// What a line shows by itself, weighed against the alert and the rules' own reading.
    fn tone(&self, line: &Line, item: &Evidence, cited: bool) -> Tone {
        let scope = self.assessment.snapshot.scope;
        let is_alerted = !scope.alerts.is_empty();
        let effect = Effect::ended(line.during.unwrap_or(item.during));
        match line.tone {
            Tone::Plain | Tone::Withheld => line.tone,
            _ if is_alerted && !scope.alerts.iter().any(|alert| overlaps_alert(effect, alert)) => Tone::Past,
            // With an alert on this very thing, the baseline may already lie inside the fault.
            Tone::Usual if cited || is_alerted && !is_broad(&scope.subject) => Tone::Trouble,
            tone => tone,
        }
    }
}
