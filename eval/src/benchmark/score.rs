//! `inquest-eval score`: joins predictions with the labels, and prints Markdown.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::{fmt, fs, io};

use anyhow::{Context, Result, ensure};
use inquest_schemas::Verdict;

use super::prediction::Prediction;
use super::{Label, Selection};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// What `predict` printed [default: standard input]
    predictions: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let labels = labels(&args.selection)?;
    let lines = match &args.predictions {
        Some(path) => fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?,
        None => io::read_to_string(io::stdin())?,
    };
    let all = join(&labels, &lines)?;
    Ok(print(io::stdout(), &all)?)
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(mut out: impl Write, all: &[Scored]) -> io::Result<()> {
    let misses: String =
        all.iter().filter(|scored| !scored.is_right()).map(|miss| format!("- {miss}\n")).collect();
    match write!(out, "{}\n\n{}\n\nMisses:\n\n{misses}", summary(all), confusion(all)) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub fn labels(selection: &Selection) -> Result<BTreeMap<String, Label>> {
    let labelled = selection.cases()?.into_iter().map(|case| {
        let label =
            selection.benchmark().label(&case).with_context(|| format!("{} has no label", case.name))?;
        Ok((case.name, label))
    });
    labelled.collect()
}

/// One for each label: a case with no prediction is a miss.
fn join<'a>(labels: &'a BTreeMap<String, Label>, lines: &str) -> Result<Vec<Scored<'a>>> {
    let mut predictions = BTreeMap::new();
    for prediction in serde_json::Deserializer::from_str(lines).into_iter::<Prediction>() {
        let prediction = prediction.context("not a prediction")?;
        let case = prediction.case.clone();
        ensure!(predictions.insert(case.clone(), prediction).is_none(), "{case} is predicted twice");
    }
    let scored = labels.iter().map(|(case, label)| {
        let missing = || Prediction::abstention(case, "no prediction".into());
        Scored { label, prediction: predictions.remove(case).unwrap_or_else(missing) }
    });
    Ok(scored.collect())
}

pub struct Scored<'a> {
    pub label: &'a Label,
    pub prediction: Prediction,
}

impl Scored<'_> {
    fn is_right(&self) -> bool {
        self.prediction.is_right(self.label)
    }

    pub fn is_wrongly_proven(&self) -> bool {
        self.prediction.verdict == Verdict::Proven && !self.is_right()
    }
}

impl fmt::Display for Scored<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Prediction { case, verdict, object, cause, explanation } = &self.prediction;
        let [wanted, object, cause] =
            [&self.label.cause, object, cause].map(|text| text.as_deref().unwrap_or("-"));
        write!(f, "{case}: labelled {} {wanted}; {} {object} {cause}", self.label.object, verdict.as_str())?;
        explanation.iter().try_for_each(|explanation| write!(f, " ({})", explanation.escape_debug()))
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    cases: u32,
    right: u32,
    right_object: u32,
    answered: u32,
    wrong_answers: u32,
    proven: u32,
    wrongly_proven: u32,
}

impl Tally {
    pub fn of<'a>(all: impl IntoIterator<Item = &'a Scored<'a>>) -> Self {
        let mut tally = Self::default();
        for scored @ Scored { label, prediction } in all {
            let answered = prediction.verdict != Verdict::Abstain;
            tally.cases += 1;
            tally.right += u32::from(scored.is_right());
            tally.right_object += u32::from(prediction.object.as_ref() == Some(&label.object));
            tally.answered += u32::from(answered);
            tally.wrong_answers += u32::from(answered && !scored.is_right());
            tally.proven += u32::from(prediction.verdict == Verdict::Proven);
            tally.wrongly_proven += u32::from(scored.is_wrongly_proven());
        }
        tally
    }

    pub fn heading(first: &str) -> String {
        let columns =
            "Both right | Object right | Coverage | Wrong cause | `proven` precision | Wrong `proven`";
        format!("| {first} | {columns} |\n{}|", "|---".repeat(7))
    }

    pub fn row(&self, name: &str) -> String {
        let of_cases = [self.right, self.right_object, self.answered, self.wrong_answers]
            .map(|part| share(part, self.cases));
        let precision = share(self.proven - self.wrongly_proven, self.proven);
        format!("| {name} | {} | {precision} | {} |", of_cases.join(" | "), self.wrongly_proven)
    }
}

