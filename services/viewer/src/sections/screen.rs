//! The lines that the terminal shows, with each citation a link.

use inquest_render::{Line, Piece, Screen, printable};
use maud::{Markup, html};

use crate::case::Case;

pub fn draw(case: &Case, screen: &Screen<Vec<Piece>>) -> Markup {
    html! {
        dl {
            @for (label, lines) in &screen.sections {
                div data-part=(label) {
                    dt { (label) }
                    @for line in lines {
                        @match line {
                            Line::Words(pieces) => dd { @for piece in pieces { (draw_piece(case, piece)) } },
                            Line::Command(command) => dd.command {
                                // A line may break between words, but not at the dashes of an option.
                                code { @for word in printable(command).split_inclusive(' ') { span { (word) } } }
                                button data-copy hidden { "Copy" }
                            },
                        }
                    }
                }
            }
        }
    }
}

fn draw_piece(case: &Case, piece: &Piece) -> Markup {
    html! {
        @match piece {
            Piece::Text(text) => (printable(text)),
            Piece::Citations(citations) => @for citation in citations { (case.link(&citation.evidence)) " " },
        }
    }
}
