//! What has been said, and how it is put to the model within its context.

use inquest_model::{Expect, Message, Prompt, Tool, ToolCall};
use serde_json::json;

use crate::{
    prompts, tokens,
    tools::{Call, Kind},
};

const LEFT_OUT: &str = "[left out to save room]";

pub struct Transcript {
    pub opening: String,
    pub tools: Vec<Kind>,
    pub is_native: bool,
    pub turns: Vec<Turn>,
    /// The tokens that a prompt may take.
    pub room: usize,
}

#[derive(Clone)]
pub enum Turn {
    /// The model's thought, and each call with its result.
    Acted(String, Vec<(Call, String)>),
    /// What the model said, and what was wrong with it.
    Corrected(String, String),
}

impl Transcript {
    /// Asks what to do next.
    pub fn next_step(&self) -> Prompt {
        let expect = match self.is_native {
            true => Expect::Calls(self.tools.iter().map(|tool| declaration(*tool)).collect()),
            false => Expect::Json(prompts::turn_schema(&self.tools)),
        };
        self.prompt(expect, None, &[], None)
    }

    /// Asks `question` after the trajectory. `afterwards` are earlier tries at an answer.
    pub fn prompt(
        &self,
        expect: Expect,
        question: Option<&str>,
        afterwards: &[Turn],
        sample: Option<u32>,
    ) -> Prompt {
        let as_native = matches!(expect, Expect::Calls(_));
        let system = prompts::system(if self.is_native { &[] } else { &self.tools });
        let mut prompt = Prompt { system, messages: Vec::new(), expect, sample };
        let results =
            self.turns.iter().map(|turn| if let Turn::Acted(_, calls) = turn { calls.len() } else { 0 });
        // The oldest results give way first.
        for left_out in 0..=results.sum() {
            prompt.messages = vec![Message::User(self.opening.clone())];
            let mut to_leave_out = left_out;
            for turn in &self.turns {
                append(&mut prompt.messages, turn, as_native, &mut to_leave_out);
            }
            // Some chat templates refuse two user messages in a row.
            if let (Some(question), Some(Message::User(last))) = (question, prompt.messages.last_mut()) {
                *last = format!("{last}\n\n{question}");
            }
            afterwards.iter().for_each(|turn| append(&mut prompt.messages, turn, as_native, &mut 0));
            if tokens::in_prompt(&prompt) <= self.room {
                break;
            }
        }
        prompt
    }
}

fn append(messages: &mut Vec<Message>, turn: &Turn, as_native: bool, to_leave_out: &mut usize) {
    let (thought, calls) = match turn {
        Turn::Acted(thought, calls) => (thought, calls),
        Turn::Corrected(said, feedback) => {
            let said = if said.trim().is_empty() { "(nothing)" } else { said };
            return messages.extend([Message::Assistant(said.to_owned()), Message::User(feedback.clone())]);
        }
    };
    let results = calls.iter().map(|(_, result)| match to_leave_out.checked_sub(1) {
        Some(fewer) => {
            *to_leave_out = fewer;
            LEFT_OUT.to_owned()
        }
        None => result.clone(),
    });
    if as_native {
        let made = calls.iter().map(|(Call { tool, value }, _)| ToolCall {
            name: tool.clone(),
            arguments: json!({"value": value}).to_string(),
        });
        return messages.push(Message::Calls(made.zip(results).collect()));
    }
    let made: Vec<_> = calls.iter().map(|(call, _)| call).collect();
    messages.push(Message::Assistant(json!({"analysis": thought, "calls": made}).to_string()));
    messages.push(Message::User(results.collect::<Vec<_>>().join("\n")));
}

fn declaration(tool: Kind) -> Tool {
    let parameters =
        json!({"type": "object", "properties": {"value": {"type": "string"}}, "required": ["value"]});
    Tool { name: tool.name(), description: tool.description(), parameters }
}
