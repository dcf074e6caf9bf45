{{- /* No stage holds every credential, so `helm test` starts a pod that does. */ -}}
{{- if eq .Values.mode "stages" -}}
{{- $this := list . "doctor" -}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "inquest.componentName" $this }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "inquest.selector" $this | fromYaml) .Values.podLabels | toYaml | nindent 4 }}
  annotations:
    helm.sh/hook: test
    {{- with .Values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  restartPolicy: Never
  {{- include "inquest.pod" (list . "all") | nindent 2 }}
  {{- with .Values.affinity }}
  affinity: {{- toYaml . | nindent 4 }}
  {{- end }}
  containers:
    - args: [doctor]
      {{- include "inquest.container" (list . "all") | nindent 6 }}
{{- end }}
