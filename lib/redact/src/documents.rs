//! Source code and runbooks, where a secret can stand anywhere near its name.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::{MARKER, names::sounds_secret};

/// Calls that take a password without naming it.
const LOGINS: [&str; 6] =
    ["getconnection", "login", "basicauth", "setbasicauth", "authenticate", "networkcredential"];

static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|\B'(?:[^'\\]|\\.)*'|`[^`]*`"#));
/// A lone value after a label, as in `**Password:** x` and `| password | x |`.
static LABELLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([\w-]+)([*_]*\s*(?:[:|]|\bis\b)[*_]*\s*)([^\s|,;(){}]+)(\s*(?:\||$))"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[^\s|,;:(){}\[\]<>="'`]{6,}"#));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Redacts a file's lines. Near a secret-sounding word it also hides every literal, and whatever mixes letters
/// with digits. That costs a reader little.
pub fn document(text: &str) -> Vec<String> {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let (mut goes_on, mut was_cued, mut in_cued_table) = (false, false, false);
    for line in &mut lines {
        let trimmed = line.trim();
        let has_cue = trimmed.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).any(is_cue);
        let is_value = was_cued && trimmed.starts_with("value");
        in_cued_table = trimmed.starts_with('|') && (has_cue || in_cued_table);
        let is_near = has_cue || goes_on || is_value || in_cued_table;
        goes_on =
            is_near && trimmed.ends_with(['=', '(', '+', '\\', ':', '|', ',']) && !trimmed.starts_with('|');
        was_cued = has_cue;
        if is_near {
            *line = blanked(line);
        }
    }
    crate::lines(&mut lines);
    lines
}

fn is_cue(word: &str) -> bool {
    sounds_secret(word) || LOGINS.iter().any(|login| word.eq_ignore_ascii_case(login))
}

fn blanked(line: &str) -> String {
    let line = LITERAL.replace_all(line, |found: &Captures| {
        let (quote, inside) = (&found[0][..1], &found[0][1..found[0].len() - 1]);
        let is_its_name = inside.chars().all(|c| c.is_ascii_uppercase() || c == '_') && sounds_secret(inside);
        if is_its_name { found[0].to_owned() } else { format!("{quote}{MARKER}{quote}") }
    });
    let line =
        LABELLED.replace_all(&line, |found: &Captures| match is_cue(&found[1]) || &found[1] == "value" {
            true => format!("{}{}{MARKER}{}", &found[1], &found[2], &found[4]),
            false => found[0].to_owned(),
        });
    let is_mixed =
        |word: &str| word.contains(char::is_alphabetic) && word.contains(|c: char| c.is_ascii_digit());
    WORD.replace_all(&line, |found: &Captures| {
        if is_mixed(&found[0]) { MARKER } else { &found[0] }.to_owned()
    })
    .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_is_assigned() {
        for text in [
            r#"password := "swordfish""#,
            r#"PASSWORD: str = "swordfish""#,
            r#"const API_KEY: &str = "swordfish";"#,
            r#"app.config["SECRET_KEY"] = 'swordfish'"#,
            r#"os.getenv("DB_PASSWORD", "swordfish")"#,
            "const key = process.env.JWT_SECRET || `swordfish`",
            r#"source.setPassword("swordfish");"#,
            r#"#define DB_PASSWORD "swordfish""#,
            "String apiToken =\n    \"swordfish\";",
            r#"DriverManager.getConnection(url, "root", "swordfish")"#,
            "**Password:** swordfish",
            "| password | swordfish |",
            "| User | Password |\n|---|---|\n| root | swordfish7 |",
            "- name: DB_PASSWORD\n  value: swordfish",
            "The admin password is swordfish",
            "Log in with the token swordfish42, and retry",
        ] {
            let redacted = document(text).join("\n");
            assert!(!redacted.contains("swordfish") && redacted.contains(MARKER), "{redacted}");
        }
    }

    #[test]
    fn ordinary_lines_are_kept() {
        let text = "throw new Error(\"segment 41 is locked\");\nRotate the token if calls fail with 401.";
        assert_eq!(document(text).join("\n"), text);
    }
}
