//! Runs every proof, and decides which findings can be blamed for the subject's trouble, deepest first.

use std::{cmp::Reverse, collections::HashMap};

use inquest_schemas::{Alert, Cause, Interval, ObjectRef, RelationKind, Verdict};
use jiff::{SignedDuration, Timestamp};

use crate::{
    causes::{self, Declaration},
    finding::{Effect, Finding},
    graph::{Edge, Links, Reach, is_remote},
    impact,
    snapshot::{Object, Snapshot, key, same_object},
    subject::{self, is_broad},
    views::Pod,
};

/// A rule looks back over a range of minutes, so it can begin to fire this long after a fault has ended.
const RULE_LAG: SignedDuration = SignedDuration::from_mins(15);
/// The longest that common rules wait before they fire.
const RULE_WAIT: SignedDuration = SignedDuration::from_mins(75);
/// How much later than its consequence a cause may first be seen.
const ONSET_SLACK: SignedDuration = SignedDuration::from_mins(10);
/// Each costs a walk of the graph.
const MAX_TRACED_SYMPTOMS: usize = 64;

/// A finding, with its place in this incident.
pub struct Judged<'a> {
    pub cause: &'static Declaration,
    pub finding: Finding,
    /// What a report may say of it: its strength, or less when its tie to the alert is loose.
    pub verdict: Verdict,
    /// From the subject to where it bites.
    pub path: Vec<&'a Edge<'a>>,
    /// Whether a deeper finding accounts for it.
    pub explained: bool,
}

impl Judged<'_> {
    pub fn to_cause(&self) -> Cause {
        Cause {
            id: self.cause.id.to_owned(),
            subject: self.finding.subject.clone(),
            summary: self.finding.summary.clone(),
            citations: self.finding.citations(),
            proof: self.finding.proof(),
        }
    }
}

pub struct Assessment<'a> {
    pub snapshot: &'a Snapshot<'a>,
    pub links: &'a Links<'a>,
    /// Null when it was not found.
    pub subject: Option<ObjectRef>,
    pub reach: Reach<'a>,
    /// The findings tied to the subject, the one to report first.
    pub blamed: Vec<Judged<'a>>,
    pub bystanders: Vec<Judged<'a>>,
}

impl<'a> Assessment<'a> {
    pub fn new(snapshot: &'a Snapshot<'a>, links: &'a Links<'a>) -> Self {
        let subject = subject::resolve(snapshot, links);
        let reach = match &subject {
            Some(subject) if is_broad(subject) => {
                links.reach(links.entities().iter().filter(|entity| is_inside(entity, subject)))
            }
            _ => links.reach(&subject),
        };
        let mut this = Self { snapshot, links, subject, reach, blamed: Vec::new(), bystanders: Vec::new() };
        let still_troubled = this.subject.as_ref().is_some_and(|subject| {
            let mut own =
                this.reach.entities().filter(|entity| *entity == subject || is_inside(entity, subject));
            own.any(|entity| impact::stuck_pods(snapshot, entity).next().is_some())
        });
        let (mut blamed, mut bystanders) = (Vec::new(), Vec::new());
        for cause in causes::all() {
            for finding in cause.findings(snapshot) {
                let tie = this.tie(&finding);
                let list = if tie.is_some() { &mut blamed } else { &mut bystanders };
                let (verdict, path) = tie.unwrap_or((finding.strength, Vec::new()));
                // A fault that is over does not account for trouble that goes on.
                let verdict =
                    if finding.effect.recovered && still_troubled { Verdict::Suspected } else { verdict };
                list.push(Judged { cause, finding, verdict, path, explained: false });
            }
        }
        this.blamed = this.rank(blamed);
        this.bystanders = this.rank(bystanders);
        this
    }

    /// How a finding bears on the subject, if it does.
    fn tie(&self, finding: &Finding) -> Option<(Verdict, Vec<&'a Edge<'a>>)> {
        let subject = self.subject.as_ref()?;
        let alerts = &self.snapshot.scope.alerts;
        if !alerts.is_empty() && !alerts.iter().any(|alert| overlaps_alert(finding.effect, alert)) {
            return None;
        }
        // A CronJob's other runs, like a workload's other pods, belong to the same subject.
        let own = same_object(&finding.subject, subject) || is_inside(&finding.subject, subject);
        let path = if own { Vec::new() } else { self.felt_through(&self.reach, finding)? };
        if !is_broad(subject) || alerts.is_empty() || self.is_named_by_alert(finding) {
            return Some((finding.strength, path));
        }
        // The alert names only a namespace, and sharing one is no link: timing can at most raise suspicion.
        let onset = finding.effect.during.from;
        let coincides = alerts.iter().any(|alert| alert.starts_at.duration_since(onset) <= RULE_WAIT);
        coincides.then_some((Verdict::Suspected, path))
    }