pub fn share(part: u32, whole: u32) -> String {
    match whole {
        0 => "-".to_owned(),
        _ => format!("{:.3} ({part}/{whole})", f64::from(part) / f64::from(whole)),
    }
}

fn summary(all: &[Scored]) -> String {
    let mut rows = vec![Tally::heading("Cases")];
    for system in all.iter().map(|scored| &scored.label.system).collect::<BTreeSet<_>>() {
        let cases = || all.iter().filter(|scored| scored.label.system == *system);
        rows.push(Tally::of(cases()).row(system));
        let others = Tally::of(cases().filter(|scored| !scored.label.performance));
        rows.push(others.row(&format!("{system}, without delay, CPU and packet loss")));
    }
    rows.push(Tally::of(all).row("all"));
    rows.join("\n")
}

/// A row for each labelled cause, listing only the answers that it got: a full matrix would be nearly empty.
fn confusion(all: &[Scored]) -> String {
    let mut by_cause: BTreeMap<_, (u32, BTreeMap<_, u32>)> = BTreeMap::new();
    for scored @ Scored { label, prediction } in all {
        let (right, others) = by_cause.entry(label.cause.as_deref().unwrap_or("-")).or_default();
        let count = match &prediction.cause {
            _ if scored.is_right() => right,
            _ if prediction.verdict == Verdict::Abstain => others.entry("abstained").or_default(),
            cause if *cause == label.cause => others.entry("another object").or_default(),
            cause => others.entry(cause.as_deref().unwrap_or("a cause with no label")).or_default(),
        };
        *count += 1;
    }
    let mut rows = vec!["| Labelled cause | Cases | Right | Otherwise |\n|---|---|---|---|".to_owned()];
    for (cause, (right, others)) in by_cause {
        let cases = right + others.values().sum::<u32>();
        let others: Vec<_> = others.iter().map(|(answer, count)| format!("{answer} {count}")).collect();
        rows.push(format!("| {cause} | {cases} | {right} | {} |", others.join(", ")));
    }
    rows.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    const PREDICTIONS: &str = r#"
        {"case": "1", "verdict": "proven", "object": "app/web", "cause": "oom"}
        {"case": "2", "verdict": "proven", "object": "app/db", "cause": "oom"}
        {"case": "3", "verdict": "suspected", "object": "app/web", "cause": null}
        {"case": "4", "verdict": "abstain", "object": "app/web", "cause": null}"#;

    fn five_labels() -> BTreeMap<String, Label> {
        let label = |case| Label {
            system: "shop".into(),
            object: "app/web".into(),
            cause: Some("oom".into()),
            performance: case == 5,
        };
        (1..=5).map(|case| (case.to_string(), label(case))).collect()
    }

    #[test]
    fn both_must_be_right_and_a_missing_prediction_is_a_miss() {
        let labels = five_labels();
        let all = join(&labels, PREDICTIONS).unwrap();
        let expected = Tally {
            cases: 5,
            right: 1,
            right_object: 3,
            answered: 3,
            wrong_answers: 2,
            proven: 2,
            wrongly_proven: 1,
        };
        assert_eq!(Tally::of(&all), expected);
        assert!(summary(&all).contains("packet loss | 0.250 (1/4) |"));
        assert!(
            confusion(&all)
                .ends_with("| oom | 5 | 1 | a cause with no label 1, abstained 2, another object 1 |")
        );
    }

    #[test]
    fn a_closed_pipe_is_no_error_but_a_full_disk_is() {
        let labels = five_labels();
        let all = join(&labels, PREDICTIONS).unwrap();
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        assert!(print(writer, &all).is_ok());
        assert!(print(&mut [0; 8][..], &all).is_err());
    }

    #[test]
    fn a_second_guess_is_refused() {
        let error = join(&five_labels(), &PREDICTIONS.repeat(2)).err().unwrap();
        assert_eq!(error.to_string(), "1 is predicted twice");
    }
}
