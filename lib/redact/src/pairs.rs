//! Secrets that are known by the name before them: `name=value`, `name: value`, `--name value`.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::names;

/// Words with which an error goes on after `password:`.
const PROSE: &str = "a an the no not is was must cannot can't could failed failure error invalid incorrect \
    wrong missing required empty expired unexpected unable unknown permission access denied open read context \
    connection dial timeout too secret key field value eof get post rpc";
const AUTH_SCHEMES: &str = "basic bearer digest token negotiate ntlm apikey aws4-hmac-sha256";

/// `stems` are the places in `text` of what may be part of a secret-sounding name.
pub fn find(text: &str, stems: Vec<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    stems.into_iter().filter_map(move |stem| {
        let start = stem - text.get(from..stem)?.bytes().rev().take_while(is_in_name).count();
        from = stem + text[stem..].bytes().take_while(is_in_name).count();
        let value = secret_after(&text[..start], &text[start..from], &text[from..])?;
        let start = value.as_ptr().addr() - text.as_ptr().addr();
        from = start + value.len();
        Some(start..from)
    })
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
}

/// The part of `after` that is the secret called `name`.
fn secret_after<'a>(before: &str, name: &str, after: &'a str) -> Option<&'a str> {
    /// The rest of `name: NAME, value: …` in JSON, YAML or a Go struct.
    static VALUE_FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)^\\?["']?[,\s]\s*\\?"?value\\?"?[:=] ?"#).expect("the pattern is valid")
    });
    let past_name = after.trim_start_matches(['\\', '"', '\'']).trim_start_matches([' ', '\t']);
    let field = VALUE_FIELD.find(after);
    let is_flag = after.starts_with(' ')
        && (name.starts_with("--") || names::is_one_of("requirepass masterauth", name));
    // Judging a name costs more than seeing that no value follows it.
    if !((field.is_some() || is_flag || past_name.starts_with(['=', ':', '>'])) && names::sounds_secret(name))
    {
        return None;
    }
    let line_start = before.trim_end_matches([' ', '\t']);
    let starts_line = line_start.is_empty() || line_start.ends_with('\n');
    let value = if let Some(field) = field {
        value(&after[field.end()..])
    } else if let Some(rest) = past_name.strip_prefix("=>").or_else(|| past_name.strip_prefix('=')) {
        // In `password= user=x` the password is empty.
        let spaced = after.starts_with(' ') || past_name.starts_with("=>");
        assigned(name, if spaced { rest.trim_start_matches(' ') } else { rest })
    } else if let Some(rest) = past_name.strip_prefix(':') {
        after_colon(before, name, rest, starts_line)?
    } else if before.ends_with('<') && after.starts_with('>') {
        after[1..].split('<').next()?
    } else if is_flag {
        Some(value(after.trim_start_matches(' '))).filter(|value| !value.starts_with('-'))?
    } else {
        return None;
    };
    let names_an_object = name == "secret" && value.contains(['-', '/']) && names::is_object_name(value);
    (!names::is_harmless(value) && !names_an_object).then_some(value)
}

fn after_colon<'a>(before: &str, name: &str, rest: &'a str, starts_line: bool) -> Option<&'a str> {
    let trimmed = rest.trim_start_matches([' ', '\t']);
    let is_in_name = before.ends_with(['/', '@', ':']) && !rest.starts_with([' ', '\t', '"', '\'', '\\']);
    // No host or image is called "password".
    let is_address = !name.to_ascii_lowercase().contains("pass") && (is_in_name || is_port_or_tag(rest));
    if is_address || trimmed.starts_with(['{', ':']) || trimmed.starts_with("//") {
        return None;
    }
    let word = value(trimmed);
    if trimmed.starts_with(['"', '\'', '\\']) {
        // An error quotes the name of the Secret that it is about.
        return Some(word)
            .filter(|_| !trimmed[word.len()..].get(2..).is_some_and(|r| r.starts_with(" not found")));
    }
    if trimmed.starts_with(['|', '>']) && word.len() <= 2 {
        return Some(indented_block(before, &trimmed[word.len()..]));
    }

    let lower = name.to_ascii_lowercase();
    let is_prose = names::is_one_of(PROSE, word.trim_end_matches(':'));
    let is_header = lower.ends_with("cookie") || names::is_one_of(AUTH_SCHEMES, word);
    if !is_prose && (is_header || starts_line) {
        return Some(until(trimmed, &['\n', '\r', '"']));
    }
    // In running text, "token: lookup failed" is likelier than a token that is a plain word.
    let is_plain = word.len() < 16 && word.trim_end_matches(':').bytes().all(|b| b.is_ascii_alphabetic());
    let goes_on = trimmed[word.len()..].starts_with(' ');
    (!(is_prose || (is_plain && goes_on && !lower.contains("pass")))).then_some(word)
}

/// `auth:8080` and `auth:v1.2` name a host or an image.
fn is_port_or_tag(rest: &str) -> bool {
    let word = rest.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or(rest);
    let number = word.strip_prefix('v').unwrap_or(word);
    number.parse::<u16>().is_ok() || word == "latest"
}

fn assigned<'a>(name: &str, rest: &'a str) -> &'a str {
    let word = value(rest);
    let has_scheme = name.eq_ignore_ascii_case("authorization") && names::is_one_of(AUTH_SCHEMES, word);
    if has_scheme && rest.starts_with(word) { until(rest, &['\n', '"']) } else { word }
}

/// The inside of a quoted value, or else one word.
fn value(rest: &str) -> &str {
    let rest = rest.strip_prefix('[').filter(|list| list.starts_with(['"', '\\'])).unwrap_or(rest);
    if let Some(inside) = rest.strip_prefix("\\\"") {
        return inside.split_once("\\\"").map_or(inside, |(inside, _)| inside);
    }
    if let Some(quote @ ('"' | '\'')) = rest.chars().next() {
        let mut escaped = false;
        let end = rest[1..].find(|c| {
            let ends = (c == quote && !escaped) || c == '\n';
            escaped = c == '\\' && !escaped;
            ends
        });
        return end.map_or(&rest[1..], |end| &rest[1..=end]);
    }
    // A separator inside a word ends it only where another pair begins.
    let begins_pair = |rest: &str| {
        let name = rest.bytes().take_while(is_in_name).count();
        name > 0 && rest[name..].starts_with(['=', ':'])
    };
    let end = rest.char_indices().find(|&(at, c)| {
        c.is_whitespace() || c == '"' || (matches!(c, '&' | ';' | ',') && begins_pair(&rest[at + 1..]))
    });
    let word = &rest[..end.map_or(rest.len(), |(at, _)| at)];
    if names::is_harmless(word) { word } else { word.trim_end_matches([',', ';', ')', '}', '\'', '\\']) }
}

/// The lines of a YAML block scalar: those indented further than its key.
fn indented_block<'a>(before: &str, rest: &'a str) -> &'a str {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let key = before.len() - before.trim_end_matches([' ', '-']).len();
    let block = rest.trim_start_matches([' ', '\r']).strip_prefix('\n').unwrap_or(&rest[..0]);
    let length = block.split_inclusive('\n').take_while(|line| indent(line) > key).map(str::len).sum();
    block[..length].trim()
}

fn until<'a>(text: &'a str, ends: &[char]) -> &'a str {
    &text[..text.find(ends).unwrap_or(text.len())]
}
