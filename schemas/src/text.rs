//! Text of bounded length.

use std::borrow::Cow;

pub const CUT_MARK: &str = "…[cut]";

/// Shortens text to about `limit` bytes. It ends between words where it can, since half a secret is not
/// recognised as one.
pub fn cut(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit + CUT_MARK.len() {
        return text.into();
    }
    let kept = &text[..text.floor_char_boundary(limit)];
    let between_words = kept.rfind([' ', '\n', ',']).filter(|at| *at >= limit / 2);
    format!("{}{CUT_MARK}", &kept[..between_words.unwrap_or(kept.len())]).into()
}
