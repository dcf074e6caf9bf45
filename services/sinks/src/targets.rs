//! The services that a sink can send to.

mod client;
mod pagerduty;
mod pages;
mod slack;
mod teams;
mod webhook;

use std::time::Duration;

use http::{Method, StatusCode};
use inquest_config::{ExposeSecret, SinkKind, SinkSettings};
use inquest_schemas::Report;
use inquest_streams::Setback;
use serde_json::{Value, json};

pub use self::pages::mark;
use self::{client::Client, pagerduty::PagerDuty, slack::Slack, webhook::Webhook};
use crate::{
    message::Message,
    notification::{Gist, Notification, Sent},
};

pub enum Target {
    Slack(Slack),
    SlackWebhook(Client),
    Teams(Client),
    PagerDuty(PagerDuty),
    Webhook(Webhook),
}

pub struct Delivery<'a> {
    pub id: &'a str,
    pub notification: &'a Notification,
    /// The one that the message shows.
    pub report: &'a Report,
    pub gist: Gist,
    pub message: Message,
}

impl Delivery<'_> {
    /// That an incident has moved is no news: the notification that it joined speaks for it.
    fn is_news_after(&self, earlier: Option<&Gist>) -> bool {
        !self.notification.members.is_empty() && self.gist.is_news_after(earlier)
    }
}

pub enum Delivered {
    Whole,
    /// An incident that fires has no PagerDuty incident, so far.
    AwaitsAPage,
}

impl Target {
    pub fn new(settings: &SinkSettings) -> Result<Self, String> {
        let kind = settings.kind.ok_or("set kind to slack, slack_webhook, teams, pagerduty or webhook")?;
        let needed: &[_] = match kind {
            SinkKind::Slack => &["token", "channel"],
            SinkKind::SlackWebhook | SinkKind::Teams => &["url"],
            SinkKind::Pagerduty => &["token", "from"],
            SinkKind::Webhook => &["url", "secret"],
        };
        let given = [
            ("url", settings.url.as_ref().map(ExposeSecret::expose_secret)),
            ("token", settings.token.as_ref().map(ExposeSecret::expose_secret)),
            ("secret", settings.secret.as_ref().map(ExposeSecret::expose_secret)),
            ("channel", settings.channel.as_deref()),
            ("from", settings.from.as_deref()),
        ];
        for (key, value) in given {
            match value.map(str::trim).filter(|value| !value.is_empty()) {
                None if needed.contains(&key) => return Err(format!("set {key}: this kind needs it")),
                Some(_) if !needed.contains(&key) && key != "url" => {
                    return Err(format!("remove {key}: this kind takes {}", needed.join(" and ")));
                }
                Some(value) if value.contains(char::is_control) => {
                    return Err(format!("write {key} on one line"));
                }
                _ => {}
            }
        }
        Ok(match kind {
            SinkKind::Slack => Self::Slack(Slack::new(settings)?),
            SinkKind::SlackWebhook => Self::SlackWebhook(Client::new(settings, "")?),
            SinkKind::Teams => Self::Teams(Client::new(settings, "")?),
            SinkKind::Pagerduty => Self::PagerDuty(PagerDuty::new(settings)?),
            SinkKind::Webhook => Self::Webhook(Webhook::new(settings)?),
        })
    }

    /// The rest after a delivery. Slack takes a message a second, and 50 edits a minute.
    pub fn pause(&self) -> Duration {
        Duration::from_millis(match self {
            Self::Slack(_) => 1_200,
            Self::SlackWebhook(_) | Self::Teams(_) => 1_000,
            Self::PagerDuty(_) => 100,
            Self::Webhook(_) => 0,
        })
    }

    /// Sends what the service has not been told, and notes it in `sent`, even if a later request fails.
    pub async fn deliver(&self, delivery: &Delivery<'_>, sent: &mut Sent) -> Result<Delivered, Setback> {
        let post =
            async |client: &Client, body: Value| client.send(client.to_hook().json(&body)).await.map(drop);
        match self {
            Self::PagerDuty(pagerduty) => return pagerduty.deliver(delivery, sent).await,
            Self::Slack(slack) => return slack.deliver(delivery, sent).await.map(|()| Delivered::Whole),
            _ if !delivery.is_news_after(sent.gist.as_ref()) => return Ok(Delivered::Whole),
            Self::SlackWebhook(client) => post(client, slack::body(&delivery.message)).await?,
            Self::Teams(client) => post(client, teams::body(&delivery.message)).await?,
            Self::Webhook(webhook) => webhook.deliver(delivery, sent.count).await?,
        }
        sent.count += 1;
        sent.gist = Some(delivery.gist.clone());
        Ok(Delivered::Whole)
    }

    pub async fn check(&self) -> Result<String, String> {
        match self {
            Self::Slack(slack) => slack.check().await,
            Self::PagerDuty(pagerduty) => pagerduty.check().await,
            Self::SlackWebhook(client) => {
                // Slack finds the webhook first, and only then refuses a message with nothing in it.
                let reply = client.exchange(client.to_hook().json(&json!({}))).await.map_err(unreachable)?;
                match (reply.code, &reply.body[..]) {
                    (
                        StatusCode::BAD_REQUEST,
                        b"no_text" | b"invalid_payload" | b"missing_text_or_fallback_or_attachments",
                    ) => Ok("Slack knows the webhook".into()),
                    _ => Err(format!(
                        "{}; make a new incoming webhook and set url to it",
                        client.explain(&reply)
                    )),
                }
            }
            Self::Teams(client) | Self::Webhook(Webhook { client, .. }) => {
                client.exchange(client.to_host(Method::HEAD)).await.map_err(unreachable)?;
                Ok("its host answers; the address itself was not tried, since that would post".into())
            }
        }
    }
}

fn unreachable(setback: Setback) -> String {
    format!("{setback}; check url and ca_file, and that the reporter may connect to it")
}

/// For a check's failure: `remedy` mends a refusal, but not a service that is out of reach.
fn advise(remedy: &str) -> impl FnOnce(Setback) -> String {
    move |setback| match setback {
        Setback::Reject(reason) => format!("{reason}; {remedy}"),
        other => unreachable(other),
    }
}
