//! Range queries and metric names, over HTTP.

use std::collections::HashSet;

use http::Method;
use inquest_config::HttpSettings;
use inquest_http::{Endpoint, Failure};
use inquest_schemas::Interval;

use super::{Answer, grid::Grid};

pub struct Client(Endpoint);

impl Client {
    pub fn new(settings: &HttpSettings) -> Result<Self, Failure> {
        Endpoint::new("prometheus", settings).map(Self)
    }

    /// The answer, and its size in bytes.
    pub async fn range(&self, query: &str, grid: Grid) -> Result<(Answer, usize), Failure> {
        let [start, end, step] = [grid.start, grid.end, grid.step].map(seconds);
        let form = [("query", query), ("start", &start), ("end", &end), ("step", &step)];
        let reply =
            self.0.send(self.0.request(Method::POST, &["api", "v1", "query_range"]).form(&form)).await?;
        Ok((reply.json()?, reply.body.len()))
    }

    /// With no matcher, the server reads only its index.
    pub async fn metric_names(&self, span: Interval) -> Result<HashSet<String>, Failure> {
        let [start, end] = [span.from, span.to].map(|moment| seconds(moment.as_millisecond()));
        let request = self.0.request(Method::GET, &["api", "v1", "label", "__name__", "values"]);
        self.0.send(request.query(&[("start", start), ("end", end)])).await?.json::<Answer<_>>()?.whole()
    }
}

fn seconds(milliseconds: i64) -> String {
    format!("{:.3}", milliseconds as f64 / 1000.0)
}
