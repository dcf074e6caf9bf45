//! The one evidence builder: it checks scope, redacts, hashes and validates whatever a provider observed.

use inquest_http::Failure;
use inquest_redact as redact;
use inquest_schemas::{
    Digest, Evidence, EvidenceKind, Gap, JsonText, Scope, Source, SourceStatus, cut, messages::Collection,
    validation,
};
use rayon::prelude::*;
use serde_json::to_value;

use crate::provider::{Body, Findings, Observation};

const MAX_GAPS: usize = 50;
const MAX_SPAN_TEXT_BYTES: usize = 400;

pub fn build(provider: &str, scope: &Scope, findings: Findings) -> Collection {
    let Findings { observations, mut gaps } = findings;
    let in_scope = observations.into_par_iter().filter(|observation| scope.covers(&observation.during));
    let (mut evidence, invalid): (Vec<Evidence>, Vec<Gap>) = in_scope.partition_map(|observation| {
        let what = observation.subject.to_string();
        match seal(provider, observation) {
            Ok(evidence) => rayon::iter::Either::Left(evidence),
            Err(error) => rayon::iter::Either::Right(Failure::of(error.as_ref()).gap(what)),
        }
    });
    gaps.extend(invalid);
    evidence
        .sort_by(|a, b| (a.kind, &a.subject, a.during, &a.id).cmp(&(b.kind, &b.subject, b.during, &b.id)));
    evidence.dedup_by(|a, b| a.id == b.id);
    Collection { source: source(provider, gaps, !evidence.is_empty()), evidence }
}

fn seal(provider: &str, observation: Observation) -> anyhow::Result<Evidence> {
    let (kind, body) = match observation.body {
        Body::Object(object) => (EvidenceKind::Object, object.cleaned()?),
        Body::PastObject(object) => (EvidenceKind::PastObject, object.cleaned()?),
        Body::Listing(listing) => (EvidenceKind::Listing, to_value(listing)?),
        Body::Event(mut event) => {
            redact::lines([&mut event.message]);
            (EvidenceKind::Event, to_value(event)?)
        }
        Body::Log(mut log) => {
            redact::lines(log.lines.iter_mut().map(|line| &mut line.text));
            // The templates were redacted as they were made, since masking hides a secret's shape.
            (EvidenceKind::Log, to_value(log)?)
        }
        Body::OomKill(mut kill) => {
            redact::lines([&mut kill.line].into_iter().chain(&mut kill.process));
            (EvidenceKind::OomKill, to_value(kill)?)
        }
        Body::Series(mut series) => {
            for (name, value) in &mut series.labels {
                *value = redact::named(name, value).into_owned();
            }
            (EvidenceKind::Series, to_value(series)?)
        }
        Body::Calls(mut calls) => {
            let caller = calls.caller.iter_mut().map(|caller| &mut caller.operation);
            let names = [&mut calls.service, &mut calls.operation].into_iter().chain(caller);
            names.chain(&mut calls.steps).chain(&mut calls.exceptions).for_each(|text| redact::lines([text]));
            (EvidenceKind::Calls, to_value(calls)?)
        }
        Body::Trace(mut trace) => {
            for span in &mut trace.spans {
                let texts =
                    [&mut span.operation].into_iter().chain(&mut span.peer).chain(&mut span.exception);
                for text in texts
                    .chain(span.attributes.values_mut())
                    .chain(span.events.iter_mut().map(|event| &mut event.name))
                {
                    *text = cut(&redact::text(text), MAX_SPAN_TEXT_BYTES).into_owned();
                }
            }
            (EvidenceKind::Trace, to_value(trace)?)
        }
        Body::Flow(flow) => (EvidenceKind::Flow, to_value(flow)?),
    };
    let evidence = Evidence {
        id: Digest::default(),
        kind,
        source: provider.to_owned(),
        query: redact::text(&observation.query).into_owned(),
        subject: observation.subject,
        during: observation.during,
        body: JsonText::new(&body),
    }
    .sealed();
    validation::evidence(&evidence)?;
    Ok(evidence)
}

fn source(provider: &str, mut gaps: Vec<Gap>, has_evidence: bool) -> Source {
    for gap in &mut gaps {
        redact::lines([&mut gap.what].into_iter().chain(&mut gap.detail));
    }
    // What went wrong comes before what was never asked for.
    let order = |gap: &Gap| (gap.status == SourceStatus::NotConfigured, gap.what.clone(), gap.during);
    gaps.sort_by_cached_key(order);
    gaps.dedup();
    let Some(first) = gaps.first() else {
        return Source::new(
            provider,
            if has_evidence { SourceStatus::Ok } else { SourceStatus::Empty },
            None,
        );
    };
    if !has_evidence {
        return Source::new(provider, first.status, first.detail.clone());
    }
    let named: Vec<&str> = gaps.iter().take(3).map(|gap| gap.what.as_str()).collect();
    let detail = match gaps.len() - named.len() {
        0 => format!("missing {}", named.join(", ")),
        more => format!("missing {} and {more} more", named.join(", ")),
    };
    gaps.truncate(MAX_GAPS);
    Source { gaps, ..Source::new(provider, SourceStatus::Partial, Some(detail)) }
}
