//! Runbooks and earlier proven incidents. They guide the model, and cannot be cited.

use std::path::Path;

use futures::{StreamExt, TryStreamExt};
use inquest_archive::ArchiveError;
use inquest_schemas::{Document, IncidentId, IncidentSummary, Verdict};

use super::{
    Outcome,
    folder::{files_below, text_of},
};
use crate::{Consultant, prompts::shown, terms::search};

const INCIDENTS_SEARCHED: usize = 300;
const MAX_SECTIONS: usize = 20_000;
const SECTION_LINES: usize = 40;
const RESULTS: usize = 3;

pub struct Library(Vec<Document>);

impl Library {
    pub async fn open(consultant: &Consultant, incident: IncidentId) -> Result<Self, ArchiveError> {
        let earlier = consultant.history.incidents(Some(incident)).take(INCIDENTS_SEARCHED);
        // An entry that cannot be read costs a hint, and nothing more.
        let earlier = earlier.filter(|entry| {
            std::future::ready(!matches!(
                entry,
                Err(ArchiveError::Unreadable { .. } | ArchiveError::Missing(_))
            ))
        });
        let earlier: Vec<_> = earlier.try_collect().await?;
        let mut documents = match consultant.settings.references.clone() {
            Some(root) => {
                tokio::task::spawn_blocking(move || sections(&root)).await.expect("reading does not panic")
            }
            None => Vec::new(),
        };
        documents.extend(earlier.into_iter().filter_map(precedent));
        Ok(Self(documents))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn search(&self, query: &str) -> Outcome {
        let found =
            search(query, self.0.iter().map(|document| format!("{} {}", document.name, document.text)));
        let found: Vec<_> = found.into_iter().take(RESULTS).map(|index| self.0[index].clone()).collect();
        let lines = found.iter().flat_map(|Document { name, text }| {
            let heading = shown(&format!("From {name}, which may guide you but is no evidence:"), 300);
            std::iter::once(heading).chain(text.lines().map(|line| shown(line, 400))).map(|line| (None, line))
        });
        Outcome::of(lines.collect::<Vec<_>>(), "No reference has those words.").reading(found)
    }
}

fn precedent(incident: IncidentSummary) -> Option<Document> {
    let IncidentSummary { id, opened_at, subject, verdict: Some(Verdict::Proven), cause, summary, .. } =
        incident
    else {
        return None;
    };
    let text =
        format!("On {}, the trouble of {subject} was {}: {}", opened_at.strftime("%F"), cause?, summary?);
    Some(Document { name: format!("incident {id}"), text })
}

/// Each Markdown file, cut at its headings.
fn sections(root: &Path) -> Vec<Document> {
    let is_markdown = |path: &Path| {
        path.extension().is_some_and(|end| ["md", "markdown"].iter().any(|md| end.eq_ignore_ascii_case(md)))
    };
    let files = files_below(root).filter(|path| is_markdown(path));
    let sections = files.flat_map(|path| {
        let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
        let mut lines = inquest_redact::document(&text_of(&path).unwrap_or_default());
        lines.retain(|line| !line.trim().is_empty());
        let under_headings = lines.chunk_by(|line, next| line.starts_with('#') || !next.starts_with('#'));
        let parts = under_headings.flat_map(|section| section.chunks(SECTION_LINES));
        parts.map(|part| Document { name: name.clone(), text: part.join("\n") }).collect::<Vec<_>>()
    });
    sections.take(MAX_SECTIONS).collect()
}
