//! Slack's Web API, and the message that it and incoming webhooks take.

use http::{Method, header::CONTENT_TYPE};
use inquest_config::SinkSettings;
use inquest_schemas::Digest;
use inquest_streams::{Outcome, Setback};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{
    Delivery, advise,
    client::{Client, later, token},
};
use crate::{
    message::Message,
    notification::{Sent, SlackMessage},
};

const PASSING_ERRORS: [&str; 6] = [
    "ratelimited",
    "rate_limited",
    "internal_error",
    "fatal_error",
    "service_unavailable",
    "request_timeout",
];
const CANNOT_EDIT: [&str; 5] =
    ["message_not_found", "edit_window_closed", "cant_update_message", "channel_not_found", "is_inactive"];

pub struct Slack {
    client: Client,
    token: String,
    channel: String,
}

impl Slack {
    pub fn new(settings: &SinkSettings) -> Result<Self, String> {
        let channel = settings.channel.as_deref().unwrap_or_default().trim().to_owned();
        Ok(Self { client: Client::new(settings, "https://slack.com/api")?, token: token(settings), channel })
    }

    /// Edits the message whenever its words change. Only news is worth a new one.
    pub async fn deliver(&self, delivery: &Delivery<'_>, sent: &mut Sent) -> Outcome {
        let is_news = delivery.is_news_after(sent.gist.as_ref());
        let mut body = body(&delivery.message);
        let content = Digest::of(&body);
        if let Some(posted) = sent.slack.as_mut().filter(|posted| posted.content != content) {
            let edit = json!({
                "channel": posted.channel, "ts": posted.ts, "text": body["text"], "blocks": body["blocks"],
                "parse": "none", "link_names": false,
            });
            match self.post("chat.update", &edit).await {
                Ok(_) => posted.content = content.clone(),
                Err(Setback::Reject(error)) if CANNOT_EDIT.contains(&error.as_str()) => sent.slack = None,
                Err(setback) => return Err(setback),
            }
            sent.count += 1;
        }
        if sent.slack.is_none() && is_news {
            body["channel"] = self.channel.clone().into();
            let answer = self.post("chat.postMessage", &body).await?;
            // An edit needs the channel's id, where the settings may give its name.
            let field = |name| answer[name].as_str().unwrap_or_default().to_owned();
            sent.slack = Some(SlackMessage { channel: field("channel"), ts: field("ts"), content });
            sent.count += 1;
        }
        if is_news {
            sent.gist = Some(delivery.gist.clone());
        }
        Ok(())
    }

    pub async fn check(&self) -> Result<String, String> {
        let me = self.post("auth.test", &json!({})).await;
        let me = me.map_err(advise("set token to the app's bot token, which starts with xoxb-"))?;
        let known = self.client.scrub(&format!("the token is that of {} in {}", me["user"], me["team"]));
        if !self.channel.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit()) {
            return Ok(format!("{known}; the channel was not tried, since that takes its id"));
        }
        let ask =
            self.client.request(Method::GET, &["conversations.info"]).query(&[("channel", &self.channel)]);
        match self.call(ask).await {
            Ok(answer) if answer["channel"]["is_archived"] == true => {
                Err("the channel is archived; restore it, or set another".into())
            }
            Ok(answer) if answer["channel"]["is_member"] == false => {
                Err("the app is not in the channel; /invite it there".into())
            }
            Ok(_) => Ok(format!("{known}, which is in the channel")),
            Err(Setback::Reject(error)) if error == "missing_scope" => {
                Ok(format!("{known}; the channel was not tried, since that takes the scope channels:read"))
            }
            Err(setback) => Err(advise("check the channel's id, and /invite the app there")(setback)),
        }
    }

    async fn post(&self, method: &str, body: &Value) -> Result<Value, Setback> {
        let request = self.client.request(Method::POST, &[method]);
        self.call(request.header(CONTENT_TYPE, "application/json; charset=utf-8").body(body.to_string()))
            .await
    }

    /// Slack refuses with 200 and the error's name, which becomes the rejection's reason.
    async fn call(&self, request: RequestBuilder) -> Result<Value, Setback> {
        let reply = self.client.send(request.bearer_auth(&self.token)).await?;
        let answer: Value = self.client.parse(&reply)?;
        match answer["error"].as_str().unwrap_or("not an answer of Slack") {
            _ if answer["ok"] == true => Ok(answer),
            error if PASSING_ERRORS.contains(&error) => Err(later(error.into(), &reply)),
            error => Err(Setback::Reject(self.client.scrub(error))),
        }
    }
}

/// In rich text, mentions and links are elements of their own, so nothing in a `text` element is markup.
pub fn body(message: &Message) -> Value {
    let plain = |text: &str| json!({"type": "text", "text": text});
    let bold = |text: &str| json!({"type": "text", "text": text, "style": {"bold": true}});
    let paragraph = |elements: Vec<Value>| json!({"type": "rich_text_section", "elements": elements});
    let block = |elements: Vec<Value>| json!({"type": "rich_text", "elements": elements});

    let mut blocks = vec![block(vec![paragraph(vec![bold(&message.title)])])];
    for section in &message.sections {
        let mut label = Some(bold(&format!("{}  ", section.label)));
        // Slack refuses an empty text.
        let lines =
            section.lines.iter().filter(|line| !line.text.is_empty()).map(|line| match line.is_command {
                true => json!({"type": "rich_text_preformatted", "elements": [plain(&line.text)]}),
                false => paragraph(label.take().into_iter().chain([plain(&line.text)]).collect()),
            });
        blocks.extend(Some(lines.collect::<Vec<_>>()).filter(|lines| !lines.is_empty()).map(block));
    }
    if let Some(link) = &message.link {
        blocks.push(block(vec![paragraph(vec![
            json!({"type": "link", "url": link, "text": "Open in Inquest"}),
        ])]));
    }
    // This is what a phone's notification shows, and it is read as markup.
    let text = message.title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({
        "text": text, "blocks": blocks,
        "mrkdwn": false, "parse": "none", "link_names": false, "unfurl_links": false, "unfurl_media": false,
    })
}
