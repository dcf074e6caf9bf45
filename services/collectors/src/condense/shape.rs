//! An entry's shape: its text with every word that holds a digit masked.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::words::{self, MASK};

pub const VARIABLE: &str = "<*>";
pub const MAX_LINE_BYTES: usize = 2 << 10;

/// The same in every run, so that the same log gives the same evidence.
pub fn hash(bytes: &[u8]) -> u64 {
    FixedState::default().hash_one(bytes)
}

/// Appends the shape of `line`.
pub fn mask(line: &str, shape: &mut Vec<u8>) {
    let line = &line.as_bytes()[..line.floor_char_boundary(MAX_LINE_BYTES)];
    let mut copied = 0;
    // Kubernetes components join the level to the date: `E0102`.
    if let [level @ (b'W' | b'E' | b'F'), b'0' | b'1', _, _, _, b' ', ..] = line {
        shape.extend([*level, b' ']);
    }
    words::with_digits(line, |word| {
        let (start, end) = (word.start, word.end);
        if word.len() == 3 && is_status(&line[..start], &line[word]) {
            return;
        }
        match &line[copied..start] {
            // An address, a time or a decimal is one variable.
            [b'.' | b':' | b',' | b'/' | b'+'] if copied > 0 => {}
            between => {
                // Numbers are padded to a width.
                let unpadded = between.trim_ascii_end();
                shape.extend_from_slice(&between[..between.len().min(unpadded.len() + 1)]);
                shape.push(MASK);
            }
        }
        copied = end;
    });
    shape.extend_from_slice(&line[copied..]);
}

pub fn worded(shape: &[u8]) -> String {
    let (mut text, mut copied) = (Vec::with_capacity(shape.len() + 64), 0);
    for variable in memchr::memchr_iter(MASK, shape) {
        text.extend_from_slice(&shape[copied..variable]);
        text.extend_from_slice(VARIABLE.as_bytes());
        copied = variable + 1;
    }
    text.extend_from_slice(&shape[copied..]);
    String::from_utf8(text).expect("masking cuts only at ASCII")
}

/// One line's pattern, with no others to compare it with.
pub fn pattern(line: &str) -> String {
    let mut shape = Vec::new();
    mask(&inquest_redact::text(line), &mut shape);
    worded(&shape)
}

/// An HTTP status is often all that tells a failed request from the others.
fn is_status(before: &[u8], word: &[u8]) -> bool {
    let gap = before.iter().rev().take_while(|byte| b" \"=:".contains(byte)).count();
    let name = &before[..before.len() - gap];
    let names: [&[u8]; 7] = [b"tatus", b"code", b"Code", b"HTTP/1.1", b"HTTP/1.0", b"HTTP/2.0", b"HTTP/2"];
    matches!(word, [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9']) && names.iter().any(|each| name.ends_with(each))
}

/// Tells apart errors that differ only in the `HOST:PORT` that they name.
pub fn addresses(line: &str) -> u64 {
    let line = &line.as_bytes()[..line.len().min(MAX_LINE_BYTES)];
    let is_in_host = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-');
    let address = |colon: usize| {
        let (before, after) = (&line[..colon], &line[colon + 1..]);
        let port = &after[..after.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()];
        // A client's own port is 32768 or more, and differs each time.
        if !(matches!(port, [_, _] | [_, _, _] | [_, _, _, _] | [b'1' | b'2', _, _, _, _])
            && port.iter().all(u8::is_ascii_digit))
        {
            return None;
        }
        let host = &before[colon - before.iter().rev().take_while(is_in_host).count()..];
        let is_host =
            host.iter().any(u8::is_ascii_lowercase) || host.iter().filter(|byte| **byte == b'.').count() == 3;
        is_host.then(|| hash(&line[colon - host.len()..=colon + port.len()]))
    };
    memchr::memchr_iter(b':', line).filter_map(address).fold(0, |all, address| all.rotate_left(1) ^ address)
}
