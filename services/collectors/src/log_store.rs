//! What Loki and OpenSearch have in common: what to ask for, paging within a budget, and the evidence.

pub mod loki;
pub mod opensearch;
mod records;
mod wanted;

use std::{collections::HashSet, sync::Arc};

use async_trait::async_trait;
use futures::{StreamExt, stream};
use inquest_config::LogStoreSettings;
use inquest_http::{Failure, MIB, by};
use inquest_schemas::{Gap, Interval, messages::Request};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

pub use self::records::{Batch, Saved};
use self::{records::Record, wanted::Wanted};
use crate::provider::{Findings, Provider};

const CONCURRENT_QUERIES: usize = 4;
const NANOSECOND: SignedDuration = SignedDuration::from_nanos(1);
/// Looked for in the part of the window that the budget did not reach.
const ERROR_WORDS: [&str; 7] = ["error", "exception", "fatal", "panic", "failed", "refused", "denied"];

#[derive(Clone, Copy, PartialEq)]
pub enum Lines {
    All,
    Errors,
}

pub struct Page {
    /// Newest first.
    pub records: Vec<Record>,
    /// Why the store itself says that it is incomplete.
    pub warning: Option<String>,
}

#[async_trait]
pub trait Store: Send + Sync {
    fn settings(&self) -> &LogStoreSettings;

    /// The labels or fields that can be matched exactly.
    async fn indexed(&self, window: Interval) -> Result<HashSet<String>, Failure>;

    fn query(&self, wanted: &Wanted, lines: Lines, indexed: &HashSet<String>) -> Result<String, Failure>;

    /// The newest `limit` lines of the span, both of its ends included.
    async fn page(&self, query: &str, span: Interval, limit: usize) -> Result<Page, Failure>;
}

pub struct Live<S>(pub S);

#[derive(Clone, Copy)]
struct Budget {
    lines: usize,
    bytes: usize,
    deadline: Instant,
}

#[derive(Default)]
struct Read {
    /// Newest first.
    records: Vec<Record>,
    /// The start of the window, when it was not reached.
    unread: Option<Interval>,
    problems: Vec<Failure>,
}

#[async_trait]
impl<S: Store> Provider for Live<S> {
    async fn observe(&self, request: &Request, deadline: Instant) -> Findings {
        let indexed = match by(deadline, self.0.indexed(request.scope.window)).await {
            Ok(indexed) => indexed,
            Err(failure) => return Findings { gaps: vec![failure.gap("logs")], ..Findings::default() },
        };
        let (wanted, settings) = (wanted::for_request(request), self.0.settings());
        let shares = wanted.iter().filter(|wanted| **wanted != Wanted::Kernel).count().max(1);
        let budget = Budget {
            lines: settings.max_lines.get().div_ceil(shares),
            bytes: usize::from(settings.max_mib.get()) * MIB / shares,
            deadline,
        };
        let reads = stream::iter(wanted).map(|wanted| self.gather(wanted, &indexed, request, budget));
        let (batches, gaps): (Vec<_>, Vec<_>) = reads.buffered(CONCURRENT_QUERIES).unzip().await;
        let mut findings = records::findings(batches.iter().flatten(), request);
        findings.gaps.extend(gaps.into_iter().flatten());
        findings
    }
}

