//! What a model did, and the drafts that the gate refused.

use inquest_render::printable;
use inquest_schemas::{Audit, Digest, ModelOutcome, ModelRun, ModelUsage, Rejection, Vote};
use maud::{Markup, html};

use crate::{
    case::{Case, named},
    frame::preformatted,
    words::{count, micros, percent},
};

const LINKS_PER_STEP: usize = 12;

/// The runs on this revision's context and on earlier ones, newest first.
pub fn draw(case: &Case, runs: &[ModelRun]) -> Option<Markup> {
    let runs = Vec::from_iter(runs.iter().rev().filter(|run| run.revision.number <= case.report.revision));
    let unrecorded = case
        .report
        .model
        .as_ref()
        .filter(|usage| runs.iter().all(|run| run.revision.number != usage.context_revision));
    (unrecorded.is_some() || !runs.is_empty()).then(|| {
        html! {
            @if let Some(usage) = unrecorded { h3 { (heading(usage)) } (conclusion(case, usage)) }
            @for (index, run) in runs.iter().enumerate() {
                details open[index == 0] { summary { (heading(&run.usage)) } (conclusion(case, &run.usage)) (steps(case, run)) }
            }
        }
    })
}

fn heading(usage: &ModelUsage) -> Markup {
    html! {
        strong { (printable(&usage.name)) } " "
        span.quiet {
            "on the evidence of revision " (usage.context_revision) ": " (count(usage.calls as usize, "call")) ", "
            (usage.prompt_tokens) " tokens in, " (usage.completion_tokens) " out, " (millis(usage.millis))
        }
    }
}

fn millis(millis: u64) -> String {
    micros(millis.saturating_mul(1000))
}

fn conclusion(case: &Case, usage: &ModelUsage) -> Markup {
    let outcome = match usage.outcome {
        ModelOutcome::Adopted => "The gate accepted its reading, which became the report's cause.",
        ModelOutcome::Noted => "The gate accepted its reading, but the rules' cause stands.",
        ModelOutcome::Abstained => "It found no cause, or its samples agreed on none.",
        ModelOutcome::Rejected => "The gate accepted none of its drafts.",
        ModelOutcome::AskedForMore => "It asked for more evidence.",
        ModelOutcome::BudgetSpent => "Its budget ran out.",
        ModelOutcome::Unavailable => "Its server failed, or refused for now.",
    };
    html! {
        dl.pairs {
            dt { "Outcome" }
            dd { (outcome) @if let Some(reason) = &usage.reason { " " span.quiet { (printable(reason)) } } }
            @if let Some(reading) = &usage.reading {
                dt { "Model's reading" }
                dd { strong { (named(&reading.subject)) } ": " (printable(&reading.summary)) " " code { (printable(&reading.cause)) } }
                @for quotation in &reading.quotations { dd { (case.link(&quotation.evidence)) " " q { (printable(&quotation.text)) } } }
                @if let Some(advice) = &reading.advice {
                    dt { "Model's advice" }
                    dd { (printable(advice)) " " span.tag.warn { "written by a model, and not checked" } }
                }
            }
            @if !usage.votes.is_empty() {
                dt { "Votes" }
                @for vote in &usage.votes { dd { (tally(vote, usage.samples)) } }
            }
        }
    }
}

fn tally(vote: &Vote, samples: u32) -> Markup {
    html! {
        svg.share aria-hidden="true" { rect width=(percent(vote.count.into(), samples.into())) height="100%" {} }
        (vote.count) " of " (samples) ": "
        @match vote.subject.as_ref().zip(vote.cause.as_ref()) {
            Some((subject, cause)) => { (named(subject)) " " code { (printable(cause)) } }
            None => "no cause",
        }
    }
}

fn steps(case: &Case, run: &ModelRun) -> Markup {
    html! {
        h3 { "Steps" }
        ol.steps {
            @for step in &run.steps {
                @let tokens = step.prompt_tokens.saturating_add(step.completion_tokens);
                li {
                    span.tag { (step.kind.as_str()) }
                    div {
                        code { (printable(&step.what)) }
                        @for id in step.evidence.iter().take(LINKS_PER_STEP) { " " (case.link(id)) }
                        @if step.evidence.len() > LINKS_PER_STEP { " and " (step.evidence.len() - LINKS_PER_STEP) " more" }
                    }
                    span.number { @if tokens > 0 { (tokens) " tokens, " } (millis(step.millis)) }
                }
            }
        }
        @if let Some(wanted) = &run.wanted { p { "It asked to have " (named(wanted)) " collected." } }
        @if !run.documents.is_empty() {
            h3 { "Documents that it read" }
            @for document in &run.documents { details { summary { (printable(&document.name)) } (preformatted(&document.text)) } }
        }
    }
}

pub fn rejected(runs: &[ModelRun], audits: &[Audit]) -> Option<Markup> {
    let mut drafts: Vec<(u32, &Digest, &Rejection, bool)> = Vec::new();
    for run in runs {
        drafts.extend(
            run.rejected.iter().map(|draft| (run.revision.number, &draft.draft_hash, &draft.rejection, true)),
        );
    }
    for audit in audits {
        if drafts
            .iter()
            .all(|(revision, hash, ..)| (*revision, *hash) != (audit.revision.number, &audit.draft_hash))
        {
            drafts.push((audit.revision.number, &audit.draft_hash, &audit.rejection, false));
        }
    }
    (!drafts.is_empty()).then(|| {
        html! {
            dl.pairs {
                @for (revision, hash, rejection, by_model) in drafts {
                    dt { "Revision " (revision) @if by_model { ", model" } }
                    dd {
                        span.tag.bad { (printable(&rejection.rule)) } " " (printable(&rejection.detail)) " "
                        span.quiet { "at " code { (printable(&rejection.path)) } " of draft " code title=(hash) { (format!("{:.12}", hash.0)) } }
                    }
                }
            }
            p.quiet { "A rejected draft is unchecked text, so only its hash is kept." }
        }
    })
}
