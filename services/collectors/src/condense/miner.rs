//! Sorts entries into a bounded number of templates.
//!
//! A shape that was seen before costs one lookup. A new one is compared only with its family: the templates
//! of the same severity and punctuation. A word turns into a wildcard only once it has been seen to vary,
//! so "link is up" does not swallow the one "link is down".

use std::{cmp::Reverse, collections::HashMap};

use foldhash::fast::FixedState;
use inquest_schemas::LogSeverity;

use super::{
    entries::Entry,
    severity, shape,
    tally::{Clock, Tally},
    words::{is_word, pieces},
};

/// How many routine templates must be alike before they become one. Others wait until their family is full.
const VARIANTS: usize = 8;
const FAMILY_SIZE: usize = 48;
/// For each severity, so that no flood of routine lines pushes an error out.
const MAX_TEMPLATES: usize = 2048;
const MAX_SHAPES: usize = 1 << 14;
const SEVERITIES: usize = LogSeverity::Fatal as usize + 1;
pub const WILDCARD: u64 = 0;

pub struct Template<'a> {
    /// Each word's hash, or the wildcard. Empty for the one that gathers what has no template.
    pub words: Vec<u64>,
    pub severity: LogSeverity,
    pub tally: Tally<'a>,
    /// Whether earlier entries of it may have been counted elsewhere.
    pub may_be_older: bool,
}

impl<'a> Template<'a> {
    /// Counts `self` among the entries that have no template.
    pub fn retire(self, others: &mut [Option<Self>; SEVERITIES]) {
        match &mut others[self.severity as usize] {
            Some(other) => other.tally.absorb(self.tally),
            none => *none = Some(Self { words: Vec::new(), may_be_older: true, ..self }),
        }
    }

    fn differences(&self, words: &[u64]) -> usize {
        self.words.iter().zip(words).filter(|(mine, theirs)| mine != theirs && **mine != WILDCARD).count()
    }

    fn generalise(&mut self, words: &[u64]) {
        for (mine, _) in self.words.iter_mut().zip(words).filter(|(mine, theirs)| *mine != *theirs) {
            *mine = WILDCARD;
        }
    }
}

pub struct Miner<'a> {
    clock: Option<Clock>,
    families: Vec<Vec<Template<'a>>>,
    family_of: HashMap<(LogSeverity, u64), usize, FixedState>,
    /// From a shape's hash to its family and its place there.
    places: HashMap<u64, (usize, usize), FixedState>,
    sizes: [usize; SEVERITIES],
    others: [Option<Template<'a>>; SEVERITIES],
    shape: Vec<u8>,
}

impl<'a> Miner<'a> {
    pub fn new(clock: Option<Clock>) -> Self {
        Self {
            clock,
            families: Vec::new(),
            family_of: HashMap::default(),
            places: HashMap::default(),
            sizes: [0; SEVERITIES],
            others: Default::default(),
            shape: Vec::new(),
        }
    }

    pub fn add(&mut self, entry: Entry<'a>) {
        self.shape.clear();
        shape::mask(entry.head, &mut self.shape);
        if let Some(cause) = entry.cause {
            self.shape.push(b'\n');
            shape::mask(cause, &mut self.shape);
        }
        let key = shape::hash(&self.shape) ^ u64::from(entry.has_frames);
        let (family, place) = self.places.get(&key).copied().unwrap_or_else(|| {
            let found = self.place(entry);
            if self.places.len() == MAX_SHAPES {
                self.places.clear();
            }
            self.places.insert(key, found);
            found
        });
        let template = &mut self.families[family][place];
        template.tally.count(entry, self.clock.zip(entry.at).and_then(|(clock, at)| clock.bucket(at)));
        if template.severity > LogSeverity::Routine {
            template.tally.remember(shape::addresses(entry.cause.unwrap_or(entry.head)), entry);
        }
    }

    pub fn finish(self) -> Vec<Template<'a>> {
        self.families.into_iter().flatten().chain(self.others.into_iter().flatten()).collect()
    }

    /// Finds or makes the template of a shape that is not in `places`.
    fn place(&mut self, entry: Entry<'a>) -> (usize, usize) {
        let severity = severity::of(&self.shape, entry.has_frames);
        if self.sizes[severity as usize] >= MAX_TEMPLATES {
            self.make_room(severity);
        }
        let (mut words, mut punctuation) = (Vec::with_capacity(self.shape.len() / 4), 0_u64);
        pieces(&self.shape, |piece| {
            if is_word(piece[0]) {
                words.push(shape::hash(piece));
                punctuation = punctuation.wrapping_mul(31).wrapping_add(1);
            } else {
                punctuation = punctuation.wrapping_mul(31).wrapping_add(shape::hash(piece));
            }
        });
        let index = *self.family_of.entry((severity, punctuation)).or_insert(self.families.len());
        if index == self.families.len() {
            self.families.push(Vec::new());
        }
        let family = &mut self.families[index];
        let differences: Vec<usize> = family.iter().map(|template| template.differences(&words)).collect();
        let fitting = (0..family.len()).filter(|at| differences[*at] == 0);
        let wildcards = |at: &usize| family[*at].words.iter().filter(|word| **word == WILDCARD).count();
        if let Some(place) = fitting.min_by_key(wildcards) {
            return (index, place);
        }

        let may_be_older = self.others[severity as usize].is_some();
        let mut template = Template { words, severity, tally: Tally::starting_at(entry), may_be_older };
        let nearest = differences.iter().copied().min().unwrap_or(0);
        let is_variant = severity == LogSeverity::Routine
            && nearest * 3 <= template.words.len()
            && differences.iter().filter(|each| **each == nearest).count() >= VARIANTS;
        if is_variant || family.len() >= FAMILY_SIZE {
            let mut differences = differences.into_iter();
            for alike in family.extract_if(.., |_| differences.next() == Some(nearest)) {
                template.generalise(&alike.words);
                template.may_be_older |= alike.may_be_older;
                template.tally.absorb(alike.tally);
                self.sizes[severity as usize] -= 1;
            }
            self.places.clear();
        }
        family.push(template);
        self.sizes[severity as usize] += 1;
        (index, family.len() - 1)
    }

    /// Retires half of a severity's templates: the rarest, from the largest families first.
    fn make_room(&mut self, severity: LogSeverity) {
        let worth = |template: &Template, family_size: usize| {
            (
                template.tally.count > 1,
                Reverse(family_size),
                template.tally.count,
                template.tally.latest.offset,
            )
        };
        let mut worths: Vec<_> = (self.families.iter())
            .flat_map(|family| family.iter().map(|template| (template, family.len())))
            .filter(|(template, _)| template.severity == severity)
            .map(|(template, size)| worth(template, size))
            .collect();
        let least = *worths.select_nth_unstable(MAX_TEMPLATES / 2).1;
        let mut keys: Vec<_> = self.family_of.drain().collect();
        keys.sort_unstable_by_key(|(_, index)| *index);
        for ((key, _), mut family) in keys.into_iter().zip(std::mem::take(&mut self.families)) {
            let size = family.len();
            for template in
                family.extract_if(.., |each| each.severity == severity && worth(each, size) < least)
            {
                template.retire(&mut self.others);
                self.sizes[severity as usize] -= 1;
            }
            if !family.is_empty() {
                self.family_of.insert(key, self.families.len());
                self.families.push(family);
            }
        }
        self.places.clear();
    }
}
