//! `inquest-eval holdout`: chooses the ranking's thresholds on all days but one, and scores that day.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use inquest_diagnosis::ranking::{Ranking, Thresholds};
use inquest_diagnosis::snapshot::Snapshot;
use inquest_schemas::Context;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::predict::{Input, investigate};
use super::prediction::spell;
use super::{Benchmark, Case, quiet};

/// Each threshold is tried at these multiples of its default. The first makes the defaults the first candidate.
const SCALES: [f64; 3] = [1.0, 0.5, 2.0];

#[derive(Clone, Copy, Default)]
struct Marks {
    /// Faults whose service is the first suspect.
    first: u32,
    /// Those of them that are also named as the cause.
    named: u32,
    /// Windows before a fault in which nothing is named.
    quiet: u32,
}

#[derive(Default)]
struct Day {
    cases: u32,
    /// One for each candidate.
    marks: Vec<Marks>,
}

pub fn run(input: &Input) -> Result<()> {
    let work = |benchmark: &dyn Benchmark, case: &Case, imported: Option<&Path>| {
        let faulty = investigate(benchmark, case, imported, &[])?.context;
        let marks = marks(&faulty, quiet::context(benchmark, case)?.as_ref(), &benchmark.label(case)?.object);
        Ok((Offset::UTC.to_datetime(faulty.scope.window.to).date(), marks))
    };
    let mut days: BTreeMap<Date, Day> = BTreeMap::new();
    input.each_case(work, |name, outcome| {
        let (date, marks) = outcome.with_context(|| name.to_owned())?;
        days.entry(date).or_default().add(1, &marks);
        Ok(())
    })?;
    ensure!(days.len() > 1, "the cases are all of one day, so none can be left out");

    println!(
        "| Day left out | Cases | Best on the other days | First | Named | Quiet |\n{}|",
        "|---".repeat(6)
    );
    let mut whole = Day::default();
    for (date, day) in &days {
        let chosen = best(days.iter().filter(|(other, _)| *other != date).map(|(_, day)| day));
        println!("| {date} | {} | {} | {} |", day.cases, chosen.len(), day.cells(&chosen));
        whole.add(day.cases, &day.marks);
    }
    println!("\n| Thresholds, on all {} cases | First | Named | Quiet |\n{}|", whole.cases, "|---".repeat(4));
    let candidates = candidates();
    for (place, (changes, _)) in candidates.iter().enumerate().filter(|(_, (changes, _))| changes.len() < 2) {
        println!(
            "| {} | {} |",
            changes.first().map_or("The defaults", String::as_str),
            whole.cells(&[place])
        );
    }
    println!("| All {} | {} |", candidates.len(), whole.cells(&Vec::from_iter(0..candidates.len())));
    Ok(())
}

/// Every combination, with how it differs from the defaults.
fn candidates() -> Vec<(Vec<String>, Thresholds)> {
    type Field = fn(&mut Thresholds) -> &mut f64;
    let fields: [(&str, Field); 4] = [
        ("CPU weight", |it| &mut it.cpu_weight),
        ("Gap weight", |it| &mut it.gap_weight),
        ("Odds ratio", |it| &mut it.odds_ratio),
        ("Weight that stands out", |it| &mut it.stands_out),
    ];
    fields.into_iter().fold(vec![Default::default()], |all, (name, field)| {
        let varied = |(scale, (mut changes, mut thresholds)): (f64, (Vec<String>, Thresholds))| {
            *field(&mut thresholds) *= scale;
            changes.extend((scale != 1.0).then(|| format!("{name} {}", field(&mut thresholds))));
            (changes, thresholds)
        };
        SCALES
            .into_iter()
            .flat_map(|scale| all.iter().map(move |each| (scale, each.clone())))
            .map(varied)
            .collect()
    })
}

fn marks(faulty: &Context, quiet: Option<&Context>, guilty: &str) -> Vec<Marks> {
    let during = Snapshot::new(&faulty.scope, &faulty.evidence);
    let before = quiet.map(|quiet| Snapshot::new(&quiet.scope, &quiet.evidence));
    let mark = |(_, thresholds)| {
        let Ranking { suspects, best } = Ranking::with(&during, thresholds);
        let first = suspects.first().is_some_and(|first| spell(&first.subject, &faulty.evidence) == guilty);
        let quiet = before.as_ref().is_some_and(|before| Ranking::with(before, thresholds).best.is_none());
        Marks { first: first.into(), named: (first && best.is_some()).into(), quiet: quiet.into() }
    };
    candidates().into_iter().map(mark).collect()
}

/// All the candidates with the most right verdicts. Breaking the tie would favour the defaults, which saw every day.
fn best<'a>(days: impl Iterator<Item = &'a Day>) -> Vec<usize> {
    let mut sum = Day::default();
    days.for_each(|day| sum.add(day.cases, &day.marks));
    let right: Vec<u32> = sum.marks.iter().map(|marks| marks.named + marks.quiet).collect();
    (0..right.len()).filter(|place| right.iter().max() == Some(&right[*place])).collect()
}

impl Day {
    fn add(&mut self, cases: u32, marks: &[Marks]) {
        self.cases += cases;
        self.marks.resize(marks.len(), Marks::default());
        for (sum, more) in self.marks.iter_mut().zip(marks) {
            sum.first += more.first;
            sum.named += more.named;
            sum.quiet += more.quiet;
        }
    }

    /// The range of each mark over these candidates.
    fn cells(&self, candidates: &[usize]) -> String {
        let range = |mark: fn(Marks) -> u32| {
            let all = || candidates.iter().map(|place| mark(self.marks[*place]));
            match (all().min().unwrap_or(0), all().max().unwrap_or(0)) {
                (least, most) if least == most => least.to_string(),
                (least, most) => format!("{least} to {most}"),
            }
        };
        [range(|it| it.first), range(|it| it.named), range(|it| it.quiet)].join(" | ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_candidates_are_distinct_and_begin_with_the_defaults() {
        let all = candidates();
        assert_eq!((all.len(), &all[0]), (81, &(vec![], Thresholds::default())));
        assert!(all.iter().all(|(_, one)| all.iter().filter(|(_, other)| one == other).count() == 1));
    }

    #[test]
    fn a_day_is_scored_with_every_candidate_that_ties_on_the_others() {
        let day = |marks: [(u32, u32); 3]| Day {
            cases: 9,
            marks: marks.map(|(named, quiet)| Marks { first: 9, named, quiet }).into(),
        };
        let chosen = best([day([(5, 5), (6, 5), (4, 5)]), day([(5, 5), (5, 5), (5, 7)])].iter());
        assert_eq!(chosen, [1, 2]);
        assert_eq!(day([(9, 9), (3, 8), (6, 8)]).cells(&chosen), "9 | 3 to 6 | 8");
    }
}
