//! The Adaptive Card that a Teams workflow posts.

use serde_json::{Value, json};

use crate::message::Message;

pub fn body(message: &Message) -> Value {
    let mut blocks = vec![block("default", vec![run(&message.title, "weight", "bolder")])];
    for section in &message.sections {
        let mut label = Some(run(&format!("{}  ", section.label), "weight", "bolder"));
        for line in &section.lines {
            let text = run(&line.text, "fontType", if line.is_command { "monospace" } else { "default" });
            let spacing = if label.is_some() { "small" } else { "none" };
            blocks.push(block(spacing, label.take().into_iter().chain([text]).collect()));
        }
    }
    let open = |link| json!({"type": "Action.OpenUrl", "title": "Open in Inquest", "url": link});
    json!({"type": "message", "attachments": [{
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": null,
        "content": {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.2",
            "msteams": {"width": "Full"},
            "body": blocks,
            "actions": message.link.iter().map(open).collect::<Vec<_>>(),
        },
    }]})
}

fn block(spacing: &str, inlines: Vec<Value>) -> Value {
    json!({"type": "RichTextBlock", "spacing": spacing, "inlines": inlines})
}

/// A `TextRun` is not read as Markdown, as a `TextBlock` is, but its date functions are expanded. `<at>`
/// mentions nobody unless the card lists an entity for it.
fn run(text: &str, style: &str, value: &str) -> Value {
    let text = text.replace("{{DATE(", "{{ DATE(").replace("{{TIME(", "{{ TIME(");
    json!({"type": "TextRun", "text": text, style: value})
}
