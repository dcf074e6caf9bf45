//! Finds a symbol's source. A symbol only ever selects among the files that a walk of the checkout found.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use inquest_schemas::{Document, cut};
use regex::Regex;

use crate::{
    tokens,
    tools::folder::{files_below, text_of},
};

/// Settings and key files have other endings, and so are never read.
const SOURCE: [&str; 22] = [
    "c", "cc", "clj", "cpp", "cs", "erl", "ex", "go", "groovy", "h", "java", "js", "jsx", "kt", "mjs", "php",
    "py", "rb", "rs", "scala", "ts", "tsx",
];
const SECRET_NAMES: [&str; 7] =
    ["secret", "credential", "password", "passwd", "private_key", "apikey", "api_key"];
const EXTERNAL: [&str; 4] = ["node_modules", "vendor", "site-packages", "third_party"];
/// Source that is searched for one definition.
const MAX_SEARCHED_BYTES: usize = 256 << 20;
const LINES_BEFORE: usize = 25;

/// `Ledger.java:41`, `/src/pay/ledger.go:41`, `"app/ledger.py", line 41`, `Ledger.cs:line 41`.
static FILE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        format!(r#"([\w./\\-]+\.(?:{}))\b(?:"?[:,]\s*(?:line )?([0-9]+)|$|[\s")])"#, SOURCE.join("|"));
    Regex::new(&pattern).expect("a valid pattern")
});

pub struct Checkout {
    root: PathBuf,
    /// Relative to the root.
    files: Vec<PathBuf>,
}

impl Checkout {
    pub fn open(root: PathBuf) -> Self {
        let files = files_below(&root).filter_map(|path| Some(path.strip_prefix(&root).ok()?.to_owned()));
        Self { files: files.filter(|path| is_readable(path)).collect(), root }
    }

    /// The redacted lines around a frame or a definition, as many as fit in `room` tokens.
    pub fn excerpt(&self, symbol: &str, room: usize) -> Option<Document> {
        let (path, line) = if FILE.is_match(symbol) { self.frame(symbol) } else { self.definition(symbol) }?;
        let lines = inquest_redact::document(&text_of(&self.root.join(path))?);
        let first = line.min(lines.len()).saturating_sub(LINES_BEFORE);
        let numbered = lines.iter().enumerate().skip(first).take(room);
        let numbered: Vec<_> =
            numbered.map(|(index, line)| format!("{} {}", index + 1, cut(line, 200))).collect();
        let fitting = tokens::fitting(numbered.iter().map(String::as_str), room);
        Some(Document { name: path.display().to_string(), text: numbered[..fitting].join("\n") })
    }

    /// The file whose path ends most like the frame's, and then shares most with its package.
    fn frame(&self, frame: &str) -> Option<(&Path, usize)> {
        let found = FILE.captures(frame)?;
        let named: Vec<_> = found[1].rsplit(['/', '\\']).collect();
        let shared_end =
            |path: &Path| path.iter().rev().zip(&named).take_while(|(ours, theirs)| ours == *theirs).count();
        let namesakes = self.files.iter().filter(|path| shared_end(path) > 0);
        let best = namesakes.rev().max_by_key(|path| (shared_end(path), affinity(path, frame)))?;
        Some((best, found.get(2).and_then(|line| line.as_str().parse().ok()).unwrap_or(0)))
    }

    /// Of `pay.Ledger.post`, the definition of `post` in the likeliest file that has one.
    fn definition(&self, symbol: &str) -> Option<(&Path, usize)> {
        let bare = symbol
            .trim_end_matches(')')
            .rsplit_once('(')
            .filter(|(_, rest)| !rest.contains(')'))
            .map_or(symbol, |(name, _)| name);
        let names: Vec<_> = words(bare).collect();
        let (name, qualifiers) = names.split_last()?;
        let keyword =
            r"\b(?:class|struct|interface|enum|trait|type|object|def|fn|fun|function|func(?: \([^)]*\))?)\s+";
        let typed = r"^\s*(?:(?:public|private|protected|internal|static|async|override|virtual)\s+)+[\w<>\[\], .?]*?\b";
        let defines = Regex::new(&format!(r"(?m)(?:{keyword}|{typed}){name}\b")).ok()?;
        // `java.util.HashMap.get` is not our own `get`.
        let owner = qualifiers.last().filter(|owner| owner.starts_with(char::is_uppercase));
        let mut likeliest: Vec<_> = self.files.iter().collect();
        likeliest.sort_by_cached_key(|path| std::cmp::Reverse(affinity(path, bare)));
        let mut searched = 0;
        let texts = likeliest.into_iter().filter_map(|path| Some((path, text_of(&self.root.join(path))?)));
        let mut texts = texts.take_while(|(_, text)| {
            searched += text.len();
            searched <= MAX_SEARCHED_BYTES
        });
        texts.find_map(|(path, text)| {
            let found = defines.find(&text).filter(|_| owner.is_none_or(|owner| text.contains(owner)))?;
            Some((path.as_path(), text[..found.end()].lines().count() + LINES_BEFORE - 5))
        })
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// How many parts of the path the symbol names.
fn affinity(path: &Path, symbol: &str) -> usize {
    let path = path.with_extension("");
    path.iter().filter(|part| words(symbol).any(|word| part.eq_ignore_ascii_case(word))).count()
}

fn is_readable(path: &Path) -> bool {
    let lower = path.to_string_lossy().to_lowercase();
    path.extension().is_some_and(|end| SOURCE.iter().any(|source| end == *source))
        && !SECRET_NAMES.iter().any(|name| lower.contains(name))
        && !path.iter().any(|part| EXTERNAL.iter().any(|folder| part == *folder))
}
