//! How grave an entry is, judged from English words and level marks.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use inquest_schemas::LogSeverity::{self, Error, Fatal, Routine, Warning};

use super::words::MASK;

#[derive(Clone, Copy)]
enum Counts {
    Anywhere,
    AsWord,
    /// As a word in capitals, or as the value of a `level` or `severity` field.
    AsLevel,
}

const SIGNS: [(LogSeverity, Counts, &str); 6] = [
    (Routine, Counts::AsLevel, "info|debug|trace"),
    (Warning, Counts::AsWord, "warn|warning"),
    (Error, Counts::AsWord, "err|severe"),
    (
        Error,
        Counts::Anywhere,
        "error|exception|fail|refused|denied|timeout|timed out|unable|cannot|can't|could not|caused by|killed|\
         unavailable|unreachable|no such|deadline exceeded|too many",
    ),
    (Fatal, Counts::AsWord, "emerg|crit|critical"),
    (
        Fatal,
        Counts::Anywhere,
        "panic|fatal|segmentation fault|outofmemory|out of memory|outof memory|out ofmemory",
    ),
];

pub fn of(shape: &[u8], has_frames: bool) -> LogSeverity {
    static WORDS: LazyLock<(AhoCorasick, Vec<(LogSeverity, Counts)>)> = LazyLock::new(|| {
        let signs = SIGNS
            .iter()
            .flat_map(|(severity, counts, words)| words.split('|').map(|word| (word, (*severity, *counts))));
        let (words, meanings): (Vec<_>, _) = signs.unzip();
        let mut builder = AhoCorasick::builder();
        let finder = builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(words);
        (finder.expect("the words are few"), meanings)
    });
    let (finder, meanings) = &*WORDS;
    let mut seen = [Routine, Warning, Error, Fatal].map(|_| false);
    for word in finder.find_overlapping_iter(shape) {
        let (severity, counts) = meanings[word.pattern()];
        let (before, after) = (&shape[..word.start()], &shape[word.end()..]);
        let is_whole = !(continues(before.last()) || continues(after.first()));
        seen[severity as usize] |= match counts {
            Counts::Anywhere => true,
            Counts::AsWord => is_whole,
            Counts::AsLevel => {
                (is_whole && shape[word.range()].iter().all(u8::is_ascii_uppercase)) || names_level(before)
            }
        };
    }
    match shape {
        [b'W', b' ', MASK, ..] => seen[Warning as usize] = true,
        [b'E', b' ', MASK, ..] => seen[Error as usize] = true,
        [b'F', b' ', MASK, ..] => seen[Fatal as usize] = true,
        _ => {}
    }
    // The only digits that a shape still has are those of HTTP statuses.
    seen[Error as usize] |= memchr::memchr_iter(b'5', shape).any(|at| !continues(shape[..at].last()));
    match seen {
        [false, false, _, true] => Fatal,
        [false, false, true, _] => Error,
        [_, false, ..] if has_frames => Error,
        [_, false, false, false] => Routine,
        _ => Warning,
    }
}

fn continues(neighbour: Option<&u8>) -> bool {
    neighbour.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}

fn names_level(before: &[u8]) -> bool {
    let gap = before.iter().rev().take_while(|byte| b" \"=:".contains(byte)).count();
    let (name, gap) = before.split_at(before.len() - gap);
    let ends_with = |end: &[u8]| name[name.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end);
    gap.iter().any(|byte| b"=:".contains(byte)) && (ends_with(b"level") || ends_with(b"severity"))
}
