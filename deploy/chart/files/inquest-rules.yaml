# Alerts about Inquest, scraped as job="inquest". Route them to people: Inquest may be unable to pass them on.
# Every process reports the same figures for the broker, hence max.
groups:
  - name: inquest
    rules:
      - alert: InquestDown
        expr: absent(up{job="inquest"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Inquest process can be scraped.
          description: Look at its pods, and check that the scrape sends the read token.
      - alert: InquestBrokerUnreachable
        expr: min by (cluster, namespace, job) (inquest_broker_up) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: An Inquest process gets no answer from NATS.
          description: It takes no alerts and does no work meanwhile. Run `inquest doctor`.
      - alert: InquestRefusingAlerts
        # An upgrade can refuse a webhook or two, which Alertmanager sends again.
        expr: sum by (cluster, namespace, job, reason) (increase(inquest_alerts_refused_total[5m])) > 0
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: Inquest refuses webhooks as {{ $labels.reason }}.
          description: Unauthorized is a wrong ingest token. Unavailable is a broker that is away or full.
      - alert: InquestFallingBehind
        # Subscribers' own consumers are counted too, and are theirs to watch.
        expr: |
          max by (cluster, namespace, job, consumer) (
            inquest_consumer_pending{consumer=~"(dedupe|collector|projector|freezer|agent|gate|reporter|sink)(-.+)?"}
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Inquest's consumer {{ $labels.consumer }} has had a backlog for ten minutes.
          description: Its stage is not running, or needs more replicas.
      - alert: InquestRetrying
        expr: sum by (cluster, namespace, job, consumer) (rate(inquest_messages_total{outcome="retried"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Inquest's consumer {{ $labels.consumer }} keeps retrying.
          description: Something that it needs, such as the archive, is failing. Its log says which.
      - alert: InquestSinkFailing
        expr: |
          sum by (cluster, namespace, job, sink) (increase(inquest_notifications_total{outcome="failed"}[10m])) > 0
            unless
          sum by (cluster, namespace, job, sink) (increase(inquest_notifications_total{outcome="sent"}[10m])) > 0
        for: 11m
        labels: {severity: warning}
        annotations:
          summary: Inquest cannot notify {{ $labels.sink }}.
          description: It keeps trying for three days. Run `inquest doctor`.
      - alert: InquestDeadLetters
        expr: max by (cluster, namespace, job) (inquest_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: Inquest has parked messages that it could not handle.
          description: List them with `inquest dead-letters list`.
      - alert: InquestStreamNearlyFull
        # These three drop their oldest messages by design. The others refuse new ones.
        expr: |
          max by (cluster, namespace, job, stream) (
            inquest_stream_fill_ratio{stream!~"INQUEST_(REPORTS|DEAD|JOURNAL)"}
          ) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The stream {{ $labels.stream }} is over 80% full.
          description: Mend the stage that reads it, or raise nats.max_stream_mib.
      - alert: InquestSourceFailing
        expr: |
          sum by (cluster, namespace, job, source) (increase(inquest_sources_total{status=~"denied|failed|timed_out"}[1h])) >= 2
            and
          sum by (cluster, namespace, job, source) (increase(inquest_sources_total{status=~"denied|failed|timed_out"}[1h]))
            > sum by (cluster, namespace, job, source) (increase(inquest_sources_total[1h])) / 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Most of Inquest's requests to {{ $labels.source }} failed in the last hour.
          description: Reports lack its evidence. Run `inquest doctor`.
