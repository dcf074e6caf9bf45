//! One run of one scenario: inject, wait, alert, score, clean up.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use jiff::Timestamp;
use regex::Regex;
use serde_json::json;

use super::{
    alert::{self, Alert},
    application,
    cluster::Cluster,
    file::{Scenario, Step},
    product::Product,
    record,
    summary::Outcome,
};

/// Far longer than any step needs, so that a busy machine fails nothing.
const STEP_LIMIT: Duration = Duration::from_mins(4);

pub struct Bench<'a> {
    pub cluster: &'a Cluster,
    pub product: Option<&'a Product>,
    pub record: Option<&'a Path>,
}

impl Bench<'_> {
    pub async fn run(&self, scenario: &Scenario) -> Outcome {
        let started = Instant::now();
        let mut outcome = Outcome { name: scenario.name.clone(), ..Outcome::default() };
        if let Err(error) = self.inject_and_score(scenario, &mut outcome).await {
            outcome.misses.push(format!("{error:#}"));
        }
        self.clean_up(scenario, &mut outcome.misses).await;
        outcome.took = started.elapsed();
        outcome
    }

    async fn inject_and_score(&self, scenario: &Scenario, outcome: &mut Outcome) -> Result<()> {
        let home = scenario.namespace();
        let watched = self.product.map(|product| (product, product.reports_in(home)));
        for namespace in &scenario.namespaces {
            // The account is made here too, or the first pod could be refused for want of it.
            let objects = [("Namespace", namespace.as_str()), ("ServiceAccount", "default")]
                .map(|(kind, name)| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}));
            self.cluster.apply(namespace, &objects).await?;
        }
        let mut alerts = Vec::new();
        for step in &scenario.steps {
            alerts.extend(self.take(scenario, step).await?);
        }
        let body = (!alerts.is_empty()).then(|| alert::webhook_body(home, &alerts, None));
        if let Some(dir) = self.record {
            let dir = dir.join(&scenario.name);
            record::save(self.cluster, &scenario.namespaces, body.as_ref(), &dir).await?;
            if scenario.steps.iter().any(|step| matches!(step, Step::Application(_))) {
                record::save_telemetry(self.cluster, home, &dir).await?;
            }
        }

        let Some((product, mut reports)) = watched else { return Ok(()) };
        let posted = Instant::now();
        if let Some(body) = &body {
            product.post(body).await?;
        }
        let (received, report) = reports.next().await?;
        outcome.misses = scenario.expect.misses(home, &report);
        outcome.falsely_proven = scenario.expect.is_falsely_proven(home, &report.diagnosis);
        outcome.report = Some(report);
        if body.is_some() {
            outcome.latency = Some(received.duration_since(posted));
            // Left firing, it would be investigated again after its namespace is gone.
            product.post(&alert::webhook_body(home, &alerts, Some(Timestamp::now()))).await?;
        }
        Ok(())
    }

    async fn clean_up(&self, scenario: &Scenario, misses: &mut Vec<String>) {
        let unload = scenario.steps.iter().filter_map(|step| match step {
            Step::Rule(..) => Some("rules"),
            Step::Application(_) => Some("scrape"),
            _ => None,
        });
        let unload: Vec<_> =
            unload.map(|verb| Step::Lab(format!("{verb} {}", scenario.namespace()))).collect();
        let namespaces = scenario.namespaces.join(" ");
        let delete = Step::Kubectl(format!("delete namespace --wait=false --ignore-not-found {namespaces}"));
        for step in unload.iter().chain([&delete]).chain(&scenario.undo) {
            if let Err(error) = self.take(scenario, step).await {
                misses.push(format!("while cleaning up: {error:#}"));
            }
        }
    }

    async fn take(&self, scenario: &Scenario, step: &Step) -> Result<Vec<Alert>> {
        let taken = tokio::time::timeout(STEP_LIMIT, self.perform(scenario, step)).await;
        taken.context("timed out").flatten().with_context(|| format!("step {step:?}"))
    }

    async fn perform(&self, scenario: &Scenario, step: &Step) -> Result<Vec<Alert>> {
        let (cluster, home) = (self.cluster, scenario.namespace());
        let words = |line| shlex::split(line).context("a quote is not closed");
        match step {
            Step::Workload(workload) => cluster.apply(home, &workload.manifests(&scenario.container)).await?,
            Step::Application(names) => application::run(cluster, scenario, names).await?,
            Step::Apply(objects) => cluster.apply(home, objects).await?,
            Step::Kubectl(line) => drop(cluster.kubectl(home, &words(line)?).await?),
            Step::Refused(line, pattern) => {
                cluster.see_refusal(home, &words(line)?, &Regex::new(pattern)?).await
            }
            Step::Lab(line) => cluster.lab(&words(line)?).await?,
            Step::See(target, pattern) => cluster.see(home, target, &Regex::new(pattern)?).await?,
            Step::Ready(target) => {
                cluster.see(home, target, &Regex::new(r#""status":"True","type":"Ready""#)?).await?;
            }
            Step::Log(target, pattern) => cluster.see_log(home, target, &Regex::new(pattern)?).await,
            Step::Query(query) => cluster.see_series(query).await?,
            Step::Hold(seconds) => tokio::time::sleep(Duration::from_secs(*seconds)).await,
            Step::Alert(name, target) => return alert::fire(cluster, home, name, target).await,
            Step::Rule(name, query) => cluster.lab(&["rules", home, &alert::rule_file(name, query)]).await?,
        }
        Ok(Vec::new())
    }
}
