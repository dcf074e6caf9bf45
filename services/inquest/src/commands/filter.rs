//! Choosing archived incidents.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use inquest_archive::Search;
use inquest_schemas::{IncidentState, Moment, Verdict};
use jiff::Timestamp;

#[derive(clap::Args)]
pub struct Filter {
    /// Only incidents in this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// Only incidents with this verdict
    #[arg(long, ignore_case = true, value_parser = one_of(&Verdict::ALL, Verdict::as_str))]
    verdict: Option<Verdict>,
    /// Only incidents in this state
    #[arg(long, ignore_case = true, value_parser = one_of(&IncidentState::ALL, IncidentState::as_str))]
    state: Option<IncidentState>,
    /// Only incidents with all these words in their id, subject, cause or summary
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// Only incidents with this cause, or a cause in this family, such as image
    #[arg(long, value_name = "ID")]
    cause: Option<String>,
    /// Only incidents opened since: a time such as 2026-03-01T02:00Z, or an age such as 7d
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// Only incidents opened until then
    #[arg(long, value_name = "TIME")]
    until: Option<Moment>,
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().copied().map(word)).map(move |given| {
        *all.iter()
            .find(|value| given.eq_ignore_ascii_case(word(**value)))
            .expect("clap has checked the word")
    })
}

impl Filter {
    pub fn search(&self) -> Search {
        let now = Timestamp::now();
        Search {
            namespace: self.namespace.clone(),
            verdict: self.verdict,
            state: self.state,
            cause: self.cause.clone(),
            text: self.search.clone(),
            since: self.since.map(|since| since.resolve(now)),
            until: self.until.map(|until| until.resolve(now)),
        }
    }
}
