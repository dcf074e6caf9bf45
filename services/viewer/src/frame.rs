//! What every page has, and the small parts that several share.

use std::convert::Infallible;

use axum::{extract::FromRequestParts, http::request::Parts};
use inquest_render::printable;
use inquest_schemas::{IncidentState, Verdict};
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, html};

use crate::assets::asset;

/// Whoever checks access puts this in the request's extensions.
#[derive(Clone, Copy, Default)]
pub struct Visitor {
    pub can_sign_out: bool,
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(parts.extensions.get().copied().unwrap_or_default())
    }
}

pub fn frame(visitor: Visitor, title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (printable(title)) " · Inquest" }
                link rel="icon" href=(asset("icon.svg"));
                link rel="stylesheet" href=(asset("viewer.css"));
                script defer src=(asset("viewer.js")) {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.top {
                    a.brand href="/" { img src=(asset("icon.svg")) alt="" width="22" height="22"; "Inquest" }
                    a href="/" { "Incidents" }
                    @if visitor.can_sign_out {
                        form method="post" action="/sign-out" { button { "Sign out" } }
                    }
                }
                main #main { (body) }
                dialog #drawer aria-label="Evidence" {
                    form method="dialog" { button { "Close " kbd { "Esc" } } }
                    div {}
                }
            }
        }
    }
}

/// The word that the first screen leads with, in lower case.
pub fn outcome(state: IncidentState, verdict: Option<Verdict>) -> &'static str {
    if state == IncidentState::Failed { "failed" } else { verdict.map_or("pending", Verdict::as_str) }
}

pub fn badge(outcome: &str) -> Markup {
    html! { span.badge.(outcome) { (outcome.to_uppercase()) } }
}

pub fn state(state: IncidentState) -> Markup {
    html! { span.state.(state.as_str()) { (state.as_str()) } }
}

pub fn date_and_time(moment: Timestamp) -> Markup {
    html! { time datetime=(format!("{moment:.0}")) { (moment.strftime("%Y-%m-%d %H:%M:%S UTC")) } }
}

/// Text whose line breaks are kept.
pub fn preformatted(text: &str) -> Markup {
    html! { pre { @for line in text.lines() { (printable(line)) "\n" } } }
}
