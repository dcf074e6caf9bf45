//! Results on standard output, and remarks on standard error.

use std::io::{self, Write};

use clap::ValueEnum;
pub use inquest_render::count;
use inquest_render::{self as render, escape_markdown, printable};
use inquest_schemas::Report;
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

pub fn print(text: &str) -> io::Result<()> {
    io::stdout().lock().write_all(text.as_bytes())
}

pub fn remark(text: &str) {
    eprintln!("{}", printable(text));
}

pub fn json(value: &impl Serialize) -> io::Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

pub fn report(report: &Report, format: Format) -> io::Result<()> {
    match format {
        Format::Text => print(&render::text(report)),
        Format::Markdown => print(&render::markdown(report)),
        Format::Json => json(report),
    }
}

/// Lines that are shown as they are: in Markdown, as a code block.
pub fn verbatim(text: &str, format: Format) -> String {
    let indent = if format == Format::Markdown { "    " } else { "" };
    text.lines().map(|line| format!("{indent}{}\n", printable(line))).collect()
}

/// Aligned columns, or a Markdown table.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    format: Format,
) -> io::Result<()> {
    let escape = if format == Format::Markdown { escape_markdown } else { printable };
    let mut rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| escape(&cell))).collect();
    rows.insert(0, header.map(str::to_owned));
    if format == Format::Markdown {
        rows.insert(1, header.map(|_| "---".to_owned()));
        return print(&rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect::<String>());
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let padded: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        padded.trim_end().to_owned() + "\n"
    };
    print(&rows.iter().map(line).collect::<String>())
}
