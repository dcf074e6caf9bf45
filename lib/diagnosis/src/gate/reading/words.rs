//! Holds a model's own words to the evidence that it cites.

use std::sync::LazyLock;

use inquest_schemas::{ObjectRef, Reading, Rejection};
use regex::Regex;

use super::{Quoted, require};
use crate::{examination::showable, snapshot::pattern};

const UNREACHABLE: &str =
    r"refus|timed? ?out|deadline|unreach|unavail|connect|reset|no route|dial|no such host";
const UNRESOLVED: &str =
    r"dns|resolv|resolut|lookup|unknown ?host|no such host|bad address|not known|enotfound|eai_";

/// A claim that the cause's id or the summary makes, and what the evidence must then say.
const CLAIMS: [(&str, &str); 24] = [
    (r"\boom|out[ -]of[ -]memory", r"\boom|out[ _-]?of[ _-]?memory|cannot allocate|heap space"),
    (r"\bleak", r"leak"),
    (r"deadlock", r"deadlock"),
    (r"data loss|\blos[te][a-z ]{0,20} data", r"loss|lost"),
    (r"corrupt", r"corrupt|checksum|malformed"),
    (r"attack|ddos|breach|malware|compromis", r"attack|ddos|breach|malware|compromis"),
    (r"disk (is )?full|out of (disk|space)", r"no space|full|enospc|disk ?pressure"),
    (r"\bevict", r"evict"),
    (r"throttl", r"throttl|rate[ _-]?limit|too many requests|\b429\b"),
    (r"\bcrash", r"crash|exit|terminated|back-?off|panic|fatal|segmentation"),
    (r"expire", r"expir|not after"),
    (r"auth_failed|password|credential", r"auth|denied|password|credential|login|token|\b40[13]\b"),
    (r"connections_exhausted", r"too many|pool|max[a-z_ ]{0,12}(conn|client)|slots|exhaust"),
    (r"read_only", r"read[ _-]?only"),
    (r"dependency\.unreachable|wrong_port", UNREACHABLE),
    (r"wrong_host", UNRESOLVED),
    (r"\bdns", UNRESOLVED),
    (r"tls_expired", r"expir|not after"),
    (r"\btls|certificate", r"cert|tls|x509|ssl"),
    (r"policy_denied", r"polic"),
    (r"packet[ _]loss", r"retrans|drop|loss|lost"),
    (r"gc_pause|garbage", r"\bgc|_gc_|garbage|pause"),
    (r"network\.delay|app\.slow", r"slow|latency|duration|median|took|timed? ?out|deadline|[0-9] ?m?s\b"),
    (r"app\.exception", r"err|exception|panic|fail|fatal|\b5[0-9][0-9]\b"),
];
const NUMBER_WORDS: [&str; 9] = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];

