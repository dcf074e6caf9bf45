//! Removes secrets from text and objects, and keeps the names, hosts and messages that a diagnosis needs.

mod cues;
mod documents;
mod echoes;
mod names;
mod objects;
mod pairs;
mod shapes;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, ops::Range};

pub use self::{
    documents::document,
    echoes::Secrets,
    objects::object,
    shapes::{closes_key, is_key_header, is_key_material, leaves_key_open},
};

/// What stands in a secret's place.
pub const MARKER: &str = "[redacted]";

/// Replaces each secret in free text. Redacting the result again changes nothing.
pub fn text(text: &str) -> Cow<'_, str> {
    let mut result = Cow::Borrowed(text);
    // A replacement can join what it separated into another secret's shape.
    for _ in 0..4 {
        match replace_once(&result) {
            Some(replaced) => result = Cow::Owned(replaced),
            None => break,
        }
    }
    result
}

/// Redacts a label, a header or a variable: all of it when its name sounds secret.
pub fn named<'a>(name: &str, value: &'a str) -> Cow<'a, str> {
    let names_a_secret_object = name == "secret" && names::is_object_name(value);
    if names::holds_secret(name, value) && !names_a_secret_object {
        MARKER.to_owned().into()
    } else {
        text(value)
    }
}

/// Redacts consecutive lines, over which a private key may be spread.
pub fn lines<'a>(lines: impl IntoIterator<Item = &'a mut String>) {
    let mut lines: Vec<&mut String> = lines.into_iter().collect();
    // A log that was cut may begin in the middle of a key.
    let mut before_end = false;
    for line in lines.iter_mut().rev() {
        if before_end && shapes::is_key_material(line) && !line.contains("-----") {
            MARKER.clone_into(line);
        } else {
            before_end = shapes::closes_key(line);
        }
    }
    let mut in_key = false;
    for line in lines {
        if in_key && shapes::is_key_material(line) {
            MARKER.clone_into(line);
            continue;
        }
        in_key = shapes::leaves_key_open(line) || (in_key && shapes::is_key_header(line));
        in_place(line, text);
    }
}

fn in_place(value: &mut String, redact: impl Fn(&str) -> Cow<'_, str>) {
    if let Cow::Owned(redacted) = redact(value) {
        *value = redacted;
    }
}

fn replace_once(text: &str) -> Option<String> {
    let cues = cues::find(text)?;
    let mut secrets: Vec<Range<usize>> =
        shapes::find(text, cues.shapes).chain(pairs::find(text, cues.stems)).collect();
    secrets.retain(|secret| !secret.is_empty() && !text[secret.start..].starts_with(MARKER));
    secrets.sort_by_key(|secret| secret.start);
    let mut done = secrets.first()?.start;
    let mut result = text[..done].to_owned() + MARKER;
    for secret in secrets {
        if secret.start > done {
            result.extend([&text[done..secret.start], MARKER]);
        }
        done = done.max(secret.end);
    }
    Some(result + &text[done..])
}
