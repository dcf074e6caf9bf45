//! Reduces the frozen graph to what a person thinks of, and puts that in rows.

use std::collections::{BTreeMap, HashMap, VecDeque};

use inquest_schemas::{Graph, ObjectRef, Relation, RelationKind};

const WIDEST_ROW: usize = 6;
const DEEPEST_ROW: usize = 4;
const ROWS_OF_CALLERS: usize = 2;

/// Workloads stand for their pods, and for a Service of their own name. A node is its entity's position.
pub struct Folded<'a> {
    pub graph: &'a Graph,
    /// The node that stands for each entity.
    pub nodes: HashMap<&'a str, usize>,
    pub edges: BTreeMap<(usize, usize), &'a Relation>,
}

#[derive(Debug, Default)]
pub struct Layout {
    pub rows: Vec<Vec<usize>>,
    /// From the subject to the cause. Empty if the graph has no such path.
    pub path: Vec<usize>,
    pub left_out: usize,
}

impl<'a> Folded<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let places: HashMap<&str, usize> =
            graph.entities.iter().map(|entity| entity.key.as_str()).zip(0..).collect();
        let ends =
            |tie: &'a Relation| Some((*places.get(tie.from.as_str())?, *places.get(tie.to.as_str())?, tie));
        let ties = Vec::from_iter(graph.relations.iter().filter_map(ends));
        let mut into = HashMap::new();
        for (from, to, tie) in &ties {
            let namesakes = graph.entities[*from].object.name == graph.entities[*to].object.name;
            match tie.kind {
                RelationKind::Owns => into.insert(*to, *from),
                RelationKind::Selects if namesakes => into.insert(*from, *to),
                _ => None,
            };
        }
        // Bounded, since owner references can form a loop.
        let top = |place| {
            std::iter::successors(Some(place), |place| into.get(place).copied())
                .take(8)
                .last()
                .unwrap_or(place)
        };
        let edges = ties.into_iter().map(|(from, to, tie)| ((top(from), top(to)), tie));
        Self {
            graph,
            edges: edges.filter(|((from, to), _)| from != to).collect(),
            nodes: places.iter().map(|(key, place)| (*key, top(*place))).collect(),
        }
    }

    pub fn node_of(&self, object: &ObjectRef) -> Option<usize> {
        let namesakes = self.graph.entities.iter().filter(|entity| entity.object.same_name(object));
        let entity = namesakes.max_by_key(|entity| entity.object.uid == object.uid)?;
        self.nodes.get(entity.key.as_str()).copied()
    }

    fn leaving(&self, node: usize) -> impl Iterator<Item = (usize, RelationKind)> {
        self.edges.range((node, 0)..=(node, usize::MAX)).map(|((_, to), tie)| (*to, tie.kind))
    }

    fn path(&self, subject: usize, cause: usize) -> Option<Vec<usize>> {
        let (mut before, mut queue) = (HashMap::from([(subject, None)]), VecDeque::from([subject]));
        while !before.contains_key(&cause) {
            let node = queue.pop_front()?;
            for (next, _) in self.leaving(node) {
                before.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    Some(node)
                });
            }
        }
        let mut path = Vec::from_iter(std::iter::successors(Some(cause), |node| before[node]));
        path.reverse();
        Some(path)
    }

    /// The subject's callers, the subject, and what it calls, with the cause's nodes and volumes.
    /// In a full row the path comes first, and then the `suspects`.
    pub fn layout(&self, subject: Option<usize>, cause: Option<usize>, suspects: &[usize]) -> Layout {
        // A namespace, for one, is tied to nothing.
        let subject =
            subject.filter(|subject| self.edges.keys().any(|(from, to)| from == subject || to == subject));
        let path =
            subject.zip(cause).and_then(|(subject, cause)| self.path(subject, cause)).unwrap_or_default();
        let mut row = Vec::from_iter(subject.into_iter().chain(cause.filter(|_| path.is_empty())));
        let focus = cause.or(subject);
        let is_traffic =
            |kind| matches!(kind, RelationKind::Calls | RelationKind::Selects | RelationKind::RoutesTo);
        let (mut seen, mut layout) =
            (std::collections::HashSet::<usize>::from_iter(row.clone()), Layout::default());
        let mut fitted = |mut row: Vec<usize>| {
            let mut ranked = row.clone();
            ranked.sort_by_key(|node| (!path.contains(node), !suspects.contains(node)));
            layout.left_out += ranked.drain(WIDEST_ROW.min(row.len())..).count();
            row.retain(|node| ranked.contains(node));
            row
        };
        let mut rows = Vec::new();
        while !row.is_empty() {
            let depth = rows.len() + 1;
            let below =
                row.iter().flat_map(|node| self.leaving(*node).map(move |(next, kind)| (*node, next, kind)));
            let wanted = below.filter(|(node, next, kind)| match path.iter().position(|step| step == next) {
                Some(place) => place == depth,
                // Every pod refers to some certificate or other.
                None if *kind == RelationKind::References => suspects.contains(next),
                None => Some(*node) == focus || (is_traffic(*kind) && depth < DEEPEST_ROW),
            });
            let next = fitted(wanted.map(|(_, next, _)| next).filter(|next| seen.insert(*next)).collect());
            rows.push(std::mem::replace(&mut row, next));
        }
        for _ in 0..ROWS_OF_CALLERS {
            let callers =
                self.edges.keys().filter(|(_, to)| rows.first().is_some_and(|top| top.contains(to)));
            let callers =
                fitted(callers.map(|(from, _)| *from).filter(|caller| seen.insert(*caller)).collect());
            rows.splice(..0, Some(callers).filter(|row| !row.is_empty()));
        }
        Layout { rows, path, ..layout }
    }
}

#[cfg(test)]
mod tests {
    use inquest_schemas::{Digest, Entity, Interval};
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn a_crowded_row_keeps_the_path_and_pods_fold_into_their_workload() {
        use RelationKind::*;
        let during = Interval::at(Timestamp::UNIX_EPOCH);
        let entity = |n: usize| Entity {
            key: n.to_string(),
            object: ObjectRef::new("Any", None, &n.to_string()),
            during,
        };
        let calls = (1..=9).map(|callee| (0, Calls, callee));
        let ties =
            calls.chain([(9, Calls, 0), (9, Owns, 10), (10, RunsOn, 11), (12, Owns, 13), (13, Owns, 12)]);
        let relation = |(from, kind, to): (usize, _, usize)| Relation {
            from: from.to_string(),
            kind,
            to: to.to_string(),
            during,
            evidence: Digest::default(),
        };
        let graph = Graph {
            entities: (0..14).map(entity).collect(),
            states: Vec::new(),
            relations: ties.map(relation).collect(),
        };
        let folded = Folded::new(&graph);
        let layout = folded.layout(Some(0), Some(11), &[8]);
        assert_eq!(layout.rows, [vec![0], vec![1, 2, 3, 4, 8, 9], vec![11]]);
        assert_eq!((layout.path, layout.left_out), (vec![0, 9, 11], 3));
        assert!(folded.layout(Some(1), Some(11), &[]).path.is_empty());
    }
}
