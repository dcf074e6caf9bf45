//! The read-only tools, and the record of what they have shown.

mod code;
mod evidence;
mod folder;
mod logs;
mod references;

use inquest_archive::ArchiveError;
use inquest_model::{Expect, Message, Prompt};
use inquest_schemas::{Document, EvidenceId, ObjectRef, StepKind, cut};
use serde::Serialize;
use serde_json::Value;

use self::references::Library;
use crate::{
    handles::{Handles, handle, position},
    meter::{Meter, Stop},
    prompts::{self, UNTRUSTED},
    repair, tokens,
};

/// A result's head takes this part of the model's context, so that a full budget of them fits.
const PAGES_IN_CONTEXT: usize = 20;
const LARGEST_PAGE: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    InspectEvidence,
    SearchLogs,
    QueryMetrics,
    GetTraceDetail,
    InspectReference,
    AnalyzeLogs,
    AnalyzeCode,
    CollectMore,
    Conclude,
}

impl Kind {
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::InspectEvidence => (
                "inspect_evidence",
                "Read a handle (E1), read on with a key (K1), or list the evidence about a workload.",
            ),
            Self::SearchLogs => ("search_logs", "Find log lines and events by words."),
            Self::QueryMetrics => ("query_metrics", "Find metrics by words, such as a service and latency."),
            Self::GetTraceDetail => ("get_trace_detail", "Show a trace, by its handle, its id or a service."),
            Self::InspectReference => {
                ("inspect_reference", "Search runbooks and earlier incidents by words.")
            }
            Self::AnalyzeLogs => ("analyze_logs", "Have a long log analysed, by its handle."),
            Self::AnalyzeCode => {
                ("analyze_code", "Have the source of a class, function or stack frame analysed.")
            }
            Self::CollectMore => {
                ("collect_more", "Only if evidence about a workload is missing: collect it, by kind/name.")
            }
            Self::Conclude => ("conclude", "Stop, when you have read enough."),
        }
    }

    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn description(self) -> &'static str {
        self.words().1
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Call {
    pub tool: String,
    pub value: String,
}

impl Call {
    /// The name is sent back to the server, which takes only some characters.
    pub fn new(tool: &str, value: &str) -> Self {
        let tool: String = tool.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(40).collect();
        Self {
            tool: if tool.is_empty() { "unnamed".into() } else { tool },
            value: cut(value.trim(), 300).into(),
        }
    }
}

pub enum Outcome {
    Found(Observation),
    /// With feedback for the model.
    Refused(String),
    Collect(ObjectRef),
    Conclude,
}

#[derive(Clone, Default)]
pub struct Observation {
    /// Each with the position of the exhibit that it is a line of.
    lines: Vec<(Option<usize>, String)>,
    documents: Vec<Document>,
}

impl Outcome {
    fn of(lines: impl IntoIterator<Item = (Option<usize>, String)>, if_none: &str) -> Self {
        let lines: Vec<_> = lines.into_iter().collect();
        if lines.is_empty() {
            Self::refused(if_none)
        } else {
            Self::Found(Observation { lines, documents: Vec::new() })
        }
    }

    fn refused(feedback: &str) -> Self {
        Self::Refused(feedback.to_owned())
    }

    fn reading(mut self, documents: Vec<Document>) -> Self {
        if let Self::Found(observation) = &mut self {
            observation.documents = documents;
        }
        self
    }
}

pub struct Desk<'a> {
    meter: &'a Meter<'a>,
    handles: &'a Handles<'a>,
    library: Library,
    /// Those that have something to work on here.
    pub tools: Vec<Kind>,
    /// The unread rest of each long result, K1 first.
    rests: Vec<Observation>,
    results_shown: usize,
    pub inspected: Vec<EvidenceId>,
    pub documents: Vec<Document>,
}

