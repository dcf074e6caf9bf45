{{- if not .Values.tokens.existingSecret -}}
apiVersion: v1
kind: Secret
metadata: {{- include "inquest.metadata" (list . (include "inquest.tokensSecret" .)) | nindent 2 }}
  annotations:
    {{- /* Alertmanager mounts it, and could not start without it. */}}
    helm.sh/resource-policy: keep
data: {{- include "inquest.generatedTokens" . | nindent 2 }}
{{- end }}
