//! Every report of the incident, newest first.

use inquest_render::printable;
use inquest_schemas::Report;
use maud::{Markup, html};

use crate::{
    case::{named, revision_href},
    frame::{badge, date_and_time, outcome, state},
};

pub fn draw(shown: &Report, reports: &[Report]) -> Markup {
    html! {
        ol.incidents {
            @for report in reports.iter().rev() {
                @let diagnosis = &report.diagnosis;
                li {
                    a href=(revision_href(report)) aria-current=[(report.revision == shown.revision).then_some("page")] {
                        (badge(outcome(report.state, Some(diagnosis.verdict))))
                        span.what {
                            strong { (named(diagnosis.cause.as_ref().map_or(&diagnosis.subject, |cause| &cause.subject))) } ": "
                            span { (printable(&diagnosis.summary)) }
                        }
                        small.why {
                            span { "revision " (report.revision) }
                            (date_and_time(report.created_at))
                            @if let Some(model) = &report.model { span { "with the model " (printable(&model.name)) } }
                        }
                        (state(report.state))
                    }
                }
            }
        }
    }
}