impl<'a> Desk<'a> {
    pub async fn open(
        meter: &'a Meter<'a>,
        handles: &'a Handles<'a>,
        may_collect: bool,
    ) -> Result<Self, ArchiveError> {
        use inquest_schemas::EvidenceKind::{Calls, Event, Log, Series, Trace};
        let consultant = meter.consultant;
        let library = Library::open(consultant, handles.context.revision.incident).await?;
        let has = |kind| handles.exhibits().iter().any(|exhibit| exhibit.kind == kind);
        let offered = [
            (Kind::InspectEvidence, true),
            (Kind::SearchLogs, has(Log) || has(Event)),
            (Kind::QueryMetrics, has(Series) || has(Calls)),
            (Kind::GetTraceDetail, has(Trace)),
            (Kind::InspectReference, !library.is_empty()),
            (Kind::AnalyzeLogs, consultant.techniques.experts && has(Log)),
            (Kind::AnalyzeCode, consultant.techniques.experts && consultant.settings.code.is_some()),
            (Kind::CollectMore, may_collect),
            (Kind::Conclude, true),
        ];
        let tools = offered.into_iter().filter_map(|(tool, is_offered)| is_offered.then_some(tool)).collect();
        let (rests, inspected, documents) = Default::default();
        Ok(Self { meter, handles, library, tools, rests, results_shown: 0, inspected, documents })
    }

    pub async fn run(&self, Call { tool, value }: &Call) -> Result<Outcome, Stop> {
        let Some(tool) = self.tools.iter().find(|each| each.name() == tool) else {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.name()).collect();
            return Ok(Outcome::Refused(format!("There is no such tool. Use one of {}.", names.join(", "))));
        };
        let handles = self.handles;
        Ok(match tool {
            Kind::Conclude => Outcome::Conclude,
            _ if !value.contains(char::is_alphanumeric) => {
                Outcome::Refused(format!("It needs a value. {}", tool.description()))
            }
            Kind::InspectEvidence => match position('K', value).and_then(|key| self.rests.get(key)) {
                Some(rest) => Outcome::Found(rest.clone()),
                None => evidence::inspect(handles, value),
            },
            Kind::SearchLogs => evidence::search_logs(handles, value),
            Kind::QueryMetrics => evidence::query_metrics(handles, value),
            Kind::GetTraceDetail => evidence::trace(handles, value),
            Kind::InspectReference => self.library.search(value),
            Kind::AnalyzeLogs => logs::analyse(self.meter, handles, value).await?,
            Kind::AnalyzeCode => code::analyse(self.meter, handles, value).await?,
            Kind::CollectMore => evidence::collect(handles, value),
        })
    }

    /// The head of a result, and the evidence that has thereby been inspected.
    pub fn show(&mut self, Observation { mut lines, documents }: Observation) -> (String, Vec<EvidenceId>) {
        let page = (self.meter.consultant.prompt_room() / PAGES_IN_CONTEXT).min(LARGEST_PAGE);
        let rest = lines.split_off(tokens::fitting(lines.iter().map(|(_, line)| line.as_str()), page));
        let (mut text, mut evidence, mut current) = (Vec::new(), Vec::new(), None);
        for (source, line) in lines {
            if let Some(position) = source.filter(|_| source != current) {
                let exhibit = &self.handles.exhibits()[position];
                text.push(format!("{} {}:", handle(position), self.handles.shortened(&exhibit.title)));
                add(&mut evidence, exhibit.id.clone());
                add(&mut self.inspected, exhibit.id.clone());
            }
            current = source;
            text.push(line);
        }
        documents.into_iter().for_each(|document| add(&mut self.documents, document));
        self.results_shown += 1;
        let mut text = prompts::fenced(&text.join("\n"));
        if !rest.is_empty() {
            text += &format!("\n{} more lines: inspect_evidence K{}", rest.len(), self.rests.len() + 1);
            self.rests.push(Observation { lines: rest, documents: Vec::new() });
        }
        (text, evidence)
    }

    pub fn shown(&self) -> usize {
        self.results_shown
    }

    /// For people, whose handles are not the model's.
    pub fn describe(&self, Call { tool, value }: &Call) -> String {
        match self.handles.exhibit(value) {
            Some((_, exhibit)) => format!("{tool}: {}", exhibit.title),
            None if position('K', value).is_some() => format!("{tool}: reads on"),
            None => format!("{tool} {value:?}"),
        }
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// One question to the model as an expert. Null, as a JSON value, if its answer cannot be read.
async fn ask_expert(
    meter: &Meter<'_>,
    what: &str,
    task: &str,
    material: &str,
    schema: Value,
) -> Result<Value, Stop> {
    let prompt = Prompt {
        system: format!("{task} {UNTRUSTED}"),
        messages: vec![Message::User(prompts::fenced(material))],
        expect: Expect::Json(schema),
        sample: None,
    };
    let answer = meter.ask(StepKind::Expert, what, &prompt).await?;
    Ok(repair::object(&answer.text, meter.consultant.techniques.stabilisers).unwrap_or_default())
}
