//! What depends on what, with the path from the subject to the cause.

mod layout;

use std::collections::HashMap;

use inquest_render::printable;
use inquest_schemas::{EvidenceKind, RelationKind, Verdict};
use maud::{Markup, html};

use self::layout::Folded;
use crate::{
    case::{Case, named},
    frame::outcome,
    words::{count, spaced},
};

const WIDTH: i32 = 164;
const HEIGHT: i32 = 48;
const COLUMN: i32 = WIDTH + 14;
const ROW: i32 = HEIGHT + 36;
const MARGIN: i32 = 14;
const LONGEST_NAME: usize = 19;
/// A graph with more columns than this goes below the report, and not beside it.
const NARROW: i32 = 2;

pub struct Drawn {
    pub card: Markup,
    pub is_wide: bool,
}

pub fn draw(case: &Case) -> Option<Drawn> {
    let (folded, diagnosis) = (Folded::new(&case.context?.graph), &case.report.diagnosis);
    let (subject, cause) =
        (folded.node_of(&diagnosis.subject), case.blamed().and_then(|blamed| folded.node_of(blamed)));
    let suspects =
        Vec::from_iter(diagnosis.suspects.iter().filter_map(|suspect| folded.node_of(&suspect.subject)));
    let layout = folded.layout(subject, cause, &suspects);
    let columns = layout.rows.iter().map(Vec::len).max()? as i32;
    let mut corners = Vec::new();
    for (row, nodes) in (0..).zip(&layout.rows) {
        let left = MARGIN + (columns - nodes.len() as i32) * COLUMN / 2;
        corners.extend(
            (0..).zip(nodes).map(|(column, node)| (*node, (left + column * COLUMN, MARGIN + row * ROW))),
        );
    }
    let corner: HashMap<_, _> = corners.iter().copied().collect();
    let mut edges = Vec::from_iter(folded.edges.iter().filter_map(|((from, to), tie)| {
        let on_path = layout.path.windows(2).any(|step| step == [*from, *to]);
        Some((on_path, *corner.get(from)?, *corner.get(to)?, *tie))
    }));
    // An arrow that passed behind a row would seem to end there.
    let other_calls = edges
        .iter()
        .filter(|(_, from, to, tie)| to.1 - from.1 != ROW && tie.kind == RelationKind::Calls)
        .count();
    edges.retain(|(_, from, to, _)| to.1 - from.1 == ROW);
    let cause_role = if diagnosis.verdict == Verdict::Proven { "cause" } else { "top suspect" };
    let title = match diagnosis.verdict {
        _ if layout.path.len() < 2 => "Dependencies",
        Verdict::Proven => "Path to the cause",
        _ => "Path to the suspected cause",
    };
    let hidden = [(layout.left_out, "more object"), (other_calls, "more call")];
    let hidden = Vec::from_iter(
        hidden.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)),
    );
    edges.sort_by_key(|(on_path, ..)| *on_path);
    let (width, height) = (
        2 * MARGIN + WIDTH + (columns - 1) * COLUMN,
        2 * MARGIN + HEIGHT + (layout.rows.len() as i32 - 1) * ROW,
    );
    let object = |node: usize| &folded.graph.entities[node].object;
    let card = html! {
        section.card.graph.wide[columns > NARROW].(outcome(case.report.state, Some(diagnosis.verdict))) #graph {
            h2 { (title) }
            div.scroll {
                svg width=(width) height=(height) viewBox=(format!("0 0 {width} {height}")) role="group"
                    aria-label=(Vec::from_iter(layout.path.iter().map(|node| named(object(*node)))).join(" → ")) {
                    @for (on_path, from, to, tie) in &edges {
                        @let (line, head, (x, y)) = arrow(*from, *to);
                        g.edge.path[*on_path] {
                            path.shaft d=(line) {} path.head d=(head) {}
                            @if *on_path || edges.len() <= 6 {
                                a href=(case.href(&tie.evidence)) data-evidence { text x=(x) y=(y) { (spaced(tie.kind.as_str())) } }
                            }
                        }
                    }
                    @for (node, (x, y)) in &corners {
                        @let role = [(cause, cause_role), (subject, "subject")].into_iter().find(|(which, _)| *which == Some(*node));
                        @let role = role.map(|(_, role)| role).or(suspects.contains(node).then_some("suspect"));
                        g.node.path[layout.path.contains(node)].cause[cause == Some(*node)] transform=(format!("translate({x} {y})")) {
                            (draw_node(case, &folded, *node, role))
                        }
                    }
                }
            }
            @if !hidden.is_empty() { p.quiet { "Not drawn: " (hidden.join(" and ")) "." } }
        }
    };
    (!edges.is_empty()).then_some(Drawn { card, is_wide: columns > NARROW })
}

fn draw_node(case: &Case, folded: &Folded, node: usize, role: Option<&str>) -> Markup {
    let object = &folded.graph.entities[node].object;
    let mut name = printable(&object.name);
    if name.chars().count() > LONGEST_NAME {
        name = format!("{name:.0$}…", LONGEST_NAME - 1);
    }
    let own =
        || folded.graph.states.iter().filter(|state| folded.nodes.get(state.entity.as_str()) == Some(&node));
    let gone = Vec::from_iter(own().filter(|state| state.name == "deleted").map(|state| &state.entity));
    let [ready, unready] = ["ready", "unready"]
        .map(|word| own().filter(|state| state.name == word && !gone.contains(&&state.entity)).count());
    let shape = html! {
        title { (printable(&object.to_string())) }
        rect width=(WIDTH) height=(HEIGHT) rx="9" {}
        text.name x="12" y="21" { (name) }
        text x="12" y="37" {
            (format!("{:.21}", printable(&object.kind)))
            @if ready + unready > 0 { " · " tspan.down[unready > 0] { (ready) "/" (ready + unready) " ready" } }
        }
        @if let Some(role) = role {
            rect.role x=(WIDTH - 66) y="-8" width="72" height="16" rx="8" {}
            text.role x=(WIDTH - 30) y="3.5" { (role) }
        }
    };
    match case.collected().iter().find(|item| item.kind == EvidenceKind::Object && item.subject == *object) {
        Some(item) => html! { a href=(case.href(&item.id)) data-evidence { (shape) } },
        None => shape,
    }
}

/// The line and the head of an arrow down from one node's corner to another's, and the place for its label.
fn arrow(from: (i32, i32), to: (i32, i32)) -> (String, String, (i32, i32)) {
    let ((x1, y1), (x2, y2)) = ((from.0 + WIDTH / 2, from.1 + HEIGHT), (to.0 + WIDTH / 2, to.1));
    let base = y2 - 7;
    let bend = (y1 + base) / 2;
    (
        format!("M{x1} {y1}C{x1} {bend} {x2} {bend} {x2} {base}"),
        format!("M{x2} {y2}l-4.5 -7h9Z"),
        ((x1 + x2) / 2 + 8, bend + 4),
    )
}
