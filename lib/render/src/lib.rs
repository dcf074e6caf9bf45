//! A report for people to read.

mod cited;
mod markdown;
mod model;
mod screen;
#[cfg(test)]
mod tests;
mod text;

pub use self::{
    cited::{Citation, Piece, cited_screen},
    markdown::{escape_markdown, markdown},
    screen::{Line, Screen, duration, handles, name, screen},
    text::text,
};

/// Shows the characters that would act on a terminal, or reorder what it shows, as escapes.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => shown.push(' '),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(c.escape_default()),
            _ if c.is_control() => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown
}

/// `1 incident`, `2 incidents`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