impl<S: Store> Live<S> {
    async fn gather(
        &self,
        wanted: Wanted,
        indexed: &HashSet<String>,
        request: &Request,
        budget: Budget,
    ) -> (Option<Batch>, Vec<Gap>) {
        let what = wanted.to_string();
        let ask = async |wanted: &Wanted, lines, span, budget| {
            let query = self.0.query(wanted, lines, indexed)?;
            let read = self.read(&query, span, budget).await;
            Ok::<_, Failure>((Arc::from(query), read))
        };
        // Time and lines are left for the errors of the part that is not reached.
        let for_errors = Budget { lines: budget.lines / 5, bytes: budget.bytes / 5, ..budget };
        let first = Budget {
            lines: budget.lines - for_errors.lines,
            bytes: budget.bytes - for_errors.bytes,
            deadline: budget.deadline - budget.deadline.saturating_duration_since(Instant::now()) / 4,
        };
        let window = request.scope.window;
        let (mut asked, mut answer) = (&wanted, ask(&wanted, Lines::All, window, first).await);
        let other = wanted.fallback();
        let found_nothing =
            answer.as_ref().is_ok_and(|(_, read)| read.records.is_empty() && read.problems.is_empty());
        if let Some(other) = other.as_ref().filter(|_| found_nothing || answer.is_err())
            && let Ok(second) = ask(other, Lines::All, window, first).await
        {
            (asked, answer) = (other, Ok(second));
        }
        let (origin, read) = match answer {
            Ok(answer) => answer,
            Err(failure) => return (None, vec![failure.gap(what)]),
        };
        let mut earlier_errors = Vec::new();
        if let Some(unread) = read.unread.filter(|_| !read.records.is_empty() && wanted != Wanted::Kernel)
            && let Ok((_, errors)) = ask(asked, Lines::Errors, unread, for_errors).await
        {
            earlier_errors = errors.records;
        }
        let gap = |problem: &Failure| Gap { during: read.unread, ..problem.gap(&what) };
        let gaps = read.problems.iter().map(gap).collect();
        let mut batch = Batch::new(origin, read.records, earlier_errors, read.unread.is_some());
        batch.is_of_kernel = wanted == Wanted::Kernel;
        (Some(batch), gaps)
    }

    /// Pages backwards by time, which needs no cursor and no state on the server.
    async fn read(&self, query: &str, span: Interval, budget: Budget) -> Read {
        let (mut read, mut bytes, mut to) = (Read::default(), 0, span.to);
        while to >= span.from {
            let rest = Interval { from: span.from, to };
            let left = budget.lines.saturating_sub(read.records.len());
            let limit = usize::from(self.0.settings().page_lines.get()).min(budget.lines);
            let page = match left > 0 && bytes < budget.bytes {
                true => by(budget.deadline, self.0.page(query, rest, limit)).await,
                false => {
                    Err(Failure::partial("over the budget, so earlier lines were searched only for errors"))
                }
            };
            let Page { mut records, warning } = match page {
                Ok(page) => page,
                Err(failure) => {
                    read.problems.push(failure);
                    read.unread = Some(rest);
                    break;
                }
            };
            read.problems.extend(warning.map(Failure::partial));
            let is_last = records.len() < limit;
            if let Some(oldest) = records.last().map(|record| record.at).filter(|_| !is_last) {
                to = next_end(&mut records, oldest.min(to), &mut read.problems);
            }
            bytes += records.iter().map(|record| record.text.len()).sum::<usize>();
            read.records.append(&mut records);
            if is_last {
                break;
            }
        }
        read
    }
}

/// A full page may end amid the lines of one instant, so those are left for the next page to bring.
fn next_end(records: &mut Vec<Record>, oldest: Timestamp, problems: &mut Vec<Failure>) -> Timestamp {
    match records.iter().position(|record| record.at <= oldest) {
        Some(0) | None => {
            problems.push(Failure::partial("one instant has a whole page of lines, so some may be missing"));
            oldest.checked_sub(NANOSECOND).unwrap_or(Timestamp::MIN)
        }
        Some(newer) => {
            records.truncate(newer);
            oldest
        }
    }
}

/// Those of `names` that the store can match, or which setting to mend.
fn known<'a>(
    names: impl IntoIterator<Item = &'a String>,
    setting: &str,
    indexed: &HashSet<String>,
) -> Result<Vec<&'a str>, Failure> {
    let known: Vec<&str> =
        names.into_iter().filter(|name| indexed.contains(*name)).map(String::as_str).collect();
    if known.is_empty() {
        return Err(Failure::not_configured(format!(
            "the store has none of the names in logs.names.{setting}"
        )));
    }
    Ok(known)
}
