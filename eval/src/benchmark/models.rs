//! `inquest-eval models`: the rules alone, a plain tool loop and the agent, on the same frozen contexts.

use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use inquest::Investigation;
use inquest_agent::{Consultant, Techniques, estimate_tokens};
use inquest_archive::Archive;
use inquest_config::{ModelSettings, Settings};
use inquest_schemas::{ModelOutcome, ModelRun, StepKind, Verdict};
use jiff::Timestamp;
use tokio::runtime::Runtime;

use super::predict::{Input, investigate};
use super::prediction::{Prediction, spell};
use super::score::{Scored, Tally, labels, share};
use super::{Benchmark, Case, Label, Source};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// How many unproven cases to take, evenly spread
    #[arg(long, value_name = "N", default_value_t = 20)]
    cases: usize,
    /// Withhold these from the product, to leave more open
    #[arg(long, value_name = "SOURCE", num_args = 1..)]
    without: Vec<Source>,
    #[arg(long, value_enum, num_args = 1.., default_values = ["agent", "unstabilised", "plain"])]
    methods: Vec<Method>,
    /// The settings file that names the model [default: inquest.toml, and the INQUEST_MODEL__* variables]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep the model's answers here, so that a run that was interrupted does not pay for them again
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    /// As the product runs it
    Agent,
    /// The agent with no repair, feedback or second try
    Unstabilised,
    /// Tools and the gate alone: no selector, stabilisers, experts or vote
    Plain,
}

impl Method {
    fn name(self) -> &'static str {
        match self {
            Self::Agent => "Agent",
            Self::Unstabilised => "Agent, stabilisers off",
            Self::Plain => "Plain tool loop",
        }
    }

    fn consultant(self, settings: &ModelSettings, answers: &Archive) -> Result<Consultant> {
        let (is_plain, mut settings) = (self == Self::Plain, settings.clone());
        if is_plain {
            settings.samples = NonZeroU8::MIN;
        }
        // The methods share one account, and must not starve each other.
        (settings.budget.incident_tokens, settings.budget.daily_tokens) = (u64::MAX, u64::MAX);
        let consultant = Consultant::new(&settings, answers.clone(), Archive::in_memory())?;
        let mut consultant =
            consultant.context("name a model: set INQUEST_MODEL__URL and INQUEST_MODEL__NAME")?;
        consultant.techniques =
            Techniques { selector: !is_plain, stabilisers: self == Self::Agent, experts: !is_plain };
        Ok(consultant)
    }
}

struct Trial {
    run: ModelRun,
    prediction: Prediction,
    /// Accepted drafts that name the labelled object.
    right_drafts: u32,
    context_tokens: usize,
}

pub fn run(args: &Args) -> Result<()> {
    inquest::use_tls();
    let settings = Settings::load(args.config.as_deref())?;
    // A request that two methods both make is asked once, and counted for each.
    let answers = match &args.keep {
        Some(dir) => Archive::open(&Settings { data_dir: dir.clone(), ..Settings::default() })?,
        None => Archive::in_memory(),
    };
    let consultants = args.methods.iter().map(|method| method.consultant(&settings.model, &answers));
    let consultants = consultants.collect::<Result<Vec<_>>>()?;
    let (benchmark, labels) = (args.input.selection.benchmark(), labels(&args.input.selection)?);
    let cases = unproven(args)?;

    let (runtime, mut scores, mut drafts) = (Runtime::new()?, Vec::new(), Vec::new());
    let scored = |prediction: Prediction| Scored { label: &labels[&prediction.case], prediction };
    let by_rules = |(name, found): &(String, Investigation)| {
        scored(Prediction::new(benchmark, name, &found.report.diagnosis, &found.context.evidence))
    };
    scores.push(Tally::of(&cases.iter().map(by_rules).collect::<Vec<_>>()).row("Rules alone"));
    let mut wrongly_proven = 0;
    for (method, consultant) in args.methods.iter().zip(&consultants) {
        let trials = stream::iter(&cases)
            .map(|(name, found)| try_one(consultant, benchmark, name, &labels[name], found));
        let trials: Vec<_> = runtime
            .block_on(trials.buffer_unordered(settings.model.concurrency.get().into()).try_collect())?;
        let reports: Vec<_> = trials.iter().map(|trial| scored(trial.prediction.clone())).collect();
        wrongly_proven += reports.iter().filter(|report| report.is_wrongly_proven()).count();
        scores.push(Tally::of(&reports).row(method.name()));
        drafts.push(drafts_row(method.name(), &trials));
    }
    println!("{}\n{}\n", Tally::heading("Reports"), scores.join("\n"));
    let columns = "Drafts | Valid | Accepted | Right object | Runs with a reading | Prompt tokens | Of the context | Longest first prompt | Time";
    println!("| Method | {columns} |\n{}|\n{}", "|---".repeat(10), drafts.join("\n"));
    ensure!(wrongly_proven == 0, "a wrong cause was proven");
    Ok(())
}

