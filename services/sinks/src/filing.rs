//! Puts each report into the notification where it belongs.

use inquest_archive::ArchiveError;
use inquest_schemas::{Digest, Report, RevisionId};
use inquest_streams::{Entry, Outcome, Setback};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    notification::{Notification, is_over, proven_cause},
    sink::Sink,
    targets::{Target, mark},
};

const MAX_MARKS: usize = 24;

/// Where an incident belongs. It is written before the notifications are, so that a move that was
/// interrupted can be finished.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    notification: String,
    left: Option<String>,
}

impl Sink {
    pub async fn file(&self, revision: RevisionId) -> Outcome {
        let (entry, earlier) =
            self.placements.open(&self.key(&format!("incident.{}", revision.incident))).await?;
        if earlier.is_none() && !self.configured.route.takes(&self.archive.report(revision).await?) {
            return Ok(());
        }
        // Whichever revision is announced, the highest stands.
        let report = self.archive.latest_report(revision.incident).await?;
        if let Some(earlier) = &earlier {
            self.leave(earlier, &report).await?;
        }
        let placement = self.place(earlier.as_ref(), &report).await?;
        if earlier.as_ref() != Some(&placement) {
            entry.commit(placement.clone(), Timestamp::MAX, Vec::new()).await?;
            self.leave(&placement, &report).await?;
        }

        let (entry, notification) = self.notifications.open(&self.key(&placement.notification)).await?;
        let mut notification = notification.unwrap_or_default();
        if !notification.lacks(&report) {
            return Ok(());
        }
        notification.admit(&report, self.marks(&report).await?);
        self.schedule(entry, notification, &report).await
    }

    async fn place(&self, earlier: Option<&Placement>, report: &Report) -> Result<Placement, Setback> {
        let cause = proven_cause(report);
        let mut id = format!("{}-{}", report.incident_id, report.revision);
        if let Some(earlier) = earlier {
            let current = self.read(&earlier.notification).await?;
            let is_shared = current.has_others_than(report.incident_id);
            // An incident resolves where it was last told of.
            let resolves_here = is_over(report.state) && (is_shared || current.sent.count > 0);
            if current.cause == cause || resolves_here {
                return Ok(earlier.clone());
            }
            if !is_shared {
                id.clone_from(&earlier.notification);
            }
        }
        if let Some(cause) = cause {
            let (entry, latest) = self.causes.open(&self.key(&format!("cause.{cause}"))).await?;
            match latest {
                Some(latest) if self.read(&latest).await?.welcomes(report) => id = latest,
                _ => entry.commit(id.clone(), Timestamp::MAX, Vec::new()).await?,
            }
        }
        let left = earlier.map(|earlier| earlier.notification.clone()).filter(|left| *left != id);
        Ok(Placement { notification: id, left })
    }

    async fn leave(&self, placement: &Placement, report: &Report) -> Outcome {
        let Some(left) = &placement.left else { return Ok(()) };
        let (entry, Some(mut notification)) = self.notifications.open(&self.key(left)).await? else {
            return Ok(());
        };
        if notification.members.remove(&report.incident_id).is_none() {
            return Ok(());
        }
        notification.folded_away = notification.members.is_empty().then(|| report.revision_id());
        self.schedule(entry, notification, report).await
    }

    async fn schedule(
        &self,
        entry: Entry<'_, Notification>,
        mut notification: Notification,
        report: &Report,
    ) -> Outcome {
        let now = Timestamp::now();
        if notification.due.is_none() {
            notification.turn = self.take_turn(report, now).await?;
        }
        notification.schedule(now, self.configured.fold_wait);
        let wake_at = notification.wake_at();
        entry.commit(notification, wake_at, Vec::new()).await
    }

    /// A namespace's notifications fall due a little slower than they can be sent. So a storm in one waits
    /// on timers, and not in the queue ahead of another's first alert.
    async fn take_turn(&self, report: &Report, now: Timestamp) -> Result<Timestamp, Setback> {
        let pause = self.configured.target.pause();
        if pause.is_zero() {
            return Ok(now);
        }
        let namespace = Digest::of(&report.diagnosis.subject.home_namespace());
        let (entry, next) = self.turns.open(&self.key(&format!("turn.{namespace}"))).await?;
        let turn = next.unwrap_or(now).max(now);
        entry.commit(turn + pause * 4 / 3, Timestamp::MAX, Vec::new()).await?;
        Ok(turn)
    }

    async fn read(&self, id: &str) -> Result<Notification, Setback> {
        Ok(self.notifications.open(&self.key(id)).await?.1.unwrap_or_default())
    }

    async fn marks(&self, report: &Report) -> Result<Vec<u64>, Setback> {
        if !matches!(self.configured.target, Target::PagerDuty(_)) {
            return Ok(Vec::new());
        }
        match self.archive.context(report.context_revision_id().unwrap_or(report.revision_id())).await {
            Ok(context) => {
                Ok(context.scope.alerts.iter().take(MAX_MARKS).map(|alert| mark(&alert.labels)).collect())
            }
            // It failed before anything was frozen.
            Err(ArchiveError::Missing(_)) => Ok(Vec::new()),
            Err(error) => Err(error.into()),
        }
    }
}
