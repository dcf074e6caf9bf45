# Every pod is healthy, and the service two calls behind the storefront takes much longer.
vary: {NS: [market]}
steps:
  - application: [storefront, orders, inventory]
  - hold: 60
  - kubectl: exec deployment/inventory -- wget -qO- http://127.0.0.1:8080/fault?delay_ms=400
  - query: increase(http_server_request_duration_seconds_sum{namespace="$NS", app="storefront"}[15s]) > 25
  - hold: 50
  - alert: [HighRequestLatency, service/storefront]
expect: {verdict: suspected, cause: app.slow, subject: deployment/inventory}
