{{- if .Values.prune.olderThan -}}
{{- $this := list . "prune" -}}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "inquest.metadata" (list . (include "inquest.componentName" $this)) | nindent 2 }}
spec:
  schedule: {{ .Values.prune.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels: {{- merge (include "inquest.selector" $this | fromYaml) .Values.podLabels | toYaml | nindent 12 }}
          {{- with .Values.podAnnotations }}
          annotations: {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          restartPolicy: Never
          {{- include "inquest.pod" $this | nindent 10 }}
          {{- if eq .Values.mode "single" }}
          {{- /* The volume is attached to the server's node. */}}
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {{- include "inquest.selector" (list . "all") | nindent 22 }}
          {{- else if .Values.affinity }}
          affinity: {{- toYaml .Values.affinity | nindent 12 }}
          {{- end }}
          containers:
            - args: [prune, --older-than={{ .Values.prune.olderThan }}]
              {{- include "inquest.container" $this | nindent 14 }}
{{- end }}
