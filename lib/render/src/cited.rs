//! The first screen for a medium that can link each citation to its evidence.

use inquest_schemas::{EvidenceId, Report};

use crate::screen::{Line, Screen, handles, screen, with_citations_in};

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// What `screen` writes between one pair of brackets.
    Citations(Vec<Citation>),
}

#[derive(Debug, PartialEq)]
pub struct Citation {
    /// 1 for E1.
    pub number: usize,
    pub evidence: EvidenceId,
}

/// The words of `screen`, with the citations set apart from text that only looks like one.
///
/// The screen is written twice, with different brackets. Whatever a log or a label says is the same in
/// both, so they differ exactly where a citation begins and ends.
pub fn cited_screen(report: &Report) -> Screen<Vec<Piece>> {
    let (Screen { verdict, headline, sections }, cited) = (screen(report), handles(report));
    let twins = with_citations_in(['{', '}'], report).sections;
    let line = |pair: (Line, Line)| match pair {
        (Line::Words(words), Line::Words(twin) | Line::Command(twin)) => {
            Line::Words(pieces(&words, &twin, &cited))
        }
        (Line::Command(command), _) => Line::Command(command),
    };
    let sections = (sections.into_iter().zip(twins))
        .map(|((label, lines), (_, twins))| (label, lines.into_iter().zip(twins).map(line).collect()));
    Screen { verdict, headline, sections: sections.collect() }
}

fn pieces(words: &str, twin: &str, cited: &[&EvidenceId]) -> Vec<Piece> {
    let mut brackets =
        words.bytes().zip(twin.bytes()).enumerate().filter(|(_, (a, b))| a != b).map(|(at, _)| at);
    let citation = |handle: &str| {
        let number: usize = handle.strip_prefix('E')?.parse().ok()?;
        Some(Citation { number, evidence: (*cited.get(number - 1)?).clone() })
    };
    let (mut pieces, mut done) = (Vec::new(), 0);
    while let Some((open, close)) = brackets.next().zip(brackets.next()) {
        pieces.push(Piece::Text(words[done..open].to_owned()));
        pieces.push(Piece::Citations(words[open + 1..close].split(", ").filter_map(citation).collect()));
        done = close + 1;
    }
    pieces.push(Piece::Text(words[done..].to_owned()));
    pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
    pieces
}
