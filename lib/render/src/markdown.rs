//! For a ticket or a post-mortem.

use inquest_schemas::Report;

use super::{
    printable,
    screen::{Line, screen},
};

pub fn markdown(report: &Report) -> String {
    let screen = screen(report);
    let mut text = format!("# {} {}\n", screen.verdict, escape_markdown(&screen.headline));
    for (label, lines) in screen.sections {
        text += &format!("\n## {label}\n\n");
        for line in lines {
            text += &match line {
                Line::Words(words) => format!("- {}\n", escape_markdown(&words)),
                // A closing fence must stand alone on its line, and a printable command is one line.
                Line::Command(command) => format!("  ```sh\n  {}\n  ```\n", printable(&command)),
            };
        }
    }
    text
}

/// Keeps text from becoming markup, a link or a mention.
pub fn escape_markdown(text: &str) -> String {
    let text = printable(text);
    let mut escaped = String::with_capacity(text.len());
    for (index, c) in text.char_indices() {
        let starts_a_link = text[index..].starts_with("://") || (c == '.' && text[..index].ends_with("www"));
        if "\\`*_[]<>|~#&@$".contains(c) || starts_a_link || (index == 0 && "+-".contains(c)) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
