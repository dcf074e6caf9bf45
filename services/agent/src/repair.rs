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
    let yaml = || serde_saphyr::from_str(body).ok().filter(Value::is_object);
    // A brace after a line of YAML is part of the YAML.
    let opening = body.find('{').filter(|at| !body[..*at].trim().contains('\n') || yaml().is_none());
    let json = opening.and_then(|at| {
        let leading = serde_json::Deserializer::from_str(&body[at..]).into_iter().next().and_then(Result::ok);
        leading.or_else(|| strict(&jsonrepair::repair_to_string(&body[at..], &Default::default()).ok()?))
    });
    json.or_else(yaml)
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
    fn what_is_no_object_stays_unread() {
        for text in ["", "I cannot tell.", "[1, 2]", &"{\"a\":".repeat(5_000)] {
            assert_eq!(object(text, true), None);
        }
    }
}
