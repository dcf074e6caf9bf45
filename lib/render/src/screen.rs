//! The lines that a person sees first, whatever the medium.

use inquest_schemas::{
    Cause, Change, Claim, EvidenceId, IncidentState, ObjectRef, Report, Source, SourceStatus, Timing,
};
use jiff::Timestamp;

const FIELDS_SHOWN: usize = 4;
const OTHERS_SHOWN: usize = 5;

pub struct Screen<Words = String> {
    /// `PROVEN`, `SUSPECTED`, `ABSTAIN` or `FAILED`.
    pub verdict: String,
    pub headline: String,
    pub sections: Vec<(&'static str, Vec<Line<Words>>)>,
}

pub enum Line<Words = String> {
    Words(Words),
    Command(String),
}

/// The evidence that a report cites, in the order that numbers it E1, E2 and so on.
pub fn handles(report: &Report) -> Vec<&EvidenceId> {
    let diagnosis = &report.diagnosis;
    let proof = diagnosis.cause.iter().flat_map(|cause| &cause.proof);
    let cited = (proof.chain(&diagnosis.chain).map(|claim| &claim.citations))
        .chain(diagnosis.changes.iter().map(|change| &change.citations))
        .chain(diagnosis.ruled_out.iter().chain(&diagnosis.impact).map(|claim| &claim.citations))
        .chain(diagnosis.suspects.iter().map(|suspect| &suspect.citations))
        .chain(diagnosis.also_found.iter().map(|cause| &cause.citations));
    let readings = report.model.iter().flat_map(|usage| &usage.reading);
    let quoted = readings.flat_map(|reading| &reading.quotations).map(|quotation| &quotation.evidence);
    let mut seen = std::collections::HashSet::new();
    cited.flatten().chain(quoted).filter(|id| seen.insert(*id)).collect()
}

pub fn screen(report: &Report) -> Screen {
    with_citations_in(['[', ']'], report)
}

pub(crate) fn with_citations_in(brackets: [char; 2], report: &Report) -> Screen {
    let (diagnosis, writer) = (&report.diagnosis, Writer { report, handles: handles(report), brackets });
    let blamed = diagnosis.cause.as_ref().map(|cause| &cause.subject);
    let proof = diagnosis.cause.iter().flat_map(|cause| &cause.proof);
    let shown: Vec<_> =
        blamed.into_iter().chain(diagnosis.also_found.iter().map(|other| &other.subject)).collect();
    let suspects = diagnosis.suspects.iter().filter(|suspect| !shown.contains(&&suspect.subject));
    let proof_label =
        if diagnosis.verdict == inquest_schemas::Verdict::Proven { "Proof" } else { "Evidence" };

    let mut sections = vec![
        (if blamed.is_some() { "Impact" } else { "Seen" }, words(writer.impact())),
        ("Changed", words(diagnosis.changes.iter().map(|change| writer.change(change, blamed)))),
        (proof_label, words(proof.map(|claim| format!("{} {}", writer.cite(&claim.citations), claim.text)))),
        ("Chain", words(diagnosis.chain.iter().map(|claim| writer.claim(claim)))),
        ("Next", writer.next_steps()),
        (
            "Model",
            words(report.model.iter().flat_map(|usage| crate::model::lines(usage, |ids| writer.cite(ids)))),
        ),
        (
            "Suspects",
            first_few(
                suspects.map(|s| format!("{}: {} {}", name(&s.subject), s.reason, writer.cite(&s.citations))),
            ),
        ),
        ("Ruled out", words(diagnosis.ruled_out.iter().map(|claim| writer.claim(claim)))),
        ("Also found", first_few(diagnosis.also_found.iter().map(|cause| writer.bystander(cause)))),
        ("Not seen", writer.not_seen()),
        ("Incident", words([writer.identity()])),
    ];
    sections.retain(|(_, lines)| !lines.is_empty());
    let verdict = if report.state == IncidentState::Failed { "failed" } else { diagnosis.verdict.as_str() };
    let headline = format!("{}: {}", name(blamed.unwrap_or(&diagnosis.subject)), diagnosis.summary);
    Screen { verdict: verdict.to_uppercase(), headline, sections }
}

fn words(lines: impl IntoIterator<Item = String>) -> Vec<Line> {
    lines.into_iter().map(Line::Words).collect()
}

fn first_few(mut lines: impl Iterator<Item = String>) -> Vec<Line> {
    let shown: Vec<_> = lines.by_ref().take(OTHERS_SHOWN).collect();
    let rest = Some(lines.count())
        .filter(|rest| *rest > 0)
        .map(|rest| format!("and {rest} more, in the JSON report"));
    words(shown.into_iter().chain(rest))
}

/// `shop/checkout` for a Deployment, which most subjects are; otherwise with the kind.
pub fn name(object: &ObjectRef) -> String {
    let kind =
        if object.kind == "Deployment" { String::new() } else { format!("{} ", object.kind.to_lowercase()) };
    let namespace = object.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{kind}{namespace}{}", object.name)
}

struct Writer<'a> {
    report: &'a Report,
    handles: Vec<&'a EvidenceId>,
    brackets: [char; 2],
}

