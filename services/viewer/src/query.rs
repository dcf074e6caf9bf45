//! The list's parameters, which the API and the page share.

use std::{fmt::Display, num::NonZeroUsize, str::FromStr};

use axum::http::StatusCode;
use inquest_archive::{Archive, PASSED_OVER, Page, Search};
use inquest_schemas::{IncidentState, Moment, Verdict};
use jiff::Timestamp;
use serde::Deserialize;

use crate::refusal::Refusal;

const DEFAULT_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1_000;

/// An empty one counts as absent, since a form sends all its fields.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ListQuery {
    pub q: String,
    pub namespace: String,
    pub verdict: String,
    pub state: String,
    pub cause: String,
    pub since: String,
    pub until: String,
    pub limit: String,
    pub cursor: String,
    pub all: String,
}

impl ListQuery {
    pub async fn page(&self, archive: &Archive) -> Result<Page, Refusal> {
        let limit = parsed::<NonZeroUsize>("limit", &self.limit)?.map_or(DEFAULT_PAGE, NonZeroUsize::get);
        let scan = if parsed("all", &self.all)? == Some(true) { usize::MAX } else { PASSED_OVER };
        Ok(archive
            .page(&self.search()?, parsed("cursor", &self.cursor)?, limit.min(LARGEST_PAGE), scan)
            .await?)
    }

    pub fn search(&self) -> Result<Search, Refusal> {
        let now = Timestamp::now();
        Ok(Search {
            text: parsed("q", &self.q)?,
            namespace: parsed("namespace", &self.namespace)?,
            verdict: one_of("verdict", &self.verdict, &Verdict::ALL, Verdict::as_str)?,
            state: one_of("state", &self.state, &IncidentState::ALL, IncidentState::as_str)?,
            cause: parsed("cause", &self.cause)?,
            since: parsed::<Moment>("since", &self.since)?.map(|since| since.resolve(now)),
            until: parsed::<Moment>("until", &self.until)?.map(|until| until.resolve(now)),
        })
    }

    /// The list page with these parameters.
    pub fn link(&self) -> String {
        let Self { q, namespace, verdict, state, cause, since, until, limit, cursor, all } = self;
        let names =
            ["q", "namespace", "verdict", "state", "cause", "since", "until", "limit", "cursor", "all"];
        let values = [q, namespace, verdict, state, cause, since, until, limit, cursor, all];
        let given = names.into_iter().zip(values).filter(|(_, value)| !value.is_empty());
        format!("/?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
    }
}

fn parsed<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<Option<T>, Refusal> {
    let given = Some(text.trim()).filter(|text| !text.is_empty());
    given.map(str::parse).transpose().map_err(|error| bad(name, error))
}

fn one_of<T: Copy>(
    name: &str,
    text: &str,
    all: &[T],
    word: fn(T) -> &'static str,
) -> Result<Option<T>, Refusal> {
    let values = all.iter().copied();
    match values.clone().find(|value| text.trim().eq_ignore_ascii_case(word(*value))) {
        None if !text.trim().is_empty() => {
            Err(bad(name, format!("expected one of {}", Vec::from_iter(values.map(word)).join(", "))))
        }
        found => Ok(found),
    }
}

fn bad(name: &str, reason: impl Display) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, format!("{name}: {reason}"))
}
