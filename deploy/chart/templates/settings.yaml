{{- include "inquest.validate" . -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "inquest.metadata" (list . (include "inquest.name" .)) | nindent 2 }}
data:
  inquest.toml: | {{- include "inquest.settings" . | nindent 4 }}
