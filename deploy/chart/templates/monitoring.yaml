{{- $name := include "inquest.name" . -}}
{{- $monitoring := .Values.monitoring -}}
{{- if $monitoring.serviceMonitor }}
apiVersion: v1
kind: Service
metadata: {{- include "inquest.metadata" (list . (printf "%s-metrics" $name)) | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector: {{- include "inquest.releaseSelector" . | nindent 4 }}
  ports: [{name: http, port: 8480, targetPort: http}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "inquest.metadata" (list . $name) | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- /* The rules expect job="inquest", whatever the release is called. */}}
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "inquest.selector" (list . "metrics") | nindent 6 }}
  endpoints:
    - port: http
      authorization:
        credentials: {name: {{ include "inquest.tokensSecret" . }}, key: read-token}
{{- end }}

{{- range $rules := list "inquest" "oom" }}
{{- if get $monitoring (print $rules "Rules") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "inquest.metadata" (list $ (ternary $name (print $name "-" $rules) (eq $rules "inquest"))) | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- $.Files.Get (printf "files/%s-rules.yaml" $rules) | trim | nindent 2 }}
{{- end }}
{{- end }}

{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "inquest.metadata" (list . (printf "%s-dashboard" $name)) | nindent 2 }}
    {{- with $monitoring.dashboardLabels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  inquest.json: | {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
