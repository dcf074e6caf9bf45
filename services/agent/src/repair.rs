//! Reads the object that a model meant to write.

use serde_json::Value;

/// Far above any answer that fits the token limit, and small enough for the lenient parsers.
const LONGEST: usize = 64 << 10;
const MAX_BRACKETS: usize = 200;

/// As it stands; and if `lenient`, cleaned up as JSON, or else as YAML.
pub fn object(text: &str, lenient: bool) -> Option<Value> {
    let strict = |text: &str| serde_json::from_str(text).ok().filter(Value::is_object);
    let text = text.rsplit("</think>").next().unwrap_or(text).trim();
    if let found @ Some(_) = strict(text) {
        return found;
    }
    if !lenient || text.len() > LONGEST || text.matches(['{', '[']).count() > MAX_BRACKETS {
        return None;
    }
    let body =
        text.split("```").nth(1).and_then(|fenced| fenced.split_once('\n')).map_or(text, |(_, body)| body);
    let yaml = |text: &str| serde_saphyr::from_str(text).ok().filter(Value::is_object);
    // A brace after a line of YAML is part of the YAML.
    let opening = body.find('{').filter(|at| !body[..*at].trim().contains('\n') || yaml(body).is_none());
    // YAML takes bare keys, single quotes and trailing commas.
    let cleaned = opening.map(|at| balanced(&body[at..]));
    cleaned.and_then(|cleaned| strict(&cleaned).or_else(|| yaml(&cleaned))).or_else(|| yaml(body))
}

/// The object that `text` begins with: without what follows it, on one line, and closed if it was cut off.
fn balanced(text: &str) -> String {
    let (mut cleaned, mut closers, mut is_escaped) = (String::new(), Vec::new(), false);
    for c in text.chars() {
        let in_string = closers.last() == Some(&'"');
        match c {
            _ if is_escaped => {}
            _ if closers.last() == Some(&c) => drop(closers.pop()),
            '"' if !in_string => closers.push('"'),
            '{' if !in_string => closers.push('}'),
            '[' if !in_string => closers.push(']'),
            _ => {}
        }
        is_escaped = in_string && c == '\\' && !is_escaped;
        cleaned.push(if c.is_control() { ' ' } else { c });
        if closers.is_empty() {
            break;
        }
    }
    cleaned.extend(closers.into_iter().rev());
    cleaned
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn common_slips_are_mended() {
        for text in [
            "Sure! Here it is: {\"calls\": [{\"tool\": \"a\"}]} Hope that helps.",
            "```json\n{\"calls\": [{\"tool\": \"a\"},],}\n```",
            "{calls: [{'tool': 'a'}]}",
            "{\"calls\": [{\"tool\": \"a\"",
            "calls:\n  - tool: a",
            "```yaml\ncalls:\n  - {tool: a}\n```",
        ] {
            assert_eq!(object(text, true), Some(json!({"calls": [{"tool": "a"}]})), "{text}");
            assert_eq!(object(text, false), None, "{text}");
        }
        assert_eq!(object("<think>{no}</think>\n{\"a\": 1}", false), Some(json!({"a": 1})));
    }

    #[test]
    fn no_jumble_of_syntax_hangs_or_panics() {
        let pieces =
            ["{", "}", "[", "'", "\"", ":", " ", ",", "\\", "ü", "...", "/ (", "\n", "value", "&a", "*a"];
        for number in 0..pieces.len().pow(4) {
            let jumble: String =
                (0..4).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]).collect();
            let opening = ["{", "{\"value\": ", "{'value': '"][number % 3];
            assert!(object(&format!("{opening}{jumble}"), true).is_none_or(|value| value.is_object()));
        }
    }

    #[test]
    fn what_is_no_object_stays_unread() {
        for text in ["", "I cannot tell.", "[1, 2]", &"{\"a\":".repeat(5_000)] {
            assert_eq!(object(text, true), None);
        }
    }
}
