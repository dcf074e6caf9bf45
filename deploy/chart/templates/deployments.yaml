{{- $single := eq .Values.mode "single" -}}
{{- $stages := list "ingest" "dedupe" "collectors" "projector" "freezer" "agent" "gate" "reporter" "viewer" -}}
{{- range $component := ternary (list "all") $stages $single }}
{{- $this := list $ $component }}
{{- $name := include "inquest.componentName" $this }}
{{- $replicas := dig $component "replicas" (ternary 2 1 (eq $component "ingest")) $.Values.stages | int }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "inquest.metadata" (list $ $name) | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  {{- if $single }}
  {{- /* Only one broker can have the volume. */}}
  strategy: {type: Recreate}
  {{- else }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0}}
  {{- end }}
  selector:
    matchLabels: {{- include "inquest.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "inquest.selector" $this | fromYaml) $.Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/settings: {{ include "inquest.settings" $ | sha256sum | quote }}
        {{- if not $.Values.tokens.existingSecret }}
        checksum/tokens: {{ include "inquest.generatedTokens" $ | sha256sum | quote }}
        {{- end }}
        {{- with $.Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "inquest.pod" $this | nindent 6 }}
      {{- with $.Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if gt $replicas 1 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "inquest.selector" $this | nindent 14 }}
      {{- end }}
      containers:
        - args: [serve{{ if not $single }}, --stage={{ $component }}{{ end }}]
          {{- include "inquest.container" $this | nindent 10 }}
          ports: [{name: http, containerPort: 8480}]
          {{- /* The private broker may take two minutes to read its streams back. */}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "inquest.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "inquest.selector" $this | nindent 6 }}
{{- end }}
{{- end }}
