//! Which reports start a notification.

use inquest_config::SinkSettings;
use inquest_schemas::{IncidentState, Report};

const VERDICTS: [&str; 4] = ["proven", "suspected", "abstain", "failed"];

pub struct Route {
    namespaces: Vec<String>,
    severities: Vec<String>,
    verdicts: Vec<String>,
}

impl Route {
    pub fn new(settings: &SinkSettings) -> Result<Self, String> {
        let lower = |words: &[String]| words.iter().map(|word| word.to_lowercase()).collect::<Vec<_>>();
        let verdicts = lower(&settings.verdicts);
        if let Some(unknown) = verdicts.iter().find(|verdict| !VERDICTS.contains(&verdict.as_str())) {
            return Err(format!("verdicts holds {unknown:?}; use {}", VERDICTS.join(", ")));
        }
        Ok(Self {
            namespaces: lower(&settings.namespaces),
            severities: lower(&settings.severities),
            verdicts,
        })
    }

    pub fn takes(&self, report: &Report) -> bool {
        let diagnosis = &report.diagnosis;
        let blamed = diagnosis.cause.as_ref().map(|cause| &cause.subject);
        // `_` is for alerts about nodes and the like, not for every workload that a node harms.
        let namespaces =
            [diagnosis.subject.home_namespace().or(Some("_")), blamed.and_then(|it| it.home_namespace())];
        let verdict =
            if report.state == IncidentState::Failed { "failed" } else { diagnosis.verdict.as_str() };
        namespaces.into_iter().flatten().any(|namespace| allows(&self.namespaces, namespace))
            && allows(&self.severities, report.alerts.severity.as_deref().unwrap_or("none"))
            && allows(&self.verdicts, verdict)
    }
}

fn allows(patterns: &[String], word: &str) -> bool {
    let word = word.to_lowercase();
    let fits = |pattern: &String| {
        pattern.strip_suffix('*').map_or(*pattern == word, |start| word.starts_with(start))
    };
    patterns.is_empty() || patterns.iter().any(fits)
}