impl Writer<'_> {
    fn cite(&self, citations: &[EvidenceId]) -> String {
        let numbers = citations.iter().filter_map(|id| self.handles.iter().position(|handle| *handle == id));
        let [open, close] = self.brackets;
        format!(
            "{open}{}{close}",
            numbers.map(|index| format!("E{}", index + 1)).collect::<Vec<_>>().join(", ")
        )
    }

    fn claim(&self, claim: &Claim) -> String {
        format!("{} {}", claim.text, self.cite(&claim.citations))
    }

    fn bystander(&self, cause: &Cause) -> String {
        format!("{}: {} {}", name(&cause.subject), cause.summary, self.cite(&cause.citations))
    }

    /// The time of day, with the date if that is not the report's own.
    fn clock(&self, moment: Timestamp) -> String {
        let day = |moment: Timestamp| moment.as_second().div_euclid(86_400);
        moment
            .strftime(if day(moment) == day(self.report.created_at) { "%H:%M" } else { "%Y-%m-%d %H:%M" })
            .to_string()
    }

    fn impact(&self) -> Vec<String> {
        let Report { diagnosis, alerts, state, .. } = self.report;
        let mut claims = diagnosis.impact.iter().map(|claim| claim.text.clone());
        let first = [claims.next(), diagnosis.timing.map(|timing| self.timing(timing))];
        let mut lead = first.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let alerting = match state {
            IncidentState::Firing => Some("still firing"),
            IncidentState::Resolved => Some("alerts resolved"),
            IncidentState::Expired => Some("alerts silent for 12 hours"),
            IncidentState::Requested | IncidentState::Failed => None,
        };
        if let Some(alerting) = alerting {
            lead += &format!("{}{alerting}", if lead.is_empty() { "" } else { ", " });
        }
        match (alerts.count, alerts.names.as_slice()) {
            (1, [name]) if !lead.is_empty() => lead += &format!("; {name}"),
            (2.., _) if !lead.is_empty() => lead += &format!("; {} alerts folded", alerts.count),
            _ => {}
        }
        std::iter::once(lead).filter(|lead| !lead.is_empty()).chain(claims).collect()
    }

    fn timing(&self, timing: Timing) -> String {
        let (onset, lasted) = (self.clock(timing.onset), duration(timing.duration_seconds));
        match (timing.recovered, timing.self_healed) {
            (false, _) => format!("since {onset} UTC ({lasted})"),
            (true, Some(true)) => format!("from {onset} UTC, recovered by itself after {lasted}"),
            (true, _) => format!("from {onset} UTC, recovered after {lasted}"),
        }
    }

    fn change(&self, change: &Change, blamed: Option<&ObjectRef>) -> String {
        let mut line = self.clock(change.at);
        if !blamed.is_some_and(|blamed| blamed.same_name(&change.subject)) {
            line += &format!(" {}", name(&change.subject));
        }
        if let Some(revision) = change.revision {
            line += &format!(" revision {revision}");
        }
        let value = |value: &Option<String>| value.clone().unwrap_or_else(|| "unset".to_owned());
        let mut fields: Vec<_> = (change.fields.iter().take(FIELDS_SHOWN))
            .map(|field| format!("{} {} → {}", field.path, value(&field.before), value(&field.after)))
            .collect();
        if change.fields.len() > FIELDS_SHOWN {
            fields.push(format!("{} more", change.fields.len() - FIELDS_SHOWN));
        }
        format!("{line}: {} {}", fields.join("; "), self.cite(&change.citations))
    }

    fn next_steps(&self) -> Vec<Line> {
        let steps = self.report.diagnosis.next_steps.iter().flat_map(|step| {
            let purpose = format!("{}{}", step.purpose, if step.command.is_some() { ":" } else { "" });
            let warning = step.warning.as_ref().map(|warning| Line::Words(format!("Warning: {warning}")));
            [Some(Line::Words(purpose)), step.command.clone().map(Line::Command), warning]
        });
        steps.flatten().collect()
    }

    fn not_seen(&self) -> Vec<Line> {
        let sources = self.report.sources.iter();
        let (mut absent, present): (Vec<_>, Vec<_>) =
            sources.partition(|source| source.status == SourceStatus::NotConfigured);
        // One tracing backend is enough, and with none the word "traces" stands for them all.
        let is_backend = |source: &&Source| inquest_schemas::TRACING_BACKENDS.contains(&source.name.as_str());
        let has_backend = present.iter().any(is_backend);
        absent.retain(|source| !(is_backend(source) || has_backend && source.name == "traces"));
        let mut lines = first_few(present.into_iter().flat_map(|source| self.unseen(source)));
        if !absent.is_empty() {
            let names: Vec<_> = absent.iter().map(|source| source.name.as_str()).collect();
            lines.push(Line::Words(format!("{} (not configured)", names.join(", "))));
        }
        lines
    }

    fn unseen(&self, source: &Source) -> Vec<String> {
        let why = |status: SourceStatus, detail: &Option<String>| {
            let status = status.as_str().replace('_', " ");
            detail.as_ref().map_or(status.clone(), |detail| format!("{status}: {detail}"))
        };
        match source.status {
            SourceStatus::Ok | SourceStatus::Partial if !source.gaps.is_empty() => (source.gaps.iter())
                .map(|gap| {
                    let span = gap
                        .during
                        .map(|span| format!(" from {} to {}", self.clock(span.from), self.clock(span.to)));
                    format!(
                        "{} {}{} ({})",
                        source.name,
                        gap.what,
                        span.unwrap_or_default(),
                        why(gap.status, &gap.detail)
                    )
                })
                .collect(),
            SourceStatus::Ok => Vec::new(),
            status => vec![format!("{} ({})", source.name, why(status, &source.detail))],
        }
    }

    fn identity(&self) -> String {
        let Report { incident_id, revision, diagnosis, .. } = self.report;
        let cause = diagnosis.cause.as_ref().map(|cause| format!(", {}", cause.id)).unwrap_or_default();
        format!("{incident_id} revision {revision}{cause}")
    }
}

pub fn duration(seconds: u64) -> String {
    match seconds {
        0..120 => format!("{seconds} s"),
        120..7_200 => format!("{} min", seconds / 60),
        7_200..172_800 => format!("{} h", seconds / 3_600),
        _ => format!("{} days", seconds / 86_400),
    }
}
