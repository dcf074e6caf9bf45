//! A webhook for programs, signed as Standard Webhooks specifies.

use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use http::header::CONTENT_TYPE;
use inquest_config::{ExposeSecret, SinkSettings};
use inquest_schemas::Digest;
use inquest_streams::Outcome;
use jiff::Timestamp;
use serde_json::json;
use sha2::Sha256;

use super::{Delivery, client::Client};

const SHORTEST_KEY: usize = 24;

pub struct Webhook {
    pub(super) client: Client,
    keys: Vec<Vec<u8>>,
}

impl Webhook {
    pub fn new(settings: &SinkSettings) -> Result<Self, String> {
        let secrets = settings.secret.as_ref().map_or("", ExposeSecret::expose_secret).split_whitespace();
        let keys = secrets.map(|secret| {
            let key = STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret));
            key.ok().filter(|key| key.len() >= SHORTEST_KEY)
        });
        let keys = keys.collect::<Option<_>>().ok_or_else(|| {
            format!("set secret to {SHORTEST_KEY} or more bytes in Base64: whsec_$(openssl rand -base64 32)")
        })?;
        Ok(Self { client: Client::new(settings, "")?, keys })
    }

    /// `earlier` counts the events that this notification has sent.
    pub async fn deliver(&self, delivery: &Delivery<'_>, earlier: u32) -> Outcome {
        let Delivery { id, notification, report, gist, message } = delivery;
        let incidents = notification.members.iter().map(|(incident, member)| {
            json!({"id": incident, "revision": member.revision, "state": member.state, "name": member.name})
        });
        let body = json!({
            "type": format!("incident.{}", gist.state.as_str()),
            "timestamp": notification.members.values().map(|member| member.reported_at).max(),
            "data": {
                "notification": id, "title": message.title, "url": message.link,
                "incidents": incidents.collect::<Vec<_>>(), "report": report,
            },
        });
        // The same at each attempt, unless there is more to tell by then.
        let event = format!("msg_{}", &Digest::of(&(id, earlier, gist)).0[..32]);
        let (body, now) = (body.to_string(), Timestamp::now().as_second());
        let request = (self.client.to_hook().header(CONTENT_TYPE, "application/json"))
            .header("webhook-signature", self.sign(&format!("{event}.{now}.{body}")))
            .header("webhook-id", event)
            .header("webhook-timestamp", now);
        self.client.send(request.body(body)).await.map(drop)
    }

    fn sign(&self, content: &str) -> String {
        let signatures = self.keys.iter().map(|key| {
            let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
            format!("v1,{}", STANDARD.encode(mac.chain_update(content).finalize().into_bytes()))
        });
        signatures.collect::<Vec<_>>().join(" ")
    }
}
