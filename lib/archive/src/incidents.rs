//! An incident's folder: a context and a report for each revision, the model's runs and the gate's audits.

use futures::future::{try_join_all, try_join3};
use inquest_schemas::{
    Audit, Context, ContextId, Export, IncidentId, ModelRun, Report, RevisionId, SCHEMA_VERSION,
};
use object_store::path::Path;
use serde::de::DeserializeOwned;

use crate::{Archive, ArchiveError, table};

pub(crate) const INCIDENTS: &str = "incidents";

/// The report that the archive holds for a revision: the first one written.
pub struct Stored {
    pub report: Report,
    /// Whether this call wrote it.
    pub fresh: bool,
}

impl Archive {
    /// Returns the id of the revision's context, which is an earlier writer's if there was one.
    pub async fn freeze(&self, context: &Context) -> Result<ContextId, ArchiveError> {
        if self.create(&context_path(context.revision), table::write(context).into()).await? {
            return Ok(context.id.clone());
        }
        Ok(self.context(context.revision).await?.id)
    }

    /// The context as stored. Its hashes are not checked.
    pub async fn context(&self, revision: RevisionId) -> Result<Context, ArchiveError> {
        let path = context_path(revision);
        table::read(self.read(&path).await?).map_err(|error| ArchiveError::unreadable(&path, error))
    }

    /// Stores the report and then indexes it.
    pub async fn file_report(&self, report: Report) -> Result<Stored, ArchiveError> {
        let fresh = self.create_json(&report_path(report.revision_id()), &report).await?;
        let report = if fresh { report } else { self.report(report.revision_id()).await? };
        self.index(&(&report).into()).await?;
        Ok(Stored { report, fresh })
    }

    pub async fn report(&self, revision: RevisionId) -> Result<Report, ArchiveError> {
        self.read_json(&report_path(revision)).await
    }

    /// The report that stands: the highest revision.
    pub async fn latest_report(&self, incident: IncidentId) -> Result<Report, ArchiveError> {
        let latest = self.files(incident, "report-").await?.pop();
        self.read_json(&latest.ok_or_else(|| no_report(incident))?).await
    }

    pub async fn file_audit(&self, audit: &Audit) -> Result<(), ArchiveError> {
        let name = format!("audit-{:06}-{:.16}.json", audit.revision.number, audit.draft_hash.0);
        self.create_json(&folder(audit.revision.incident).join(name), audit).await.map(drop)
    }

    /// Returns the run that the archive holds for the context: the first one written.
    pub async fn file_run(&self, run: ModelRun) -> Result<ModelRun, ArchiveError> {
        let fresh = self.create_json(&run_path(run.revision), &run).await?;
        if fresh { Ok(run) } else { self.run(run.revision).await }
    }

    /// The model's run on the context that `revision` froze.
    pub async fn run(&self, revision: RevisionId) -> Result<ModelRun, ArchiveError> {
        self.read_json(&run_path(revision)).await
    }

    pub async fn reports(&self, incident: IncidentId) -> Result<Vec<Report>, ArchiveError> {
        self.records(incident, "report-").await
    }

    pub async fn audits(&self, incident: IncidentId) -> Result<Vec<Audit>, ArchiveError> {
        self.records(incident, "audit-").await
    }

    pub async fn runs(&self, incident: IncidentId) -> Result<Vec<ModelRun>, ArchiveError> {
        self.records(incident, "run-").await
    }

    pub async fn export(&self, incident: IncidentId) -> Result<Export, ArchiveError> {
        let (reports, audits, runs) =
            try_join3(self.reports(incident), self.audits(incident), self.runs(incident)).await?;
        if reports.is_empty() {
            return Err(no_report(incident));
        }
        let mut frozen: Vec<_> = reports.iter().filter_map(Report::context_revision_id).collect();
        frozen.extend(audits.iter().map(|audit| audit.revision));
        frozen.extend(runs.iter().map(|run| run.revision));
        frozen.sort();
        frozen.dedup();
        let contexts = try_join_all(frozen.into_iter().map(|revision| self.context(revision))).await?;
        Ok(Export { schema_version: SCHEMA_VERSION, reports, contexts, audits, runs })
    }

    async fn records<T: DeserializeOwned>(
        &self,
        incident: IncidentId,
        prefix: &str,
    ) -> Result<Vec<T>, ArchiveError> {
        try_join_all(self.files(incident, prefix).await?.iter().map(|path| self.read_json(path))).await
    }

    /// In order of revision.
    async fn files(&self, incident: IncidentId, prefix: &str) -> Result<Vec<Path>, ArchiveError> {
        let objects =
            self.children(&folder(incident)).await?.objects.into_iter().map(|object| object.location);
        let mut paths: Vec<_> =
            objects.filter(|path| path.filename().is_some_and(|name| name.starts_with(prefix))).collect();
        paths.sort();
        Ok(paths)
    }
}

fn no_report(incident: IncidentId) -> ArchiveError {
    ArchiveError::Missing(format!("a report of incident {incident}"))
}

pub(crate) fn folder(incident: IncidentId) -> Path {
    Path::from_iter([INCIDENTS, &incident.to_string()])
}

fn context_path(revision: RevisionId) -> Path {
    folder(revision.incident).join(format!("context-{:06}.parquet", revision.number))
}

fn report_path(revision: RevisionId) -> Path {
    folder(revision.incident).join(format!("report-{:06}.json", revision.number))
}

fn run_path(revision: RevisionId) -> Path {
    folder(revision.incident).join(format!("run-{:06}.json", revision.number))
}
