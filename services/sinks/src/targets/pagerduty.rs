//! Notes on the PagerDuty incidents that an incident's own alerts opened.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::Duration,
};

use http::{
    Method,
    header::{ACCEPT, AUTHORIZATION, FROM},
};
use inquest_config::SinkSettings;
use inquest_streams::Setback;
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tokio::{sync::Mutex, time::Instant};

use super::{
    Delivered, Delivery, advise,
    client::{Client, token},
    pages::marks_in,
};
use crate::{
    message::Message,
    notification::{Sent, is_over},
};

const PAGE_SIZE: usize = 100;
const MAX_LISTED: usize = 1_000;
/// So that a storm's notifications share one listing.
const FRESH_FOR: Duration = Duration::from_secs(3);

pub struct PagerDuty {
    client: Client,
    token: String,
    from: String,
    services: Vec<String>,
    open: Mutex<Open>,
}

/// PagerDuty's open incidents, by id.
#[derive(Default)]
struct Open {
    listed_at: Option<Instant>,
    incidents: HashMap<String, Paged>,
}

struct Paged {
    /// Its alerts are read again when this changes.
    alert_counts: Value,
    marks: HashSet<u64>,
}

impl PagerDuty {
    pub fn new(settings: &SinkSettings) -> Result<Self, String> {
        Ok(Self {
            client: Client::new(settings, "https://api.pagerduty.com")?,
            token: token(settings),
            from: settings.from.as_deref().unwrap_or_default().trim().to_owned(),
            services: settings.services.clone(),
            open: Mutex::default(),
        })
    }

    pub async fn deliver(&self, delivery: &Delivery<'_>, sent: &mut Sent) -> Result<Delivered, Setback> {
        let members = &delivery.notification.members;
        // One that has a note gets the rest, even once it is resolved and no longer listed.
        let mut pages: BTreeSet<_> = sent.notes.keys().cloned().collect();
        let mut delivered = Ok(Delivered::Whole);
        let mut open = self.open.lock().await;
        // An open page with the labels of an alert that is over belongs to a later firing.
        for member in members.values().filter(|member| !is_over(member.state) && !member.alerts.is_empty()) {
            self.refresh(&mut open).await?;
            let mut is_paged = false;
            for mark in &member.alerts {
                let found = open.incidents.iter().filter(|(_, paged)| paged.marks.contains(mark));
                let found: Vec<_> = found.map(|(id, _)| id.clone()).collect();
                is_paged |= !found.is_empty();
                if found.len() > 1 && self.services.is_empty() {
                    delivered = Err(Setback::Reject(format!(
                        "the same alert is in PagerDuty's {}, perhaps from different clusters; set services",
                        found.join(" and ")
                    )));
                } else {
                    pages.extend(found);
                }
            }
            if !is_paged {
                delivered = delivered.and(Ok(Delivered::AwaitsAPage));
            }
        }
        let note = json!({"note": {"content": note(&delivery.message)}});
        for page in pages {
            if !delivery.is_news_after(sent.notes.get(&page)) {
                continue;
            }
            let request = self.request(Method::POST, &["incidents", &page, "notes"]).header(FROM, &self.from);
            match self.client.send(request.json(&note)).await {
                Ok(_) => {
                    sent.notes.insert(page, delivery.gist.clone());
                    sent.count += 1;
                }
                // One that takes no more notes does not cost the others theirs.
                Err(refusal @ Setback::Reject(_)) => delivered = Err(refusal),
                Err(retry) => return Err(retry),
            }
        }
        delivered
    }

    async fn refresh(&self, open: &mut Open) -> Result<(), Setback> {
        if open.listed_at.is_some_and(|at| at.elapsed() < FRESH_FOR) {
            return Ok(());
        }
        let mut query = vec![
            ("statuses[]", "triggered"),
            ("statuses[]", "acknowledged"),
            ("date_range", "all"),
            ("sort_by", "created_at:desc"),
        ];
        query.extend(self.services.iter().map(|service| ("service_ids[]", service.as_str())));
        let listed = self.list(&["incidents"], &query).await?;
        let listed: HashMap<_, _> = listed
            .iter()
            .filter_map(|incident| Some((incident["id"].as_str()?, &incident["alert_counts"])))
            .collect();
        open.incidents.retain(|id, paged| listed.get(id.as_str()) == Some(&&paged.alert_counts));
        for (id, alert_counts) in listed {
            if !open.incidents.contains_key(id) {
                let alerts = self.list(&["incidents", id, "alerts"], &[("statuses[]", "triggered")]).await?;
                let marks =
                    alerts.iter().flat_map(|alert| marks_in(&alert["body"]["details"]["firing"])).collect();
                open.incidents.insert(id.to_owned(), Paged { alert_counts: alert_counts.clone(), marks });
            }
        }
        open.listed_at = Some(Instant::now());
        Ok(())
    }

    /// The answer names its list as the path's last part does.
    async fn list(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Vec<Value>, Setback> {
        let mut all = Vec::new();
        for offset in (0..MAX_LISTED).step_by(PAGE_SIZE) {
            let request = self.request(Method::GET, path).query(query);
            let answer = self.get(request.query(&[("limit", PAGE_SIZE), ("offset", offset)])).await?;
            all.extend(answer[path[path.len() - 1]].as_array().into_iter().flatten().cloned());
            if answer["more"] != true {
                break;
            }
        }
        Ok(all)
    }

    pub async fn check(&self) -> Result<String, String> {
        let incidents = self.get(self.request(Method::GET, &["incidents"]).query(&[("limit", 1)])).await;
        incidents.map_err(advise("set token to a REST API key, which an integration key is not"))?;
        for service in &self.services {
            let found = self.get(self.request(Method::GET, &["services", service])).await;
            found.map_err(advise(&format!("check the id {service:?} in services")))?;
        }
        let users = self.list(&["users"], &[("query", &self.from)]).await;
        let is_sender =
            |user: &Value| user["email"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(&self.from));
        if !users.map_err(advise("let the key read users"))?.iter().any(is_sender) {
            return Err(format!("no user has the address {:?}; set from to one who does", self.from));
        }
        Ok("the key reads incidents, and from is a user; that the key may write was not tried".into())
    }

    async fn get(&self, request: RequestBuilder) -> Result<Value, Setback> {
        self.client.parse(&self.client.send(request).await?)
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let request =
            self.client.request(method, path).header(ACCEPT, "application/vnd.pagerduty+json;version=2");
        request.header(AUTHORIZATION, format!("Token token={}", self.token))
    }
}

/// A note has no way to mark text as literal, so an address in it is broken lest it become a link.
fn note(message: &Message) -> String {
    let inert = |text: &str| text.replace("://", "[:]//").replace("](", "] (");
    let mut note = format!("Inquest: {}", inert(&message.title));
    for section in &message.sections {
        note += &format!("\n\n{}:", section.label);
        for line in &section.lines {
            note += &if line.is_command {
                format!("\n    {}", line.text)
            } else {
                format!("\n{}", inert(&line.text))
            };
        }
    }
    note + &message.link.as_ref().map(|link| format!("\n\n{link}")).unwrap_or_default()
}
