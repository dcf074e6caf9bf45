//! Takes out of an object what is bulky, secret or of no use to a diagnosis.

use std::borrow::Cow;

use inquest_redact::Secrets;
use inquest_schemas::cut;
use serde_json::Value;

use super::kinds::Kind;

const MAX_VALUE_BYTES: usize = 8 << 10;
/// Once an object's long values add up to this, later ones are cut short.
const MAX_LONG_VALUES_BYTES: usize = 64 << 10;
const SHORT_VALUE_BYTES: usize = 1 << 10;

pub fn clean(kind: &Kind, mut object: Value) -> (Value, Secrets) {
    if let Value::Object(fields) = &mut object {
        // The items of a list name neither.
        fields.insert("kind".to_owned(), kind.name.into());
        fields.entry("apiVersion").or_insert_with(|| kind.api_version.into());
        if let ("Node", Some(Value::Object(status))) = (kind.name, fields.get_mut("status")) {
            status.remove("images");
        }
    }
    shrink(&mut object, &mut 0);
    let secrets = inquest_redact::object(&mut object);
    (object, secrets)
}

fn shrink(value: &mut Value, long_bytes: &mut usize) {
    match value {
        Value::Object(fields) => fields.retain(|name, value| {
            let kept = !value.is_null() && !repeats_the_object(name);
            if kept {
                shrink(value, long_bytes);
            }
            kept
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| shrink(item, long_bytes)),
        Value::String(text) if text.len() > SHORT_VALUE_BYTES => {
            let limit = if *long_bytes < MAX_LONG_VALUES_BYTES { MAX_VALUE_BYTES } else { SHORT_VALUE_BYTES };
            if let Cow::Owned(shorter) = cut(text, limit) {
                *text = shorter;
            }
            *long_bytes += text.len();
        }
        _ => {}
    }
}

fn repeats_the_object(field: &str) -> bool {
    matches!(field, "managedFields" | "kapp.k14s.io/original" | "objectset.rio.cattle.io/applied")
        || field.ends_with("/last-applied-configuration")
}
