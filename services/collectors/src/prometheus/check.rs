//! Whether the server answers a query, and which profiles find their metrics there.

use std::collections::BTreeSet;

use futures::future::join;
use inquest_config::Settings;
use inquest_http::by;
use inquest_schemas::Interval;
use tokio::time::Instant;

use super::{PROVIDER, client::Client, grid::Grid, profiles::Profiles, signals};
use crate::checkup::{Check, Health};

pub async fn check(settings: &Settings, window: Interval, deadline: Instant) -> Check {
    let name = PROVIDER.name;
    let profiles = match Profiles::load(&settings.metrics) {
        Ok(profiles) => profiles,
        Err(error) => {
            return Check::new(name, Health::Failed, format!("{error:#}"))
                .remedy("Mend it; `inquest profiles NAME` prints a shipped profile to compare with");
        }
    };
    let client = match Client::new(&settings.prometheus) {
        Ok(client) => client,
        Err(failure) => return Check::unreachable(name, failure),
    };
    let query = by(deadline, client.range("vector(1)", Grid::over(window, settings.metrics.step)));
    let names = match join(query, by(deadline, client.metric_names(window))).await {
        (Err(failure), _) => return Check::unreachable(name, failure),
        (_, Ok(names)) => names,
        (_, Err(failure)) => {
            return Check::new(name, Health::Warning, format!("cannot list its metrics: {}", failure.detail))
                .remedy("Allow /api/v1/label/__name__/values; without it every profile's queries are sent");
        }
    };
    let formulas = signals::formulas(&profiles, |metric| names.contains(metric));
    let mut applying: BTreeSet<&str> = formulas.iter().map(|formula| formula.profile).collect();
    for (profile, file) in profiles.iter() {
        if file.profile.kept.iter().flat_map(|keep| &keep.metrics).any(|metric| names.contains(&metric.0)) {
            applying.insert(profile);
        }
    }
    if applying.is_empty() {
        return Check::new(name, Health::Warning, format!("no profile applies to its {} metrics", names.len()))
            .remedy("Check prometheus.tenant, scrape cAdvisor and kube-state-metrics, or add a profile in metrics.profiles");
    }
    Check::new(
        name,
        Health::Ok,
        format!("answers queries; profiles that apply: {}", Vec::from_iter(applying).join(", ")),
    )
}
