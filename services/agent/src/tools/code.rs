//! The code expert: reads the source of a symbol, then of those that it leads to, and sums up.

mod checkout;

use std::{collections::VecDeque, sync::Arc};

use inquest_schemas::Document;
use serde_json::json;
use tokio::task::spawn_blocking;

use self::checkout::Checkout;
use super::{Outcome, ask_expert};
use crate::{
    handles::Handles,
    meter::{Meter, Stop},
    prompts::{list, record, shown, text},
};

const READ: &str = "You read source code to explain a failure. Answer in JSON: {\"analysis\": \"how this code could \
                    fail so, in two sentences\", \"related\": [\"classes or functions that it uses and that must be read too\"]}.";
const SUM_UP: &str = "You sum up notes on source code. Answer in JSON: {\"summary\": \"how the code could cause the \
                      failure, in three sentences\"}.";
const MAX_FILES: usize = 4;
const MAX_SYMBOLS: usize = 12;
const EXCERPTS_IN_CONTEXT: usize = 4;

pub async fn analyse(meter: &Meter<'_>, handles: &Handles<'_>, first: &str) -> Result<Outcome, Stop> {
    let root = meter.consultant.settings.code.clone().expect("the tool is offered only with a checkout");
    let checkout =
        Arc::new(spawn_blocking(move || Checkout::open(root)).await.expect("listing does not panic"));
    let room = meter.consultant.prompt_room() / EXCERPTS_IN_CONTEXT;
    let failure = shown(&format!("The failure: {}", handles.dossier.rules.summary), 300);

    let (mut queue, mut queued) = (VecDeque::from([first.to_owned()]), vec![first.to_owned()]);
    let (mut read, mut notes) = (Vec::<Document>::new(), Vec::new());
    while let Some(symbol) = queue.pop_front().filter(|_| read.len() < MAX_FILES) {
        let (checkout, wanted) = (checkout.clone(), symbol.clone());
        let found =
            spawn_blocking(move || checkout.excerpt(&wanted, room)).await.expect("reading does not panic");
        // What the checkout lacks is external.
        let Some(excerpt) = found.filter(|excerpt| !read.contains(excerpt)) else { continue };
        let heading = [failure.clone(), shown(&format!("{symbol}, in {}:", excerpt.name), 400)];
        let material: Vec<_> =
            heading.into_iter().chain(excerpt.text.lines().map(|line| shown(line, 300))).collect();
        let schema = record(json!({"analysis": text(400), "related": list(text(80), 0, 4)}));
        let answer =
            ask_expert(meter, &format!("reads {}", excerpt.name), READ, &material.join("\n"), schema).await?;
        notes.push(shown(
            &format!("{}: {}", excerpt.name, answer["analysis"].as_str().unwrap_or_default()),
            500,
        ));
        read.push(excerpt);
        for related in answer["related"].as_array().into_iter().flatten().filter_map(|name| name.as_str()) {
            if queued.len() < MAX_SYMBOLS && !queued.iter().any(|known| known == related) {
                queued.push(related.to_owned());
                queue.push_back(related.to_owned());
            }
        }
    }
    if notes.len() > 1 {
        let (material, schema) =
            (format!("{failure}\n{}", notes.join("\n")), record(json!({"summary": text(600)})));
        let answer = ask_expert(meter, "sums up the code", SUM_UP, &material, schema).await?;
        notes = answer["summary"].as_str().map_or(notes, |summary| vec![shown(summary, 600)]);
    }
    let lines = notes
        .into_iter()
        .map(|note| (None, format!("The code expert's guess, which is no evidence: {note}")));
    Ok(Outcome::of(
        lines,
        "The checkout has no source for that. Give a class, function or frame of the application.",
    )
    .reading(read))
}
