//! One investigation with no broker: the stages' own functions, called in a row.

use std::{mem::replace, path::Path};

use anyhow::{Context as _, bail, ensure};
use futures::future::join_all;
use inquest_agent::Consultant;
use inquest_archive::Archive;
use inquest_collectors::{Collectors, Files, provider_names};
use inquest_config::Settings;
use inquest_dedupe::{Incident, Located, Revision};
use inquest_gate::Review;
use inquest_projector::{Gathering, Next};
use inquest_schemas::{
    Audit, Context, IncidentId, IncidentState, ModelRun, ObjectRef, Report, RevisionId, Scope,
    messages::{Case, Collect, Request},
};
use jiff::Timestamp;

use crate::Question;

pub struct Investigation {
    /// The one that stands.
    pub report: Report,
    pub context: Context,
    /// Things that the person should know about the input.
    pub remarks: Vec<String>,
    earlier_reports: Vec<Report>,
    earlier_contexts: Vec<Context>,
    audits: Vec<Audit>,
    runs: Vec<ModelRun>,
    collect: Collect,
    collectors: Collectors,
}

impl Investigation {
    pub(crate) async fn store(&self, archive: &Archive) -> anyhow::Result<()> {
        for context in self.earlier_contexts.iter().chain([&self.context]) {
            archive.freeze(context).await?;
        }
        for audit in &self.audits {
            archive.file_audit(audit).await?;
        }
        for run in &self.runs {
            archive.file_run(run.clone()).await?;
        }
        for report in self.earlier_reports.iter().chain([&self.report]) {
            archive.file_report(report.clone()).await?;
        }
        Ok(())
    }

    /// Lets the model look, and look again at a new revision if it asks for more.
    pub(crate) async fn consult(&mut self, consultant: &Consultant) -> anyhow::Result<()> {
        while consultant.is_wanted(&self.context, &self.report.diagnosis) {
            let run = consultant.consult(&self.context, self.runs.is_empty()).await?;
            consultant.forget_answers(run.revision).await?;
            let (wanted, now) = (run.wanted.clone(), Timestamp::now());
            let Review { report, audits } =
                inquest_gate::review(&self.context, &run, self.report.clone(), now);
            self.audits.extend(audits);
            self.runs.push(run);
            let revision = self.report.revision + 1;
            let Some(target) = wanted else {
                let report = report.map(|report| Report { revision, created_at: now, ..report });
                self.earlier_reports.extend(report.map(|report| replace(&mut self.report, report)));
                break;
            };
            self.collect.case.revision.number = revision;
            self.collect.request.targets.push(target);
            let (context, report, audit) = look(self.collect.clone(), &self.collectors).await;
            self.earlier_contexts.push(replace(&mut self.context, context));
            self.earlier_reports.push(replace(&mut self.report, report));
            self.audits.extend(audit);
        }
        Ok(())
    }
}

/// Investigates the live sources.
pub(crate) async fn investigate(settings: &Settings, question: Question) -> anyhow::Result<Investigation> {
    let namespace = question.namespace.as_deref();
    let subject =
        question.named_subject(namespace)?.or(namespace.map(|name| ObjectRef::new("Namespace", None, name)));
    let subject = subject.context("say what to investigate: -n NAMESPACE [KIND/NAME], or node/NAME")?;
    let scope = question.scope(&settings.cluster, subject, Timestamp::now())?;
    Ok(conduct(requested(scope), Collectors::direct(settings).await).await)
}

/// Investigates the files at or below `path`. It stores nothing, and asks no model.
pub async fn analyze(settings: &Settings, path: &Path, question: Question) -> anyhow::Result<Investigation> {
    let files = Files::read(path)?;
    let mut remarks: Vec<_> = files
        .unused
        .iter()
        .map(|file| format!("not used: {}: {}", file.path.display(), file.reason))
        .collect();
    if files.is_empty() {
        remarks.insert(
            0,
            format!(
                "{} holds no Kubernetes objects, logs, metrics, traces or flows that Inquest can read",
                path.display()
            ),
        );
        bail!(remarks.join("\n"));
    }
    let collect = ask_files(settings, &files, &question, &mut remarks)?;
    Ok(Investigation { remarks, ..conduct(collect, Collectors::from_files(settings, files)).await })
}