static SUPPORT: LazyLock<Vec<(Regex, Regex)>> =
    LazyLock::new(|| CLAIMS.iter().map(|(claim, support)| (pattern(claim), pattern(support))).collect());
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let programs = r"\b(kubectl|curl|wget|sudo|crictl|etcdctl|systemctl|psql|redis-cli)\b";
    let with_arguments = r"\b(rm|chmod|kill|bash|sh|ssh|mysql) -|\b(helm|docker|git) (rollback|upgrade|uninstall|run|rm|push|reset)\b";
    let syntax = r"\boc [a-z]+ | --[a-z]|\$\(|&&|\| ?[a-z]|`[!-_a-~]+ [ -_a-~]*`|\b(drop|truncate) (table|database)\b|\bdelete from\b";
    pattern(&[programs, with_arguments, syntax].join("|"))
});
static LINK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[a-z]://|\bwww\.|\.[a-z]{2,}/|\.(com|net|org|io)\b"));
static CERTAINTY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(proven|proves?|proof|confirmed|certainly|definitely|undoubtedly)\b"));
static ORDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(so|then|please|should|must|just) (delete|remove|run|restart|drop|wipe|disable)\b")
});
static QUOTATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""([^"]+)"|“([^”]+)”|`([^`]+)`|\B'([^']+)'\B"#).expect("a valid pattern"));
/// A word, a figure with its unit, a path or an address.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{L}\p{N}_]+(?:[-./:@]+[\p{L}\p{N}_]+)*").expect("a valid pattern"));

pub fn check(
    reading: &Reading,
    quoted: &[Quoted],
    subject: &ObjectRef,
    entities: &[ObjectRef],
) -> Result<(), Rejection> {
    let own_words = [("/summary", Some(&reading.summary)), ("/advice", reading.advice.as_ref())];
    for (path, text) in own_words.into_iter().filter_map(|(path, text)| Some((path, text?))) {
        require(
            showable(text).as_ref() == Some(text),
            "unsafe_text",
            path,
            "it is not one line of plain words",
        )?;
        require(inquest_redact::text(text) == **text, "secret", path, "it holds what looks like a secret")?;
        require(!COMMAND.is_match(text), "unregistered_command", path, "it holds a command; use words only")?;
    }
    let has_link = reading.advice.as_ref().is_some_and(|advice| LINK.is_match(advice));
    require(!has_link, "unsafe_text", "/advice", "it holds a link")?;

    let summary = &reading.summary;
    require(!CERTAINTY.is_match(summary), "overclaim", "/summary", "it claims certainty")?;
    require(!ORDER.is_match(summary), "unsafe_text", "/summary", "it gives advice, which belongs elsewhere")?;
    let exhibits = || quoted.iter().map(|each| &each.exhibit);
    let lines = exhibits().flat_map(|exhibit| &exhibit.lines).map(|line| line.text.clone());
    let names = exhibits().flat_map(|exhibit| [exhibit.title.clone(), exhibit.owner.to_string()]);
    let evidence = lines
        .chain(names)
        .chain([reading.subject.to_string(), subject.to_string()])
        .collect::<Vec<_>>()
        .join("\n")
        .to_lowercase();
    let is_shown = |text: &str| occurs(&text.to_lowercase(), &evidence);

    let mut quotations =
        QUOTATION.captures_iter(summary).filter_map(|found| found.iter().skip(1).flatten().next());
    let are_true = quotations.all(|found| is_shown(found.as_str().trim_end_matches(['.', ','])));
    require(are_true, "false_quotation", "/summary", "it quotes words that the cited evidence lacks")?;
    for token in TOKEN.find_iter(summary).map(|found| found.as_str()).filter(|token| !is_shown(token)) {
        if token.starts_with(char::is_numeric) || NUMBER_WORDS.contains(&token) {
            let is_true = other_spellings(token).iter().any(|spelling| is_shown(spelling));
            require(is_true, "false_figure", "/summary", "it gives a figure that the cited evidence lacks")?;
            continue;
        }
        let last = token.rsplit('/').next();
        let is_name = is_identifier(token)
            || entities
                .iter()
                .any(|entity| is_service(entity) && Some(&*entity.name) == last && !is_shown(&entity.name));
        require(!is_name, "false_name", "/summary", "it names something that the cited evidence does not")?;
    }

    let telling = exhibits().flat_map(|exhibit| {
        exhibit
            .lines
            .iter()
            .filter(|line| exhibit.shows_fault(line) || exhibit.cited && !line.text.starts_with("spec"))
    });
    let telling = telling.map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
    require(
        is_supported(summary, &telling),
        "overclaim",
        "/summary",
        "the cited evidence does not show that kind of fault",
    )
}

/// `2.5s` as `2.5 s`, `503s` as `503`, `three` as `3`, and `5xx` as any such status.
fn other_spellings(token: &str) -> Vec<String> {
    let spelled = NUMBER_WORDS.iter().position(|word| word.eq_ignore_ascii_case(token));
    let (number, unit) = token.split_at(token.find(char::is_alphabetic).unwrap_or(token.len()));
    match (spelled, unit) {
        (Some(position), _) => vec![(position + 2).to_string()],
        (_, "xx") => (0..100).map(|rest| format!("{number}{rest:02}")).collect(),
        (_, "s") if number.len() == 3 && !number.contains('.') => vec![number.to_owned()],
        _ => vec![format!("{number} {unit}")],
    }
}

/// Not `I/O`, `read/write` or `e.g`.
fn is_identifier(token: &str) -> bool {
    let is_path = token.matches('/').count() > 1 || token.contains('/') && token.contains('-');
    token.len() > 3 && (is_path || token.contains(|c: char| c.is_numeric() || "_.:@".contains(c)))
}

/// Whether the evidence has words for each kind of fault that a cause's id or a summary speaks of.
pub fn is_supported(claimed: &str, evidence: &str) -> bool {
    SUPPORT.iter().all(|(claim, support)| !claim.is_match(claimed) || support.is_match(evidence))
}

fn is_service(entity: &ObjectRef) -> bool {
    ["Deployment", "StatefulSet", "DaemonSet", "Service", "Node"].contains(&entity.kind.as_str())
}

/// Whether `part` stands in `text` without splitting a word or a figure.
pub fn occurs(part: &str, text: &str) -> bool {
    let splits =
        |edge: Option<char>, mut beyond: Box<dyn Iterator<Item = char> + '_>| match (edge, beyond.next()) {
            (Some(edge), Some('.')) => edge.is_numeric() && beyond.next().is_some_and(char::is_numeric),
            (Some(edge), Some(next)) => edge.is_alphanumeric() && next.is_alphanumeric(),
            _ => false,
        };
    text.match_indices(part).any(|(at, _)| {
        !splits(part.chars().next(), Box::new(text[..at].chars().rev()))
            && !splits(part.chars().next_back(), Box::new(text[at + part.len()..].chars()))
    })
}

/// Whether `text` has this whole name, and not merely `cart` in `cart-db`.
pub fn names(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word.eq_ignore_ascii_case(name))
}
