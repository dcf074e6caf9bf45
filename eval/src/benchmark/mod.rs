//! What every public benchmark shares: importing its cases, predicting, and scoring.

pub mod ablate;
pub mod compare;
mod files;
pub mod holdout;
pub mod import;
pub mod models;
pub mod predict;
mod prediction;
pub mod quiet;
pub mod score;
pub mod series;
mod source;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use inquest::Question;
use inquest_schemas::Interval;

pub use files::Files;
pub use source::Source;

use crate::cloud_opsbench::CloudOpsBench;
use crate::nezha::Nezha;

pub struct Case {
    /// As predictions spell it. It is also the imported folder's path.
    pub name: String,
    pub dir: PathBuf,
}

pub struct Label {
    pub system: String,
    pub object: String,
    /// None where only the object is scored.
    pub cause: Option<String>,
    /// A delay, CPU or packet-loss fault, which only a ranking of metrics can find.
    pub performance: bool,
}

pub trait Benchmark: Sync {
    fn cases(&self, dir: &Path) -> Result<Vec<Case>>;

    /// Converts formats. It reads no label and diagnoses nothing.
    fn import(&self, case: &Case) -> Result<Files>;

    /// What to ask the product.
    fn question(&self, case: &Case) -> Result<Question>;

    /// The files and the question for the time before the fault, where the case's telemetry covers it.
    fn quiet(&self, case: &Case) -> Result<Option<(Files, Question)>>;

    /// When the case's fault was at work, where that can reach into another case's quiet time.
    fn injected(&self, _: &Case) -> Result<Option<Interval>> {
        Ok(None)
    }

    /// The benchmark's name for one of the product's cause ids.
    fn cause_label(&self, id: &str) -> Option<&'static str>;

    /// For scoring only.
    fn label(&self, case: &Case) -> Result<Label>;
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    CloudOpsbench,
    Nezha,
}

/// Which cases to work on.
#[derive(clap::Args)]
pub struct Selection {
    benchmark: Name,
    /// The unpacked benchmark
    dir: PathBuf,
    /// Only the cases with these names, or whose names contain one of these
    #[arg(long, value_name = "SUBSTRING", num_args = 1..)]
    only: Vec<String>,
}

impl Selection {
    fn benchmark(&self) -> &'static dyn Benchmark {
        match self.benchmark {
            Name::CloudOpsbench => &CloudOpsBench,
            Name::Nezha => &Nezha,
        }
    }

    fn cases(&self) -> Result<Vec<Case>> {
        let mut cases = self.benchmark().cases(&self.dir)?;
        ensure!(!cases.is_empty(), "{} holds no case of this benchmark", self.dir.display());
        let (whole, parts): (Vec<_>, Vec<_>) =
            self.only.iter().partition(|part| cases.iter().any(|case| case.name == **part));
        let is_chosen =
            |name: &String| whole.contains(&name) || parts.iter().any(|part| name.contains(*part));
        cases.retain(|case| self.only.is_empty() || is_chosen(&case.name));
        ensure!(!cases.is_empty(), "no case's name contains any of {:?}", self.only);
        Ok(cases)
    }
}