fn ask_files(
    settings: &Settings,
    files: &Files,
    question: &Question,
    remarks: &mut Vec<String>,
) -> anyhow::Result<Collect> {
    let namespaces = files.namespaces();
    let namespace = question
        .namespace
        .as_deref()
        .or(namespaces.first().filter(|_| namespaces.len() == 1).map(String::as_str));
    let named = question.named_subject(namespace)?;
    let latest = files.latest().unwrap_or_else(Timestamp::now);

    let mut alerted = alerted_subjects(settings, files, latest, remarks);
    alerted.retain(|alerts| {
        let subject = &alerts[0].subject;
        let elsewhere = question.namespace.is_some() && subject.home_namespace() != namespace;
        named
            .as_ref()
            .map_or(!elsewhere, |named| alerts.iter().any(|located| located.subject.same_name(named)))
    });
    if let Some((alerts, others)) = alerted.split_first() {
        remarks.extend(
            others
                .iter()
                .map(|other| format!("also alerted: {}; name it to investigate it", other[0].subject)),
        );
        let now = alerts
            .iter()
            .map(|one| one.alert.resolved_at.unwrap_or(one.alert.starts_at))
            .fold(latest, Timestamp::max);
        ensure!(
            now < Timestamp::MAX - jiff::SignedDuration::from_hours(48),
            "the alert's time is out of range: {now}"
        );
        let Some(Revision::Collect(mut collect)) =
            Incident::open(IncidentId::generate(), alerts, now).revise(now, settings)
        else {
            unreachable!("an incident opens by collecting");
        };
        collect.request.scope = question.narrow(collect.request.scope, now)?;
        return Ok(*collect);
    }
    let everything = || match namespace {
        Some(name) => ObjectRef::new("Namespace", None, name),
        None => ObjectRef::new("Cluster", None, &settings.cluster),
    };
    Ok(requested(question.scope(&settings.cluster, named.unwrap_or_else(everything), latest)?))
}

/// The saved webhooks' alerts by subject: those that still fire first, and then the earliest.
fn alerted_subjects(
    settings: &Settings,
    files: &Files,
    now: Timestamp,
    remarks: &mut Vec<String>,
) -> Vec<Vec<Located>> {
    let mut alerts = Vec::new();
    for (path, body) in &files.webhooks {
        match inquest_ingest::parse(body, now) {
            Ok(parsed) => alerts.extend(parsed),
            Err(error) => remarks.push(format!("not used: {}: {error}", path.display())),
        }
    }
    let mut subjects: Vec<_> =
        inquest_dedupe::group(alerts, &settings.cluster, settings).into_values().collect();
    subjects
        .sort_by_key(|alerts| alerts.iter().map(|one| (!one.alert.is_firing(), one.alert.starts_at)).min());
    subjects
}

fn requested(scope: Scope) -> Collect {
    let case = Case {
        revision: RevisionId { incident: IncidentId::generate(), number: 1 },
        begun_at: Timestamp::now(),
        cluster: scope.cluster.clone(),
        subject: scope.subject.clone(),
        state: IncidentState::Requested,
        alerts: Default::default(),
    };
    Collect { case, request: Request::first(scope) }
}

async fn conduct(collect: Collect, collectors: Collectors) -> Investigation {
    let (context, report, audit) = look(collect.clone(), &collectors).await;
    let (remarks, earlier_reports, earlier_contexts, runs) = Default::default();
    let audits = Vec::from_iter(audit);
    Investigation {
        report,
        context,
        remarks,
        earlier_reports,
        earlier_contexts,
        audits,
        runs,
        collect,
        collectors,
    }
}

/// One revision, by the rules.
async fn look(
    Collect { case, request }: Collect,
    collectors: &Collectors,
) -> (Context, Report, Option<Audit>) {
    let mut gathering = Gathering::new(request, &provider_names());
    let context = loop {
        let (request, providers) = (gathering.request().clone(), gathering.awaited());
        for collection in
            join_all(providers.iter().map(|provider| collectors.collect(provider, &request))).await
        {
            gathering.accept(request.round, collection);
        }
        match gathering.advance(case.revision) {
            Next::Ask(further) => gathering = *further,
            Next::Freeze(context) => break *context,
        }
    };
    let now = Timestamp::now();
    let judgement = inquest_gate::judge(&context, inquest_diagnosis::draft(&context), now);
    let report = inquest_reporter::compose(case, judgement.conclusion, None, now);
    (context, report, judgement.audit)
}
