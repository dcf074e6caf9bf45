//! A time as a person gives it.

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

/// A time as typed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    At(Timestamp),
    Ago(SignedDuration),
}

impl Moment {
    pub fn resolve(self, now: Timestamp) -> Timestamp {
        match self {
            Self::At(moment) => moment,
            Self::Ago(age) => now.checked_sub(age).unwrap_or(Timestamp::MIN),
        }
    }
}

impl std::str::FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        if text == "now" {
            return Ok(Self::Ago(SignedDuration::ZERO));
        }
        if let Ok(moment) = text.replace(" utc", "z").parse() {
            return Ok(Self::At(moment));
        }
        if text.parse::<jiff::civil::Date>().is_ok() {
            return Err(
                "that could be in any time zone: add one, as in 2026-03-01T02:41Z or 2026-03-01T03:41+01:00"
                    .into(),
            );
        }
        let age = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        age.map(|age| Self::Ago(age.abs()))
            .map_err(|_| "expected a time such as 2026-03-01T02:41Z, or an age such as 30m".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_need_a_zone() {
        let now: Timestamp = "2026-03-01T03:00:00Z".parse().unwrap();
        for text in [
            "2026-03-01T02:30Z",
            "2026-03-01 03:30:00+01:00",
            "2026-03-01 02:30 UTC",
            "30m",
            "-30m",
            "30 minutes ago",
        ] {
            assert_eq!(
                text.parse::<Moment>().unwrap().resolve(now).to_string(),
                "2026-03-01T02:30:00Z",
                "{text}"
            );
        }
        assert!("2026-03-01 02:30".parse::<Moment>().unwrap_err().contains("time zone"));
    }
}
