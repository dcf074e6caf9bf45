//! Reading an HTTP answer of bounded size.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use inquest_schemas::{SourceStatus, cut};
use jiff::{Timestamp, fmt::rfc2822};
use serde_json::Value;

use crate::Failure;

pub const MIB: usize = 1 << 20;

pub async fn read_body<B>(body: B, limit: usize) -> Result<Bytes, Failure>
where
    B: BodyExt<Error: Into<Box<dyn std::error::Error + Send + Sync>>>,
{
    match Limited::new(body, limit).collect().await {
        Ok(whole) => Ok(whole.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(Failure::new(SourceStatus::Failed, format!("the answer is larger than {} MiB", limit / MIB)))
        }
        Err(error) => Err(Failure::of(error.as_ref())),
    }
}

/// What an answer other than 2xx means, in the server's words where it gave any.
pub fn refusal(code: StatusCode, body: &[u8]) -> Failure {
    let status = match code.as_u16() {
        401 | 403 => SourceStatus::Denied,
        408 | 504 => SourceStatus::TimedOut,
        _ => SourceStatus::Failed,
    };
    match explanation(body) {
        Some(words) => Failure::new(status, format!("{code}: {}", cut(&words, 400))),
        None => Failure::new(status, code.to_string()),
    }
}

fn explanation(body: &[u8]) -> Option<String> {
    let Ok(json) = serde_json::from_slice::<Value>(body) else {
        // A proxy's page of HTML says no more than its status.
        let first = str::from_utf8(body).ok()?.trim().lines().next()?;
        return (!first.starts_with('<')).then(|| first.to_owned());
    };
    let places = ["/message", "/error", "/error/message", "/error/root_cause/0/reason", "/error/reason"];
    places.iter().find_map(|place| json.pointer(place)?.as_str()).map(Into::into)
}

/// `retry-after-ms` is OpenAI's and `ratelimit-reset` PagerDuty's; `Retry-After` is in seconds, or a date.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    header("retry-after-ms").and_then(|text| seconds(text, 0.001)).or_else(|| {
        let text = header("retry-after").or_else(|| header("ratelimit-reset"))?;
        let until =
            || rfc2822::parse(text).ok()?.timestamp().duration_since(Timestamp::now()).try_into().ok();
        seconds(text, 1.0).or_else(until)
    })
}
