//! Secrets in Kubernetes objects.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::{MARKER, Secrets, in_place, named, names, text};

/// Maps whose keys the user chose. Elsewhere a key such as `secretName` belongs to the API, and holds a name.
const FREE_FORM: &[&str] = &["annotations", "data", "parameters", "options", "volumeAttributes"];
/// Fields that hold only names, which must stay equal to the names that refer to them.
const NAMES: &[&str] =
    &["name", "namespace", "uid", "kind", "apiVersion", "image", "imageID", "secretName", "key", "names"];

/// Redacts a Kubernetes object, or any other JSON, in place. Returns what a program may echo of it.
pub fn object(value: &mut Value) -> Secrets {
    let mut secrets = Secrets::default();
    redact(value, &mut secrets);
    if !secrets.is_empty() {
        // A container's last words stand in its status.
        let mut status = value.get_mut("status").map(Value::take);
        secrets.forget_those_in(&value.to_string());
        if let Some(status) = &mut status {
            hide_in_messages(status, &secrets);
            value["status"] = status.take();
        }
    }
    secrets
}

fn hide_in_messages(value: &mut Value, secrets: &Secrets) {
    if let Some(Value::String(message)) = value.get_mut("message") {
        in_place(message, |message| secrets.hide(message));
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| hide_in_messages(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide_in_messages(field, secrets)),
        _ => {}
    }
}

fn redact(value: &mut Value, secrets: &mut Secrets) {
    match value {
        Value::String(string) => replace(string, text, secrets),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, secrets)),
        Value::Object(fields) => redact_fields(fields, secrets),
        _ => {}
    }
}

fn replace(string: &mut String, redact: impl Fn(&str) -> Cow<'_, str>, secrets: &mut Secrets) {
    if let Cow::Owned(redacted) = redact(string) {
        secrets.note(string, &redacted);
        *string = redacted;
    }
}

fn redact_fields(fields: &mut Map<String, Value>, secrets: &mut Secrets) {
    // An environment variable, or a probe's header.
    if let (Some(Value::String(name)), Some(Value::String(value))) = (fields.get("name"), fields.get("value"))
        && names::setting_holds_secret(name, value)
    {
        secrets.note(value, MARKER);
        fields["value"] = MARKER.into();
    }
    if fields.contains_key("command") || fields.contains_key("args") {
        redact_command_line(fields, secrets);
    }
    for (field, value) in fields {
        match value {
            Value::Object(entries) if field == "binaryData" || field == "stringData" => {
                entries.values_mut().for_each(|entry| *entry = MARKER.into());
            }
            Value::Object(entries) if FREE_FORM.contains(&field.as_str()) => {
                for (name, entry) in entries {
                    match entry {
                        Value::String(string) if field != "data" => {
                            replace(string, |s| named(name, s), secrets)
                        }
                        Value::String(string) if names::setting_holds_secret(name, string) => {
                            secrets.note(string, MARKER);
                            *entry = MARKER.into()
                        }
                        _ => redact(entry, secrets),
                    }
                }
            }
            _ if NAMES.contains(&field.as_str()) => {}
            _ => redact(value, secrets),
        }
    }
}

/// A secret and the flag that announces it may be separate words.
fn redact_command_line(fields: &mut Map<String, Value>, secrets: &mut Secrets) {
    let program =
        format!("{} {} {}", field(fields, "image"), field(fields, "command"), field(fields, "args"));
    let is_mysql = program.contains("mysql") || program.contains("mariadb");
    let short_flags = [("redis-cli", "-a"), ("mongo", "-p"), ("sshpass", "-p"), ("sqlcmd", "-P")];
    let mut previous = String::new();
    for list in ["command", "args"] {
        for word in fields.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            let Value::String(word) = word else { continue };
            let flag = std::mem::replace(&mut previous, word.clone());
            let announced =
                (flag.starts_with('-') && !flag.contains(['=', ' ']) && names::sounds_secret(&flag))
                    || short_flags.iter().any(|(name, short)| flag == *short && program.contains(name));
            let kept = match word.split_once('=') {
                _ if announced && !word.starts_with('-') => 0,
                Some((name, _)) if !name.contains([' ', '?', ';']) && names::sounds_secret(name) => {
                    name.len() + 1
                }
                _ if is_mysql && word.starts_with("-p") => 2,
                _ if flag == "-u" || flag == "--user" => match word.split_once(':') {
                    Some((user, _)) if program.contains("curl") => user.len() + 1,
                    _ => continue,
                },
                _ => continue,
            };
            if !names::is_harmless(&word[kept..]) {
                secrets.note(&word[kept..], MARKER);
                word.replace_range(kept.., MARKER);
            }
        }
    }
}

fn field<'a>(fields: &'a Map<String, Value>, name: &str) -> &'a Value {
    fields.get(name).unwrap_or(&Value::Null)
}
