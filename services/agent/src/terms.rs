//! Texts as weighted terms, for searching and comparing them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Lower-case words cut to a common stem, so that `refusing` finds `refused`.
pub fn terms(text: &str) -> BTreeSet<String> {
    let stem = |word: &str| match word.chars().all(char::is_alphabetic) {
        true => word.to_lowercase().chars().take(5).collect(),
        false => word.to_lowercase(),
    };
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.chars().count() > 1);
    // `NullPointerException` is found whole, and by each of its parts.
    words.flat_map(|word| humps(word).chain([word])).map(stem).collect()
}

fn humps(word: &str) -> impl Iterator<Item = &str> {
    let bytes = word.as_bytes();
    let starts =
        (1..bytes.len()).filter(|&at| bytes[at].is_ascii_uppercase() && bytes[at - 1].is_ascii_lowercase());
    starts.map(|at| {
        let rest = &word[at + 1..];
        &word[at..at + 1 + rest.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(rest.len())]
    })
}

/// The positions of the texts that share a term with the query, best first. Rare terms count most.
pub fn search<T: AsRef<str>>(query: &str, texts: impl IntoIterator<Item = T>) -> Vec<usize> {
    let wanted = terms(query);
    let shared: Vec<_> = texts.into_iter().map(|text| &terms(text.as_ref()) & &wanted).collect();
    let weights = rarities(&shared);
    let score = |found: &BTreeSet<String>| found.iter().map(|term| weights[term]).sum::<f64>();
    let mut scored: Vec<_> = shared.iter().map(score).enumerate().filter(|(_, score)| *score > 0.0).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().map(|(position, _)| position).collect()
}

fn rarities(texts: &[BTreeSet<String>]) -> HashMap<&String, f64> {
    let mut counts = HashMap::<_, f64>::new();
    texts.iter().flatten().for_each(|term| *counts.entry(term).or_default() += 1.0);
    counts.values_mut().for_each(|count| *count = (1.0 + texts.len() as f64 / *count).ln());
    counts
}

/// A vector with a dimension for each word in any of the texts. Figures are left out: they vary in like lines.
pub fn vectors(texts: &[&str]) -> Vec<Vec<f32>> {
    let words = |text| terms(text).into_iter().filter(|term| !term.contains(char::is_numeric)).collect();
    let texts: Vec<BTreeSet<_>> = texts.iter().copied().map(words).collect();
    let weights: BTreeMap<_, _> = rarities(&texts).into_iter().collect();
    let vector = |text: &BTreeSet<_>| {
        weights.iter().map(|(term, weight)| if text.contains(*term) { *weight as f32 } else { 0.0 }).collect()
    };
    texts.iter().map(vector).collect()
}

pub fn cosine(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>();
    let lengths = (dot(a, a) * dot(b, b)).sqrt();
    if lengths.is_normal() { dot(a, b) / lengths } else { 0.0 }
}