    /// The shortest path along which the start of `reach` feels a finding.
    fn felt_through(&self, reach: &Reach<'a>, finding: &Finding) -> Option<Vec<&'a Edge<'a>>> {
        let paths = finding.bites.iter().filter_map(|bitten| Some((bitten, reach.path(bitten)?)));
        paths
            .filter(|(_, path)| path.iter().all(|edge| edge.during.overlaps(&finding.effect.during)))
            .filter(|(_, path)| !self.passes_stalled_caller(path))
            .filter(|(bitten, path)| !is_remote(path) || self.impairs(finding, bitten))
            .map(|(_, path)| path)
            .min_by_key(|path| (is_remote(path), path.len()))
    }

    /// Pods that have never started have called nothing, so no dependency accounts for their trouble.
    fn passes_stalled_caller(&self, path: &[&Edge]) -> bool {
        path.iter().enumerate().filter(|(_, edge)| edge.kind == RelationKind::Calls).any(|(step, edge)| {
            let caller = &self.links.entities()[edge.from];
            let none_serves = || self.snapshot.readiness(caller).is_some_and(|pods| pods.ready == 0);
            impact::stuck_pods(self.snapshot, caller).any(|pod| !pod.has_run())
                && (step == 0 || none_serves())
        })
    }

    /// Whether callers would notice. They do not notice new pods that fail while the old ones serve.
    fn impairs(&self, finding: &Finding, bitten: &ObjectRef) -> bool {
        let owner = self.snapshot.top_owner(bitten);
        let Some(pods) = self.snapshot.readiness(&owner) else {
            return !matches!(owner.kind.as_str(), "Job" | "CronJob");
        };
        let pod = self.snapshot.find(bitten).and_then(Object::view::<Pod>);
        let has_run = pod.is_some_and(|pod| {
            pod.status
                .container_statuses
                .iter()
                .any(|status| status.restart_count > 0 || status.state.waiting.is_none())
        });
        let in_rollout = pods.existing > pods.desired;
        let outlived = || {
            self.snapshot
                .pods_of(&owner)
                .any(|other| other.is_ready() && other.object.created_at() < finding.effect.during.from)
        };
        let was_serving = pod.is_some_and(|pod| {
            let beside_old_pods = if pod.object.is_gone() { outlived() } else { in_rollout };
            pod.is_ready() || has_run && !beside_old_pods
        });
        was_serving || !finding.effect.recovered && pods.ready * 2 <= pods.desired
    }

    fn is_named_by_alert(&self, finding: &Finding) -> bool {
        let cited = finding
            .citations()
            .into_iter()
            .filter_map(|id| self.snapshot.evidence(&id))
            .map(|item| &item.subject);
        let names: Vec<_> = cited
            .filter(|object| object.namespace.is_some())
            .chain([&finding.subject])
            .map(|object| &object.name)
            .collect();
        let labels = self.snapshot.scope.alerts.iter().flat_map(|alert| &alert.labels);
        labels.filter(|(label, _)| !label.ends_with("namespace")).any(|(_, value)| names.contains(&value))
    }

