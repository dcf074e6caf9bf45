//! Counts tokens without a tokenizer, erring high.

use inquest_model::Prompt;

/// Some tokenizers spend a token on each digit and sign, and evidence is full of them.
pub fn estimate(text: &str) -> usize {
    let words = text.split(|c: char| !c.is_ascii_alphabetic()).map(|word| word.len().div_ceil(6));
    words.sum::<usize>() + text.chars().filter(|c| !c.is_ascii_alphabetic() && *c != ' ').count()
}

/// Its JSON's punctuation stands in for the chat template's.
pub fn in_prompt(prompt: &Prompt) -> usize {
    estimate(
        &serde_json::to_string(prompt)
            .expect("a prompt is plain data")
            .replace("\\n", "\n")
            .replace("\\\"", "\""),
    )
}

/// How many of the first lines fit in `room`: at least one, if there is one.
pub fn fitting<'a>(lines: impl IntoIterator<Item = &'a str>, room: usize) -> usize {
    let mut used = 0;
    let fits = |(index, line): &(usize, &str)| {
        used += estimate(line) + 1;
        used <= room || *index == 0
    };
    lines.into_iter().enumerate().take_while(fits).count()
}
