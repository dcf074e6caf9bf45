//! The log expert: splits a log where its subject changes, and has each chunk read alone.

use std::{cmp::Reverse, ops::Range};

use futures::future::try_join_all;
use graphrs::{Edge, Graph, GraphSpecs, Node, algorithms::community::louvain::louvain_communities};
use inquest_diagnosis::examination::{Line, Tone};
use inquest_schemas::{EvidenceKind, StepKind};
use serde_json::json;

use super::{Outcome, ask_expert};
use crate::{
    handles::Handles,
    meter::{Meter, Stop},
    prompts::{list, record, shown, text},
    terms::{cosine, vectors},
    tokens,
};

const TASK: &str = "You read part of a log and find what went wrong. Answer in JSON: {\"findings\": [{\"line\": \"a line \
                    copied exactly\", \"meaning\": \"what it means, in one sentence\"}]}, with no findings if all is well.";
const MAX_LINES: usize = 400;
/// exp(−distance) is next to nothing past this.
const NEIGHBOURS: usize = 8;
const MAX_CHUNKS: usize = 4;
const CHUNKS_IN_CONTEXT: usize = 6;
const CLOSE_ENOUGH: f64 = 0.8;

pub async fn analyse(meter: &Meter<'_>, handles: &Handles<'_>, value: &str) -> Result<Outcome, Stop> {
    let Some((position, log)) =
        handles.exhibit(value).filter(|(_, exhibit)| exhibit.kind == EvidenceKind::Log)
    else {
        return Ok(Outcome::refused("Give the handle of a log."));
    };
    let mut lines: Vec<_> =
        log.lines.iter().filter(|line| line.is_verbatim && line.tone != Tone::Withheld).collect();
    lines.retain(|line| !line.text.is_empty());
    lines.drain(..lines.len().saturating_sub(MAX_LINES));
    let texts: Vec<_> = lines.iter().map(|line| line.text.as_str()).collect();
    let room = meter.consultant.prompt_room() / CHUNKS_IN_CONTEXT;
    let mut chunks = pack(&communities(&vectors_of(meter, &texts).await?), &texts, room);
    chunks
        .sort_by_key(|chunk| Reverse((lines[chunk.clone()].iter().map(|line| line.tone).max(), chunk.start)));
    chunks.truncate(MAX_CHUNKS);
    chunks.sort_by_key(|chunk| chunk.start);

    let what = format!("reads part of the {}", log.title);
    let findings = try_join_all(chunks.into_iter().map(|chunk| read(meter, &what, &lines[chunk]))).await?;
    let lines = findings.into_iter().flatten().map(|line| (Some(position), line));
    Ok(Outcome::of(lines, "The expert found nothing in it."))
}

async fn vectors_of(meter: &Meter<'_>, texts: &[&str]) -> Result<Vec<Vec<f32>>, Stop> {
    let Some(embedder) = meter.consultant.embedder.as_ref().filter(|_| texts.len() > 1) else {
        return Ok(vectors(texts));
    };
    match meter.embed(embedder, texts).await {
        Err(Stop::Server(error)) => {
            meter.note(StepKind::Feedback, &format!("no embeddings, so terms stand in: {error}"), Vec::new());
            Ok(vectors(texts))
        }
        embedded => embedded,
    }
}

/// The runs of lines that no Louvain community crosses.
fn communities(vectors: &[Vec<f32>]) -> Vec<Range<usize>> {
    let pairs =
        (0..vectors.len()).flat_map(|a| (a + 1..vectors.len().min(a + 1 + NEIGHBOURS)).map(move |b| (a, b)));
    let weighted = pairs.map(|(a, b)| (a, b, cosine(&vectors[a], &vectors[b]) * (-((b - a) as f64)).exp()));
    let edges: Vec<_> = weighted
        .filter(|(.., weight)| *weight > 0.0)
        .map(|(a, b, weight)| Edge::with_weight(a, b, weight))
        .collect();
    let mut reaches: Vec<_> = (0..vectors.len()).collect();
    if !edges.is_empty() {
        let nodes = (0..vectors.len()).map(Node::from_name).collect();
        let graph = Graph::<usize, ()>::new_from_nodes_and_edges(nodes, edges, GraphSpecs::undirected());
        for community in
            graph.and_then(|graph| louvain_communities(&graph, true, None, None, Some(1))).unwrap_or_default()
        {
            let last = community.iter().copied().max().unwrap_or_default();
            community.into_iter().for_each(|line| reaches[line] = last);
        }
    }
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (line, reach) in reaches.into_iter().enumerate() {
        match runs.last_mut() {
            Some(run) if line < run.end => run.end = run.end.max(reach + 1),
            _ => runs.push(line..reach + 1),
        }
    }
    runs
}

