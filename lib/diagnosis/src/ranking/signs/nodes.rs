//! Trouble that the services of one node share.

use std::collections::BTreeMap;

use inquest_schemas::{ObjectRef, Signal};

use super::{
    Fault, Sign, Slow, When, highest,
    network::{LOSSY, lost_packets},
};
use crate::{ranking::services::Services, wording::list};

/// Signs lighter than this share of the heaviest are not the same trouble.
const ALIKE: f64 = 0.4;

/// Each outweighs the signs against services that it accounts for.
pub fn signs(services: &Services, against_services: &[Sign], slow: &[Slow]) -> Vec<Sign> {
    // Without spans, time lost on the network cannot be told from a service's own.
    let is_untraced = |sign: &Sign| sign.service.is_some_and(|place| services.all[place].calls.is_empty());
    let waits = |sign: &&Sign| {
        matches!(sign.fault, Fault::NetworkDelay | Fault::PacketLoss)
            || sign.fault == Fault::Slow && is_untraced(sign)
    };
    let heaviest = against_services.iter().map(Sign::score).fold(0.0, f64::max);
    let mut by_node: BTreeMap<&str, Vec<&Sign>> = BTreeMap::new();
    for sign in against_services.iter().filter(waits).filter(|sign| sign.score() >= ALIKE * heaviest) {
        let nodes = sign.service.map(|place| &services.all[place].nodes).filter(|nodes| nodes.len() == 1);
        nodes.into_iter().flatten().for_each(|node| by_node.entry(node).or_default().push(sign));
    }
    let is_alone = by_node.len() == 1;
    let delays = by_node.iter().filter(|_| is_alone).filter_map(|(node, signs)| delay(services, node, signs));
    let losses = services.nodes.keys().filter_map(|node| loss(services, node, against_services, slow));
    losses.chain(delays).collect()
}

fn node(services: &Services, name: &str) -> ObjectRef {
    let named = ObjectRef::new("Node", None, name);
    services.snapshot.find(&named).map_or(named, |found| found.id().clone())
}

fn delay(services: &Services, name: &str, signs: &[&Sign]) -> Option<Sign> {
    let first = signs.iter().max_by(|a, b| a.score().total_cmp(&b.score()))?;
    let calls =
        |a: &Sign, b: &Sign| b.service.is_some_and(|place| services.below(a.service).contains(&place));
    let apart = signs
        .iter()
        .filter(|other| other.period.meets(first.period) && !calls(first, other) && !calls(other, first));
    let together: Vec<&&Sign> = [first].into_iter().chain(apart).collect();
    // Where nothing shows who calls whom, or nothing runs elsewhere, sharing a node says nothing.
    let is_mapped = |place: usize| {
        !services.all[place].callees.is_empty()
            || services.all.iter().any(|other| other.callees.contains(&place))
    };
    let has_contrast = services.all.iter().flat_map(|service| &service.nodes).any(|other| *other != name);
    if together.len() < 2 || !has_contrast || !together.iter().filter_map(|sign| sign.service).all(is_mapped)
    {
        return None;
    }
    let names = list(together.iter().map(|sign| &sign.finding.subject.name));
    let summary = format!("{names} run on it and slowed together, though neither calls the other");
    let when =
        When { period: first.period, ended: together.iter().all(|sign| sign.finding.effect.recovered) };
    let weight = together.iter().map(|sign| sign.weight).sum();
    let mut sign = Sign::new(services, node(services, name), Fault::NodeDelay, when, weight, summary);
    sign.finding.claims.extend(together.iter().map(|each| each.named_claim()));
    Some(sign)
}

fn loss(services: &Services, name: &str, against_services: &[Sign], slow: &[Slow]) -> Option<Sign> {
    let counts_loss =
        |signal| matches!(signal, Signal::RetransmitsPerSecond | Signal::DroppedPacketsPerSecond);
    let series =
        services.nodes[name].iter().filter(|(signal, _)| counts_loss(*signal)).map(|(_, series)| *series);
    let (rise, series) = highest(services, series, LOSSY)?;
    let is_hosted =
        |place: &usize| services.all[*place].in_reach && services.all[*place].nodes.contains(name);
    let suffering = (slow.iter().filter(|slow| slow.rise.period.meets(rise.period)))
        .find(|slow| services.below([slow.service]).iter().any(is_hosted))?;
    let waits =
        against_services.iter().filter(|sign| matches!(sign.fault, Fault::NetworkDelay | Fault::Slow));
    let explained =
        waits.filter(|sign| sign.period.meets(rise.period)).map(|sign| sign.weight).fold(0.0, f64::max);
    let summary = format!("loses {:.1} packets a second", rise.level);
    let weight = rise.weight(0.5) + 2.0 * explained;
    let mut sign =
        Sign::new(services, node(services, name), Fault::NodePacketLoss, rise.into(), weight, summary)
            .claim(lost_packets(&rise), [series.evidence]);
    sign.finding.claims.push(suffering.claim(services));
    Some(sign)
}
