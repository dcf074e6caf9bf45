//! Sends a notification as it stands, and decides when to try again.

use inquest_streams::{Outcome, Setback};
use jiff::{SignedDuration, Timestamp};

use crate::{
    message::Message,
    notification::Notification,
    sink::Sink,
    targets::{Delivered, Delivery},
};

/// After this, a notification that keeps failing lets the others go first: the fault may be its own.
const HOLD_THE_QUEUE: SignedDuration = SignedDuration::from_mins(2);
const LONGEST_TURN: SignedDuration = SignedDuration::from_mins(2);
const GIVE_UP: SignedDuration = SignedDuration::from_hours(72);
/// How long after a report its page may still come, and the shortest time between two looks for it.
const AWAIT_A_PAGE: SignedDuration = SignedDuration::from_mins(10);
const NEXT_LOOK: SignedDuration = SignedDuration::from_secs(5);

impl Sink {
    pub async fn send(&self, id: &str, at: Timestamp) -> Outcome {
        let (entry, Some(stored)) = self.notifications.open(&self.key(id)).await? else { return Ok(()) };
        // With another time set, another notice comes. With none, this may be a dead letter's second try.
        let Some(lead) = stored.lead().filter(|_| stored.due.is_none_or(|due| due == at)) else {
            return Ok(());
        };
        let report = self.archive.report(lead).await?;
        let message = Message::new(&stored, &report, self.public_url.as_ref());
        let delivery =
            Delivery { id, notification: &stored, report: &report, gist: stored.gist(&report), message };
        let mut notification = stored.clone();
        let delivered = self.configured.target.deliver(&delivery, &mut notification.sent).await;

        let label = match &delivered {
            Ok(_) => (notification.sent.count > stored.sent.count).then_some("sent"),
            Err(Setback::Reject(_)) => Some("refused"),
            Err(_) => Some("failed"),
        };
        let outcome = settle(&mut notification, delivered, at, Timestamp::now());
        if notification != stored {
            let wake_at = notification.wake_at();
            entry.commit(notification, wake_at, Vec::new()).await?;
        }
        if let Some(label) = label {
            self.broker.metrics().notified(self.name, label);
            tracing::debug!(incident = %lead.incident, revision = lead.number, outcome = label, "notified");
            // No replica is given this sink's next message meanwhile.
            tokio::time::sleep(self.configured.target.pause()).await;
        }
        outcome.map_err(|setback| match setback {
            Setback::Reject(reason) => Setback::Reject(format!("incident {}: {reason}", lead.incident)),
            retry => retry,
        })
    }
}

/// Sets the notification's next time after an attempt that was due `at`, and answers for its notice.
fn settle(
    notification: &mut Notification,
    delivered: Result<Delivered, Setback>,
    at: Timestamp,
    now: Timestamp,
) -> Outcome {
    let failing_since = notification.failing_since.unwrap_or(at);
    let failing_for = now.duration_since(failing_since);
    let (due, failing_since, outcome) = match delivered {
        Ok(Delivered::Whole) => (None, None, Ok(())),
        Ok(Delivered::AwaitsAPage) => {
            let latest = notification.members.values().map(|member| member.reported_at).max();
            let waited = now.duration_since(latest.unwrap_or_default());
            ((waited < AWAIT_A_PAGE).then(|| now + (waited / 2).max(NEXT_LOOK)), None, Ok(()))
        }
        Err(Setback::Retry(reason)) if failing_for > GIVE_UP => {
            (None, None, Err(Setback::Reject(format!("gave up after three days: {reason}"))))
        }
        Err(Setback::Retry(reason)) if failing_for > HOLD_THE_QUEUE => {
            tracing::warn!(reason, "will retry after the others");
            (Some(now + (failing_for / 8).min(LONGEST_TURN)), Some(failing_since), Ok(()))
        }
        Err(refusal @ Setback::Reject(_)) => (None, None, Err(refusal)),
        Err(retry) => return Err(retry),
    };
    (notification.due, notification.failing_since) = (due, failing_since);
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failing_notification_holds_the_queue_then_takes_turns_and_at_last_is_parked() {
        let (at, mut notification) = (Timestamp::UNIX_EPOCH, Notification::default());
        let mut fail = |setback, minutes| {
            let (due, now) = (notification.due.unwrap_or(at), at + SignedDuration::from_mins(minutes));
            let outcome = settle(&mut notification, Err(setback), due, now);
            (outcome, notification.due.map(|due| due.duration_since(at).as_mins()))
        };
        let (outage, told_to_wait) =
            (|| Setback::retry("503"), Setback::RetryAfter("429".into(), Default::default()));
        assert!(matches!(fail(outage(), 1), (Err(Setback::Retry(_)), None)));
        assert!(matches!(fail(outage(), 8), (Ok(()), Some(9))));
        assert!(matches!(fail(outage(), 60), (Ok(()), Some(62))));
        assert!(matches!(fail(told_to_wait, 62), (Err(Setback::RetryAfter(..)), Some(62))));
        assert!(matches!(fail(outage(), 73 * 60), (Err(Setback::Reject(_)), None)));
    }
}
