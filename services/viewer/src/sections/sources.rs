//! How completely each source was seen.

use inquest_render::printable;
use inquest_schemas::SourceStatus;
use maud::{Markup, html};

use crate::{
    case::Case,
    frame::date_and_time,
    words::{count, spaced},
};

pub fn draw(case: &Case) -> Option<Markup> {
    let sources = &case.report.sources;
    let (absent, asked): (Vec<_>, Vec<_>) =
        sources.iter().partition(|source| source.status == SourceStatus::NotConfigured);
    (!sources.is_empty()).then(|| {
        html! {
            dl.pairs {
                @for source in asked {
                    @let gave = case.collected().iter().filter(|item| item.source == source.name).count();
                    dt { (printable(&source.name)) }
                    dd {
                        (status(source.status)) " "
                        @if gave > 0 { (count(gave, "piece")) " of evidence " }
                        @if let Some(detail) = &source.detail { span.quiet { (printable(detail)) } }
                    }
                    @for gap in &source.gaps {
                        dd {
                            (status(gap.status)) " " (printable(&gap.what))
                            @if let Some(span) = gap.during { " from " (date_and_time(span.from)) " to " (date_and_time(span.to)) }
                            @if let Some(detail) = &gap.detail { " " span.quiet { (printable(detail)) } }
                        }
                    }
                }
                @if !absent.is_empty() {
                    dt { "not configured" }
                    dd.quiet { (printable(&Vec::from_iter(absent.iter().map(|source| source.name.as_str())).join(", "))) }
                }
            }
            p.quiet { "Only a source that is ok can rule a cause out." }
        }
    })
}

fn status(status: SourceStatus) -> Markup {
    let class = match status {
        SourceStatus::Ok => "ok",
        SourceStatus::Empty | SourceStatus::NotConfigured => "plain",
        SourceStatus::Partial => "warn",
        SourceStatus::Denied | SourceStatus::TimedOut | SourceStatus::Failed => "bad",
    };
    html! { span.tag.(class) { (spaced(status.as_str())) } }
}
