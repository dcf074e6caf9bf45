{{/* Short enough for a stage's suffix, and for a CronJob's name. */}}
{{- define "inquest.name" -}}
{{- $name := ternary .Release.Name (printf "%s-inquest" .Release.Name) (contains "inquest" .Release.Name) -}}
{{- default $name .Values.fullnameOverride | replace "." "-" | trunc 46 | trimSuffix "-" -}}
{{- end -}}

{{/* The name of what belongs to one component: (list $ COMPONENT). The component of mode single is "all". */}}
{{- define "inquest.componentName" -}}
{{- include "inquest.name" (first .) }}{{ if ne (last .) "all" }}-{{ last . }}{{ end -}}
{{- end -}}

{{/* The component that runs a stage: (list $ STAGE). */}}
{{- define "inquest.componentOf" -}}
{{- ternary "all" (last .) (eq (first .).Values.mode "single") -}}
{{- end -}}

{{- define "inquest.viewerService" -}}
{{- include "inquest.componentName" (list . (include "inquest.componentOf" (list . "viewer"))) -}}
{{- end -}}

{{- define "inquest.serviceAccount" -}}
{{- default (include "inquest.name" .) .Values.serviceAccount.name -}}
{{- end -}}

{{- define "inquest.tokensSecret" -}}
{{- default (printf "%s-tokens" (include "inquest.name" .)) .Values.tokens.existingSecret -}}
{{- end -}}

{{- define "inquest.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ default $.Chart.AppVersion .tag }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "inquest.releaseSelector" -}}
app.kubernetes.io/name: inquest
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* (list $ COMPONENT) */}}
{{- define "inquest.selector" -}}
{{ include "inquest.releaseSelector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "inquest.labels" -}}
{{ include "inquest.releaseSelector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* An object's name, namespace and labels: (list $ NAME). */}}
{{- define "inquest.metadata" -}}
name: {{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "inquest.labels" (first .) | nindent 2 }}
{{- end -}}
