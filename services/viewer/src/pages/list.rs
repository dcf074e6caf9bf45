//! The incidents, newest first.

use axum::{
    extract::{Query, State, rejection::QueryRejection},
    response::{IntoResponse, Redirect, Response},
};
use inquest_archive::{Archive, Page, Search};
use inquest_render::{duration, printable};
use inquest_schemas::{IncidentId, IncidentState, IncidentSummary, Verdict};
use jiff::Timestamp;
use maud::{Markup, html};

use crate::{
    case::named,
    frame::{Visitor, badge, date_and_time, frame, outcome, state},
    query::ListQuery,
    refusal::ErrorPage,
};

const AGES: [(&str, &str); 4] =
    [("1h", "Last hour"), ("24h", "Last 24 hours"), ("7d", "Last 7 days"), ("30d", "Last 30 days")];

pub async fn page(
    visitor: Visitor,
    State(archive): State<Archive>,
    query: Result<Query<ListQuery>, QueryRejection>,
) -> Result<Response, ErrorPage> {
    let Query(query) = query?;
    // A word of 26 letters can be an id too, so the incident has to exist.
    if let Ok(id) = query.q.parse::<IncidentId>()
        && archive.latest_report(id).await.is_ok()
    {
        return Ok(Redirect::to(&format!("/incidents/{id}")).into_response());
    }
    let (page, now) = (query.page(&archive).await?, Timestamp::now());
    let is_live = query.cursor.is_empty() && query.all.is_empty();
    let is_filtered = query.search()? != Search::default();
    let body = html! {
        div.heading { h1 { "Incidents" } span #pulse role="status" {} }
        (filters(&query))
        div #results data-live[is_live] {
            @if !page.incidents.is_empty() {
                ol.card.incidents { @for incident in &page.incidents { (row(incident, now)) } }
            } @else if is_filtered {
                p.card.empty { "No match" @if page.next_cursor.is_some() { " so far" } ". " a href="/" { "Clear the filters" } }
            } @else {
                p.card.empty {
                    "No incidents. Point Alertmanager or Grafana at " code { "/v1/alerts" } ", or run "
                    code { "inquest investigate" } "."
                }
            }
            (onward(&query, &page))
        }
        p.keys { kbd { "/" } " search " kbd { "j" } kbd { "k" } " move " kbd { "Enter" } " open" }
    };
    Ok(frame(visitor, "Incidents", body).into_response())
}

fn filters(query: &ListQuery) -> Markup {
    let same = |word| (word, word);
    html! {
        form #filters role="search" action="/" {
            input type="search" name="q" value=(query.q) placeholder="Search names and summaries" aria-label="Search";
            input name="namespace" value=(query.namespace) placeholder="Namespace" aria-label="Namespace" autocapitalize="off";
            input name="cause" value=(query.cause) placeholder="Cause" title="An id, or a family such as image" aria-label="Cause" autocapitalize="off";
            (choice("verdict", "Any verdict", &query.verdict, &Verdict::ALL.map(Verdict::as_str).map(same)))
            (choice("state", "Any state", &query.state, &IncidentState::ALL.map(IncidentState::as_str).map(same)))
            (choice("since", "Any time", &query.since, &AGES))
            @if !query.until.is_empty() { input name="until" value=(query.until) aria-label="Until"; }
            button { "Filter" }
        }
    }
}

fn choice(name: &str, any: &str, chosen: &str, options: &[(&str, &str)]) -> Markup {
    let is_other = !chosen.is_empty() && options.iter().all(|(value, _)| *value != chosen);
    html! {
        select name=(name) aria-label=(name) {
            option value="" { (any) }
            @for (value, words) in options { option value=(value) selected[*value == chosen] { (words) } }
            @if is_other { option selected { (chosen) } }
        }
    }
}

fn row(incident: &IncidentSummary, now: Timestamp) -> Markup {
    let age = now.duration_since(incident.opened_at).as_secs().max(0).unsigned_abs();
    html! {
        li {
            a id=(incident.id) href=(format!("/incidents/{}", incident.id)) {
                (badge(outcome(incident.state, incident.verdict)))
                span.what {
                    strong { (named(incident.blamed.as_ref().unwrap_or(&incident.subject))) } ": "
                    span { (printable(incident.summary.as_deref().unwrap_or("being investigated"))) }
                }
                small.why {
                    @if let Some(cause) = &incident.cause { code { (printable(cause)) } }
                    @if incident.blamed.is_some() { span { "affects " (named(&incident.subject)) } }
                }
                (state(incident.state))
                time datetime=(format!("{:.0}", incident.opened_at)) title=(incident.opened_at.strftime("%Y-%m-%d %H:%M:%S UTC")) {
                    @if age < 120 { "just now" } @else { (duration(age)) " ago" }
                }
            }
        }
    }
}

fn onward(query: &ListQuery, page: &Page) -> Markup {
    let from = |cursor: String, all: &str| ListQuery { cursor, all: all.to_owned(), ..query.clone() }.link();
    html! {
        nav.onward aria-label="Pages" {
            @if !query.cursor.is_empty() { a.button #newest href=(from(String::new(), "")) { "Newest" } }
            @if let Some(cursor) = page.next_cursor {
                @if let Some(reached) = page.searched_back_to {
                    span { "Searched only back to " (date_and_time(reached)) "." }
                    a.button #older href=(from(cursor.to_string(), "true")) { "Search all older incidents" }
                } @else {
                    a.button #older href=(from(cursor.to_string(), &query.all)) { "Older" }
                }
            }
        }
    }
}
