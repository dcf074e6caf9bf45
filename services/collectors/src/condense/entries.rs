//! Groups lines into entries: a line, with the stack trace that follows it.

use inquest_redact as redact;
use jiff::Timestamp;

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// Where it starts in the log.
    pub offset: usize,
    pub at: Option<Timestamp>,
    /// The first line, without its time.
    pub head: &'a str,
    /// The last line that names a cause.
    pub cause: Option<&'a str>,
    pub has_frames: bool,
    /// Every line, as written.
    pub text: &'a str,
    pub line_count: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Head,
    Cause,
    Frame,
    /// Part of a private key, which must never stand alone as an example.
    Key,
}

/// What the lines so far lead us to expect.
#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Start,
    Plain,
    Frames,
    Python,
    /// Between two tracebacks of one Python exception.
    Chained,
    Go,
    Key,
}

const TRACEBACK: &str = "Traceback (most recent call last):";
const CHAINS: [&str; 2] = ["During handling of the above exception", "The above exception was the direct"];

impl State {
    fn read(&mut self, line: &str, log_has_key: bool) -> Role {
        let (role, state) = self.continuation(line).unwrap_or_else(|| {
            (Role::Head, if line.ends_with(TRACEBACK) { Self::Python } else { Self::Plain })
        });
        *self = if log_has_key && redact::leaves_key_open(line) { Self::Key } else { state };
        role
    }

    fn continuation(self, line: &str) -> Option<(Role, Self)> {
        let inner = line.trim_ascii_start();
        let indent = line.len() - inner.len();
        let starts = |starts: &[&str]| starts.iter().any(|start| inner.starts_with(start));
        let traced = if matches!(self, Self::Python | Self::Go) { self } else { Self::Frames };
        Some(match self {
            Self::Start => return None,
            Self::Key if redact::closes_key(line) => (Role::Key, Self::Plain),
            Self::Key if redact::is_key_material(line) || redact::is_key_header(line) => (Role::Key, self),
            Self::Python if indent == 0 => (Role::Cause, Self::Plain),
            Self::Python => (Role::Frame, self),
            Self::Chained if line.ends_with(TRACEBACK) => (Role::Frame, Self::Python),
            _ if starts(&["Caused by: ", "---> "]) => (Role::Cause, Self::Frames),
            _ if line.starts_with('\t') || (indent > 0 && starts(&["at ", "... "])) => (Role::Frame, traced),
            _ if starts(&["--- End of "]) => (Role::Frame, traced),
            _ if starts(&CHAINS) => (Role::Frame, Self::Chained),
            _ if starts(&["goroutine ", "runtime stack"]) && line.ends_with(':') => (Role::Frame, Self::Go),
            _ if starts(&["[signal SIG"]) => (Role::Frame, Self::Go),
            Self::Go if starts(&["created by "]) || is_call(line) => (Role::Frame, self),
            // Node prints an error's properties after its frames.
            Self::Frames if line == "}" => (Role::Frame, Self::Plain),
            Self::Frames if (2..=4).contains(&indent) => (Role::Frame, self),
            _ => return None,
        })
    }
}

fn is_call(line: &str) -> bool {
    line.ends_with(')') && line.split_once('(').is_some_and(|(name, _)| !name.contains(' '))
}

/// One line that is not blank.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Where it starts in the text.
    pub offset: usize,
    pub whole: &'a str,
    pub text: &'a str,
    pub role: Role,
}

pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut state, mut next) = (State::default(), 0);
    let has_key = memchr::memmem::find(text.as_bytes(), b"PRIVATE KEY").is_some();
    memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).filter_map(move |end| {
        let offset = std::mem::replace(&mut next, end + 1);
        let whole = text[offset..end].trim_ascii_end();
        let text = split_stamp(whole).map_or(whole, |(_, text)| text);
        (!text.is_empty() && !is_complaint(whole)).then(|| Line {
            offset,
            whole,
            text,
            role: state.read(text, has_key),
        })
    })
}

/// The kubelet and kubectl write their own complaints where a log should be.
fn is_complaint(line: &str) -> bool {
    const COMPLAINTS: [&str; 5] = [
        "unable to retrieve container logs",
        "failed to try resolving symlinks in path",
        "Request log error: ",
        "Error from server (",
        "Defaulted container \"",
    ];
    COMPLAINTS.iter().any(|complaint| line.starts_with(complaint))
}

pub fn entries(text: &str) -> impl Iterator<Item = Entry<'_>> {
    let text = without_end_of_key(text);
    let mut lines = lines(text).peekable();
    std::iter::from_fn(move || {
        let first = lines.next()?;
        let (at, head) = split_time(first.whole);
        let mut entry = Entry {
            offset: first.offset,
            at,
            head,
            cause: None,
            has_frames: false,
            text: first.whole,
            line_count: 1,
        };
        while let Some(line) = lines.next_if(|line| line.role != Role::Head) {
            entry.text = &text[first.offset..line.offset + line.whole.len()];
            entry.line_count += 1;
            entry.has_frames |= line.role == Role::Frame && is_code(line.text);
            if line.role == Role::Cause {
                entry.cause = Some(line.text.trim_ascii_start());
            }
        }
        Some(entry)
    })
}

/// Programs indent their settings too, and those are no sign of trouble.
fn is_code(frame: &str) -> bool {
    ["at ", "File \"", "goroutine "].iter().any(|start| frame.trim_ascii_start().starts_with(start))
}

/// A log that was cut may begin in the middle of a private key.
fn without_end_of_key(text: &str) -> &str {
    match lines(text).find(|line| !redact::is_key_material(line.text) || redact::leaves_key_open(line.text)) {
        Some(line) if redact::closes_key(line.text) => &text[line.offset..],
        _ => text,
    }
}

/// Takes off the time that `--timestamps` puts first.
pub fn split_time(line: &str) -> (Option<Timestamp>, &str) {
    match split_stamp(line).map(|(stamp, text)| (stamp.parse(), text)) {
        Some((Ok(at), text)) => (Some(at), text),
        _ => (None, line),
    }
}

/// Goes by the look of it, which is quicker than reading the time.
fn split_stamp(line: &str) -> Option<(&str, &str)> {
    const SECONDS_END: usize = "2006-01-02T15:04:05".len();
    let bytes = line.as_bytes();
    if bytes.len() < SECONDS_END || [bytes[4], bytes[10], bytes[16]] != *b"-T:" {
        return None;
    }
    let length = bytes[SECONDS_END..].iter().position(|byte| *byte == b' ');
    Some(
        length
            .map_or((line, ""), |length| (&line[..SECONDS_END + length], &line[SECONDS_END + length + 1..])),
    )
    .filter(|(stamp, _)| stamp.len() <= "2006-01-02T15:04:05.999999999+07:00".len())
}
