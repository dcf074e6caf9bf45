# Values for kube-prometheus-stack that copy every alert to the release "inquest" in the same namespace, "monitoring".
# Helm replaces lists whole. If you have routes, receivers or secrets of your own, merge these into them.
alertmanager:
  alertmanagerSpec:
    secrets: [inquest-tokens]
  config:
    route:
      receiver: "null" # Keep your own default receiver here.
      routes:
        - receiver: inquest
          matchers: ['alertname !~ "Watchdog|InfoInhibitor"']
          continue: true
          group_by: [namespace]
          group_wait: 5s
          group_interval: 1m
          # Inquest gives up on an incident after 12 silent hours, which is how often the stack repeats by default.
          repeat_interval: 1h
        - receiver: "null"
          matchers: ['alertname = "Watchdog"']
        # Your own routes go here. The last must stay: once Inquest's has matched, only this leads to the default receiver.
        - {}
    receivers:
      - name: "null"
      - name: inquest
        webhook_configs:
          - url: http://inquest.monitoring.svc:8480/v1/alerts
            send_resolved: true
            http_config:
              authorization: {credentials_file: /etc/alertmanager/secrets/inquest-tokens/ingest-token}
