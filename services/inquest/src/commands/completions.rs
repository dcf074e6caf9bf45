//! `completions`.

use clap_complete::Shell;

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args, mut command: clap::Command) -> anyhow::Result<()> {
    // Given standard output itself, the generator panics when the reader has gone.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "inquest", &mut script);
    Ok(output::print(&String::from_utf8(script)?)?)
}
