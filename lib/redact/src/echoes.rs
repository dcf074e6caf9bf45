//! Secrets that are known by their value, because an object held them under a telling name.

use std::{borrow::Cow, cmp::Reverse, fmt};

use crate::MARKER;

const SHORTEST: usize = 6;
/// A shorter run of letters or of digits may well stand in a log for another reason, as `postgres` does.
const SHORTEST_PLAIN: usize = 12;
/// Each costs a pass over a log.
const MOST: usize = 100;

/// The values that redaction took out of objects. They can be neither printed nor stored.
#[derive(Clone, Default)]
pub struct Secrets(Vec<Box<str>>);

impl Secrets {
    /// Replaces each of the values, wherever it stands.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.iter().fold(text.into(), |text, secret| {
            if text.contains(&**secret) { text.replace(&**secret, MARKER).into() } else { text }
        })
    }

    /// When there are too many, those that came first stay.
    pub fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|secret| self.add(secret));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes what the markers in `redacted` stand for.
    pub(crate) fn note(&mut self, original: &str, redacted: &str) {
        let mut kept: Vec<&str> = redacted.split(MARKER).collect();
        let last = kept.pop().unwrap_or_default();
        let inner = kept.first().and_then(|first| original.strip_prefix(first)?.strip_suffix(last));
        let Some(mut rest) = inner else { return };
        for between in &kept[1..] {
            let Some((secret, after)) = rest.split_once(between) else { break };
            self.add(secret);
            rest = after;
        }
        self.add(rest);
    }

    /// A password that is also the user's or the host's name cannot be hidden, and diagnosis reads the name.
    pub(crate) fn forget_those_in(&mut self, shown: &str) {
        self.0.retain(|secret| !shown.contains(&**secret));
    }

    fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if self.0.len() < MOST && is_distinctive(secret) && !self.0.iter().any(|known| **known == *secret) {
            self.0.push(secret.into());
            // One may be a part of another.
            self.0.sort_by_key(|secret| Reverse(secret.len()));
        }
    }
}

fn is_distinctive(value: &str) -> bool {
    let is_plain =
        value.bytes().all(|b| b.is_ascii_alphabetic()) || value.bytes().all(|b| b.is_ascii_digit());
    let is_address = value
        .rsplit_once(':')
        .is_some_and(|(host, port)| port.parse::<u16>().is_ok() && crate::names::is_object_name(host));
    value.len() >= if is_plain { SHORTEST_PLAIN } else { SHORTEST } && !is_address && !value.contains(MARKER)
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MARKER)
    }
}