fn unproven(args: &Args) -> Result<Vec<(String, Investigation)>> {
    let without = args.without.clone();
    let work = move |benchmark: &dyn Benchmark, case: &Case, imported: Option<&Path>| {
        investigate(benchmark, case, imported, &without)
    };
    let mut open = Vec::new();
    args.input.each_case(work, |name, found| {
        let found = Some(found.with_context(|| name.to_owned())?);
        open.extend(
            found
                .filter(|found| found.report.diagnosis.verdict < Verdict::Proven)
                .map(|found| (name.to_owned(), found)),
        );
        Ok(())
    })?;
    ensure!(!open.is_empty(), "the rules prove every case, which leaves a model nothing to do");
    let (all, wanted) = (open.len(), args.cases.min(open.len()));
    let spread = open.into_iter().enumerate().filter(|(index, _)| index * wanted % all < wanted);
    Ok(spread.map(|(_, case)| case).collect())
}

async fn try_one(
    consultant: &Consultant,
    benchmark: &dyn Benchmark,
    name: &str,
    label: &Label,
    found: &Investigation,
) -> Result<Trial> {
    // Answers are kept under the incident's id, which must be the same from one evaluation to the next.
    let mut revision = found.context.revision;
    revision.incident = "0".repeat(26).parse()?;
    let inquest_schemas::Context { scope, sources, evidence, graph, ranking, .. } = found.context.clone();
    let context = inquest_schemas::Context::seal(revision, scope, sources, evidence, graph, ranking);

    let run = consultant.consult(&context, false).await?;
    let is_measured = !matches!(run.usage.outcome, ModelOutcome::Unavailable | ModelOutcome::BudgetSpent);
    ensure!(is_measured, "{name}: {}", run.usage.reason.unwrap_or_default());
    let report = inquest_gate::review(&context, &run, found.report.clone(), Timestamp::now()).report;
    let prediction = Prediction::new(
        benchmark,
        name,
        &report.context("the rules' draft was rejected")?.diagnosis,
        &context.evidence,
    );
    let right = run.usage.votes.iter().filter(|vote| {
        vote.subject.as_ref().is_some_and(|subject| spell(subject, &context.evidence) == label.object)
    });
    let said = run
        .usage
        .reading
        .as_ref()
        .map(|reading| format!("{} {}: {}", reading.cause, reading.subject, reading.summary));
    let said = said.or(run.usage.reason.clone()).unwrap_or_default();
    eprintln!("{name} ({}): {}; {}", label.object, run.usage.outcome.as_str(), said.escape_debug());
    let context_tokens = context.evidence.iter().map(|item| estimate_tokens(item.body.as_str())).sum();
    Ok(Trial { right_drafts: right.map(|vote| vote.count).sum(), run, prediction, context_tokens })
}

fn drafts_row(method: &str, trials: &[Trial]) -> String {
    let sum = |count: &dyn Fn(&Trial) -> usize| trials.iter().map(count).sum::<usize>() as u32;
    let drafts = sum(&|trial| trial.run.steps.iter().filter(|step| step.kind == StepKind::Sample).count());
    let malformed =
        sum(&|trial| trial.run.rejected.iter().filter(|draft| draft.rejection.rule == "schema").count());
    let naming = |trial: &Trial| {
        trial
            .run
            .usage
            .votes
            .iter()
            .filter(|vote| vote.subject.is_some())
            .map(|vote| vote.count as usize)
            .sum()
    };
    let (accepted, right) = (sum(&naming), sum(&|trial| trial.right_drafts as usize));
    let readings = sum(&|trial| usize::from(trial.run.usage.reading.is_some()));
    let median = |figure: &dyn Fn(&Trial) -> f64| {
        let mut figures: Vec<_> = trials.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    };
    let first = trials
        .iter()
        .filter_map(|trial| trial.run.steps.iter().map(|step| step.prompt_tokens).find(|tokens| *tokens > 0));
    format!(
        "| {method} | {drafts} | {} | {} | {} | {} | {:.0} | {:.3} | {} | {:.0} s |",
        share(drafts - malformed, drafts),
        share(accepted, drafts),
        share(right, accepted),
        share(readings, trials.len() as u32),
        median(&|trial| trial.run.usage.prompt_tokens as f64),
        median(&|trial| trial.run.usage.prompt_tokens as f64 / trial.context_tokens as f64),
        first.max().unwrap_or(0),
        median(&|trial| trial.run.steps.iter().map(|step| step.millis).sum::<u64>() as f64 / 1e3),
    )
}
