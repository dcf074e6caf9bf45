rule_files: [../chart/files/inquest-rules.yaml]
tests:
  - name: an upgrade, a burst and an odd failure fire nothing
    interval: 1m
    input_series:
      - {series: 'up{job="inquest", pod="a"}', values: 1x9 0x2 1x30}
      - {series: 'inquest_broker_up{pod="a"}', values: 1x9 0x1 1x30}
      - {series: 'inquest_alerts_refused_total{reason="unavailable"}', values: 0x9 2x30}
      - {series: 'inquest_consumer_pending{consumer="dedupe"}', values: 0x9 500-100x5 0x30}
      - {series: 'inquest_messages_total{consumer="freezer", outcome="retried"}', values: 0x9 4x30}
      - {series: 'inquest_messages_total{consumer="freezer", outcome="done"}', values: 0+9x40}
      - {series: 'inquest_consumer_pending{consumer="example"}', values: 5x40}
      - {series: 'inquest_notifications_total{sink="on-call", outcome="failed"}', values: 0x9 3x30}
      - {series: inquest_dead_letters, values: 0x40}
      - {series: 'inquest_stream_fill_ratio{stream="INQUEST_JOURNAL"}', values: 1x40}
      - {series: 'inquest_stream_fill_ratio{stream="INQUEST_ALERTS"}', values: 0.5x40}
      - {series: 'inquest_sources_total{source="loki", status="timed_out"}', values: 0x9 3x30}
      - {series: 'inquest_sources_total{source="loki", status="ok"}', values: 0+1x40}
      - {series: 'inquest_sources_total{source="tempo", status="failed"}', values: 0x9 1x30}
      - {series: 'inquest_sources_total{source="jaeger", status="not_configured"}', values: 0+1x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: []}

  - name: each lasting fault fires once, however many processes report it
    interval: 1m
    input_series:
      - {series: 'up{job="inquest", pod="a"}', values: 0x20}
      - {series: 'inquest_broker_up{pod="a"}', values: 0x20}
      - {series: 'inquest_broker_up{pod="b"}', values: 1x20}
      - {series: 'inquest_alerts_refused_total{reason="unauthorized"}', values: 0+1x20}
      - {series: 'inquest_consumer_pending{consumer="gate", pod="a"}', values: 3x20}
      - {series: 'inquest_consumer_pending{consumer="gate", pod="b"}', values: 3x20}
      - {series: 'inquest_messages_total{consumer="freezer", outcome="retried"}', values: 0+2x20}
      - {series: 'inquest_notifications_total{sink="on-call", outcome="failed"}', values: 0+1x20}
      - {series: 'inquest_dead_letters{pod="a"}', values: 1x20}
      - {series: 'inquest_dead_letters{pod="b"}', values: 1x20}
      - {series: 'inquest_stream_fill_ratio{stream="INQUEST_ALERTS"}', values: 0.9x20}
      - {series: 'inquest_sources_total{source="loki", status="denied"}', values: 0+1x20}
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="InquestDown"}', value: 1}
          - {labels: '{alertname="InquestBrokerUnreachable"}', value: 1}
          - {labels: '{alertname="InquestRefusingAlerts", reason="unauthorized"}', value: 1}
          - {labels: '{alertname="InquestFallingBehind", consumer="gate"}', value: 1}
          - {labels: '{alertname="InquestRetrying", consumer="freezer"}', value: 1}
          - {labels: '{alertname="InquestSinkFailing", sink="on-call"}', value: 1}
          - {labels: '{alertname="InquestDeadLetters"}', value: 1}
          - {labels: '{alertname="InquestStreamNearlyFull", stream="INQUEST_ALERTS"}', value: 1}
          - {labels: '{alertname="InquestSourceFailing", source="loki"}', value: 1}
