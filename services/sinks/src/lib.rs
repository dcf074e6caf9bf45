//! Delivers reports to Slack, Teams, PagerDuty and webhooks.
