//! `investigate` and `analyze`.

use std::path::PathBuf;

use inquest_agent::Consultant;
use inquest_archive::Archive;
use inquest_config::Settings;

use crate::{
    Investigation, Question,
    investigation::{analyze, investigate},
    output::{self, Format},
};

#[derive(clap::Args)]
pub struct LiveArgs {
    #[command(flatten)]
    question: Question,
    /// Print the report without keeping it or its evidence
    #[arg(long)]
    no_archive: bool,
}

#[derive(clap::Args)]
pub struct FileArgs {
    /// A folder, searched at any depth, or one file
    #[arg(value_name = "DIR")]
    path: PathBuf,
    #[command(flatten)]
    asked: LiveArgs,
}

pub async fn live(args: LiveArgs, settings: &Settings, format: Format) -> anyhow::Result<()> {
    present(investigate(settings, args.question).await?, args.no_archive, settings, format).await
}

pub async fn files(
    FileArgs { path, asked }: FileArgs,
    settings: &Settings,
    format: Format,
) -> anyhow::Result<()> {
    present(analyze(settings, &path, asked.question).await?, asked.no_archive, settings, format).await
}

async fn present(
    mut investigation: Investigation,
    no_archive: bool,
    settings: &Settings,
    format: Format,
) -> anyhow::Result<()> {
    investigation.remarks.iter().for_each(|remark| output::remark(remark));
    if let Err(error) = consult(&mut investigation, no_archive, settings).await {
        output::remark(&format!("the model added nothing: {error}"));
    }
    if !no_archive {
        // The person needs the answer even when it cannot be kept.
        if let Err(error) = async { investigation.store(&Archive::open(settings)?).await }.await {
            output::remark(&format!("this report is not archived: {error}"));
        }
    }
    Ok(output::report(&investigation.report, format)?)
}

async fn consult(
    investigation: &mut Investigation,
    no_archive: bool,
    settings: &Settings,
) -> anyhow::Result<()> {
    let archive = if no_archive || settings.model.url.is_none() {
        Archive::in_memory()
    } else {
        Archive::open(settings)?
    };
    let consultant = Consultant::new(&settings.model, archive.clone(), archive)?;
    let rules = &investigation.report.diagnosis;
    let Some(consultant) = consultant.filter(|model| model.is_wanted(&investigation.context, rules)) else {
        return Ok(());
    };
    let (verdict, limit) = (rules.verdict.as_str(), settings.model.budget.time);
    output::remark(&format!(
        "The rules say {verdict}: {}. Asking {}, for up to {limit:?}.",
        rules.summary,
        consultant.name()
    ));
    investigation.consult(&consultant).await
}
