//! Errors that a service's log did not hold before.

use inquest_schemas::{LogSeverity, LogTemplate};

use super::{Fault, Sign, When};
use crate::{
    ranking::{
        clock::{MINUTE, Period},
        services::{Service, Services},
    },
    wording::{count, excerpt},
};

/// Callers log their callees' errors too, so a log orders suspects and backs other signs, but never stands out alone.
const MOST_WEIGHT: f64 = 1.2;
/// The count that gives half of that.
const HALF_COUNT: f64 = 10.0;
/// A stray error or two explains nothing.
const LEAST_TELLING: f64 = MOST_WEIGHT / 3.0;

/// Spans can show that a caller stops short without showing why. The deepest service below it that began
/// to log an error at the same time takes the blame, with the weight of both.
pub fn signs(services: &Services, from_spans: &[Sign]) -> Vec<Sign> {
    let is_above = |caller: &Sign, callee: &Sign| {
        caller.service != callee.service
            && (caller.period.from - callee.period.from).abs() <= MINUTE
            && callee.service.is_some_and(|place| services.below(caller.service).contains(&place))
    };
    let logged = new_errors(services);
    let is_telling = |sign: &Sign| sign.weight >= LEAST_TELLING;
    let effect = |log: &Sign| {
        let is_origin =
            is_telling(log) && !logged.iter().any(|deeper| is_telling(deeper) && is_above(log, deeper));
        let effects = from_spans
            .iter()
            .filter(|sign| is_origin && sign.fault == Fault::WrongResult && is_above(sign, log));
        effects.max_by(|a, b| a.score().total_cmp(&b.score()))
    };
    let effects: Vec<_> = logged.iter().map(effect).collect();
    let joined = |(mut log, effect): (Sign, Option<&Sign>)| {
        log.weight += effect.map_or(0.0, |effect| effect.weight);
        log.finding.claims.extend(effect.map(Sign::named_claim));
        log
    };
    logged.into_iter().zip(effects).map(joined).collect()
}

fn new_errors(services: &Services) -> Vec<Sign> {
    let sign = |(place, service): (usize, &Service)| {
        let logs = services.snapshot.pods_of(&service.id).flat_map(|pod| services.snapshot.logs(pod.object));
        let templates =
            logs.flat_map(|log| log.body.templates.iter().map(move |template| (template, log.evidence)));
        let is_news =
            |template: &LogTemplate| template.new == Some(true) && template.severity >= LogSeverity::Error;
        let signs = templates.filter(|(template, _)| is_news(template)).filter_map(|(template, evidence)| {
            let during = template.during?;
            let period = Period { from: during.from.as_millisecond(), to: during.to.as_millisecond() };
            let when = When { period, ended: period.to < services.clock.window.to - 5 * MINUTE };
            let weight = MOST_WEIGHT * template.count as f64 / (template.count as f64 + HALF_COUNT);
            let text = format!(
                "logged a new error {}: {}",
                count(template.count, "time"),
                excerpt(&template.example)
            );
            Some(
                Sign::against(services, place, Fault::Exception, when, weight, text.clone())
                    .claim(text, [evidence]),
            )
        });
        signs.max_by(|a, b| a.score().total_cmp(&b.score()))
    };
    services.all.iter().enumerate().filter_map(sign).collect()
}
