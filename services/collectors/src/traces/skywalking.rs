//! Apache SkyWalking's GraphQL query protocol. Users' text travels only in variables.

mod spans;

use async_trait::async_trait;
use http::Method;
use inquest_http::{Endpoint, Failure, Reply};
use inquest_schemas::{Interval, ObjectRef, SourceStatus, cut};
use jiff::{Timestamp, tz::Offset};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use self::spans::FIELDS;
pub use self::spans::read;
use super::{
    backend::{Backend, Found, Search, Selector, Sort, select},
    formats,
};

pub struct SkyWalking(pub Endpoint);

pub struct Server {
    /// Times in queries are read on the server's own clock.
    offset: Offset,
    /// Whether it has `queryTraces`, which takes the place of the older queries when BanyanDB is the store.
    is_second_version: bool,
}

#[derive(Deserialize)]
struct Answer<T> {
    data: T,
}

#[derive(Deserialize)]
struct Complaints<'a> {
    #[serde(borrow)]
    errors: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Overview {
    services: Vec<Service>,
    time: Time,
}

#[derive(Deserialize)]
struct Service {
    id: String,
    name: String,
}

#[derive(Deserialize)]
struct Time {
    timezone: String,
}

impl SkyWalking {
    /// GraphQL reports errors in an answer of status 200.
    async fn ask(&self, query: &str, variables: Value) -> Result<Reply, Failure> {
        let request = self.0.request(Method::POST, &["graphql"]);
        let reply = self.0.send(request.json(&json!({"query": query, "variables": variables}))).await?;
        if let Some(error) = reply.json::<Complaints>()?.errors.iter().flatten().next() {
            let error: Value = serde_json::from_str(error.get()).unwrap_or_default();
            let message = error["message"].as_str().unwrap_or("the query was refused");
            return Err(Failure::new(SourceStatus::Failed, cut(message, 400)));
        }
        Ok(reply)
    }

    async fn data<T: DeserializeOwned>(&self, query: &str, variables: Value) -> Result<T, Failure> {
        Ok(self.ask(query, variables).await?.json::<Answer<T>>()?.data)
    }

    async fn whole_traces(&self, condition: Value) -> Result<Found, Failure> {
        let query = format!(
            "query ($condition: TraceQueryCondition) {{ queryTraces(condition: $condition) {{ traces {{ {FIELDS} }} }} }}"
        );
        formats::answer(&self.ask(&query, json!({"condition": condition})).await?)
    }
}

impl Server {
    fn condition(&self, during: Interval, limit: usize) -> Value {
        let time =
            |moment: Timestamp| self.offset.to_datetime(moment).strftime("%Y-%m-%d %H%M%S").to_string();
        json!({
            "queryDuration": {"start": time(during.from), "end": time(during.to), "step": "SECOND"},
            "traceState": "ALL",
            "queryOrder": "BY_START_TIME",
            "paging": {"pageNum": 1, "pageSize": limit},
        })
    }
}

#[async_trait]
impl Backend for SkyWalking {
    type Dialect = Server;

    async fn open(&self, targets: &[ObjectRef], _: Interval) -> Result<(Server, Vec<Selector>), Failure> {
        let query =
            r#"{ services: listServices(layer: "GENERAL") { id name } time: getTimeInfo { timezone } }"#;
        let Overview { services, time } = self.data(query, json!({})).await?;
        let offset = offset(&time.timezone).ok_or_else(|| {
            Failure::new(
                SourceStatus::Failed,
                format!("{:?} is no time zone offset", cut(&time.timezone, 40)),
            )
        })?;
        // A server from before the second version refuses the question.
        let support = self.data::<Value>("{ hasQueryTracesV2Support }", json!({})).await;
        let is_second_version = support.is_ok_and(|data| data["hasQueryTracesV2Support"] == true);
        let services = services.into_iter().map(|service| (service.name, service.id)).collect();
        Ok((Server { offset, is_second_version }, select(services, targets)))
    }

    async fn search(&self, server: &Server, search: &Search) -> Result<Found, Failure> {
        let mut condition = server.condition(search.during, search.limit);
        condition["serviceId"] = json!(search.selector.key);
        match search.sort {
            Sort::Ordinary => {}
            Sort::Failed => condition["traceState"] = json!("ERROR"),
            Sort::SlowerThan(usual) => {
                condition["minTraceDuration"] = json!(i32::try_from(usual.as_millis()).unwrap_or(i32::MAX));
                condition["queryOrder"] = json!("BY_DURATION");
            }
        }
        if server.is_second_version {
            return self.whole_traces(condition).await;
        }
        let query = "query ($condition: TraceQueryCondition) { queryBasicTraces(condition: $condition) { traces { traceIds } } }";
        let data: Value = self.data(query, json!({"condition": condition})).await?;
        let segments = data["queryBasicTraces"]["traces"].as_array().into_iter().flatten();
        let ids = segments.filter_map(|segment| segment["traceIds"][0].as_str()).map(Into::into);
        Ok(Found { ids: ids.collect(), ..Found::default() })
    }

    async fn trace(&self, server: &Server, id: &str, window: Interval) -> Result<Found, Failure> {
        if server.is_second_version {
            let mut condition = server.condition(window, 1);
            condition["traceId"] = json!(id);
            return self.whole_traces(condition).await;
        }
        let query = format!("query ($id: ID!) {{ queryTrace(traceId: $id) {{ {FIELDS} }} }}");
        formats::answer(&self.ask(&query, json!({"id": id})).await?)
    }
}

/// From hours and minutes, such as `+0530`.
fn offset(written: &str) -> Option<Offset> {
    let number = i32::from(written.parse::<i16>().ok()?);
    Offset::from_seconds(number / 100 * 3600 + number % 100 * 60).ok()
}
