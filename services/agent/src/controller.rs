//! The loop: the model thinks and calls tools, and is shown what they found.

use futures::future::try_join_all;
use inquest_config::ToolMode;
use inquest_model::{Answer, ModelError};
use inquest_schemas::{ObjectRef, StepKind, cut};
use serde_json::Value;

use crate::{
    meter::{Meter, Stop},
    repair,
    tools::{Call, Desk, Kind, Outcome},
    transcript::{Transcript, Turn},
};

/// Turns in a row that show nothing new, after which it is time to conclude.
const PATIENCE: usize = 2;
const MAX_CALLS_A_TURN: usize = 6;

pub enum Ending {
    Conclude,
    Collect(ObjectRef),
    /// It never said anything that could be read.
    Unreadable,
}

pub struct Controller<'a, 'b> {
    pub meter: &'a Meter<'a>,
    pub desk: &'b mut Desk<'a>,
    pub transcript: &'b mut Transcript,
    pub made: Vec<Call>,
}

impl Controller<'_, '_> {
    pub async fn explore(mut self) -> Result<Ending, Stop> {
        let (settings, stabilised) =
            (&self.meter.consultant.settings, self.meter.consultant.techniques.stabilisers);
        let mut idle_turns = 0;
        for _ in 0..settings.budget.controller_calls.get() {
            let may_switch =
                settings.tools == ToolMode::Auto && self.transcript.is_native && self.made.is_empty();
            let asked = self
                .meter
                .ask(StepKind::Controller, "chooses what to do", &self.transcript.next_step())
                .await;
            let answer = match asked {
                Err(Stop::Server(ModelError::NoTools(_))) if may_switch => Answer::default(),
                answer => answer?,
            };
            if may_switch && answer.calls.is_empty() {
                self.meter.note(
                    StepKind::Feedback,
                    "it made no tool call, so its turns are now held to a schema",
                    Vec::new(),
                );
                self.transcript.is_native = false;
                continue;
            }
            let known = self.desk.shown();
            match read(&answer, stabilised) {
                Some((thought, calls)) => {
                    if let Some(ending) = self.act(thought, calls).await? {
                        return Ok(ending);
                    }
                }
                None if !stabilised => return Ok(Ending::Unreadable),
                None => {
                    let feedback = match self.transcript.is_native {
                        true => "Call a tool. To give your answer, call conclude.",
                        false => {
                            "That was not the JSON that was asked for. Answer with one JSON object only."
                        }
                    };
                    self.meter.note(StepKind::Feedback, "its turn could not be read", Vec::new());
                    self.transcript
                        .turns
                        .push(Turn::Corrected(cut(&answer.text, 200).into(), feedback.into()));
                }
            }
            idle_turns = if self.desk.shown() == known { idle_turns + 1 } else { 0 };
            let is_spent = self.made.len() >= settings.budget.tool_calls.into();
            if is_spent || stabilised && idle_turns >= PATIENCE && !self.desk.inspected.is_empty() {
                break;
            }
        }
        Ok(if self.transcript.turns.iter().any(|turn| matches!(turn, Turn::Acted(..))) {
            Ending::Conclude
        } else {
            Ending::Unreadable
        })
    }

    /// Runs a turn's calls together, and records their results in order.
    async fn act(&mut self, thought: String, calls: Vec<Call>) -> Result<Option<Ending>, Stop> {
        let objections: Vec<_> = calls.iter().map(|call| self.objection(call)).collect();
        let desk = &*self.desk;
        let outcomes = try_join_all(calls.iter().zip(objections).map(|(call, objection)| async move {
            match objection {
                Some(objection) => Ok(Outcome::Refused(objection.to_owned())),
                None => desk.run(call).await,
            }
        }));
        let outcomes = self.meter.in_time(outcomes).await??;
        let (mut ending, mut results) = (None, Vec::new());
        for (call, outcome) in calls.into_iter().zip(outcomes) {
            let what = self.desk.describe(&call);
            let result = match outcome {
                Outcome::Found(observation) => {
                    let (text, evidence) = self.desk.show(observation);
                    self.meter.note(StepKind::Tool, &what, evidence);
                    text
                }
                Outcome::Refused(feedback) if self.meter.consultant.techniques.stabilisers => {
                    self.meter.note(StepKind::Feedback, &format!("{what}: {feedback}"), Vec::new());
                    feedback
                }
                Outcome::Refused(_) => {
                    self.meter.note(StepKind::Tool, &what, Vec::new());
                    "Nothing.".to_owned()
                }
                Outcome::Collect(target) => {
                    self.meter.note(StepKind::Tool, &what, Vec::new());
                    return Ok(Some(Ending::Collect(target)));
                }
                Outcome::Conclude => {
                    ending = Some(Ending::Conclude);
                    "Very well.".to_owned()
                }
            };
            results.push((call, result));
        }
        self.transcript.turns.push(Turn::Acted(thought, results));
        Ok(ending)
    }

    /// Why a call is not made. Any other is counted against the budget.
    fn objection(&mut self, call: &Call) -> Option<&'static str> {
        let consultant = self.meter.consultant;
        let stabilised = consultant.techniques.stabilisers;
        if call.tool == Kind::Conclude.name() {
            let is_premature = stabilised && self.desk.inspected.is_empty() && self.made.is_empty();
            return is_premature
                .then_some("It is too soon. A preview cannot be cited: call inspect_evidence on E1 first.");
        }
        if stabilised && self.made.contains(call) {
            return Some("You made this call before, and its result is above. Try another, or conclude.");
        }
        if self.made.len() >= consultant.settings.budget.tool_calls.into() {
            return Some("No tool calls are left. Conclude.");
        }
        self.made.push(call.clone());
        None
    }
}

/// The model's thought and calls, whether it made them natively or wrote them out.
fn read(answer: &Answer, lenient: bool) -> Option<(String, Vec<Call>)> {
    let value_of = |arguments: &Value| {
        let only = || arguments.as_object().filter(|_| lenient)?.values().find_map(Value::as_str);
        arguments["value"].as_str().or_else(only).unwrap_or_default().to_owned()
    };
    let (thought, mut calls): (_, Vec<_>) = if answer.calls.is_empty() {
        let turn = repair::object(&answer.text, lenient)?;
        let call = |call: &Value| {
            Some(Call::new(call["tool"].as_str()?, call["value"].as_str().unwrap_or_default()))
        };
        let calls = turn["calls"].as_array()?.iter().map(call).collect::<Option<_>>()?;
        (turn["analysis"].as_str().unwrap_or_default().to_owned(), calls)
    } else {
        let calls = answer.calls.iter().map(|call| {
            Call::new(&call.name, &value_of(&repair::object(&call.arguments, lenient).unwrap_or_default()))
        });
        (answer.text.clone(), calls.collect())
    };
    calls.truncate(MAX_CALLS_A_TURN);
    (!calls.is_empty()).then(|| (cut(&thought, 200).into_owned(), calls))
}