    /// Merges replicas' findings, and puts the deepest first.
    fn rank(&self, findings: Vec<Judged<'a>>) -> Vec<Judged<'a>> {
        let mut findings = merge(findings, &self.snapshot.scope.pods);
        for (position, explained) in self.explained(&findings).into_iter().enumerate() {
            findings[position].explained = explained;
        }
        let broad = self.subject.as_ref().is_none_or(is_broad);
        findings.sort_by_key(|judged| {
            let Judged { cause, finding, .. } = judged;
            // The subject's own fault, or its own unexplained crash, comes before any fault of a dependency.
            let calls = judged.path.iter().filter(|edge| edge.kind == RelationKind::Calls).count();
            let own = !broad && calls == 0 && (finding.strength == Verdict::Proven || cause.symptom);
            let strength = Reverse((own, judged.verdict, finding.strength, !cause.symptom));
            let width = Reverse((is_alerted(finding, &self.snapshot.scope.pods), finding.bites.len()));
            // The ranking comes after every fault that goes on or is proven, and before those that merely were.
            let is_faint = finding.effect.recovered && judged.verdict < Verdict::Proven;
            let tier = if cause.ranked { 1 } else { 2 * u8::from(is_faint) };
            (
                judged.explained,
                tier,
                finding.effect.recovered,
                strength,
                calls,
                width,
                finding.effect.during.from,
            )
        });
        findings
    }

    fn explained(&self, findings: &[Judged<'a>]) -> Vec<bool> {
        let mut biting = HashMap::<String, Vec<usize>>::new();
        for (position, judged) in findings.iter().enumerate() {
            for place in places(&judged.finding) {
                biting.entry(key(place)).or_default().push(position);
            }
        }
        let followers =
            findings.iter().enumerate().filter(|(_, judged)| judged.finding.may_follow_dependency);
        let reaches: HashMap<_, _> = followers
            .take(MAX_TRACED_SYMPTOMS)
            .map(|(position, judged)| (position, self.links.reach([&judged.finding.subject])))
            .collect();
        let follows = |shallow: usize, deep: usize| {
            let (effect, cause) = (&findings[shallow].finding, &findings[deep].finding);
            reaches.get(&shallow).is_some_and(|reach| {
                cause.subject != effect.subject
                    && !findings[deep].cause.ranked
                    && could_precede(cause.effect, effect.effect)
                    && self.felt_through(reach, cause).is_some_and(|path| is_remote(&path))
            })
        };
        let explained = |(position, shallow): (usize, &Judged)| {
            let mut beside = places(&shallow.finding).flat_map(|place| &biting[&key(place)]);
            beside.any(|&deep| deep != position && explains_in_place(&findings[deep], shallow))
                || reaches.contains_key(&position)
                    && (0..findings.len()).any(|deep| follows(position, deep) && !follows(deep, position))
        };
        findings.iter().enumerate().map(explained).collect()
    }
}

fn places(finding: &Finding) -> impl Iterator<Item = &ObjectRef> {
    finding.bites.iter().chain([&finding.subject])
}

/// Whether one finding accounts for another that bites the same thing.
fn explains_in_place(deep: &Judged, shallow: &Judged) -> bool {
    let (cause, effect) = (&deep.finding, &shallow.finding);
    let declared = deep.cause.explains.iter().any(|prefix| shallow.cause.id.starts_with(prefix));
    let same_container =
        cause.container.is_none() || effect.container.is_none() || cause.container == effect.container;
    let specific = shallow.cause.symptom && !deep.cause.symptom && !deep.cause.ranked && same_container;
    (specific || declared && cause.strength >= effect.strength)
        && (effect.effect.recovered || !cause.effect.recovered)
}

fn could_precede(cause: Effect, effect: Effect) -> bool {
    let in_time = cause.during.from.duration_since(effect.during.from) <= ONSET_SLACK;
    // A caller in back-off stays down for a while after its dependency is back.
    in_time && (!cause.recovered || effect.during.to.duration_since(cause.during.to) <= ONSET_SLACK)
}

pub fn overlaps_alert(effect: Effect, alert: &Alert) -> bool {
    let from = if effect.recovered { alert.starts_at.checked_sub(RULE_LAG).ok() } else { None };
    let symptom =
        Interval { from: from.unwrap_or(Timestamp::MIN), to: alert.resolved_at.unwrap_or(Timestamp::MAX) };
    effect.during.overlaps(&symptom)
}

fn is_inside(object: &ObjectRef, subject: &ObjectRef) -> bool {
    subject.kind == "Cluster" || subject.kind == "Namespace" && object.home_namespace() == Some(&subject.name)
}

fn is_alerted(finding: &Finding, alerted_pods: &[String]) -> bool {
    finding.bites.iter().any(|bitten| alerted_pods.contains(&bitten.name))
}

/// One finding for each cause, subject and container. The most telling replica speaks for the rest.
fn merge<'a>(mut findings: Vec<Judged<'a>>, alerted_pods: &[String]) -> Vec<Judged<'a>> {
    findings.sort_by_cached_key(|Judged { finding, verdict, .. }| {
        let alerted = is_alerted(finding, alerted_pods);
        (
            finding.effect.recovered,
            Reverse((*verdict, alerted, finding.effect.during.to, finding.claims.len())),
        )
    });
    let mut merged: Vec<Judged> = Vec::new();
    let mut positions = HashMap::new();
    for judged in findings {
        let identity = (judged.cause.id, key(&judged.finding.subject), judged.finding.container.clone());
        let position = *positions.entry(identity).or_insert(merged.len());
        let Some(Judged { finding: first, .. }) = merged.get_mut(position) else {
            merged.push(judged);
            continue;
        };
        first.effect.during = first.effect.during.hull(&judged.finding.effect.during);
        first.bites.extend(judged.finding.bites);
    }
    merged
}
