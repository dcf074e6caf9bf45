//! Jaeger's HTTP APIs: the third version, and the internal one that its interface long used.

mod spans;

use async_trait::async_trait;
use http::{Method, StatusCode};
use inquest_http::{Endpoint, Failure, Reply};
use inquest_schemas::{Interval, ObjectRef};
use serde::Deserialize;

pub use self::spans::read;
use super::{
    backend::{Backend, Found, Search, Selector, Sort, select},
    formats,
};

const FAILED: &str = r#"{"error":"true"}"#;

pub struct Jaeger(pub Endpoint);

pub enum Api {
    Internal,
    Third,
}

#[derive(Deserialize)]
struct Services {
    #[serde(alias = "data")]
    services: Option<Vec<String>>,
}

impl Jaeger {
    async fn get(&self, path: &[&str], query: &[(&str, String)]) -> Result<Reply, Failure> {
        self.0.send(self.0.request(Method::GET, path).query(query)).await
    }

    async fn traces(&self, api: &Api, id: Option<&str>, query: &[(&str, String)]) -> Result<Found, Failure> {
        let route: &[&str] = match api {
            Api::Internal => &["api", "traces"],
            Api::Third => &["api", "v3", "traces"],
        };
        let reply = self.get(&[route, id.as_slice()].concat(), query).await?;
        // The list of services showed that the route is there, so this means that nothing matches.
        if reply.code == StatusCode::NOT_FOUND { Ok(Found::default()) } else { formats::answer(&reply) }
    }
}

#[async_trait]
impl Backend for Jaeger {
    type Dialect = Api;

    async fn open(&self, targets: &[ObjectRef], _: Interval) -> Result<(Api, Vec<Selector>), Failure> {
        // The internal API comes first, because older servers' third version cannot search by attribute.
        // Where it is gone, its route may answer with the interface's page.
        let (api, listed) = match self.get(&["api", "services"], &[]).await?.json::<Services>() {
            Ok(listed) => (Api::Internal, listed),
            Err(_) => (Api::Third, self.get(&["api", "v3", "services"], &[]).await?.json()?),
        };
        let services = listed.services.into_iter().flatten().map(|name| (name.clone(), name));
        Ok((api, select(services.collect(), targets)))
    }

    async fn search(&self, api: &Api, search: &Search) -> Result<Found, Failure> {
        let Search { selector, during, sort, limit } = search;
        // Every release reads these spellings of the third version's parameters; not all read the newer ones.
        let [service, from, to, most, tags, shortest] = match api {
            Api::Internal => ["service", "start", "end", "limit", "tags", "minDuration"],
            Api::Third => [
                "query.service_name",
                "query.start_time_min",
                "query.start_time_max",
                "query.num_traces",
                "query.attributes",
                "query.duration_min",
            ],
        };
        let time = |moment: jiff::Timestamp| match api {
            Api::Internal => moment.as_microsecond().to_string(),
            Api::Third => moment.to_string(),
        };
        let mut query = vec![
            (service, selector.key.clone()),
            (from, time(during.from)),
            (to, time(during.to)),
            (most, limit.to_string()),
        ];
        query.extend(match sort {
            Sort::Ordinary => None,
            Sort::Failed => Some((tags, FAILED.to_owned())),
            Sort::SlowerThan(usual) => Some((shortest, format!("{}ms", usual.as_millis()))),
        });
        self.traces(api, None, &query).await
    }

    async fn trace(&self, api: &Api, id: &str, _: Interval) -> Result<Found, Failure> {
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Found::default());
        }
        self.traces(api, Some(id), &[]).await
    }
}
