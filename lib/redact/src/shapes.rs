//! Secrets that are known by their shape or by the syntax around them.

use std::{ops::Range, sync::OnceLock};

use regex::Regex;

use crate::names;

/// The ways in which each token may start, and what follows.
const TOKENS: &[(&str, &str)] = &[
    ("eyJ", r"[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    ("AKIA|ASIA", "[0-9A-Z]{16}"),
    ("ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|glsa_|npm_|dckr_pat_|hf_", r"[\w-]{20,}"),
    ("xoxa-|xoxb-|xoxe-|xoxp-|xoxr-|xoxs-|xapp-", r"[\w-]{10,}"),
    ("sk_live_|rk_live_|sk_test_|rk_test_|whsec_", r"\w{10,}"),
    ("sk-", r"(?:ant-|proj-)[\w-]{20,}|\w{32,}"),
    ("AIza|ya29.|hvs.|hvb.", r"[\w-]{24,}"),
    ("SG.", r"[\w-]{16,}\.[\w-]{16,}"),
];

/// Words of which a rule needs one, and the rule. Its group is the secret.
const RULES: &[(&str, &str)] = &[
    ("-----BEGIN", r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?s:.)*?)(?:-----END |\z)"),
    // A password may hold `@` or `/`; a port and a path, or an image's tag and digest, are not one.
    ("@", r#"://[^\s:/"']*:([^\s/"]+|[^\s/"@]*[^\d\s/"@,][^\s/"@,]*/[^\s"@]*)@(?:sha256:)?"#),
    ("@", r"://([\w-]{20,})@"),
    ("@tcp|@unix", r"\w:([^\s:]\S*)@(?:tcp[46]?|unix)\("),
    ("jdbc:oracle", r"jdbc:oracle:\w+:\w+/([^\s@]+)@"),
    ("bearer ", r"(?i-u:\bbearer) +([\w.~+/-]*[\d_.~+/-][\w.~+/-]{3,}=*|[\w.~+/-]{16,}=*)"),
    ("Basic ", r"\bBasic +([A-Za-z0-9+/]{6,}=+|[A-Za-z0-9+/]+[A-Z0-9][A-Za-z0-9+/]{6,})"),
    (
        "hooks.slack|/webhook",
        r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks|office\.com/webhookb2)/([\w/@-]+)",
    ),
    (" -p", r#"\b(?:mysql|mariadb)\w* (?:[^\n|;&]{0,200}? )?-p('[^'\n]+'|"[^"\n]+"|[^\s'"]+)"#),
    ("redis-cli ", r#"\bredis-cli (?:[^\n|;&]{0,200}? )?-a +(\S+)"#),
    ("curl ", r#"\bcurl (?:[^\n|;&]{0,200}? )?(?:-u|--user)[ =]*['"]?[^\s:]+:([^\s'"]+)"#),
    ("identified |PASSWORD ", r"(?:(?i-u:identified (?:with \w+ )?by)|PASSWORD) +'([^'\n]+)'"),
];
/// The rules, and then the tokens.
const SHAPES: usize = RULES.len() + TOKENS.len();
const _: () = assert!(SHAPES <= u32::BITS as usize);

fn compile(pattern: &str) -> Regex {
    // ASCII classes keep the automata small, and quick to build.
    let ascii = pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]").replace(r"\d", "[0-9]");
    Regex::new(&ascii).expect("the patterns are valid")
}

/// Each word that calls for a shape, with the shape's number.
pub fn cues() -> impl Iterator<Item = (&'static str, usize)> {
    let shapes = RULES.iter().chain(TOKENS).enumerate();
    shapes.flat_map(|(shape, (words, _))| words.split('|').map(move |word| (word, shape)))
}

/// Built when first needed, since most never are.
fn shape(number: usize) -> &'static Regex {
    static BUILT: [OnceLock<Regex>; SHAPES] = [const { OnceLock::new() }; SHAPES];
    BUILT[number].get_or_init(|| match number.checked_sub(RULES.len()).map(|token| TOKENS[token]) {
        Some((starts, rest)) => compile(&format!(r"\b((?:{})(?:{rest}))", starts.replace('.', r"\."))),
        None => compile(RULES[number].1),
    })
}

/// `cued` has a bit for each shape to look for.
pub fn find(text: &str, cued: u32) -> impl Iterator<Item = Range<usize>> {
    let shapes = (0..SHAPES).filter(move |number| cued >> number & 1 == 1).map(shape);
    let matching = shapes.filter(|shape| shape.is_match(text));
    matching.flat_map(|shape| shape.captures_iter(text)).filter_map(|found| {
        let secret = found.get(1)?;
        let kept = found[0].ends_with("@sha256:") || names::is_harmless(secret.as_str());
        (!kept).then(|| secret.range())
    })
}

pub fn leaves_key_open(line: &str) -> bool {
    let opened = line.rsplit_once("-----BEGIN ");
    opened.is_some_and(|(_, rest)| rest.contains("PRIVATE KEY") && !rest.contains("-----END "))
}

pub fn closes_key(line: &str) -> bool {
    line.contains("PRIVATE KEY") && line.contains("-----END ") && !line.contains("-----BEGIN ")
}

/// Whether a line that follows a key's first may be more of it. A logger may have put a prefix on it.
pub fn is_key_material(line: &str) -> bool {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let longest = line.split(|c| !is_base64(c)).map(str::len).max().unwrap_or(0);
    !line.contains("-----END ") && (longest >= 20 || longest == line.trim().len() || line.ends_with('='))
}

pub fn is_key_header(line: &str) -> bool {
    ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"].iter().any(|header| line.contains(header))
}