/// Joins neighbouring runs while they fit in `room` tokens, and splits only a run that does not fit alone.
fn pack(runs: &[Range<usize>], texts: &[&str], room: usize) -> Vec<Range<usize>> {
    let end_from = |start: usize| start + tokens::fitting(texts[start..].iter().copied(), room);
    let (mut chunks, mut start) = (Vec::new(), 0);
    while start < texts.len() {
        let limit = end_from(start);
        let end =
            runs.iter().map(|run| run.end).rfind(|end| (start + 1..=limit).contains(end)).unwrap_or(limit);
        chunks.push(start..end);
        start = end;
    }
    chunks
}

/// Each finding as the real line that it quotes, and then what the expert made of it.
async fn read(meter: &Meter<'_>, what: &str, chunk: &[&Line]) -> Result<Vec<String>, Stop> {
    let texts: Vec<_> = chunk.iter().map(|line| line.text.as_str()).collect();
    let schema =
        record(json!({"findings": list(record(json!({"line": text(400), "meaning": text(200)})), 0, 2)}));
    let answer = ask_expert(meter, what, TASK, &texts.join("\n"), schema).await?;
    let findings = answer["findings"].as_array().into_iter().flatten().take(3).filter_map(|finding| {
        let line = closest(finding["line"].as_str()?, &texts)?;
        Some([line.to_owned(), format!("(the expert's guess: {})", shown(finding["meaning"].as_str()?, 200))])
    });
    Ok(findings.flatten().collect())
}

fn closest<'a>(quote: &str, lines: &[&'a str]) -> Option<&'a str> {
    let quote = shown(quote, 400);
    let likeness = |line: &str| match quote.len() >= 12 && line.contains(&quote) {
        true => 1.0,
        false => strsim::normalized_levenshtein(&quote, line),
    };
    let scored =
        lines.iter().map(|line| (*line, likeness(line))).filter(|(_, likeness)| *likeness >= CLOSE_ENOUGH);
    scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(line, _)| line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_end_where_the_subject_changes() {
        let requests = (0..5).map(|n| format!("GET /cart answered in {n} ms"));
        let trace = (0..4).map(|n| format!("at com.shop.Ledger.post(Ledger.java:{n}0)"));
        let lines: Vec<_> = requests.clone().chain(trace).chain(requests).collect();
        let texts: Vec<_> = lines.iter().map(String::as_str).collect();
        let runs = communities(&vectors(&texts));
        let ends: Vec<_> = runs.iter().map(|run| run.end).collect();
        assert!(ends.contains(&5) && ends.contains(&9) && ends.len() <= 6, "{runs:?}");
        assert_eq!(pack(&runs, &texts, 10_000), vec![0..14; 1]);
        let chunks = pack(&[0..5, 5..9, 9..14], &texts, 80);
        assert_eq!(chunks, [0..5, 5..9, 9..14]);
        assert!(communities(&[]).is_empty());
    }

    #[test]
    fn a_near_quotation_becomes_the_real_line_and_an_invented_one_is_dropped() {
        let lines = ["INFO ready", "ERROR ledger 41 is locked by another writer"];
        assert_eq!(closest("ERROR ledger 14 is locked by an other writer", &lines), Some(lines[1]));
        assert_eq!(closest("locked by another", &lines), Some(lines[1]));
        assert_eq!(closest("ERROR the disk is full", &lines), None);
    }
}
