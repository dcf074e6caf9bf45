{{- /* Alerts go to the same address in both modes. In mode single the two names are one. */ -}}
{{- $stages := dict (include "inquest.name" .) "ingest" (include "inquest.viewerService" .) "viewer" -}}
{{- range $name, $stage := $stages }}
---
apiVersion: v1
kind: Service
metadata: {{- include "inquest.metadata" (list $ $name) | nindent 2 }}
  {{- with $.Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $.Values.service.type }}
  selector: {{- include "inquest.selector" (list $ (include "inquest.componentOf" (list $ $stage))) | nindent 4 }}
  ports: [{name: http, port: {{ $.Values.service.port }}, targetPort: http}]
{{- end }}
