//! One quick pass that clears most text, and says which rules the rest calls for.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::{names::STEMS, shapes};

#[derive(Default)]
pub struct Cues {
    /// A bit for each of the shapes that may be there.
    pub shapes: u32,
    /// Where a secret-sounding name may be, in order.
    pub stems: Vec<usize>,
}

pub fn find(text: &str) -> Option<Cues> {
    /// With the shape that each word stands for, if it is no stem.
    static WORDS: LazyLock<(AhoCorasick, Vec<Option<usize>>)> = LazyLock::new(|| {
        let of_shapes = shapes::cues().map(|(word, shape)| (word, Some(shape)));
        let (words, shapes): (Vec<_>, _) = STEMS.split('|').map(|stem| (stem, None)).chain(of_shapes).unzip();
        let mut builder = AhoCorasick::builder();
        let finder = builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(words);
        (finder.expect("the words are few"), shapes)
    });
    let (finder, shapes) = &*WORDS;
    let mut cues = None::<Cues>;
    for word in finder.find_overlapping_iter(text) {
        let cues = cues.get_or_insert_default();
        match shapes[word.pattern()] {
            Some(shape) => cues.shapes |= 1 << shape,
            None => cues.stems.push(word.start()),
        }
    }
    cues
}
