//! The chart and the manual grant what is read, and nothing more.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::kubernetes::kinds::{KINDS, Kind, LEASE, Served};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    api_groups: Vec<String>,
    resources: Vec<String>,
    verbs: Vec<String>,
}

fn granted(rules: &[Rule]) -> BTreeSet<String> {
    let mut granted = BTreeSet::new();
    for rule in rules {
        for group in &rule.api_groups {
            for resource in &rule.resources {
                granted.extend(rule.verbs.iter().map(|verb| format!("{verb} {group}/{resource}")));
            }
        }
    }
    granted
}

fn needed(is_wanted: impl Fn(&Kind) -> bool) -> BTreeSet<String> {
    let mut needed = BTreeSet::new();
    for kind in KINDS.iter().filter(|kind| kind.served != Served::InFiles && is_wanted(kind)) {
        let group = kind.api_version.split_once('/').map_or("", |(group, _)| group);
        needed.extend(["list", "watch"].map(|verb| format!("{verb} {group}/{}", kind.plural)));
        needed.extend((kind.name == "Pod").then(|| "get /pods/log".to_owned()));
    }
    needed
}

#[test]
fn the_chart_grants_exactly_what_is_read() {
    #[derive(Deserialize)]
    struct Permissions {
        namespaced: Vec<Rule>,
        cluster: Vec<Rule>,
        system: Vec<Rule>,
    }
    let chart: Permissions =
        serde_saphyr::from_str(include_str!("../../../../deploy/chart/files/permissions.yaml")).unwrap();
    assert_eq!(granted(&chart.namespaced), needed(|kind| kind.namespaced && kind != LEASE));
    assert_eq!(granted(&chart.cluster), needed(|kind| !kind.namespaced));
    assert_eq!(granted(&chart.system), needed(|kind| kind == LEASE));
}

#[test]
fn the_manual_grants_exactly_what_is_read() {
    #[derive(Deserialize)]
    struct Role {
        rules: Vec<Rule>,
    }
    let mut blocks = include_str!("../../../../docs/sources.md").split("```");
    let role = blocks.find(|block| block.contains("kind: ClusterRole")).unwrap().trim_start_matches("yaml");
    assert_eq!(granted(&serde_saphyr::from_str::<Role>(role).unwrap().rules), needed(|_| true));
}
