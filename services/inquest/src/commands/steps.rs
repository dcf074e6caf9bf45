//! A model's run, for `show`.

use std::io;

use inquest_schemas::{ModelRun, ModelStep};

use crate::output::{self, Format};

pub fn print(run: &ModelRun, format: Format) -> io::Result<()> {
    let usage = &run.usage;
    let line = format!(
        "Model run on revision {}: {}, {} calls, {} tokens in and {} out, {}",
        run.revision.number,
        usage.outcome.as_str().replace('_', " "),
        usage.calls,
        usage.prompt_tokens,
        usage.completion_tokens,
        seconds(usage.millis),
    );
    output::print(&format!("\n{line}\n\n"))?;
    let row = |ModelStep { kind, what, prompt_tokens, completion_tokens, millis, .. }: &ModelStep| {
        let paid = |figure: String| if *prompt_tokens > 0 { figure } else { String::new() };
        let [asked, answered] = [prompt_tokens, completion_tokens].map(|tokens| paid(tokens.to_string()));
        [kind.as_str().to_owned(), asked, answered, paid(seconds(*millis)), what.clone()]
    };
    output::table(["STEP", "IN", "OUT", "TIME", "WHAT"], run.steps.iter().map(row), format)
}

fn seconds(millis: u64) -> String {
    format!("{:.1} s", millis as f64 / 1e3)
}
