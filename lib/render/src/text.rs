//! For a terminal.

use inquest_schemas::Report;

use super::{
    printable,
    screen::{Line, screen},
};

const LABEL_WIDTH: usize = 11;

pub fn text(report: &Report) -> String {
    let screen = screen(report);
    let mut text = format!("{:LABEL_WIDTH$}{}\n", screen.verdict, printable(&screen.headline));
    for (label, lines) in screen.sections {
        for (index, line) in lines.iter().enumerate() {
            let label = if index == 0 { label } else { "" };
            text += &match line {
                Line::Words(words) => format!("{label:LABEL_WIDTH$}{}\n", printable(words)),
                Line::Command(command) => format!("{label:LABEL_WIDTH$}  {}\n", printable(command)),
            };
        }
    }
    text
}
