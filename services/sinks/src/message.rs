//! A notification's words: printable, and short enough for every service. Each target keeps them from
//! being read as its own markup.

use inquest_render::{Line, name, printable, screen};
use inquest_schemas::{Report, cut};
use url::Url;

use crate::notification::{Notification, is_over};

const LONGEST_LINE: usize = 500;
const NAMES_SHOWN: usize = 30;
const LONGEST_LIST: usize = 1_200;
const LINES_SHOWN: usize = 6;
/// Of JSON. Slack refuses near 13,000 characters, and Teams at 28 KB of UTF-16.
const BUDGET: usize = 9_000;
const MARKUP_PER_LINE: usize = 130;
/// The section that is never shortened, since a command must not lose its end or its warning.
const NEXT_STEPS: &str = "Next";

pub struct Message {
    pub title: String,
    pub sections: Vec<Section>,
    pub link: Option<Url>,
}

pub struct Section {
    pub label: &'static str,
    pub lines: Vec<Text>,
}

pub struct Text {
    pub text: String,
    pub is_command: bool,
}

impl Message {
    pub fn new(notification: &Notification, lead: &Report, public_url: Option<&Url>) -> Self {
        let screen = screen(lead);
        let own = screen.sections.into_iter().map(|(label, lines)| section(label, lines));
        let (status, sections) = if notification.members.is_empty() {
            let moved =
                format!("{} is now followed in the message about this cause", name(&lead.diagnosis.subject));
            ("FOLDED".to_owned(), vec![Section { label: "Moved", lines: vec![words(&moved, LONGEST_LINE)] }])
        } else {
            let status = match is_over(lead.state) {
                true => format!("{} ({})", lead.state.as_str().to_uppercase(), screen.verdict.to_lowercase()),
                false => screen.verdict,
            };
            (status, within_budget(affected(notification, lead).into_iter().chain(own).collect()))
        };
        let cluster = if lead.cluster == "default" { String::new() } else { format!(" [{}]", lead.cluster) };
        let link = public_url.cloned().and_then(|mut url| {
            url.path_segments_mut().ok()?.pop_if_empty().extend(["incidents", &lead.incident_id.to_string()]);
            Some(url)
        });
        let title = words(&format!("{status}{cluster} {}", screen.headline), LONGEST_LINE).text;
        Self { title, sections, link }
    }
}

fn words(text: &str, limit: usize) -> Text {
    Text { text: cut(&printable(text), limit).into_owned(), is_command: false }
}

fn section(label: &'static str, lines: Vec<Line>) -> Section {
    let mut lines: Vec<_> = (lines.iter())
        .map(|line| match line {
            Line::Words(text) => words(text, LONGEST_LINE),
            Line::Command(command) => Text { text: printable(command), is_command: true },
        })
        .collect();
    if label != NEXT_STEPS && lines.len() > LINES_SHOWN + 1 {
        let rest = lines.split_off(LINES_SHOWN).len();
        lines.push(words(&format!("and {rest} more"), LONGEST_LINE));
    }
    Section { label, lines }
}

fn affected(notification: &Notification, lead: &Report) -> Option<Section> {
    let mut members: Vec<_> = notification.members.values().map(|it| (is_over(it.state), &it.name)).collect();
    members.sort();
    let count = Some(members.len()).filter(|count| *count > 1)?;
    let firing = members.iter().filter(|(over, _)| !over).count();
    let mut length = 0;
    let mut names: Vec<_> = (members.iter().take(NAMES_SHOWN))
        .map(|(over, name)| if *over && firing > 0 { format!("{name} (over)") } else { name.to_string() })
        .take_while(|name| {
            length += name.len();
            length < LONGEST_LIST
        })
        .collect();
    if names.len() < count {
        names.push(format!("and {} more", count - names.len()));
    }
    let lines = [
        format!("{count} incidents with this cause, {firing} still firing"),
        names.join(", "),
        format!("What follows is the report on {}", name(&lead.diagnosis.subject)),
    ];
    Some(Section {
        label: "Affects",
        lines: lines.iter().map(|line| words(line, 2 * LONGEST_LIST)).collect(),
    })
}

/// Leaves out whole sections, and says which.
fn within_budget(mut sections: Vec<Section>) -> Vec<Section> {
    let size = |section: &Section| -> usize {
        let lines = section.lines.iter().map(|line| serde_json::json!(line.text).to_string().len());
        MARKUP_PER_LINE + lines.map(|length| length + MARKUP_PER_LINE).sum::<usize>()
    };
    let mut by_need: Vec<_> = sections.iter().collect();
    by_need.sort_by_key(|section| !["Affects", NEXT_STEPS, "Incident"].contains(&section.label));
    let (mut room, mut left_out) = (BUDGET, Vec::new());
    for section in by_need {
        match room.checked_sub(size(section)) {
            Some(rest) => room = rest,
            None => left_out.push(section.label),
        }
    }
    if !left_out.is_empty() {
        sections.retain(|section| !left_out.contains(&section.label));
        let line = words(&format!("{}: see the full report", left_out.join(", ")), LONGEST_LINE);
        sections.push(Section { label: "Too long", lines: vec![line] });
    }
    sections
}
